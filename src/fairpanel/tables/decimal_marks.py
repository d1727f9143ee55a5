"""What the other columns of a file say about a figure such as 1.234, which may be either of two numbers."""

import re
from collections.abc import Collection, Iterable
from itertools import filterfalse

from fairpanel.tables.numbers import is_number, proven_marks
from fairpanel.tables.spelling import is_blank

_MAY_BE_CODES = re.compile(r"\d+(?:,\d+)*|\d+(?:\.\d+)*")
"""A cell such as 1,2 or 2.1 may as well list reasons, or name a version."""
_LEADING_ZERO = re.compile(r"0\d")
"""As in the month 03.2024, beside which 11.2024 is no number either."""
_HUNDREDTHS = re.compile(r",0\d")
"""As in 35,05. A list would pad its first code too."""
_MOST_CODES = 20


def marks_shown(columns: Iterable[Collection[str]], likely: str) -> dict[str, bool]:
    """Each decimal mark that a column of figures seems to use, and whether that is firm enough to go by.

    `likely` is the mark to expect if no column showed any, and is empty where either is as likely.
    """
    shown: dict[str, bool] = {}
    for cells in filterfalse(_holds_lists, columns):
        for mark in proven_marks(cells):
            shown[mark] = shown.get(mark) or _is_firm(list(filterfalse(is_blank, cells)), mark, likely)
    return shown


def _holds_lists(cells: Collection[str]) -> bool:
    """Beside codes such as 1,2,4 or 3,B, the cell 1,2 is no number."""
    return any("," in text and not is_number(text) for text in cells)


def _is_firm(cells: Collection[str], mark: str, likely: str) -> bool:
    """Only a sign, a unit or both marks in one cell overrule the likely mark: 47.11 may be the code of an industry."""
    if not all(is_number(text) and not _LEADING_ZERO.match(text) for text in cells):
        return False
    if mark in proven_marks(filterfalse(_MAY_BE_CODES.fullmatch, cells)):
        return True
    if likely not in ("", mark):
        return False
    if mark == ".":
        return bool(likely) or (len(cells) > _MOST_CODES and any(text.startswith("0.") for text in cells))
    return any(map(_HUNDREDTHS.search, cells)) or (bool(likely) and _is_measured(cells))


def _is_measured(cells: Collection[str]) -> bool:
    """Lists draw on the same codes in each place, or on a few that start from 1. A measure's parts do neither."""
    parts = [re.split("[.,]", text) for text in cells]
    firsts, others = {one[0] for one in parts}, {part for one in parts for part in one[1:]}
    return 2 * len(firsts & others) <= len(firsts) and ("0" in firsts or len(firsts | others) > _MOST_CODES)
