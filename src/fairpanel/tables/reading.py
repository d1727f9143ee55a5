"""Open a file, unpack it, and hand it to the reader of its format."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from fairpanel.errors import InputError
from fairpanel.tables.arrow import read_feather, read_parquet, read_parquet_folder
from fairpanel.tables.limits import RowCheck, check_expected_size, check_growth, check_size
from fairpanel.tables.spelling import quoted
from fairpanel.tables.statistical import read_statistical
from fairpanel.tables.table import SourceTable
from fairpanel.tables.text import read_text

_Reader = Callable[[IO[bytes], str, Collection[str] | None, RowCheck], SourceTable]

_BLOCK = 2**18

# Each format is known by a pattern for its first bytes.
_START = 300
_ZIP = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_BINARY: dict[bytes, _Reader] = {
    rb"PAR1": read_parquet,
    rb"ARROW1\x00": read_feather,
    rb"\x00{12}\xc2\xea\x81\x60": partial(read_statistical, "sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": partial(read_statistical, "xport"),
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": partial(read_statistical, "dta"),
    rb"\$FL[23]@": partial(read_statistical, "sav"),
}
_UNREAD = {
    rb"%PDF": "a PDF document",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|(?s:.{257})ustar[\x00 ]": "a 7z, rar, zstd or tar archive",
    rb"FEA1": "the first version of Feather",
    rb"\xff\xff\xff\xff": "an Arrow stream",
    rb"ORC[\x00-\x1f]|Obj\x01": "an ORC or Avro file",
    rb"SQLite format 3\x00": "an SQLite database",
    rb"PK\x03\x04(?s:.{26})mimetype": "an OpenDocument file",
    rb"\*\*COMPRESSED\*\*": "a SAS CPORT file",
}


def read_table(
    path: Path | str,
    columns: Collection[str] | None = None,
    *,
    sheet: str | None = None,
    check_rows: RowCheck = lambda rows: None,
) -> SourceTable:
    """Read a table, whose format is told from its bytes and not from its name.

    Give `columns` where you know them: only they are loaded, and they show where the header is and which sheet is
    meant. One that the file lacks is an error when it is looked up.
    """
    source = str(path)
    path = Path(path).expanduser()
    try:
        if path.is_dir():
            _check_no_sheet(source, sheet)
            table = read_parquet_folder(path, source, columns, check_rows)
        else:
            table = _read_file(path, source, columns, sheet, check_rows)
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{source}: {error.strerror}. Check the path.") from None
        raise InputError(f"{source}: this compressed file or workbook is damaged or cut off. Copy it again.") from None
    if not len(table):
        raise InputError(f"{source}: it has no rows under a header. Give a table with a row for each case.")
    return table


def _read_file(
    path: Path, source: str, columns: Collection[str] | None, sheet: str | None, check_rows: RowCheck
) -> SourceTable:
    with ExitStack() as stack:
        packed: IO[bytes] = stack.enter_context(path.open("rb"))
        check_size(source, path.stat().st_size)
        packed = packed if packed.seekable() else io.BytesIO(packed.read())
        size = packed.seek(0, io.SEEK_END)
        packed.seek(0)
        file = stack.enter_context(_unpacked(packed, source))
        start = _start(file, source)
        reader = next((reader for mark, reader in _BINARY.items() if re.match(mark, start)), None)
        is_workbook = start.startswith((_ZIP, _XLS))
        blocks = _blocks(file, packed, size, source)
        if file is not packed and (reader or is_workbook):
            deque(blocks, maxlen=0)  # Check the limits before anything is kept.
            file = io.BytesIO(file.read())  # These jump about in their file.
        if is_workbook:
            from fairpanel.tables.workbooks import read_xls, read_xlsx  # openpyxl is slow to import

            return (read_xlsx if start.startswith(_ZIP) else read_xls)(file, source, columns, sheet)
        _check_no_sheet(source, sheet)
        if reader:
            return reader(file, source, columns, check_rows)
        return read_text(file, blocks, source, columns, check_rows)


def _start(file: IO[bytes], source: str) -> bytes:
    start = file.read(_START)
    file.seek(0)
    for mark, name in _UNREAD.items():
        if re.match(mark, start):
            raise InputError(f"{source}: this is {name}. Save the table as xlsx, CSV or Parquet.")
    return start


def _unpacked(file: IO[bytes], source: str) -> IO[bytes]:
    """What a compressed file or an archive of one table holds, or else the file itself."""
    start = _start(file, source)
    for mark, unpack in _COMPRESSED.items():
        if re.match(mark, start):
            return cast(IO[bytes], unpack(file))
    if not start.startswith(_ZIP):
        return file
    archive = zipfile.ZipFile(file)
    if "[Content_Types].xml" in archive.namelist():
        file.seek(0)
        return file
    names = [name for name in archive.namelist() if not name.endswith("/") and not Path(name).name.startswith(".")]
    if len(names) != 1:
        raise InputError(
            f"{source}: this archive holds {len(names):,} files ({quoted(names)}). Unpack it, and name one."
        )
    check_size(source, archive.getinfo(names[0]).file_size)
    try:
        return archive.open(names[0])
    except RuntimeError:
        raise InputError(f"{source}: this archive needs a password, or has a rare compression. Unpack it.") from None


def _blocks(file: IO[bytes], packed: IO[bytes], size: int, source: str) -> Iterator[bytes]:
    """One pass over the file that checks its size, and then rewinds it. `size` is that of the packed file."""
    while block := file.read(_BLOCK):
        check_size(source, file.tell())
        check_growth(source, file.tell(), packed.tell())
        if not isinstance(file, zipfile.ZipExtFile):  # An archive has stated its size.
            check_expected_size(source, file.tell(), packed.tell(), size)
        yield block
    file.seek(0)


def _check_no_sheet(source: str, sheet: str | None) -> None:
    if sheet is not None:
        raise InputError(f'{source}: this is no workbook, so it has no sheet "{sheet}". Name no sheet.')
