"""A table that is text: measure it, and hand its lines to the reader of CSV or of JSON."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

from fairpanel.errors import InputError
from fairpanel.tables.decoding import WINDOWS, encoding_of, read_lines
from fairpanel.tables.delimited import read_delimited
from fairpanel.tables.grid import HEAD_ROWS
from fairpanel.tables.limits import check_shape, check_size
from fairpanel.tables.records import read_records
from fairpanel.tables.table import SourceTable

_BLOCK = 2**18
_OPEN_CHARACTER = re.compile(rb"([\x80-\xff]|[\xd8-\xdb].)\Z", re.DOTALL)
"""How a block may end in the middle of a character of UTF-8 or UTF-16."""
_MARKUP = re.compile(r"<(!doctype|\?xml|html|head|meta|style|table)", re.IGNORECASE)


@dataclass
class _Survey:
    """What one quick pass finds, so that a file past a limit is refused before any of it is parsed."""

    lines: int = 0
    objects: int = 0
    sample: bytes = b""
    """The first block, and the first that is not ASCII: all that bears on the encoding."""


def read_text(file: IO[bytes], source: str, columns: Collection[str] | None) -> SourceTable:
    survey = _survey(file, source)
    encoding = encoding_of(survey.sample, source)
    file.seek(0)
    lines = read_lines(file, encoding, source)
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
    check_shape(source, rows=survey.objects if is_array else survey.lines - HEAD_ROWS)
    table = (read_records if is_json and opening else read_delimited)(chain(head, lines), source, columns)
    if encoding == WINDOWS:
        table.notes.append(f"{source}: this is not UTF-8, and was read as Windows-1252.")
    return table


def _survey(file: IO[bytes], source: str) -> _Survey:
    survey = _Survey()
    while block := file.read(_BLOCK):
        check_size(source, file.tell())
        if not survey.sample or (not block.isascii() and survey.sample.isascii()):
            block = _with_whole_characters(block, file)
            survey.sample += block
        survey.lines += block.count(b"\n")
        survey.objects += block.count(b"{")
    return survey


def _with_whole_characters(block: bytes, file: IO[bytes]) -> bytes:
    parts = [block]
    while _OPEN_CHARACTER.search(parts[-1][-2:]) and len(parts) < _BLOCK:
        parts.append(file.read(4))
    return b"".join(parts)
