"""Open a file of traces, unpack it, and give each of its records to be read."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate, count
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from google.protobuf.message import DecodeError

from fairpanel.errors import InputError
from fairpanel.nesting import is_too_deep
from fairpanel.tables.arrow_files import on_disk
from fairpanel.tables.decoding import encoding_of
from fairpanel.tables.unpacked_size import parquet_sizes
from fairpanel.traces import otlp
from fairpanel.traces.formats import FORMATS, MISSHAPEN, Found, read_record
from fairpanel.traces.pages import phoenix_page
from fairpanel.traces.values import MAX_DEPTH

MAX_RECORD = 200_000_000
"""The size of a line, a JSON document or a Collector's batch, each of which is held in memory whole."""
MAX_RATIO = 1000
ANY_RATIO_UP_TO = 200_000_000
"""Beyond this many bytes, a file may unpack to `MAX_RATIO` times its size. Traces unpack to some tens of times."""
_CODECS = {
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # as pzstd begins
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\x04\x22\x4d\x18": "lz4",
}
_JSON = re.compile(r'[\s\ufeff]*(\[\s*[{\]]|\{\s*["}])')
_SPACE = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder()
_PARQUET = b"PAR1"
_PHOENIX_KEY = "context.span_id"


def read_file(path: Path) -> Iterator[Found]:
    """The format and the compression are both told from the content."""
    try:
        with path.open("rb") as file:
            start = file.peek(4)
            if start.startswith(_PARQUET):
                yield from _read_all(_parquet(path), str(path))
                return
            if codec := _codec_of(start):
                _measure(path, codec)
            content = _unpacking(file, codec) if codec else file
            start = content.peek(4)
            if len(start) > 4 and start[0] < otlp.RESOURCE_TAG[0] and not _json_encoding(start):
                yield from _batches(content, file, path)
            else:
                yield from _content(content, start, str(path))
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the path.") from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: it could not be read ({error}). Check the path, or copy the file again.") from None


def _codec_of(start: bytes) -> str | None:
    return next((codec for magic, codec in _CODECS.items() if start.startswith(magic)), None)


def _unpacking(file: IO[bytes], codec: str) -> io.BufferedReader:
    return io.BufferedReader(pa.CompressedInputStream(file, codec))


def _measure(path: Path, codec: str) -> None:
    """Unpack a file and keep nothing, which finds one past the limit far sooner than parsing it would."""
    with path.open("rb") as file, _unpacking(file, codec) as content:
        for size in accumulate(map(len, iter(partial(content.read, 2**20), b""))):
            _check_ratio(path, size, file.tell())


