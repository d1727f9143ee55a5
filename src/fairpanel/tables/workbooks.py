"""Excel workbooks, new and old."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import openpyxl
import xlrd  # type: ignore[import-untyped]
from openpyxl.utils.cell import range_boundaries

from fairpanel.errors import InputError, suggest
from fairpanel.tables.columns import cell_text
from fairpanel.tables.grid import HEAD_ROWS, Row, filled_rows, names_found, read_grid
from fairpanel.tables.limits import MAX_WORKBOOK_BYTES, check_size
from fairpanel.tables.spelling import name_key, quoted
from fairpanel.tables.table import SourceTable

_Merged = dict[int, list[tuple[int, int]]]
"""By first row, the column and last row of each cell that is merged downwards."""

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')


@dataclass(frozen=True, eq=False)
class _Sheet:
    title: str
    is_visible: bool
    rows: Callable[[], Iterator[Row]]
    merged: Callable[[str], _Merged]
    """Takes the name of the sheet for messages."""


def read_xlsx(file: IO[bytes], source: str, columns: Collection[str] | None, sheet: str | None) -> SourceTable:
    try:
        with zipfile.ZipFile(file) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no values
            check_size(source, sum(entry.file_size for entry in archive.infolist()), MAX_WORKBOOK_BYTES)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [
                _Sheet(
                    each.title,
                    each.sheet_state == "visible",
                    partial(_xlsx_rows, each),
                    partial(_xlsx_merged, archive, each),
                )
                for each in book.worksheets
            ]
            return _read_sheet(sheets, source, columns, sheet)
    except (zipfile.BadZipFile, KeyError, ValueError, ParseError, OSError):
        raise InputError(f"{source}: this is no xlsx workbook, or it is damaged. Save it as xlsx or CSV.") from None


def read_xls(file: IO[bytes], source: str, columns: Collection[str] | None, sheet: str | None) -> SourceTable:
    try:
        book = xlrd.open_workbook(file_contents=file.read(), formatting_info=True, logfile=io.StringIO())
    except Exception:  # xlrd has no one error for a file that it cannot read
        raise InputError(
            f"{source}: this Office file is password-protected, damaged or no workbook. "
            "Save the table as xlsx or CSV, without a password."
        ) from None
    sheets = [
        _Sheet(each.name, not each.visibility, partial(_xls_rows, each), partial(_xls_merged, each))
        for each in book.sheets()
    ]
    return _read_sheet(sheets, source, columns, sheet)


def _read_sheet(sheets: list[_Sheet], source: str, columns: Collection[str] | None, name: str | None) -> SourceTable:
    chosen = _choose(sheets, source, columns, name)
    if len(sheets) > 1:
        source = f'{source}, sheet "{chosen.title}"'
    return read_grid(_as_shown(chosen.rows(), chosen.merged(source)), source, columns, sheet=True)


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


def _xlsx_merged(archive: zipfile.ZipFile, sheet: Any, source: str) -> _Merged:
    """The fast reader omits merged cells, and takes a formula without a result for an empty cell."""
    xml = archive.read(sheet._worksheet_path)
    if formula := _UNCALCULATED.search(xml):
        raise InputError(
            f"{source}, cell {formula[1].decode()}: the formula has no saved result. "
            "Open the file in a spreadsheet program and save it."
        )
    ranges = defaultdict(list)
    for found in _MERGED.finditer(xml):
        left, top, _, bottom = range_boundaries(found[1].decode())
        ranges[top].append((left - 1, bottom))
    return ranges


def _xls_merged(sheet: Any, _source: str) -> _Merged:
    ranges = defaultdict(list)
    for top, bottom, left, _ in sheet.merged_cells:
        ranges[top + 1].append((left, bottom))
    return ranges


def _as_shown(rows: Iterator[Row], merged: _Merged) -> Iterator[Row]:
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


def _xlsx_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs declare a smaller sheet than they write
    for number, row in enumerate(sheet.iter_rows(), start=1):
        yield number, [_xlsx_text(cell) for cell in row]


def _xlsx_text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if type(cell.value) is int and cell.has_style:
        with suppress(IndexError):  # openpyxl finds styles only where Excel itself keeps them
            return _padded(str(cell.value), cell.number_format)
    return cell_text(cell.value)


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
    return cell_text(cell.value)


def _padded(digits: str, number_format: str) -> str:
    """The format 000 shows 7 as 007."""
    return digits.zfill(len(number_format)) if re.fullmatch("00+", number_format) else digits
