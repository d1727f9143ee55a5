"""The chunks of a Parquet column and the sizes of their pages, found without unpacking any."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, NoReturn

import pyarrow.parquet as pq

_INTEGERS, _BYTES, _STRUCT = (4, 5, 6), 8, 12
"""The types of a page header's fields in Thrift's compact form. The only others are booleans, which take no bytes."""
_UNPACKED, _PACKED = 2, 3
"""The fields that give a page's size."""


class _DataAsked(Exception):
    """Arrow has accepted a chunk's description, and wants its data."""


class _Withheld(io.RawIOBase):
    """A file of this size that gives no data."""

    def __init__(self, size: int) -> None:
        self._size = size

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._size

    def read(self, size: int = -1) -> NoReturn:
        raise _DataAsked


def column_chunks(
    file: IO[bytes], metadata: pq.FileMetaData, places: Iterable[int]
) -> Iterator[list[pq.ColumnChunkMetaData]]:
    """For each of these columns, its chunk in each row group.

    Asked for a damaged chunk's description, pyarrow aborts the process. Asked for its data, it raises an error. So the
    data is asked for first, and withheld.
    """
    rehearsal = pq.ParquetFile(_Withheld(file.seek(0, os.SEEK_END)), metadata=metadata, pre_buffer=False).reader
    groups = range(metadata.num_row_groups)
    for place in places:
        for group in groups:
            with suppress(_DataAsked):
                rehearsal.read_row_group(group, [place], use_threads=False)
        yield [metadata.row_group(group).column(place) for group in groups]


def largest_page(file: IO[bytes], chunk: pq.ColumnChunkMetaData) -> int:
    """In bytes, once unpacked, which Arrow does not tell. No text is longer than its page."""
    start = file.seek(min(chunk.data_page_offset, chunk.dictionary_page_offset or chunk.data_page_offset))
    largest = 1
    while file.tell() < start + chunk.total_compressed_size:
        header = _integer_fields(file)
        largest = max(largest, header.get(_UNPACKED, 0))
        file.seek(header.get(_PACKED, 0), os.SEEK_CUR)
    return largest


def _integer_fields(file: IO[bytes]) -> dict[int, int]:
    """Those of the struct that starts here, by number. What is nested in it is passed over."""
    fields, number, depth = {}, 0, 0
    while depth >= 0:
        step, kind = divmod(_byte(file), 16)
        number += 0 if depth else step
        if kind in _INTEGERS:
            value = _varint(file) >> 1  # The last bit is the sign.
            if not depth:
                fields[number] = value
        elif kind == _BYTES:
            file.seek(_varint(file), os.SEEK_CUR)
        elif kind == _STRUCT:
            depth += 1
        elif kind == 0:
            depth -= 1
    return fields


def _varint(file: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 63, 7):
        more, bits = divmod(_byte(file), 128)
        value |= bits << shift
        if not more:
            break
    return value


def _byte(file: IO[bytes]) -> int:
    if not (read := file.read(1)):
        raise ValueError("it ends within a page's header")
    return read[0]