def _check_ratio(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > ANY_RATIO_UP_TO + MAX_RATIO * packed:
        raise InputError(
            f"{path}: it unpacks to over {MAX_RATIO:,} times its size, the limit, as real traces do not. "
            "If you trust it, export it again without compression."
        )


def _json_encoding(start: bytes) -> str | None:
    """None for what is no JSON. JSON is Unicode, so the bytes before its first key, with any mark, say all."""
    with suppress(InputError):
        encoding = encoding_of(start[:4].partition(b'"')[0], "")
        return encoding if _JSON.match(start.decode(encoding, "replace")) else None
    return None


def _content(file: IO[bytes], start: bytes, source: str) -> Iterator[Found]:
    if encoding := _json_encoding(start):
        yield from _read_all(_json(io.TextIOWrapper(file, encoding), source), source)
    elif not start.strip():
        raise InputError(f"{source}: it is empty. Check that the application flushed its traces before it ended.")
    elif start.startswith(otlp.RESOURCE_TAG):
        try:
            yield from otlp.protobuf_spans(file)
        except (DecodeError, MemoryError, *MISSHAPEN):
            raise InputError(f"{source}: this is damaged, cut off, or not OTLP protobuf. Export it again.") from None
    elif start.startswith((_PARQUET, b"PK\x03\x04")):
        raise InputError(f"{source}: this is a zip archive, or compressed Parquet. Unpack it first.")
    else:
        raise InputError(f"{source}: this is not a file of traces, or its text is not UTF-8. Give {FORMATS}.")


def _batches(file: IO[bytes], on_disk: IO[bytes], path: Path) -> Iterator[Found]:
    """A Collector's file: each batch follows its length, and may be compressed by itself."""
    unpacked = 0
    for number in count(1):
        if not (length := file.read(4)):
            return
        place = f"{path}, batch {number}"
        size = int.from_bytes(length)
        if size > MAX_RECORD or len(batch := file.read(size)) < size:
            raise InputError(f"{place}: this is damaged, cut off, or not a Collector's file. Export it again.")
        if codec := _codec_of(batch):
            batch = _unpacking(io.BytesIO(batch), codec).read(MAX_RECORD + 1)
            if len(batch) > MAX_RECORD:
                raise InputError(
                    f"{place}: it unpacks to over {MAX_RECORD // 10**6} MB, the limit for one batch. "
                    "Lower the Collector's send_batch_max_size, and export it again."
                )
            unpacked += len(batch)
            _check_ratio(path, unpacked, on_disk.tell())
        if batch:
            yield from _content(io.BytesIO(batch), batch[:100], place)


def _read_all(records: Iterator[tuple[str, Any]], source: str) -> Iterator[Found]:
    phoenix_rows = 0
    for place, record in records:
        if is_too_deep(record, MAX_DEPTH):
            raise _too_deep(place)
        rows = record if isinstance(record, list) else [record]
        phoenix_rows += sum(isinstance(row, dict) and _PHOENIX_KEY in row for row in rows)
        yield from read_record(record, place)
    if phoenix_rows:
        yield phoenix_page(phoenix_rows, source)


def _parquet(path: Path) -> Iterator[tuple[str, Any]]:
    try:
        with on_disk(path) as packed:
            for size in accumulate(parquet_sizes(packed, str(path))):
                _check_ratio(path, size, path.stat().st_size)
        with pq.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches(500) for row in batch.to_pylist(maps_as_pydicts="lossy"))
            for number, row in enumerate(rows, start=1):
                yield f"{path}, row {number}", row
    except (ValueError, OverflowError) as error:
        raise OSError(error) from None


def _json(text: IO[str], source: str) -> Iterator[tuple[str, Any]]:
    try:
        for number in count(1):
            record = bytearray()  # As text, one emoji would make each of its characters take four bytes.
            for piece in _record_pieces(text):
                record += piece.encode()
                if len(record) > MAX_RECORD:
                    limit = f"{MAX_RECORD // 10**6} MB, the limit"
                    raise InputError(f"{source}, line {number}: this record is over {limit}. Use JSON Lines.")
            if not record:
                return
            line = record.decode().rstrip()
            record.clear()
            yield from _values(line, source, number)
    except UnicodeError:
        raise InputError(f"{source}: the text is not UTF-8. Export it again, or save it as UTF-8.") from None


def _record_pieces(text: IO[str]) -> Iterator[str]:
    """One line, or else the rest of the file, if that line opens an indented record."""
    while piece := text.readline(2**20):
        yield piece
        if piece.endswith("\n"):
            break
    if piece.rstrip().endswith(("{", "[")):
        yield from iter(partial(text.read, 2**20), "")


def _values(text: str, source: str, first_line: int) -> Iterator[tuple[str, Any]]:
    """JSON values that follow each other, as `jq` writes them and as files that were joined hold them."""
    line = first_line
    counted = 0
    end = 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = _DECODER.raw_decode(text, start)
        except RecursionError:
            raise _too_deep(f"{source}, line {line}") from None
        except ValueError as error:
            raise InputError(
                f"{source}, line {first_line + getattr(error, 'lineno', 1) - 1}: this is not valid JSON "
                f"({getattr(error, 'msg', error)}). If the file was copied while it was written, copy it again."
            ) from None
        yield f"{source}, line {line}", value


def _too_deep(place: str) -> InputError:
    return InputError(f"{place}: this record is nested over {MAX_DEPTH} deep, the limit. Remove its trace.")
