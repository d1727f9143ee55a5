"""The zip file of a pack. It comes from a stranger, so it is read in memory, within a limit, and never unpacked."""

import re
import stat
import zipfile
import zlib
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fairpanel.errors import InputError
from fairpanel.tables.arrow_files import in_memory
from fairpanel.tables.unpacked_size import parquet_sizes

MEGABYTE = 1_000_000
MAX_MEGABYTES = 500
_MAX_FILES = 2000
_MAX_SHRINKING = 200  # what we write shrinks about 30 times at most; a run of zeros shrinks 1,000 times
_TABLE_GROWTH = 8  # a table is compressed, so in memory it may pass the limit by this factor
_EPOCH = (1980, 1, 1, 0, 0, 0)
_UNSAFE_NAME = re.compile(r"^/|^[A-Za-z]:|\\|(^|/)\.\.?(/|$)|//|[\x00-\x1f]|^$")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


class TooLargeError(InputError):
    """Says nothing against the pack: its reader may raise the limit."""


def write_archive(files: Mapping[str, bytes], path: Path) -> None:
    """Order, dates and permissions are fixed, so the same files give the same bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name, _EPOCH)
            entry.create_system, entry.external_attr = 3, (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED, compresslevel=6)


def read_archive(path: Path, max_megabytes: int = MAX_MEGABYTES) -> dict[str, bytes]:
    if not path.is_file():
        cause = "this is a folder, not a pack" if path.is_dir() else "there is no such file"
        raise InputError(f"{path}: {cause}. Name a zip file that `fairpanel pack` wrote.")
    _refuse_size(path, path.stat().st_size, max_megabytes)
    try:
        with zipfile.ZipFile(path) as archive:
            _refuse_entries(path, archive.infolist(), max_megabytes)
            return {entry.filename: _read(archive, entry) for entry in archive.infolist() if not entry.is_dir()}
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}. Check its permissions.") from None
    except _DAMAGE as error:
        raise InputError(
            f"{path}: it is truncated, damaged or not a zip file ({error}). Copy the pack again from where it is filed."
        ) from None


def read_parquet(content: bytes, place: str, max_megabytes: int = MAX_MEGABYTES) -> pa.Table:
    """A few bytes of Parquet can stand for a vast table, so its size is worked out before it is read."""
    try:
        file = in_memory(content)
        for size in accumulate(parquet_sizes(file, place, cell=8)):
            _refuse_size(place, size // _TABLE_GROWTH, max_megabytes)
        table = pq.ParquetFile(file).read().replace_schema_metadata()
        table.validate(full=True)  # Reading alone lets through text that is not UTF-8.
        if len(set(table.column_names)) < table.num_columns:
            raise ValueError("two columns have one name")
        return table
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{place}: it is not a readable Parquet file ({cause}). Copy the pack again.") from None


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Asking for a size keeps an entry that understates its own from being inflated in full."""
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


def _refuse_entries(path: Path, entries: list[zipfile.ZipInfo], max_megabytes: int) -> None:
    if len(entries) > _MAX_FILES:
        raise InputError(f"{path}: it holds {len(entries):,} files, too many for a pack. Check the path.")
    _refuse_size(path, sum(entry.file_size for entry in entries), max_megabytes)
    seen: set[str] = set()
    for entry in entries:
        if fault := _fault(entry, seen):
            raise InputError(
                f'{path}: the entry "{entry.orig_filename}" {fault}. fairpanel writes no such pack: '
                "do not unpack it, and ask for the original."
            )
        seen.add(entry.filename)


def _fault(entry: zipfile.ZipInfo, seen: set[str]) -> str | None:
    if _UNSAFE_NAME.search(entry.orig_filename):
        return "is not a plain path, and may lead outside the pack"
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "is a link, and may lead outside the pack"
    if entry.filename in seen:
        return "is there twice"
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is encrypted, or compressed in an unusual way"
    if entry.file_size > max(20 * MEGABYTE, _MAX_SHRINKING * entry.compress_size):
        return f"is too large: {entry.compress_size:,} bytes would unpack to {entry.file_size:,}"
    return None


def _refuse_size(place: object, size: int, max_megabytes: int) -> None:
    if size > max_megabytes * MEGABYTE:
        raise TooLargeError(
            f"{place}: it is too large to open within the limit of {max_megabytes:,} MB. "
            f"If you trust its source, pass --max-megabytes {size // MEGABYTE + 1}."
        )
