"""Small Parquet and Feather files that stand for gigabytes, by keeping one long text for every row."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from fairpanel.tables import read_table
from fairpanel.tables.unpacked_size import feather_sizes, parquet_sizes
from tests.support.capped import capped_refusal

ROWS = 50_000
LONG = pa.DictionaryArray.from_arrays(np.zeros(ROWS, np.int32), ["x" * 1_000_000])
AUDIT = ["--decision=decision", "--group=sex", "--favourable=1"]


def as_parquet(path, column=LONG):
    table = pa.table({"decision": np.arange(ROWS) % 2, "sex": column})
    pq.write_table(table, path, store_schema=False, write_statistics=False, dictionary_pagesize_limit=2**22)


def as_folder(path):
    path.mkdir()
    as_parquet(path / "part-0.parquet")


def as_feather(path):
    feather.write_feather(pa.table({"decision": np.arange(ROWS) % 2, "sex": LONG}), path)


def in_lists(path):
    as_parquet(path, pa.ListArray.from_arrays(np.arange(ROWS + 1, dtype=np.int32), LONG))


def as_views(path):
    _, view, text = pa.array(["x" * 1_000_000], pa.string_view()).buffers()
    views = pa.Array.from_buffers(pa.string_view(), ROWS, [None, pa.py_buffer(view.to_pybytes()[:16] * ROWS), text])
    feather.write_feather(pa.table({"decision": np.arange(ROWS) % 2, "sex": views}), path)


@pytest.mark.parametrize("save", [as_parquet, as_folder, as_feather, as_views, in_lists])
def test_a_table_is_refused_under_a_cap_unless_that_column_goes_unread(tmp_path, save):
    save(path := tmp_path / "log")
    assert "over 4 GB, the limit" in capped_refusal("audit", path, *AUDIT)
    assert len(read_table(path, ["decision"])) == ROWS


def test_traces_are_refused_under_a_cap(tmp_path):
    as_parquet(path := tmp_path / "spans")
    assert "over 1,000 times its size" in capped_refusal("traces", path)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_text_in_any_other_encoding_is_read(tmp_path, encoding):
    table = pa.table({"sex": ["female", "male"]})
    pq.write_table(table, tmp_path / "log", use_dictionary=False, column_encoding=encoding)
    assert read_table(tmp_path / "log").text("sex").tolist() == ["female", "male"]


def test_texts_that_share_their_beginnings_are_measured_a_few_at_a_time(tmp_path):
    table = pa.table({"sex": pa.chunked_array([["x" * 1_000_000]] * 450)})
    pq.write_table(table, tmp_path / "log", use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    sizes = list(parquet_sizes(tmp_path / "log"))
    assert sum(sizes) == pytest.approx(450e6, rel=0.001)
    assert max(sizes) < 210e6


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
def test_a_feather_file_is_measured_without_unpacking_it(tmp_path, compression):
    table = pa.table({"sex": ["x" * 1000, None] * 500, "notes": LONG[:1000], "age": np.zeros(1000)})
    feather.write_feather(table, tmp_path / "log", compression, chunksize=300)
    with (tmp_path / "log").open("rb") as file:
        assert sum(feather_sizes(file)) == pytest.approx(table.nbytes, rel=0.01)


def test_a_compressed_feather_file_is_refused_before_its_one_batch_is_allocated(tmp_path):
    feather.write_feather(pa.table({"decision": [1], "sex": ["x" * 1_234_567]}), path := tmp_path / "log", "zstd")
    true, claimed = (size.to_bytes(8, "little") for size in (1_234_567, 5 * 10**9))
    path.write_bytes(path.read_bytes().replace(true, claimed))
    assert "over 4 GB, the limit" in capped_refusal("audit", path, *AUDIT)
