"""Small Parquet and Feather files that stand for gigabytes, by keeping one long text for every row."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from fairpanel.tables import read_table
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


@pytest.mark.parametrize("save", [as_parquet, as_folder, as_feather, in_lists])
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
