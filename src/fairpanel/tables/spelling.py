"""When two spellings of a name or a value mean the same."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from string import ascii_lowercase

import numpy as np

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\u00ad"))
_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u2212", "''\"\"-----")
_ZERO_DECIMALS = re.compile(r"(-?\d+)[.,](?:0{1,2}|0{4,})")
_SCIENTIFIC = re.compile(r"-?\d(?:[.,]\d+)?e[-+]\d\d?")
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TRUTH = dict.fromkeys(("1.000", "1,000", "true", "yes", "t", "y"), "1") | dict.fromkeys(
    ("0.000", "0,000", "-0", "false", "no", "f", "n"), "0"
)

NULL_WORDS = frozenset({"nan", "null", "n/a", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!"})
"""What programs write for a missing value, and nobody uses as a name. "NA" is not one: it is also a region."""
_SAS_AND_STATA_MISSING = [f".{letter}" for letter in f"{ascii_lowercase}_"]
DOUBTFUL_WORDS = frozenset({"na", "none", "nil", "-", "--", ".", "?", "unknown", "missing", *_SAS_AND_STATA_MISSING})
"""Words that mean a missing value among numbers, but may be a real category."""
BLANK_WORDS = NULL_WORDS | DOUBTFUL_WORDS


def tidy(text: str) -> str:
    """The text without invisible marks, and with single spaces."""
    return " ".join(unicodedata.normalize("NFC", _COLOUR.sub("", text)).translate(_INVISIBLE).split())


def value_key(text: str) -> str:
    """Equal for values that differ only in spaces, letter case, typography or a full stop, and for 1 and 1.0."""
    key = tidy(unicodedata.normalize("NFKC", text)).translate(_PUNCTUATION).casefold()
    if _SCIENTIFIC.fullmatch(key):
        return as_text(float(key.replace(",", ".")))
    whole = _ZERO_DECIMALS.fullmatch(key)
    return whole[1] if whole else _FULL_STOP.sub("", key)


def class_key(text: str) -> str:
    """As `value_key`, and equal for 1, true and yes, and for 0, false and no."""
    key = value_key(text)
    return _TRUTH.get(key, key)


def is_blank(text: str) -> bool:
    """Whether a cell among numbers stands for none. The first test only saves time."""
    return not text[-1].isdigit() and value_key(text) in BLANK_WORDS


def is_letter(key: str) -> bool:
    return len(key) == 1 and key.isalpha()


def truth_key(texts: Iterable[str]) -> Callable[[str], str]:
    """`class_key` for a column of these texts, except that letters keep apart unless they are Y and N, or T and F."""
    letters = {text.casefold() for text in texts if is_letter(text)}
    if letters <= {"y", "n"} or letters <= {"t", "f"}:
        return class_key
    return lambda text: value_key(text) if is_letter(text) else class_key(text)


def name_key(text: str) -> str:
    """Equal for column names such as `Loan ID`, `loan_id` and `loanId`."""
    key = value_key(text)
    return re.sub(r"(?<=\w)[\s_\-]+(?=[^\W\d])|(?<=[^\W\d])[\s_\-]+(?=\w)", "", key)


def words_of(name: str) -> list[str]:
    """The words of a column's name, in lower case: `countyCode` and `COUNTY_CODE` have the same two."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def as_text(value: object) -> str:
    """A Python value as a table holds it."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53:
        return str(int(value))
    if isinstance(value, Decimal):  # A database pads it to the scale of its column, and writes 0 as 0E-7.
        whole, _, decimals = f"{value:f}".partition(".")
        return f"{whole}.{decimals.rstrip('0')}".removesuffix(".")
    text = str(value)
    return text.lower() if text in ("True", "False") and not isinstance(value, str) else text


def quoted(values: list[str], limit: int = 8) -> str:
    """Values in quotes for a message, shortened where they are many or long."""
    lines = (value.replace("\n", "\\n").replace('"', '\\"') for value in values[:limit])
    shown = [f'"{line if len(line) <= 60 else line[:57] + "..."}"' for line in lines]
    return ", ".join(shown) + (f" and {len(values) - limit:,} more" if len(values) > limit else "")
