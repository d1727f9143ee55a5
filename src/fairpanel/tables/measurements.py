"""A column that measures something: an amount, a control, a banded attribute or a weight."""

import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.tables.numbers import PERCENT, is_number, parse_number, unit_of
from fairpanel.tables.spelling import as_text, is_blank, name_key, quoted, words_of
from fairpanel.tables.table import SourceTable

_PLAIN_NUMBER = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?"
_CODES = [
    *range(-9, 0),
    *(
        sign * float(digits)
        for sign in (1, -1)
        for length in range(2, 13)
        for digits in (
            *("9" * (length - 1) + last for last in "6789"),
            *(digit * length for digit in ("78" if length < 4 else "1245678")),
            *("9" * length + decimals for decimals in (".9", ".99", ".999")),
        )
    ),
]
"""What surveys, bureaus and regulators write for "refused", "no file" and their like."""
_SCORES = {"score", "fico", "creditscore", "vantagescore"}
_BUREAU_CODES = [1, 4, 9001, 9002, 9003]
"""What bureaus write in place of a score in the hundreds, for "deceased" and its like."""
_PILE = 3
"""So many rows with one outlying number are not there by chance."""
_FAR = 0.25
"""A pile that lies this share of the other values' range beyond them stands apart. A single row needs the whole."""
_STEPS = 3
"""What stands apart is also this many times as far as the widest step between the others, which a cap is not."""
_CROWD = 10
"""A number that is on no list is a code only in so many rows, and beside so many other numbers."""
_NO_PRICE = re.compile(r"([178])\1{3,}")
"""Among the other values, these are codes if they are by far the commonest. 9999 may be a price."""


def read_measurements(table: SourceTable, name: str, edges: Sequence[float] = ()) -> pd.Series:
    """The numbers, once they are known to have one unit and no code among them. `edges` are those of bands."""
    numbers = read_numbers(table, name)
    check_codes(table, name, numbers, edges)
    return numbers


def read_numbers(table: SourceTable, name: str) -> pd.Series:
    table = with_numbers_alone(table, name)
    numbers = table.numbers(name)
    _check_units(table, name, numbers)
    return numbers


def unplain_texts(table: SourceTable, name: str) -> list[str]:
    """The cells that are not numbers as programs write them, each once."""
    text = table.text(name).dropna()
    return list(text[~text.str.fullmatch(_PLAIN_NUMBER)].unique())


def holds_numbers(table: SourceTable, name: str) -> bool:
    """Whether every cell is missing or a number in any form. A code such as 007 is none."""
    return all(map(is_quantity, filterfalse(is_blank, unplain_texts(table.unlabelled(name), name))))


def is_quantity(text: str) -> bool:
    return not (text.isdecimal() and text.startswith("0")) and is_number(text)


def with_numbers_alone(table: SourceTable, name: str) -> SourceTable:
    """Among numbers, a word such as NA is a missing value. Taking these out first keeps a long column quick to read."""
    table = table.unlabelled(name)
    text, words = table.text(name), unplain_texts(table, name)
    blanks, written = list(filter(is_blank, words)), list(filterfalse(is_blank, words))
    if not blanks or not all(map(is_quantity, written)):
        return table
    if "-" in blanks and _is_an_account(written) and not text.str.fullmatch(r"0([.,]0+)?").any():
        table.note(name, '"-" was read as 0, as accounts write it.')
        blanks.remove("-")
        text = text.replace("-", "0")
    if blanks:
        table.note(name, f"{quoted(blanks)} was read as empty, since the rest are numbers.")
    return table.with_column(name, text.mask(text.isin(blanks)))


