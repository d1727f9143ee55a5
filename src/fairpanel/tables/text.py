"""A table that is text: measure it, and hand its lines to the reader of CSV or of JSON."""

import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from fairpanel.errors import InputError
from fairpanel.tables.decoding import NOT_TEXT, WINDOWS, encoding_of
from fairpanel.tables.delimited import read_delimited
from fairpanel.tables.limits import MAX_ARRAY_LINE, MAX_LINE, RowCheck, check_shape
from fairpanel.tables.records import read_records
from fairpanel.tables.table import SourceTable

_ARRAY = re.compile(r"[\s\ufeff]*\[\s*\{")
_ARRAY_START = re.compile(rb"^[^\n!-~]*\[[^!-~]*\{", re.MULTILINE)
"""The same in any encoding."""
_MARKUP = re.compile(r"<(!doctype|\?xml|html|head|meta|style|table)", re.IGNORECASE)


def read_text(
    file: IO[bytes], blocks: Iterable[bytes], source: str, columns: Collection[str] | None, check_rows: RowCheck
) -> SourceTable:
    """`blocks` is a first pass over the file, which leaves it at its start."""
    line_count, in_cells, objects, sample = _survey(blocks, source)
    encoding = encoding_of(sample, source)
    lines = _lines(file, encoding, source)
    head = []
    for line in lines:
        head.append(line)
        if line.strip() and not line.startswith(("#", "//", "```")):
            break
    opening = "".join(head[-1][:1000].split()) if head else ""
    if _MARKUP.match(opening):
        raise InputError(
            f"{source}: this is an HTML or XML page, whatever its name says. "
            "Open it in a spreadsheet program, and save it as xlsx or CSV."
        )
    is_json = opening.startswith(('{"', "{}", "[{")) or opening in ("{", "[", "[]") or ".json" in Path(source).name
    is_array = is_json and opening.startswith("[")
    rows = objects if is_array else line_count - (not is_json)
    check_shape(source, rows=rows)
    if not is_array:  # There, nested objects are counted too.
        check_rows(rows - in_cells)
    table = (read_records if is_json and opening else read_delimited)(chain(head, lines), source, columns)
    if encoding == WINDOWS:
        table.notes.append(f"{source}: this is not UTF-8, and was read as Windows-1252.")
    return table


def _survey(blocks: Iterable[bytes], source: str) -> tuple[int, int, int, bytes]:
    """Count the lines, those that end inside quotes, and the objects, to refuse a file before any of it is parsed.

    The sample is the first blocks that are not ASCII, up to one that ends between two characters.
    """
    lines, objects, sample, is_unended = 0, 0, b"", False
    in_cells, is_in_quotes, is_array = 0, False, None
    for block in blocks:
        if is_array is None:
            is_array = bool(_ARRAY_START.search(block[:1000]))
        if not (sample[-2:] or block).isascii() and len(sample) < MAX_LINE:
            sample += block
        codes = np.frombuffer(block, np.uint8)  # numpy counts several times faster than bytes do
        ends = np.flatnonzero(codes == ord("\n"))
        lines += len(ends) or block.count(b"\r")
        is_unended = not block.endswith((b"\n", b"\r"))
        objects += int(np.count_nonzero(codes == ord("{")))
        if is_in_quotes or b'"' in block:
            has_odd_quotes = np.bitwise_xor.reduceat((codes == ord('"')).view(np.uint8), np.append(0, ends))
            inside = np.bitwise_xor.accumulate(has_odd_quotes) ^ is_in_quotes
            in_cells += int(np.count_nonzero(inside[:-1]))
            is_in_quotes = bool(inside[-1])
        check_shape(source, rows=objects if is_array else lines - 1)
    return lines + is_unended, in_cells, objects, sample


def _lines(file: IO[bytes], encoding: str, source: str) -> Iterator[str]:
    """Every line with its ending, and without the byte-order mark that each of several joined files may bring."""
    text = io.TextIOWrapper(file, encoding, newline="")
    number = 0
    try:
        while line := text.readline(MAX_LINE):
            number += 1
            if len(line) == MAX_LINE and _ARRAY.match(line):  # as pandas and polars write a whole table
                line += text.readline(MAX_ARRAY_LINE - MAX_LINE)
                if len(line) == MAX_ARRAY_LINE:
                    raise InputError(
                        f"{source}: this JSON array has over {MAX_ARRAY_LINE:,} characters on one line, the limit. "
                        "Save it with one object on each line."
                    )
            elif len(line) == MAX_LINE:
                raise InputError(f"{source}, line {number}: it has over {MAX_LINE:,} characters, the limit. Split it.")
            if "\0" in line:
                raise InputError(
                    f"{source}, line {number}: this is not the text of a table, or it is UTF-16 with no byte-order "
                    "mark. Save the file as CSV in UTF-8."
                )
            yield line.lstrip("\ufeff")
    except UnicodeError:
        raise InputError(f"{source}, after line {number}: {NOT_TEXT}") from None
    finally:
        if not file.closed:
            text.detach()
