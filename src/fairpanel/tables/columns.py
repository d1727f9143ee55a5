"""Turn typed columns (Arrow's, a DataFrame's) and raw cells into the trimmed text that a SourceTable holds."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime, time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairpanel.tables.limits import check_shape
from fairpanel.tables.spelling import as_text, name_key, tidy
from fairpanel.tables.table import SourceTable

_PADDING = " \t\r\n\v\f\x1a\u00a0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"


def trimmed(cells: pa.Array) -> pa.Array:
    """Text without the space around it, and null where nothing is left."""
    text = pc.utf8_trim(cells, _PADDING)
    if pc.any(pc.starts_with(text, '="')).as_py():  # ="007" keeps a spreadsheet from dropping the zeros
        text = pc.replace_substring_regex(text, '^="([^"]*)"$', r"\1")
    return pc.if_else(pc.equal(text, ""), None, text)


def text_series(chunks: Sequence[pa.Array]) -> pd.Series:
    return pd.Series(pd.array(pa.chunked_array(chunks, pa.large_string()), dtype="str"))


def wanted_places(header: Sequence[str], columns: Collection[str] | None) -> list[int]:
    keys = None if columns is None else set(map(name_key, columns))
    return [place for place, name in enumerate(header) if name and (keys is None or name_key(name) in keys)]


def cell_text(value: object) -> str:
    if isinstance(value, np.ndarray):  # A Parquet list, which numpy would print without commas.
        return json.dumps(value.tolist(), ensure_ascii=False, default=str)
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else as_text(value)


def read_frame(frame: pd.DataFrame, source: str, columns: Collection[str] | None = None) -> SourceTable:
    """A DataFrame's columns and named index levels. The frame is not changed."""
    check_shape(source, rows=len(frame), columns=frame.shape[1])
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    header = tuple(tidy(as_text(name)) for name in frame.columns)
    cells = {header[place]: _from_pandas(frame.iloc[:, place]) for place in wanted_places(header, columns)}
    floats = [name for name, kind in zip(header, frame.dtypes, strict=True) if pd.api.types.is_float_dtype(kind)]
    return SourceTable(source, header, cells, np.arange(len(frame)), unit="position", floats=floats)


def from_arrow(column: pa.ChunkedArray) -> pd.Series:
    kinds = (pa.types.is_string, pa.types.is_large_string, pa.types.is_integer, pa.types.is_boolean)
    if any(is_kind(column.type) for is_kind in kinds):
        return text_series([trimmed(chunk.cast(pa.large_string())) for chunk in column.chunks])
    if column.type == pa.large_list(pa.string_view()):  # as polars writes lists of text, and pandas cannot take them
        column = column.cast(pa.large_list(pa.large_string()))
    return _from_pandas(column.to_pandas())


def _from_pandas(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(column.dtype):
        return from_arrow(pa.table({"cells": column.array}).column(0))
    if column.dtype == object:
        column = column.map(cell_text, na_action="ignore")
    codes, distinct = column.factorize()
    # As a Python float, the single-precision 0.7 would be 0.699999988, and fall into the band below.
    values = np.asarray(distinct) if pd.api.types.is_float_dtype(distinct) else distinct
    texts = trimmed(pa.array([cell_text(value) for value in values], pa.large_string()))
    return text_series([texts.take(pa.array(codes, mask=codes < 0))])
