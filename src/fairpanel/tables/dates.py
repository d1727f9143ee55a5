"""A column of dates as its months, quarters or years. The order of day and month is never guessed."""

import re
from calendar import monthrange

import pandas as pd

from fairpanel.tables.spelling import BLANK_WORDS
from fairpanel.tables.table import SourceTable

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TIME = r"(?:[T ,]+|:)[0-9]{1,2}:[0-9]{2}.*$"
_YEAR_FIRST = re.compile(r"([0-9]{4})(?:[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2}))?|([0-9]{2})([0-9]{2})?)")
_YEAR_LAST = re.compile(r"(?:([0-9]{1,2})[-/.])?([0-9]{1,2})[-/.]([0-9]{4})")
_NAMED = re.compile(r"(?:([0-9]{1,2})[-. ]*)?([a-z]{3,9})[-. ]*(?:([0-9]{1,2})[-, ]+)?([0-9]{4})")
_QUARTER = re.compile(r"([0-9]{4})[- ]?[Qq]([1-4])")
_YEAR_OF_TWO_DIGITS = re.compile(r"[0-9]{2}(0[1-9]|1[0-2])(0[1-9]|1[0-2])")
_SERIAL = re.compile(r"[3-6][0-9]{4}(\.[0-9]+)?")
_PERIODS = {"month": "{year}-{month:02}", "quarter": "{year}-Q{quarter}", "year": "{year}"}
_NO_DATE = "is no date with a four-digit year"
_YEARS = range(1900, 2200)
_FIX = "Write the dates like 2024-03-31."


def read_periods(table: SourceTable, name: str, period: str) -> pd.Series:
    """Text such as 2024-03, 2024-Q1 or 2024, which sorts in order of time. A time of day and its zone are ignored."""
    days = table.text(name).str.replace(_TIME, "", regex=True)
    table = table.with_column(name, days.mask(days.str.lower().isin(BLANK_WORDS)))
    texts = table.text(name).dropna().unique().tolist()
    is_day_first = _is_day_first(table, name, texts)
    _check_months(table, name, texts)
    meanings = {}
    for text in texts:
        if (quarter := _QUARTER.fullmatch(text)) and period != "month":
            meanings[text] = _PERIODS[period].format(year=quarter[1], quarter=quarter[2])
            continue
        is_year = period == "year" and re.fullmatch("[0-9]{4}", text)
        year, month, day = (int(text), 1, 1) if is_year else _parts(text.lower(), is_day_first=is_day_first)
        if year not in _YEARS or not 1 <= month <= len(_MONTHS) or not 1 <= day <= monthrange(year, month)[1]:
            kind = "may be a spreadsheet's count of days" if _SERIAL.fullmatch(text) else _NO_DATE
            kind = "is a quarter, and names no month" if quarter else kind
            raise table.error(name, f"{table.holding(name, text)}, which {kind}. {_FIX}")
        meanings[text] = _PERIODS[period].format(year=year, month=month, quarter=(month + 2) // 3)
    return table.recoded(name, meanings, "str")


def _is_day_first(table: SourceTable, name: str, texts: list[str]) -> bool:
    """One date such as 25/03/2024 settles it for the column."""
    pairs = {text: (int(one[1]), int(one[2])) for text in texts if (one := _YEAR_LAST.fullmatch(text)) and one[1]}
    day_first, month_first = (next((text for text in pairs if pairs[text][at] > len(_MONTHS)), None) for at in (0, 1))
    if day_first and month_first:
        both = f"{table.holding(name, day_first)} and {table.holding(name, month_first)}"
        raise table.error(name, f"{both}, so the day comes first in some dates and the month in others. {_FIX}")
    doubtful = next((text for text, (first, second) in pairs.items() if first != second), None)
    if doubtful and not (day_first or month_first):
        cause = "which is ambiguous, and no other date shows whether the day or the month comes first"
        raise table.error(name, f"{table.holding(name, doubtful)}, {cause}. {_FIX}")
    return bool(day_first)


def _check_months(table: SourceTable, name: str, texts: list[str]) -> None:
    if texts and all(_YEAR_OF_TWO_DIGITS.fullmatch(text) for text in texts):
        cause = "which is ambiguous: it could be a year and a month, or a day with a two-digit year"
        raise table.error(name, f"{table.holding(name, texts[0])}, {cause}. {_FIX}")
    for text in (text for text in texts if re.fullmatch(r"[0-9]{4}\.1", text)):
        raise table.error(
            name, f"{table.holding(name, text)}, which is ambiguous: January, or October as a number. {_FIX}"
        )


def _parts(text: str, *, is_day_first: bool) -> tuple[int, int, int]:
    """The year, month and day, or zeros."""
    if found := _YEAR_FIRST.fullmatch(text):
        return int(found[1]), int(found[2] or found[4]), int(found[3] or found[5] or 1)
    if found := _YEAR_LAST.fullmatch(text):
        day, month = (found[1], found[2]) if is_day_first or not found[1] else (found[2], found[1])
        return int(found[3]), int(month), int(day or 1)
    if found := _NAMED.fullmatch(text):
        number = next((number for number, month in enumerate(_MONTHS, start=1) if month.startswith(found[2])), 0)
        return int(found[4]), number, int(found[1] or found[3] or 1)
    return 0, 0, 0
