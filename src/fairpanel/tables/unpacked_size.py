"""How large Parquet and Feather data is once read. Both are compressed, and may keep a text once for many rows."""

import io
import struct
from collections.abc import Collection, Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairpanel.errors import InputError
from fairpanel.tables.parquet_chunks import column_chunks, largest_page

_VIEWS = (pa.string_view(), pa.binary_view())
_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_SHARING = (pa.RunEndEncodedType, pa.ListViewType, pa.LargeListViewType, pa.UnionType)
_ITEM = 8
"""The least that an item of a list takes once it is read. In the file it may take nothing."""
_AT_ONCE = 100_000_000
_MOST_BATCHES = 200_000
_DICTIONARIES, _BATCHES = 2, 3
"""The fields of a Feather file's footer that list its blocks."""


def parquet_sizes(
    file: IO[bytes], source: str, columns: Collection[str] | None = None, *, cell: int = 0
) -> Iterator[int]:
    """The bytes in these columns, piece by piece, so that the caller can stop at its limit before any is built.

    `cell` is added for each value, where no limit on rows bounds their number.
    """
    metadata = pq.read_metadata(file)
    wanted = ("",) if columns is None else tuple(f"{name}." for name in columns)
    leaves = {place: leaf for place, leaf in enumerate(metadata.schema) if f"{leaf.path}.".startswith(wanted)}
    texts = {}
    for (place, leaf), chunks in zip(leaves.items(), column_chunks(file, metadata, leaves), strict=True):
        width = max(leaf.length, _ITEM if leaf.max_repetition_level else 0)
        sizes = (max(one.total_uncompressed_size, one.num_values * width) + one.num_values * cell for one in chunks)
        yield sum(max(size, 0) for size in sizes)
        if leaf.physical_type == "BYTE_ARRAY":
            texts[place] = chunks
    for place, chunks in texts.items():
        yield from _shared_text(file, source, metadata, place, chunks)


def _shared_text(
    file: IO[bytes], source: str, metadata: pq.FileMetaData, place: int, chunks: list[pq.ColumnChunkMetaData]
) -> Iterator[int]:
    """What a column of text takes beyond the size that the file declares, which only reading it can tell."""
    leaf = metadata.schema.column(place)
    plain, coded = (pq.ParquetFile(file, metadata=metadata, read_dictionary=paths) for paths in ([], [leaf.path]))
    for group, chunk in enumerate(chunks):
        # Arrow cannot read text in a delta encoding as a dictionary.
        if not any(encoding.startswith("DELTA") for encoding in chunk.encodings):
            yield sum(map(repeated_text, coded.reader.read_row_group(group, [place]).column(0).chunks))
        elif any("DICTIONARY" in encoding or encoding == "DELTA_BYTE_ARRAY" for encoding in chunk.encodings):
            rows = _rows_at_once(file, source, chunk, is_list=leaf.max_repetition_level > 0)
            yield -chunk.total_uncompressed_size  # It is counted again, as it is read.
            yield from (batch.nbytes for batch in plain.reader.iter_batches(rows, [group], [place], False))


def _rows_at_once(file: IO[bytes], source: str, chunk: pq.ColumnChunkMetaData, *, is_list: bool) -> int:
    """So many fit in memory even if each text is as long as the largest page. One row's list may hold every text."""
    texts = _AT_ONCE // largest_page(file, chunk) + 1
    if chunk.num_values > texts * (1 if is_list else _MOST_BATCHES):
        raise InputError(
            f'{source}: "{chunk.path_in_schema}" holds {"lists" if is_list else "very large pages"} of text in a delta '
            "encoding, whose size cannot be known before they are read. Write the file again with the encodings of "
            "Parquet's version 1."
        )
    return texts


def feather_sizes(file: IO[bytes]) -> Iterator[int]:
    """The bytes of each buffer. A compressed one begins with its size, which Arrow allocates and does not tell."""

    def read(place: int, size: int) -> bytes:
        if not 0 <= place <= place + size <= end + 10:
            raise ValueError("it points beyond its end")
        file.seek(place)
        return file.read(size)

    end = file.seek(-10, io.SEEK_END)
    length = _number(read(end, 4), 0)
    footer = read(end - length, length)
    for kind in (_DICTIONARIES, _BATCHES):
        for start, length, body in _structs(footer, _field(footer, _number(footer, 0), kind), "<qi4xq"):
            header = pa.ipc.read_message(read(start, length + body)).metadata.to_pybytes()
            batch = _field(header, _number(header, 0), 2)
            batch = _field(header, batch, 1) if kind == _DICTIONARIES else batch
            is_compressed = bool(_field(header, batch, 3))
            for place, size in _structs(header, _field(header, batch, 2), "<qq"):
                yield max(size, _number(read(start + length + place, 8), 0, "<q")) if is_compressed and size else size


def repeated_text(cells: pa.Array) -> int:
    """The bytes that writing out each shared text in it would add."""
    if isinstance(cells, pa.ExtensionArray):
        return repeated_text(cells.storage)
    if isinstance(cells, pa.StructArray):
        return sum(map(repeated_text, cells.flatten()))
    if isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _ITEM * len(cells.values) + repeated_text(cells.values)
    if cells.type in _VIEWS:
        return int(pc.sum(_lengths(cells), min_count=0).as_py())
    if isinstance(cells, pa.DictionaryArray) and cells.type.value_type in (*_TEXTS, *_VIEWS):
        lengths = _lengths(cells.dictionary).take(cells.indices)
        return max(0, int(pc.sum(lengths, min_count=0).as_py() - cells.dictionary.nbytes))
    if isinstance(cells, pa.DictionaryArray) and pa.types.is_fixed_size_binary(cells.type.value_type):
        return int(len(cells) * cells.type.value_type.byte_width)
    return 0


def sharing_layouts(kind: pa.DataType) -> Iterator[pa.DataType]:
    """The parts of a type that can keep one value for many rows, in a way that `repeated_text` does not measure."""
    if isinstance(kind, pa.BaseExtensionType):
        yield from sharing_layouts(kind.storage_type)
    elif isinstance(kind, pa.DictionaryType):
        if pa.types.is_nested(kind.value_type) or isinstance(kind.value_type, pa.BaseExtensionType):
            yield kind
    elif isinstance(kind, _SHARING):
        yield kind
    else:
        yield from (found for place in range(kind.num_fields) for found in sharing_layouts(kind.field(place).type))


def _lengths(texts: pa.Array) -> pa.Array:
    if texts.type not in _VIEWS:
        return pc.binary_length(texts)
    # Arrow checks no view of a missing cell, and yet follows it.
    pa.Array.from_buffers(texts.type, len(texts), [None, *texts.buffers()[1:]], offset=texts.offset).validate(full=True)
    views = np.frombuffer(texts.buffers()[1] or b"", np.int32)
    return pa.array(views[::4][texts.offset : texts.offset + len(texts)])  # Each view begins with its length.


def _number(data: bytes, place: int, form: str = "<i") -> int:
    return int(struct.unpack_from(form, data, place)[0])


def _field(data: bytes, table: int, number: int) -> int:
    """In a FlatBuffer, the place that a field of a table points to, or 0 if it is absent."""
    layout, slot = table - _number(data, table), 4 + 2 * number
    offset = _number(data, layout + slot, "<H") if slot < _number(data, layout, "<H") else 0
    return offset and table + offset + _number(data, table + offset)


def _structs(data: bytes, vector: int, form: str) -> Iterator[tuple[int, ...]]:
    size = _number(data, vector) * struct.calcsize(form) if vector else 0
    return struct.iter_unpack(form, data[vector + 4 : vector + 4 + size])