def check_codes(
    table: SourceTable, name: str, numbers: pd.Series, edges: Sequence[float] = (), *, setting: str = "missing"
) -> None:
    """Stop at a code for a missing value, unless it has a band to itself. `setting` is the one that removes it."""
    distinct, counts = np.unique(numbers.dropna().to_numpy(), return_counts=True)
    candidates = [*_CODES, *_codes_by_name(name, distinct), *_far_crowds(distinct, counts)]
    declared = (one for column, own in table.real.items() if name_key(column) == name_key(name) for one in own)
    real = [*(parse_number(one, ".") for one in declared), *_scale_around_zero(distinct)]
    is_suspect = np.isin(distinct, [code for code in candidates if code not in real])
    codes = list(_codes(distinct, counts, is_suspect))
    if edges:
        bands = np.searchsorted(edges, np.setdiff1d(distinct, codes), side="right")
        codes = [code for code in codes if np.searchsorted(edges, code, side="right") in bands]
    if not codes:
        return
    others = np.setdiff1d(distinct, codes)
    texts = list(table.text(name)[numbers.isin(codes)].unique())
    found = " and ".join(table.holding(name, text) for text in texts[:_PILE])
    plain = [as_text(code) for code in codes]
    raise table.error(
        name,
        f"{found}, while the other values run from {others[0]:,.12g} to {others[-1]:,.12g}. That looks like a code "
        f"for a missing value. If it is one, add {table.setting(setting, name, plain)}. "
        f"If it is a real value, add {table.setting('real', name, plain)}.",
    )


def _codes_by_name(name: str, distinct: NDArray[np.float64]) -> list[int]:
    last_word = "".join(words_of(name)[-1:])
    if last_word in _SCORES:
        return [0, *_BUREAU_CODES] if (distinct > 100).any() else [0]
    return [0] if last_word == "age" else []


def _scale_around_zero(distinct: NDArray[np.float64]) -> range:
    """The lower half of a scale such as -5 to 5. Beside larger numbers, -1 to -5 are a survey's codes."""
    reach = next((step for step in range(9) if -step - 1 not in distinct), 9)
    highest = np.setdiff1d(distinct, _CODES).max(initial=0)
    return range(-reach, 0) if reach > 2 and highest <= reach + 2 else range(0)


def _far_crowds(distinct: NDArray[np.float64], counts: NDArray[np.intp]) -> list[float]:
    """Long whole numbers that many rows share, several ranges away from the rarer ones. A round one may be a cap."""
    rare = distinct[counts < _CROWD]
    if len(rare) < _CROWD:
        return []
    is_far = np.maximum(rare[0] - distinct, distinct - rare[-1]) > _STEPS * (rare[-1] - rare[0])
    could_be_code = (abs(distinct) > 1000) & (distinct % 1 == 0) & (distinct % 10 != 0)
    return list(distinct[is_far & could_be_code])


def _codes(distinct: NDArray[np.float64], counts: NDArray[np.intp], is_suspect: NDArray[np.bool_]) -> Iterator[float]:
    """The suspects that do not belong with the other values. The nearest are judged first, and may join those."""
    others = distinct[~is_suspect]
    if len(others) < 2:
        return
    lowest, highest, step = others[0], others[-1], np.diff(others).max()
    commonest = counts[~is_suspect & (distinct != 0)].max()
    suspects = zip(distinct[is_suspect], counts[is_suspect], strict=True)
    for number, count in sorted(suspects, key=lambda pair: max(lowest - pair[0], pair[0] - highest)):
        beyond, is_pile = max(lowest - number, number - highest), count >= _PILE
        is_apart = beyond > max((_FAR if is_pile else 1) * (highest - lowest), _STEPS * step)
        has_wrong_sign = number < 0 <= lowest and (is_pile or beyond > 2)
        is_too_small = is_pile and 1000 < number < lowest / 2
        is_spike = count > _PILE * commonest + _PILE and _NO_PRICE.fullmatch(f"{number:.12g}")
        if is_apart or has_wrong_sign or is_too_small or is_spike:
            yield float(number)
        else:
            lowest, highest = min(lowest, number), max(highest, number)


def _check_units(table: SourceTable, name: str, numbers: pd.Series) -> None:
    """A currency may be left off some amounts. But beside 7%, a bare 0.07 or 7 could be either."""
    text = table.text(name)[numbers.notna() & (numbers != 0)]
    is_plain = text.str.fullmatch(_PLAIN_NUMBER)
    examples = {unit_of(cell): cell for cell in (*text[is_plain].head(1), *text[~is_plain].unique())}
    if PERCENT not in examples:
        examples.pop("", None)
    if len(examples) > 1:
        one, other, *_ = (table.holding(name, cell) for cell in examples.values())
        raise table.error(name, f"{one} and {other}, which are in different units. Write the whole column in one.")


def _is_an_account(texts: Sequence[str]) -> bool:
    """Whether losses stand in brackets, with no currency. With one, a zero would be written as $-."""
    return any(text.startswith("(") for text in texts) and not any(map(unit_of, texts))
