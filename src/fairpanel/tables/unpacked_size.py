"""How large Parquet and Feather data is once read. Both may keep a text once, however many rows repeat it."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def parquet_sizes(file: IO[bytes] | Path, columns: Collection[str] | None = None) -> Iterator[int]:
    """The bytes in these columns, piece by piece, so that the caller can stop at its limit before any is built."""
    metadata = pq.read_metadata(file)
    wanted = None if columns is None else tuple(f"{name}." for name in columns)
    for place, leaf in enumerate(metadata.schema):
        if wanted is not None and not f"{leaf.path}.".startswith(wanted):
            continue
        chunks = [metadata.row_group(group).column(place) for group in range(metadata.num_row_groups)]
        yield sum(chunk.total_uncompressed_size for chunk in chunks)
        encodings = {encoding for chunk in chunks for encoding in chunk.encodings}
        # Arrow cannot read text in these two encodings as a dictionary.
        if leaf.physical_type == "BYTE_ARRAY" and not encodings & {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}:
            with pq.ParquetFile(file, metadata=metadata, read_dictionary=[leaf.path]) as parquet:
                for group in range(metadata.num_row_groups):
                    yield sum(map(repeated_text, parquet.reader.read_row_group(group, [place]).column(0).chunks))


def repeated_text(cells: pa.Array) -> int:
    """The bytes that writing out each dictionary in it would add."""
    if isinstance(cells, pa.StructArray):
        return sum(map(repeated_text, cells.flatten()))
    if isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return repeated_text(cells.values)
    if isinstance(cells, pa.DictionaryArray) and cells.type.value_type in _TEXTS:
        lengths = pc.binary_length(cells.dictionary)
        return max(0, int(pc.sum(lengths.take(cells.indices), min_count=0).as_py() - cells.dictionary.nbytes))
    return 0
