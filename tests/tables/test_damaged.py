"""Damaged Parquet and Feather files, on some of which pyarrow would end the process."""

import gzip
import io
import os
import random
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from fairpanel.errors import InputError
from fairpanel.packs.archive import read_parquet
from fairpanel.tables import read_table
from fairpanel.workspace.contracts import Column, Contract
from tests.support.capped import capped_refusal

AUDIT = ["--decision=ok", "--group=sex", "--favourable=1"]
LOG = pa.table({"ok": [1, 0, None, 1], "sex": ["F", "M", None, "Female"]})
RICH = pa.table(
    {
        **LOG.to_pydict(),
        "reasons": [["thin file"], [], None, ["debt", "income"]],
        "rate": [Decimal("7.5")] * 4,
        "at": [datetime(2026, 1, 1, 9)] * 4,
    }
)


def saved(write, table, **options):
    write(table, sink := io.BytesIO(), **options)
    return sink.getvalue()


def replaced(content, old, new):
    assert content.count(old) == 1
    return content.replace(old, new)


def changed(whole, dice):
    place = dice.randrange(8, len(whole))
    return whole[:place] + bytes([dice.choice([0, 2, 0x7F, 0xFF])]) + whole[place + 1 :]


def with_a_wrong_footer():
    """The schema says that "sex" is never missing, and the statistics of its chunk count missing values."""
    return replaced(saved(pq.write_table, LOG), b"\x25\x02\x18\x03sex", b"\x25\x00\x18\x03sex")


def test_a_footer_that_contradicts_itself_is_refused_by_every_reader(tmp_path):
    (part := tmp_path / "part-0.parquet").write_bytes(with_a_wrong_footer())
    assert "this Parquet file is damaged" in capped_refusal("audit", part, *AUDIT)
    assert "does not hold the Parquet parts of one table" in capped_refusal("audit", tmp_path, *AUDIT)
    assert "could not be read" in capped_refusal("traces", part)
    with pytest.raises(InputError, match="not a readable Parquet file"):
        read_parquet(with_a_wrong_footer(), "cases.parquet")
    assert len(read_table(part, ["ok"])) == len(LOG)


def test_a_text_that_lies_outside_a_feather_file_is_refused(tmp_path):
    offsets = [pa.array(ends, pa.int32()).buffers()[1].to_pybytes() for ends in ([0, 1, 2, 2, 8], [0, 2**30, 2, 2, 8])]
    (path := tmp_path / "log").write_bytes(
        replaced(saved(feather.write_feather, LOG, compression="uncompressed"), *offsets)
    )
    assert "this Feather file is damaged" in capped_refusal("audit", path, *AUDIT)


def test_the_view_of_a_missing_text_is_checked_too(tmp_path):
    views = LOG.set_column(1, "sex", LOG["sex"].cast(pa.string_view()))
    content = bytearray(saved(feather.write_feather, views, compression="uncompressed"))
    content[content.index(b"\x01\0\0\0M") + 16 + 3] = 0x80  # The next view, and the sign of its length.
    (path := tmp_path / "log").write_bytes(content)
    assert "this Feather file is damaged" in capped_refusal("audit", path, *AUDIT)


def test_a_date_with_a_time_of_day_is_no_damage_and_an_unknown_time_zone_is(tmp_path):
    times = pa.table({"day": pa.array([90_000_000]).view(pa.date64()), "at": pa.array([0], pa.timestamp("s", "Mars"))})
    feather.write_feather(times, path := tmp_path / "log")
    assert list(read_table(path, ["day"]).text("day")) == ["1970-01-02"]
    with pytest.raises(InputError, match="damaged"):
        read_table(path, ["at"])


def test_a_workspaces_table_with_any_changed_byte_is_read_or_refused(tmp_path):
    contract = Contract("log", {"ok": Column(pa.int64(), nullable=True), "sex": Column(pa.string(), nullable=True)})
    contract.write(LOG, path := tmp_path / "log")
    dice, whole, outcomes = random.Random(0), path.read_bytes(), []
    for _ in range(200):
        path.write_bytes(changed(whole, dice))
        with suppress(InputError):
            outcomes.append(contract.read(path))
    assert 0 < len(outcomes) < 200


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_arrow_is_given_no_python_file_to_let_go_of_as_the_process_ends(tmp_path, pack):
    (path := tmp_path / os.fsdecode(b"pr\xeat")).write_bytes(pack(saved(pq.write_table, LOG)))
    with patch.object(pq, "ParquetFile", wraps=pq.ParquetFile) as opened:
        assert len(read_table(path)) == len(read_parquet(saved(pq.write_table, LOG), "log")) == len(LOG)
    threaded = [call.args[0] for call in opened.call_args_list if call.kwargs.get("pre_buffer", True)]
    assert {type(file) for file in threaded} <= {pa.OSFile, pa.BufferReader}
    assert threaded


@pytest.mark.parametrize(
    "whole",
    [
        saved(pq.write_table, RICH, store_schema=False, row_group_size=2, compression=None),
        saved(feather.write_feather, RICH, compression="uncompressed"),
    ],
    ids=["parquet", "feather"],
)
def test_any_changed_byte_gives_a_table_or_one_of_our_messages(tmp_path, whole):
    dice, path, outcomes = random.Random(0), tmp_path / "log", []
    for _ in range(400):
        path.write_bytes(changed(whole, dice))
        with suppress(InputError):
            outcomes.append(read_table(path))
    assert 0 < len(outcomes) < 400
