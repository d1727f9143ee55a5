"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from fairpanel.errors import InputError
from fairpanel.nesting import TOO_DEEP, is_too_deep
from fairpanel.tables.columns import text_series, trimmed, wanted_places
from fairpanel.tables.limits import check_shape
from fairpanel.tables.spelling import name_key, tidy
from fairpanel.tables.table import SourceTable

_CHUNK_ROWS = 10_000
_NO_TABLE = (
    "A table is one object on each line, or one array of objects. Save only the list of cases, "
    'as with `jq -c ".cases[]"`, or with orient="records" in pandas.'
)
_NO_RECORD = re.compile(r"[\s\x1a]*(?:$|#|//|```)")


def read_records(lines: Iterator[str], source: str, columns: Collection[str] | None) -> SourceTable:
    """Keys are columns, and a nested key is `outer.inner`. A key that a record lacks is an empty cell."""
    numbered = ((number, line) for number, line in enumerate(lines, start=1) if not _NO_RECORD.match(line))
    first = next(numbered, (1, "[]"))
    is_array = first[1].lstrip().startswith("[")
    if first[1].strip() == "{":
        raise InputError(f"{source}, line {first[0]}: a JSON object over several lines starts here. {_NO_TABLE}")
    records = (_array if is_array else _lines)(chain([first], numbered), source)
    unit = "record" if is_array else "line"
    by_key: dict[str, str] = {}
    rows = _rows(records, source, unit, by_key, columns)
    chunks: dict[str, list[pa.Array]] = {}
    numbers: list[int] = []
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        header = list(by_key.values())
        for name in (header[place] for place in wanted_places(header, columns)):
            parts = chunks.setdefault(name, [pa.nulls(len(numbers), pa.large_string())])
            parts.append(trimmed(pa.array([row.get(name) for _, row in chunk], pa.large_string())))
        numbers += [number for number, _ in chunk]
        check_shape(source, rows=len(numbers))
    cells = {name: text_series(parts) for name, parts in chunks.items()}
    return SourceTable(source, tuple(by_key.values()), cells, np.array(numbers, np.int64), unit)


def _rows(
    records: Iterator[tuple[int, Any]], source: str, unit: str, by_key: dict[str, str], columns: Collection[str] | None
) -> Iterator[tuple[int, dict[str, str | None]]]:
    """Each record's wanted cells, so that a wide one is not kept. `by_key` gathers the header as they go by."""
    head = list(islice(records, 2))
    if len(head) == 1 and _holds_a_table(head[0][1]):
        raise InputError(f"{source}: it is one JSON object, with the cases nested inside. {_NO_TABLE}")
    names: dict[str, str] = {}
    unwanted: set[str] = set()
    for number, record in chain(head, records):
        if not isinstance(record, dict):
            raise InputError(f'{source}, {unit} {number}: this is no object. Write each as {{"column": value}}.')
        row: dict[str, str | None] = {}
        for key, text in _flattened(record, f"{source}, {unit} {number}"):
            if key not in names:
                names[key] = by_key.setdefault(name_key(key), tidy(key))
                check_shape(source, columns=len(by_key))
                if not wanted_places([names[key]], columns):
                    unwanted.add(key)
            if key not in unwanted and row.setdefault(names[key], text) != text:
                raise InputError(f'{source}, {unit} {number}: "{key}" is given twice. Keep one.')
        yield number, row


def _holds_a_table(record: Any) -> bool:
    """Whether this wraps a list of records, or has an object or a list for each column, as pandas writes by default."""
    if not isinstance(record, dict):
        return False
    nested = [value for value in record.values() if value and isinstance(value, dict | list)]
    return len(nested) == len(record) or any(isinstance(value, list) and isinstance(value[0], dict) for value in nested)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. Left alone, the last of two values for one key would win without a word."""
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise ValueError(f'"{key}" is given twice')
    return record


# Numbers stay as written, so that a long id keeps its digits.
_DECODER = json.JSONDecoder(
    object_pairs_hook=without_repeats,
    parse_float=str,
    parse_int=str,
    parse_constant=lambda word: None if word == "NaN" else word,
)


def _parse(text: str, source: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise InputError(f"{source}, line {line}: this is {TOO_DEEP}. Flatten it.") from None
    except ValueError as error:
        line += getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", error)
        raise InputError(
            f"{source}, line {line}: this is not valid JSON ({cause}). Write one whole object on each line."
        ) from None


def _lines(lines: Iterable[tuple[int, str]], source: str) -> Iterator[tuple[int, Any]]:
    records = ((number, _parse(line.strip().removesuffix(","), source, number)) for number, line in lines)
    return (record for record in records if record[1] != {})


def _array(lines: Iterable[tuple[int, str]], source: str) -> Iterator[tuple[int, Any]]:
    return enumerate(_parse("".join(line for _, line in lines), source, 1), start=1)


def _flattened(record: dict[str, Any], place: str, prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if not prefix and isinstance(value, dict | list) and is_too_deep(value):
            raise InputError(f'{place}: "{key}" is {TOO_DEEP}. Flatten it, or leave it out.')
        if isinstance(value, dict):
            yield from _flattened(value, place, f"{prefix}{key}.")
        elif value is None or (isinstance(value, str) and value.isascii()):
            yield prefix + key, value
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield prefix + key, text.encode(errors="replace").decode()
