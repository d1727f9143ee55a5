"""The structure that a table must have whenever it passes between stages."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairpanel.errors import InputError
from fairpanel.workspace.files import FORMAT, replacing

TEXT, BOOLEAN, INTEGER, NUMBER = pa.string(), pa.bool_(), pa.int64(), pa.float64()
_FORMAT_KEY = b"fairpanel.format"
_NULLABLE = {BOOLEAN: pd.BooleanDtype(), INTEGER: pd.Int64Dtype()}
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Column:
    type: Any
    """An Arrow type, such as TEXT."""
    nullable: bool = False
    values: Collection[object] | None = None
    optional: bool = False
    """Files of an earlier release lack this column, and are read with nulls in it. It must be nullable too."""


def nullable_columns(fields: Sequence[Any], optional: Collection[str] = ()) -> dict[str, Column]:
    return {field.name: Column(field.type, nullable=True, optional=field.name in optional) for field in fields}


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Booleans and integers keep their type where values are missing."""
    frame: pd.DataFrame = table.to_pandas(types_mapper=_NULLABLE.get, ignore_metadata=True)
    return frame


@dataclass(frozen=True)
class Contract:
    name: str
    columns: Mapping[str, Column]
    unique: tuple[str, ...] = ()
    """Columns that together identify a row."""
    extra: bool = False
    """Whether the table may hold other columns too."""

    @property
    def arrow(self) -> pa.Schema:
        return pa.schema([pa.field(name, column.type) for name, column in self.columns.items()])

    def frame(self, rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
        """The rows as a table with the contract's types, also when there are none."""
        return to_frame(pa.Table.from_pylist(list(rows), schema=self.arrow))

    def check(self, frame: pd.DataFrame, place: object = None) -> pd.DataFrame:
        return to_frame(self._checked(frame, place or f"the {self.name} table"))

    def read(self, path: Path) -> pd.DataFrame:
        return to_frame(self.read_arrow(path))

    def read_arrow(self, path: Path) -> pa.Table:
        try:
            table = pq.ParquetFile(path).read()
            table.validate(full=True)
            to_frame(table.slice(0, 0))  # pandas keeps its types in the footer, which may be damaged.
        except (OSError, ValueError, LookupError, TypeError, pa.ArrowException) as error:
            cause = error if path.exists() else "there is no such file"
            raise InputError(f"{path}: it cannot be read ({cause}). Write it with `fairpanel run`.") from None
        if (found := (table.schema.metadata or {}).get(_FORMAT_KEY, b"1")) != str(FORMAT).encode():
            raise InputError(f"{path}: format {found.decode()} is newer than this version reads. Upgrade fairpanel.")
        return self._checked(table, path)

    def write(self, table: pd.DataFrame | pa.Table, path: Path) -> None:
        checked = self._checked(table, path)
        for_pandas = pa.Schema.from_pandas(to_frame(checked.slice(0, 0)), preserve_index=False).metadata
        checked = checked.replace_schema_metadata({**for_pandas, _FORMAT_KEY: str(FORMAT)})
        repeating = [field.name for field in checked.schema if not pa.types.is_floating(field.type)]
        with replacing(path) as scratch:
            pq.write_table(checked, scratch, compression="zstd", use_dictionary=repeating, row_group_size=_ROWS_AT_ONCE)

    def _checked(self, given: pd.DataFrame | pa.Table, place: object) -> pa.Table:
        import pandera.pandas as pandera

        table = pa.Table.from_pandas(given, preserve_index=False) if isinstance(given, pd.DataFrame) else given
        rules = {
            name: pandera.Column(
                nullable=column.nullable, checks=[] if column.values is None else [pandera.Check.isin(column.values)]
            )
            for name, column in self.columns.items()
        }
        try:
            table = self._typed(table)
            unique = list(self.unique) if _may_repeat(table, self.unique) else None
            schema = pandera.DataFrameSchema(rules, strict=not self.extra, unique=unique)
            # Columns with no rule on their values are passed as nulls, so that long texts are not copied.
            free = {name for name, column in self.columns.items() if column.nullable and column.values is None}
            idle = free.intersection(table.column_names).difference(self.unique)
            busy = to_frame(table.select([name for name in table.column_names if name not in idle]))
            schema.validate(busy.assign(**dict.fromkeys(idle, False)), inplace=True)
        except (pandera.errors.SchemaError, pandera.errors.SchemaErrors, TypeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(
                f"{place}: it breaks the {self.name} contract ({cause}). Undo any edit, or write it again."
            ) from None
        return table

    def _typed(self, table: pa.Table) -> pa.Table:
        """With each optional column that it lacks, and each column in the contract's type."""
        for place, (name, rule) in enumerate(self.columns.items()):
            if rule.optional and name not in table.column_names:
                table = table.add_column(min(place, table.num_columns), name, pa.nulls(len(table), rule.type))
        for place, name in enumerate(table.column_names):
            if name in self.columns and table.column(place).type != self.columns[name].type:
                table = table.set_column(place, name, _cast(table.column(place), name, self.columns[name].type))
        return table


def _cast(found: pa.ChunkedArray, name: str, wanted: Any) -> Any:
    if found.null_count == len(found):
        return pa.nulls(len(found), wanted)
    if _family(found.type) != _family(wanted):
        raise TypeError(f'column "{name}" holds {found.type}, not {wanted}')
    try:
        return found.cast(wanted)
    except pa.ArrowException as error:
        raise TypeError(f'column "{name}": {error}') from None


def _may_repeat(table: pa.Table, names: Sequence[str]) -> bool:
    """False where sorting shows that every row has its own key, which takes far less memory than pandera's search."""
    if not names or not set(names) <= set(table.column_names):
        return False
    keys = np.zeros(len(table), dtype=np.int64)
    for name in names:
        encoded = pc.dictionary_encode(table[name], null_encoding="encode")
        codes = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32()).to_numpy()
        keys *= codes.max(initial=0) + 1
        keys += codes
    keys.sort()
    return bool((keys[1:] == keys[:-1]).any())


def _family(kind: Any) -> str:
    if pa.types.is_dictionary(kind):
        return _family(kind.value_type)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return "number"
    return str(kind).removeprefix("large_").partition("<")[0]
