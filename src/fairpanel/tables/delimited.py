"""CSV, TSV and their relatives."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from fairpanel.errors import InputError
from fairpanel.tables.grid import HEAD_ROWS, Row, filled_rows, find_header, names_found, read_grid
from fairpanel.tables.limits import MAX_LINE, check_shape
from fairpanel.tables.table import SourceTable

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def read_delimited(lines: Iterator[str], source: str, columns: Collection[str] | None) -> SourceTable:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    head = list(islice(lines, 2 * HEAD_ROWS))
    if head and (declared := _DECLARED.fullmatch(head[0])):
        separator, head[0] = declared[1], "\n"
    else:
        separator = max(_SEPARATORS, key=lambda separator: _fit(head, separator, source, columns))
    table = read_grid(_rows(chain(head, lines), separator, source), source, columns)
    # Spreadsheets write semicolons where the decimal mark is a comma, and tabs in any country.
    return replace(table, decimal="," if separator == ";" else ".", has_points=separator not in ";\t")


def _fit(lines: Sequence[str], separator: str, source: str, columns: Collection[str] | None) -> tuple[int, int, int]:
    """How well a separator explains the first lines: by wanted names, then by rows that match the header."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = list(filled_rows(enumerate(reader)))
    except csv.Error:
        return 0, 0, 0
    if not rows:
        return 0, 0, 0
    check_shape(source, columns=len(rows[0][1]))
    header = rows[find_header(rows, columns)][1]
    matching = sum(len(cells) == len(header) > 1 for _, cells in rows)
    return names_found(header, columns), matching, len(header)


def _rows(lines: Iterable[str], separator: str, source: str) -> Iterator[Row]:
    # The added line comes back as a row of its own unless a quote was left open.
    reader = csv.reader(chain(lines, ["\0"]), delimiter=separator, skipinitialspace=True)
    line, width, added = 1, 2, ["\0"]
    try:
        for cells in reader:
            if reader.line_num != line:
                if cells[-1].endswith("\0") or any(_holds_rows(cell, separator, width) for cell in cells):
                    raise csv.Error
            elif len(cells) > width:
                width = len(cells)
            if cells != added:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{source}, line {line}: a quote opens here and does not close in its cell. "
            'Close it, and write a quote inside text as two ("").'
        ) from None


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell of several lines is really rows, swallowed between two stray quotes."""
    first, *others = cell.splitlines() or [""]
    if len(others) > 1:
        return all(line.count(separator) == width - 1 for line in others[:-1])
    return bool(others) and cell.count(separator) == width - 1 and f"{separator} " not in first + others[0]
