"""Excel workbooks, new and old."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from typing import IO, Any
from xml.parsers.expat import ExpatError

import numpy as np
import openpyxl
import pyarrow as pa
import xlrd  # type: ignore[import-untyped]

from fairpanel.errors import InputError, suggest
from fairpanel.tables.columns import cell_text, trimmed
from fairpanel.tables.grid import HEAD_ROWS, Row, filled_rows, names_found, read_grid
from fairpanel.tables.limits import MAX_WORKBOOK_BYTES, check_growth, check_size
from fairpanel.tables.sheet_survey import Merged, SheetSurvey
from fairpanel.tables.spelling import name_key, quoted
from fairpanel.tables.table import SourceTable

_UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula with no result, until it is known whether the audit reads that cell."""
_AWAITS_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_STRICT = b"purl.oclc.org/ooxml/spreadsheetml"
_SHEET = re.compile(r"(worksheets/[^/]*|sheet[^/]*)\.xml$")
_FIGURE = re.compile(r"(?=.*[.,])(?=.*\d).{1,60}")


class _Text(str):
    """A cell that is saved as text, even if it looks like a number."""


@dataclass(frozen=True, eq=False)
class _Sheet:
    title: str
    is_visible: bool
    rows: Callable[[], Iterator[Row]]
    merged: Merged


def read_xlsx(file: IO[bytes], source: str, columns: Collection[str] | None, sheet: str | None) -> SourceTable:
    try:
        with zipfile.ZipFile(file) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no values
            survey = _surveys(archive, source)
            sheets = []
            for each in _load(file, source).worksheets:
                found = survey(each._worksheet_path)
                rows = partial(_xlsx_rows, each, found.uncalculated)
                sheets.append(_Sheet(each.title, each.sheet_state == "visible", rows, found.merged))
            return _read_sheet(sheets, source, columns, sheet)
    except (zipfile.BadZipFile, LookupError, ValueError, TypeError, SyntaxError, ExpatError, OSError, RuntimeError):
        raise InputError(f"{source}: this is no xlsx workbook, or it is damaged. Save it as xlsx or CSV.") from None


def _surveys(archive: zipfile.ZipFile, source: str) -> Callable[[str], SheetSurvey]:
    """Gives the survey of a sheet by its path. The limits are checked here, since loading may read whole sheets."""
    entries = archive.infolist()
    size = sum(entry.file_size for entry in entries)
    check_size(source, size, MAX_WORKBOOK_BYTES)
    names = archive.namelist()
    if any(name.endswith("workbook.bin") for name in names):
        raise InputError(f"{source}: this is a binary workbook (xlsb). Save it as xlsx or CSV.")
    check_growth(source, size, sum(entry.compress_size for entry in entries))
    about = b"".join(archive.read(name) for name in names if name.endswith("workbook.xml"))
    if _STRICT in about:
        raise InputError(f'{source}: this is saved as "Strict Open XML". Save it as an "Excel Workbook", or as CSV.')

    @cache
    def survey(name: str) -> SheetSurvey:
        with archive.open(name) as xml:
            return SheetSurvey(xml, source, awaits_calculation=bool(_AWAITS_CALCULATION.search(about)))

    for name in filter(_SHEET.search, names):
        survey(name)
    return survey


def _load(file: IO[bytes], source: str) -> Any:
    try:
        return openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    except TypeError as error:
        raise InputError(
            f"{source}: the program that wrote it left its styles or properties malformed ({error}). "
            "Open it in a spreadsheet program, and save it as xlsx or CSV."
        ) from None


def read_xls(file: IO[bytes], source: str, columns: Collection[str] | None, sheet: str | None) -> SourceTable:
    try:
        book = xlrd.open_workbook(file_contents=file.read(), formatting_info=True, logfile=io.StringIO())
    except Exception:  # xlrd has no one error for a file that it cannot read
        raise InputError(
            f"{source}: this Office file is password-protected, damaged or no workbook. "
            "Save the table as xlsx or CSV, without a password."
        ) from None
    sheets = [
        _Sheet(each.name, not each.visibility, partial(_xls_rows, each), _xls_merged(each)) for each in book.sheets()
    ]
    return _read_sheet(sheets, source, columns, sheet)


