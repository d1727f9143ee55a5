"""Parquet files, folders of Parquet parts, and Feather files."""

import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import feather

from fairpanel.errors import InputError
from fairpanel.tables.arrow_files import on_disk, reopened
from fairpanel.tables.columns import from_arrow, wanted_places
from fairpanel.tables.limits import RowCheck, check_shape, check_size
from fairpanel.tables.spelling import quoted, tidy
from fairpanel.tables.table import SourceTable
from fairpanel.tables.unpacked_size import feather_sizes, parquet_sizes, repeated_text, sharing_layouts

_DAMAGE = pa.ArrowException, OSError, TypeError, ValueError, LookupError, ArithmeticError, RuntimeError, struct.error


def read_parquet(given: IO[bytes], source: str, columns: Collection[str] | None, check_rows: RowCheck) -> SourceTable:
    with reopened(given) as file, _refusing(source, "this Parquet file is damaged"):
        parquet = pq.ParquetFile(file)
        check_rows(parquet.metadata.num_rows)
        sizes = partial(parquet_sizes, file, source)
        return _read(parquet.read, sizes, parquet.schema_arrow, parquet.metadata.num_rows, source, columns)


def read_feather(given: IO[bytes], source: str, columns: Collection[str] | None, check_rows: RowCheck) -> SourceTable:
    load = partial(feather.read_table, file := reopened(given))

    def sizes(names: Collection[str]) -> Iterator[int]:
        return (repeated_text(chunk) for name in names for chunk in _column(load, name).chunks)

    with file, _refusing(source, "this Feather file is damaged"):
        schema = pa.ipc.open_file(file).schema
        for size in accumulate(feather_sizes(file)):
            check_size(source, size)
        rows = ds.IpcFileFormat().make_fragment(file).count_rows()
        check_rows(rows)
        return _read(load, sizes, schema, rows, source, columns)


def parquet_parts(folder: Path) -> list[Path]:
    """A folder's files by name, without those such as _SUCCESS that Spark and Hive keep beside the data."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return [folder / name for name in names if not any(step.startswith(("_", ".")) for step in name.split("/"))]


def read_parquet_folder(
    folder: Path, source: str, columns: Collection[str] | None, check_rows: RowCheck
) -> SourceTable:
    """A subfolder such as `year=2024` adds a column."""
    if (folder / "_delta_log").is_dir():
        raise InputError(
            f"{source}: this is a Delta table, whose folder also keeps rows that were since changed or deleted. "
            "Export its current rows as Parquet."
        )
    parts = parquet_parts(folder)
    if not parts:
        raise InputError(f"{source}: this folder holds no Parquet parts. Check the path.")
    check_size(source, sum(part.stat().st_size for part in parts))
    steps = (step for part in parts for step in part.relative_to(folder).parent.parts)
    named = dict.fromkeys(step.partition("=")[0] for step in steps if "=" in step)

    def sizes(names: Collection[str]) -> Iterator[int]:
        for part in parts:
            with on_disk(part) as file:
                yield from parquet_sizes(file, source, names)

    with _refusing(source, "this folder does not hold the Parquet parts of one table"):
        stored = pq.read_schema(parts[0]).names  # polars keeps such a column in the parts as well.
        keys = pa.schema({name: pa.string() for name in named if name not in stored})
        partitioning = ds.partitioning(keys, flavor="hive")
        dataset = ds.dataset(list(map(str, parts)), partitioning=partitioning, partition_base_dir=str(folder))
        schemas = [fragment.physical_schema for fragment in dataset.get_fragments()]
        schema = pa.unify_schemas([*schemas, keys], promote_options="permissive")
        rows = dataset.count_rows()
        check_rows(rows)
        table = _read(dataset.replace_schema(schema).to_table, sizes, schema, rows, source, columns)
    for part, own in zip(parts, schemas, strict=True):
        held = {*map(tidy, keys.names), *(tidy(".".join(path)) for path in _paths(own))}
        if lacking := [name for name in table.cells if name not in held]:
            raise InputError(f"{source}: the part {part.name} lacks {quoted(lacking)}. Keep one table in the folder.")
    return table


def _read(
    load: Callable[..., pa.Table],
    sizes: Callable[[Collection[str]], Iterator[int]],
    schema: pa.Schema,
    rows: int,
    source: str,
    columns: Collection[str] | None,
) -> SourceTable:
    """`load` gives some columns, and `sizes` their bytes once read. A field of a struct is the column `outer.inner`."""
    paths = list(_paths(schema))
    check_shape(source, rows=rows, columns=len(paths))
    header = tuple(tidy(".".join(path)) for path in paths)
    places, cells, floats = wanted_places(header, columns), {}, []
    loaded = {paths[place][0] for place in places}
    for field in (field for field in schema if field.name in loaded):
        for layout in sharing_layouts(field.type):
            raise InputError(
                f'{source}: "{field.name}" is stored as {str(layout).partition("<")[0]}, whose size cannot be known '
                "before it is read. Write it as a plain column, or leave it out."
            )
    for size in accumulate(sizes(loaded)):
        check_size(source, size)
    for place in places:
        outer, *inner = paths[place]
        column = _column(load, outer)
        column = pc.struct_field(column, inner) if inner else column
        cells[header[place]] = from_arrow(column)
        if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
            floats.append(header[place])
    return SourceTable(source, header, cells, np.arange(1, rows + 1), unit="row", floats=floats)


def _column(load: Callable[..., pa.Table], name: str) -> pa.ChunkedArray:
    """Arrow trusts what it has read, and a damaged offset would crash the process."""
    column = load(columns=[name]).column(0)
    column.validate(full=not (pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type)))
    return column


def _paths(fields: pa.Schema | pa.StructType) -> Iterator[tuple[str, ...]]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from ((field.name, *inner) for inner in _paths(field.type))
        else:
            yield (field.name,)


@contextmanager
def _refusing(source: str, cause: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{source}: {cause} ({error}). Write or copy it again.") from None
