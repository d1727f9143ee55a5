"""Numbers as they are written in any country."""

import math
import re
import unicodedata
from collections.abc import Iterable

_GROUPING = " '\u2019"
_CURRENCY = re.compile(r"^(-?)[$€£¥₹] ?| ?[$€£¥₹]$")
_CODE = re.compile(r"0\d+|\+?\d{16,}")


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_STYLES = {".": _pattern(".", "," + _GROUPING), ",": _pattern(",", "." + _GROUPING)}
_TO_PYTHON = {".": str.maketrans("", "", "," + _GROUPING), ",": str.maketrans(",", ".", "." + _GROUPING)}


def parse_number(text: str, decimal: str) -> float | None:
    """The number, if the text is one with this decimal mark. A currency sign is passed over."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    text = _CURRENCY.sub(r"\1", text)
    if not _STYLES[decimal].fullmatch(text):
        return None
    number = float(text.translate(_TO_PYTHON[decimal]))
    return number if math.isfinite(number) else None


def is_bare_number(text: str) -> bool:
    """False for codes such as 007 and for amounts with a unit, which lose something as numbers."""
    if _CODE.fullmatch(text) or _CURRENCY.search(text):
        return False
    return any(parse_number(text, decimal) is not None for decimal in _STYLES)


def proven_marks(texts: Iterable[str]) -> dict[str, str]:
    """For each decimal mark, the first text that is a number with that mark alone."""
    proof: dict[str, str] = {}
    for text in texts:
        if "." in text or "," in text:
            fitting = [decimal for decimal in _STYLES if parse_number(text, decimal) is not None]
            if len(fitting) == 1:
                proof.setdefault(fitting[0], text)
    return proof