def _read_sheet(sheets: list[_Sheet], source: str, columns: Collection[str] | None, name: str | None) -> SourceTable:
    chosen = _choose(sheets, source, columns, name)
    if len(sheets) > 1:
        source = f'{source}, sheet "{chosen.title}"'
    formulas_alone: list[int] = []
    figures: set[str] = set()

    def rows() -> Iterator[Row]:
        for number, cells in _as_shown(chosen.rows(), chosen.merged):
            if _UNCALCULATED in cells and set(cells) <= {_UNCALCULATED, ""}:
                formulas_alone.append(number)
            figures.update(cell for cell in cells if isinstance(cell, _Text) and _FIGURE.fullmatch(cell.strip()))
            yield number, cells

    table = read_grid(rows(), source, columns, sheet=True)
    texts = trimmed(pa.array(figures, pa.large_string())).to_pylist()
    table = replace(table, has_points=False, saved_as_text=texts)
    for column, cells in table.cells.items():
        if len(places := np.flatnonzero(cells == _UNCALCULATED)):
            raise table.error(
                column,
                f"its formulas were never calculated, so they have no values (first on {table.where(places[0])}). "
                "Open the file in Excel and save it. In LibreOffice, first press Ctrl+Shift+F9.",
            )
    # A formula that was filled down past the last case makes no more cases.
    return table.take(~np.isin(table.lines, formulas_alone)) if formulas_alone else table


def _choose(sheets: list[_Sheet], source: str, columns: Collection[str] | None, name: str | None) -> _Sheet:
    """The sheet of this name, or else the only visible one that has the wanted columns."""
    if name is not None:
        for sheet in sheets:
            if name_key(sheet.title) == name_key(name):
                return sheet
        raise InputError(f'{source}: there is no sheet "{name}". {suggest(name, [sheet.title for sheet in sheets])}')
    fits = {}
    for sheet in sheets:
        head = list(islice(filled_rows(sheet.rows()), HEAD_ROWS))
        found = max((names_found(cells, columns) for _, cells in head), default=0)
        fits[sheet] = (found, len(head) > 1, sheet.is_visible)
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]][1] and (fits[best[0]][0] or not columns):
        raise InputError(
            f"{source}: the sheets {quoted([sheet.title for sheet in best])} could each be the table. "
            "Save one as a file of its own, or name it with --sheet in `fairpanel audit`."
        )
    return best[0]


def _xls_merged(sheet: Any) -> Merged:
    ranges = defaultdict(list)
    for top, bottom, left, _ in sheet.merged_cells:
        ranges[top + 1].append((left, bottom))
    return ranges


def _as_shown(rows: Iterator[Row], merged: Merged) -> Iterator[Row]:
    """A cell that is merged downwards fills each of its rows."""
    spanning: dict[int, tuple[int, str]] = {}
    for number, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
        for column, (bottom, text) in spanning.items():
            if cells and number <= bottom:
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
        for column, bottom in merged.get(number, ()):
            spanning[column] = (bottom, cells[column] if column < len(cells) else "")
        yield number, cells


def _xlsx_rows(sheet: Any, uncalculated: dict[int, set[int]]) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs declare a smaller sheet than they write
    for number, row in enumerate(sheet.iter_rows(), start=1):
        if not row:
            continue
        cells = [_xlsx_text(cell) for cell in row]
        for column, rows in uncalculated.items():
            if number in rows:
                cells[column] = _UNCALCULATED
        yield number, cells


def _xlsx_text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if type(cell.value) is int and cell.has_style:
        with suppress(IndexError):  # openpyxl finds styles only where Excel itself keeps them
            return _padded(str(cell.value), cell.number_format)
    return _Text(cell.value) if isinstance(cell.value, str) else cell_text(cell.value)


def _xls_rows(sheet: Any) -> Iterator[Row]:
    for number, row in enumerate(sheet.get_rows(), start=1):
        yield number, [_xls_text(cell, sheet.book) for cell in row]


def _xls_text(cell: Any, book: Any) -> str:
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return cell_text(bool(cell.value))
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code[cell.value])
    if cell.ctype == xlrd.XL_CELL_DATE:
        with suppress(OverflowError):
            return cell_text(xlrd.xldate_as_datetime(cell.value, book.datemode))
    if cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer():
        style = book.format_map[book.xf_list[cell.xf_index].format_key]
        return _padded(cell_text(cell.value), style.format_str or "")
    return _Text(cell.value) if isinstance(cell.value, str) else cell_text(cell.value)


def _padded(digits: str, number_format: str) -> str:
    """The format 000 shows 7 as 007."""
    return digits.zfill(len(number_format)) if re.fullmatch("00+", number_format) else digits
