"""Excel workbooks."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import openpyxl
from openpyxl.utils.cell import range_boundaries

from fairpanel.errors import InputError, suggest
from fairpanel.tables.columns import cell_text
from fairpanel.tables.grid import HEAD_ROWS, Row, filled_rows, names_found, read_grid
from fairpanel.tables.limits import MAX_WORKBOOK_BYTES, check_size
from fairpanel.tables.spelling import name_key, quoted
from fairpanel.tables.table import SourceTable

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')


def read_workbook(file: IO[bytes], source: str, columns: Collection[str] | None, sheet: str | None) -> SourceTable:
    try:
        with zipfile.ZipFile(file) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no values
            check_size(source, sum(entry.file_size for entry in archive.infolist()), MAX_WORKBOOK_BYTES)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            chosen = _choose(book.worksheets, source, columns, sheet)
            if len(book.worksheets) > 1:
                source = f'{source}, sheet "{chosen.title}"'
            merged = _merged_ranges(archive.read(chosen._worksheet_path), source)
            table = read_grid(_rows(chosen, merged), source, columns, sheet=True)
    except (zipfile.BadZipFile, KeyError, ValueError, ParseError, OSError):
        raise InputError(f"{source}: this is no xlsx workbook, or it is damaged. Save it as xlsx or CSV.") from None
    return replace(table, decimal=".")


def _choose(sheets: list[Any], source: str, columns: Collection[str] | None, name: str | None) -> Any:
    """The sheet of this name, or else the only visible one that has the wanted columns."""
    if name is not None:
        for sheet in sheets:
            if name_key(sheet.title) == name_key(name):
                return sheet
        raise InputError(f'{source}: there is no sheet "{name}". {suggest(name, [sheet.title for sheet in sheets])}')
    fits = {}
    for sheet in sheets:
        head = list(islice(filled_rows(_rows(sheet, {})), HEAD_ROWS))
        found = max((names_found(cells, columns) for _, cells in head), default=0)
        fits[sheet] = (found, len(head) > 1, sheet.sheet_state == "visible")
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]][1] and (fits[best[0]][0] or not columns):
        raise InputError(
            f"{source}: the sheets {quoted([sheet.title for sheet in best])} could each be the table. "
            "Save one as a file of its own, or name it with --sheet in `fairpanel audit`."
        )
    return best[0]


def _merged_ranges(xml: bytes, source: str) -> dict[int, list[tuple[int, int]]]:
    """By first row, the column and last row of each cell that is merged downwards. The fast reader omits these."""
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


def _rows(sheet: Any, merged: dict[int, list[tuple[int, int]]]) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs declare a smaller sheet than they write
    spanning: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(sheet.iter_rows(), start=1):
        cells = [_text(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        for column, (bottom, text) in spanning.items():
            if cells and number <= bottom:
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
        for column, bottom in merged.get(number, ()):
            spanning[column] = (bottom, cells[column] if column < len(cells) else "")
        yield number, cells


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if type(cell.value) is int and cell.has_style and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell_text(cell.value)
