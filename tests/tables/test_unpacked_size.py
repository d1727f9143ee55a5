"""Small Parquet and Feather files that stand for gigabytes, by keeping one long text for every row."""

import io
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from fairpanel.errors import InputError
from fairpanel.tables import read_table, unpacked_size
from fairpanel.tables.parquet_chunks import largest_page
from fairpanel.tables.unpacked_size import feather_sizes, parquet_sizes, repeated_text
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


def test_what_a_value_takes_in_memory_is_added_to_the_declared_size():
    pq.write_table(pa.table({"income": np.arange(1000)}), file := io.BytesIO())
    assert sum(parquet_sizes(file, "log", cell=8)) == sum(parquet_sizes(file, "log")) + 8000


def test_the_declared_size_of_every_column_counts_before_any_is_read(tmp_path):
    pq.write_table(pa.table({"sex": ["x" * 1000], "notes": ["y" * 1000]}), tmp_path / "log", write_statistics=False)
    with (tmp_path / "log").open("rb") as file, patch.object(pq, "ParquetFile", wraps=pq.ParquetFile) as opened:
        sizes = parquet_sizes(file, "log")
        assert next(sizes) + next(sizes) > 2000
        assert not [call for call in opened.call_args_list if "read_dictionary" in call.kwargs]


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
    with (tmp_path / "log").open("rb") as file:
        sizes = list(parquet_sizes(file, "log"))
    assert sum(sizes) == pytest.approx(450e6, rel=0.001)
    assert max(sizes) < 210e6


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("options", [{}, {"write_page_checksum": True, "compression": "zstd"}])
def test_short_texts_are_measured_in_batches_that_do_not_shrink_as_the_file_grows(version, options):
    def batches(rows):
        ids = pa.array(np.random.default_rng(0).integers(10**7, 10**8, rows)).cast(pa.string())
        encoding = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "data_page_size": 50_000}
        pq.write_table(pa.table({"id": ids}), file := io.BytesIO(), data_page_version=version, **encoding, **options)
        sizes = list(parquet_sizes(file, "log"))
        assert sum(sizes) == pytest.approx(ids.nbytes, rel=0.02)
        return len(sizes)

    assert batches(300_000) <= 10 * batches(30_000)


def test_the_largest_page_may_be_the_dictionary_or_the_last():
    for texts, use_dictionary in ((["x" * 70_000, *"ab" * 5000], True), ([*"ab" * 5000, "x" * 70_000], False)):
        pq.write_table(pa.table({"sex": texts}), file := io.BytesIO(), use_dictionary=use_dictionary, data_page_size=99)
        assert 70_000 < largest_page(file, pq.read_metadata(file).row_group(0).column(0)) < 80_000


