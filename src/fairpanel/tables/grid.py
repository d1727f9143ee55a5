"""Find the table in the rows of a text file or a sheet: under titles, above footnotes, between empty rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

import numpy as np
import pyarrow as pa

from fairpanel.errors import InputError
from fairpanel.tables.columns import text_series, trimmed, wanted_places
from fairpanel.tables.limits import check_shape
from fairpanel.tables.numbers import is_bare_number
from fairpanel.tables.spelling import name_key, quoted, tidy
from fairpanel.tables.table import Doubt, SourceTable

Row = tuple[int, list[str]]
"""A line number and the cells that start on it."""

_BACKSLASH_FIX = (
    "A quote inside text is written with a backslash here, as Spark does, and CSV writes it as two quotes. "
    "Export it with the quote as the escape character, or as Parquet."
)
HEAD_ROWS = 100
_FOOT_ROWS = 10
_FEWEST_ROWS_FOR_UNITS = 4
_CHUNK_ROWS = 256
"""Few enough to stay in the processor's cache."""
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)
_RULE = re.compile(r"[-=:+ ]*-{3}[-=:+ ]*")


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "".join(row[1]).strip(" \t\r\n\x1a\u00a0\ufeff"))


def names_found(cells: Sequence[str], columns: Collection[str] | None) -> int:
    return len(set(map(name_key, columns or ())) & {name_key(cell) for cell in cells if len(cell) < 1000})


