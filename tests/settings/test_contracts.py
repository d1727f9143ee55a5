from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairpanel.errors import InputError
from fairpanel.panel.turns import DECISIONS
from fairpanel.workspace.contracts import INTEGER, Column
from fairpanel.workspace.terminal import plain

ROWS = DECISIONS.frame([{"case_id": "007", "decider": "ann", "decision": True}, {"case_id": "7", "decider": "ann"}])


def test_a_table_keeps_its_types_through_a_file_also_for_plain_pandas(tmp_path):
    DECISIONS.write(ROWS, tmp_path / "d.parquet")
    pd.testing.assert_frame_equal(DECISIONS.read(tmp_path / "d.parquet"), ROWS)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "d.parquet"), ROWS)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (ROWS.drop(columns="rounds"), "rounds"),
        (ROWS.assign(note="x"), "note"),
        (ROWS.assign(case_id="7"), "not unique"),
        (ROWS.assign(case_id=[7, 8]), "holds int64"),
        (ROWS.assign(decision=["True", "False"]), "not bool"),
        (ROWS.assign(decider=["ann", None]), "null"),
    ],
)
def test_a_table_that_breaks_its_contract_is_not_written(tmp_path, broken, cause):
    with pytest.raises(InputError, match=f"decisions contract.*{cause}"):
        DECISIONS.write(broken, tmp_path / "d.parquet")
    assert not list(tmp_path.iterdir())


def test_an_older_file_gets_nulls_for_an_optional_column_but_not_for_one_that_is_only_nullable(tmp_path):
    grown = replace(DECISIONS, columns={"votes": Column(INTEGER, nullable=True, optional=True), **DECISIONS.columns})
    DECISIONS.write(ROWS, tmp_path / "d.parquet")
    read = grown.read(tmp_path / "d.parquet")
    assert (list(read), read.votes.dtype, read.votes.isna().all()) == (list(grown.columns), "Int64", True)
    pd.testing.assert_frame_equal(read.drop(columns="votes"), ROWS)
    assert grown.check(ROWS.assign(votes=3)).votes.tolist() == [3, 3]
    with pytest.raises(InputError, match=r"decisions contract.*'decision'"):
        grown.check(ROWS.drop(columns="decision"))


def test_a_newer_format_is_refused(tmp_path):
    table = pa.Table.from_pandas(ROWS).replace_schema_metadata({"fairpanel.format": "2"})
    pq.write_table(table, tmp_path / "d.parquet")
    with pytest.raises(InputError, match="format 2 is newer"):
        DECISIONS.read(tmp_path / "d.parquet")


def test_escape_codes_are_spelled_out_for_the_terminal():
    assert plain("a\x1b[2J\rb\u202e\n") == "a\\x1b[2J\\rb\\u202e\n"
