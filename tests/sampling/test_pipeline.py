"""An audit with looks, through DVC and Prefect."""

import re

import pytest
from ruamel.yaml import YAML

from tests.packs.making import quick_pack
from tests.pipeline.test_repro import prefect
from tests.sampling.planted import planned_params, planted, write_book
from tests.sampling.test_looks import differences
from tests.support.postgres import new_database, postgres_server
from tests.support.server import chat_server
from tests.support.workspaces import make_workspace

pytestmark = pytest.mark.slow


def test_a_planted_effect_stops_early_sends_nothing_when_forced_on_dask_and_verifies(tmp_path, prefect_api):
    workspace = make_workspace(tmp_path / "audit")
    workspace.env = prefect_api | {"DVC_ROOT": None}
    write_book(workspace.path)
    with chat_server(planted) as server:
        YAML().dump(planned_params(server.url), workspace.path / "params.yaml")
        shown = workspace.run("dvc", "repro").stderr
        audit, turns = workspace.json("reports/audit.json"), workspace.table("data/turns.parquet")
        assert turns.case_id.nunique() == audit["cases"] < len(workspace.table("data/cases.parquet"))
        assert len(server.requests) == turns.key.nunique()
        lines = [tuple(map(int, line)) for line in re.findall(r"Look (\d), at (\d+) cases: (\d) settled", shown)]
        assert lines == [(look["look"], look["cases"], look["settled"]) for look in audit["looks"]]
        assert "trio/memory, fpr gap of sex female: breach" in shown
        artifacts = prefect(prefect_api, "artifacts")
        assert any(artifact["key"] == "looks" and "gate_stops" in artifact["data"] for artifact in artifacts)
        assert differences(quick_pack(workspace.path, tmp_path / "audit.zip")) == ""

        workspace.edit_params(calls={"store_env": "CALL_STORE", "dask": {"workers": 1}})
        with postgres_server() as address:
            workspace.env["CALL_STORE"] = new_database(address)
            workspace.repro("--force", "--single-item", "deliberate")
        assert len(server.requests) == turns.key.nunique()
        assert set(workspace.table("data/turns.parquet").key) == set(turns.key)