def find_header(head: Sequence[Row], columns: Collection[str] | None) -> int:
    """The first row with most of the wanted names, or else the first that is about as full as the rest."""
    found = [names_found(cells, columns) for _, cells in head]
    if max(found):
        return found.index(max(found))
    fullness = [len(_filled(cells)) for _, cells in head]
    usual = sorted(fullness)[len(fullness) * 3 // 4]
    return next(place for place, count in enumerate(fullness) if count >= usual * 0.7)


def read_grid(rows: Iterable[Row], source: str, columns: Collection[str] | None, *, sheet: bool = False) -> SourceTable:
    """In a sheet, cells cannot slip into the wrong column, so rows of any length are fine."""
    unit = "row" if sheet else "line"
    rows = filled_rows(rows)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InputError(f"{source}: it is empty. Give a table with a header and a row for each case.")
    check_shape(source, columns=max(len(cells) for _, cells in head))
    start = find_header(head, columns)
    header = [tidy(cell) for cell in head[start][1]]
    if columns and not names_found(header, columns) and any(map(is_bare_number, header)):
        raise InputError(
            f"{source}, {unit} {head[start][0]}: it holds {quoted(header)}, which looks like a case, and no {unit} has "
            "the names of the columns. Add a header, or check those names."
        )
    notes: list[str] = []
    if start:
        notes.append(f"{source}: the header is on {unit} {head[start][0]}. What is above it was skipped.")
    if _is_units(head[start + 1 :]):
        line, _ = head.pop(start + 1)
        notes.append(Doubt(f"{source}, {unit} {line}: this was read as a row of units, not as a case."))
    seen = Counter(cell.strip() for _, cells in head for cell in cells)
    body = _without_foot(chain(head[start + 1 :], rows), header, seen, f"{source}, {unit}", notes)
    body = _without_headers(body, header, f"{source}, {unit}", notes)
    if sheet:
        body = ((line, cells + [""] * (len(header) - len(cells))) for line, cells in body)
    else:
        lengths = Counter(len(cells) for _, cells in head[start + 1 :] or head)
        body = _aligned(body, header, lengths.most_common(1)[0][0], source, notes)
    places = wanted_places(header, columns)
    chunks: list[list[pa.Array]] = [[pa.array([], pa.large_string())] for _ in places]
    lines, count = [np.empty(0, np.int64)], 0
    while chunk := list(islice(body, _CHUNK_ROWS)):
        check_shape(source, rows=(count := count + len(chunk)))
        lines.append(np.array([line for line, _ in chunk]))
        for parts, place in zip(chunks, places, strict=True):
            parts.append(pa.array([cells[place] for _, cells in chunk], pa.large_string()))
    loaded = {header[place]: text_series([trimmed(pa.concat_arrays(chunks.pop(0)))]) for place in places}
    return SourceTable(source, tuple(filter(None, header)), loaded, np.concatenate(lines), unit, notes=notes)


def _filled(cells: Iterable[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip())]


def _is_units(body: Sequence[Row]) -> bool:
    """Whether the first row has only words, only over numbers, and lacks what every other row has."""
    if len(body) < _FEWEST_ROWS_FOR_UNITS:
        return False
    lacking = 0
    for first, *others in zip_longest(*(cells for _, cells in body), fillvalue=""):
        below = _filled(others)
        if not first.strip():
            lacking += len(below) == len(others)
        elif is_bare_number(first.strip()) or not below or not all(map(is_bare_number, below)):
            return False
    return lacking > 1


def _without_foot(
    rows: Iterator[Row], header: Sequence[str], seen: Counter[str], place: str, notes: list[str]
) -> Iterator[Row]:
    """Leave out the totals and remarks that end a table. A text that other rows hold too is data."""
    last = list(islice(rows, _FOOT_ROWS))
    while more := list(islice(rows, _CHUNK_ROWS)):
        last += more
        yield from last[:-_FOOT_ROWS]
        last = last[-_FOOT_ROWS:]
    while last and _is_foot(last[-1][1], header) and seen[_filled(last[-1][1])[0]] < 2:
        line, _ = last.pop()
        notes.append(Doubt(f"{place} {line}: this was read as a total or a remark, not as a case."))
    yield from last


def _is_foot(cells: Sequence[str], header: Sequence[str]) -> bool:
    first, *others = _filled(cells)
    is_remark = not others and len(_filled(header)) > 1 and (" " in first or first.startswith(("#", "```")))
    return is_remark or bool(_TOTAL.fullmatch(first))


def _without_headers(rows: Iterable[Row], header: Sequence[str], place: str, notes: list[str]) -> Iterator[Row]:
    """Leave out the header where files were joined end to end, and rules drawn under it."""
    keys = [name_key(name) for name in header]
    first = next(place for place, key in enumerate(keys) if key)
    openings = {name[:2].lower() for name in (*header, *keys) if name} | {"--", "==", ":-"}
    repeats = []
    for row in rows:
        line, cells = row
        # Nearly every row fails this first test, which is much cheaper than the second.
        if first < len(cells) and cells[first].strip(' \ufeff"')[:2].lower() in openings:
            if all(_RULE.fullmatch(cell) for cell in cells if cell):
                continue
            if _same_names(cells, keys):
                if [name_key(cell.strip('\ufeff"')) for cell in _filled(cells)] != _filled(keys):
                    raise InputError(f"{place} {line}: the header is repeated in another order. Use one order.")
                repeats.append(line)
                continue
        yield row
    if repeats:
        notes.append(f"{place} {repeats[0]}: the header is repeated. It was skipped, {len(repeats):,} in all.")


def _same_names(cells: Sequence[str], keys: Sequence[str]) -> bool:
    if any(cell[:1].isdigit() and cell not in keys for cell in cells):
        return False
    filled = _filled(cells)
    return len(filled) == len(_filled(keys)) and all(name_key(cell.strip('\ufeff"')) in keys for cell in filled)


def _aligned(rows: Iterable[Row], header: Sequence[str], usual: int, source: str, notes: list[str]) -> Iterator[Row]:
    """Rows as long as the header. Stop where cells may have slipped into other columns."""
    width = max(place for place, name in enumerate(header) if name) + 1
    short, line = [], 0
    splits, before = 0, 0
    for row in rows:
        line, cells = row
        if len(cells) > width and (_filled(cells[len(header) :]) or len(cells) > max(usual, len(header))):
            fix = "Put quotes around text that holds the separator, or name the extra column."
            if any('\\"' in cell for cell in cells):
                fix = _BACKSLASH_FIX
            raise InputError(f"{source}, line {line}: it has {len(cells)} cells, but the header has {width}. {fix}")
        if len(cells) < width:
            short.append(line)
            splits += before + len(cells) == width + 1
            row = (line, cells + [""] * (width - len(cells)))
        before = len(cells)
        yield row
    if short == [line]:
        raise InputError(
            f"{source}, line {line}: the last line has fewer cells than the header, so the file may be cut off. "
            "Complete that line or remove it."
        )
    if short and len(short) == 2 * splits:
        raise InputError(
            f"{source}, line {short[0]}: this line and the next have one row's cells between them, so a line break may "
            "have split a cell. Put quotes around that cell, or give each line all its cells."
        )
    if short:
        count = f"{len(short):,} lines have fewer cells than the header (first on line {short[0]})"
        notes.append(Doubt(f"{source}: {count}. Their last columns were read as empty."))