def test_a_page_too_large_to_measure_quickly_is_refused(tmp_path):
    table = pa.table({"sex": pa.chunked_array([["x" * 1000], pa.repeat("", 1000)])})
    pq.write_table(table, tmp_path / "log", use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    with (
        patch.multiple(unpacked_size, _AT_ONCE=2000, _MOST_BATCHES=100),
        pytest.raises(InputError, match="large pages"),
    ):
        read_table(tmp_path / "log")


def test_a_damaged_page_header_gives_a_table_or_a_message(tmp_path):
    table, dice = pa.table({"sex": ["female", "male"] * 50}), np.random.default_rng(0)
    pq.write_table(table, file := io.BytesIO(), use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    refused = 0
    for _ in range(200):
        damaged = np.frombuffer(file.getvalue(), np.uint8).copy()
        damaged[dice.integers(4, 60, 3)] = dice.integers(256, size=3)
        (tmp_path / "log").write_bytes(damaged.tobytes())
        try:
            assert len(read_table(tmp_path / "log")) == 100
        except InputError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
def test_a_feather_file_is_measured_without_unpacking_it(tmp_path, compression):
    table = pa.table({"sex": ["x" * 1000, None] * 500, "notes": LONG[:1000], "age": np.zeros(1000)})
    feather.write_feather(table, tmp_path / "log", compression, chunksize=300)
    with (tmp_path / "log").open("rb") as file:
        assert sum(feather_sizes(file)) == pytest.approx(table.nbytes, rel=0.01)


def test_the_rows_of_a_feather_file_are_counted_without_loading_a_column(tmp_path):
    feather.write_feather(pa.table({"notes": ["x"] * 3}), tmp_path / "log", chunksize=2)
    with (
        patch("fairpanel.tables.limits.MAX_ROWS", 2),
        patch.object(feather, "read_table", side_effect=AssertionError),
        pytest.raises(InputError, match="over 2 rows"),
    ):
        read_table(tmp_path / "log")


def test_a_compressed_feather_file_is_refused_before_its_one_batch_is_allocated(tmp_path):
    feather.write_feather(pa.table({"decision": [1], "sex": ["x" * 1_234_567]}), path := tmp_path / "log", "zstd")
    true, claimed = (size.to_bytes(8, "little") for size in (1_234_567, 5 * 10**9))
    path.write_bytes(path.read_bytes().replace(true, claimed))
    assert "over 4 GB, the limit" in capped_refusal("audit", path, *AUDIT)


@pytest.mark.parametrize(
    ("column", "layout"),
    [
        (RUNS := pa.RunEndEncodedArray.from_arrays([2], ["x"]), "run_end_encoded"),
        (pa.StructArray.from_arrays([RUNS], ["inner"]), "run_end_encoded"),
        (pa.array([["x"], ["y"]], pa.list_view(pa.string())), "list_view"),
        (pa.array([[[1]], []], pa.list_(pa.large_list_view(pa.int8()))), "large_list_view"),
        (pa.DictionaryArray.from_arrays([0, 0], pa.array([["x"]])), "dictionary"),
    ],
)
def test_a_layout_that_cannot_be_measured_is_refused_by_name_unless_it_goes_unread(tmp_path, column, layout):
    feather.write_feather(pa.table({"notes": column, "decision": [0, 1]}), path := tmp_path / "log")
    with pytest.raises(InputError, match=f'"notes" is stored as {layout}, whose size'):
        read_table(path)
    assert len(read_table(path, ["decision"])) == 2


@pytest.mark.parametrize(
    "column",
    [
        pa.DictionaryArray.from_arrays(LONG.indices, LONG.dictionary.cast(pa.string_view())),
        pa.DictionaryArray.from_arrays(LONG.indices, LONG.dictionary.cast(pa.binary(1_000_000))),
        pa.ExtensionArray.from_storage(pa.opaque(LONG.type, "text", "vendor"), LONG),
        pa.LargeListArray.from_arrays([0, 10**9], pa.Array.from_buffers(pa.null(), 10**9, [None])),
    ],
    ids=["views", "fixed", "extension", "nulls"],
)
def test_any_other_way_to_keep_one_value_for_many_rows_is_measured(column):
    assert repeated_text(column) > 4e9


def test_lists_of_texts_that_share_their_beginnings_are_read_only_if_they_cannot_be_large(tmp_path):
    def saved(items, encoding):
        table = pa.table({"notes": [list(map(str, range(items)))]})
        pq.write_table(table, tmp_path / "log", use_dictionary=False, column_encoding=encoding)
        return tmp_path / "log"

    assert (
        len(read_table(saved(3, "DELTA_BYTE_ARRAY"))) == len(read_table(saved(30_000, "DELTA_LENGTH_BYTE_ARRAY"))) == 1
    )
    with pytest.raises(InputError, match=r'"notes.list.element" holds lists of text in a delta encoding'):
        read_table(saved(30_000, "DELTA_BYTE_ARRAY"))


def test_columns_that_pass_the_limit_only_together_are_refused_before_any_is_written_out(tmp_path):
    feather.write_feather(pa.table(dict.fromkeys("abcde", LONG[:900])), path := tmp_path / "log")
    with pytest.raises(InputError, match="over 4 GB, the limit"):
        read_table(path)
