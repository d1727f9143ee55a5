"""Open a file and hand it to the reader of its format."""

import gzip
import io
import zlib
from collections.abc import Collection
from itertools import chain
from pathlib import Path
from typing import IO, cast

from fairpanel.errors import InputError
from fairpanel.tables.columns import read_parquet
from fairpanel.tables.decoding import read_lines
from fairpanel.tables.delimited import read_delimited
from fairpanel.tables.limits import check_size
from fairpanel.tables.records import read_records
from fairpanel.tables.table import SourceTable

_OTHER_FORMATS = {b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file", b"%PDF": "a PDF document"}


def read_table(path: Path | str, columns: Collection[str] | None = None, *, sheet: str | None = None) -> SourceTable:
    """Read a table, whose format is told from its bytes and not from its name.

    Give `columns` where you know them: only they are loaded, and they show where the header is and which sheet is
    meant. One that the file lacks is an error when it is looked up.
    """
    source = str(path)
    try:
        with Path(path).expanduser().open("rb") as file:
            check_size(source, Path(path).expanduser().stat().st_size)
            table = _read(file if file.seekable() else io.BytesIO(file.read()), source, columns, sheet)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{source}: this compressed file is damaged or cut off. Copy it again.") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}. Check the path.") from None
    if not len(table):
        raise InputError(f"{source}: it has no rows under a header. Give a table with a row for each case.")
    return table


def _read(file: IO[bytes], source: str, columns: Collection[str] | None, sheet: str | None) -> SourceTable:
    start = file.read(4)
    file.seek(0)
    if start in _OTHER_FORMATS:
        raise InputError(f"{source}: this is {_OTHER_FORMATS[start]}. Save the table as xlsx or CSV.")
    if start == b"PK\x03\x04":
        from fairpanel.tables.workbooks import read_workbook  # openpyxl is slow to import

        return read_workbook(file, source, columns, sheet)
    if sheet is not None:
        raise InputError(f'{source}: this is no workbook, so it has no sheet "{sheet}". Name no sheet.')
    if start == b"PAR1":
        return read_parquet(file, source, columns)
    if start.startswith(b"\x1f\x8b"):
        file = cast(IO[bytes], gzip.GzipFile(fileobj=file))
    notes: list[str] = []
    lines, head = read_lines(file, source, notes), []
    for line in lines:
        head.append(line)
        if line.strip() and not line.startswith(("#", "//", "```")):
            break
    opening = "".join(head[-1][:1000].split()) if head else ""
    is_json = opening.startswith(('{"', "{}", "[{")) or opening in ("{", "[", "[]") or ".json" in Path(source).name
    table = (read_records if is_json and opening else read_delimited)(chain(head, lines), source, columns)
    table.notes.extend(notes)
    return table
