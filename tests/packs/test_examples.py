"""The packs in examples/, which a real model made. No model is loaded here."""

import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from fairpanel.models.store.opening import refill_store
from fairpanel.packs.contents import open_pack
from fairpanel.packs.verification import verify_pack
from fairpanel.report.caveats import caveats
from fairpanel.report.view import AuditView
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from tests.packs.making import run_command
from tests.support.loans import deliberate
from tests.support.workspaces import make_workspace

EXAMPLES = Path(__file__).parents[2] / "examples"
each_example = pytest.mark.parametrize("name", ["written-debate", "names"])


@each_example
def test_an_example_is_small_and_verifies(name):
    pack = EXAMPLES / f"{name}.zip"
    assert pack.stat().st_size < 5_000_000
    assert verify_pack(pack).differences == []


@each_example
def test_its_main_caveat_is_the_small_model_whether_or_not_that_is_behind_the_proxy(name):
    view = AuditView(open_pack(EXAMPLES / f"{name}.zip").evidence())
    assert caveats(view)[0].startswith("The agents are small models run locally (HuggingFaceTB/SmolLM2-1.7B-Instruct)")


def test_the_twins_of_a_pack_are_shown_from_the_folder_that_it_was_unzipped_to(tmp_path):
    zipfile.ZipFile(EXAMPLES / "names.zip").extractall(tmp_path)
    shown = " ".join(run_command("show", "--twins", "--flipped", "--from", tmp_path).stdout.split())
    assert "Of 200 pairs, 3 got" in shown and "[Latesha Batiste]" in shown


@pytest.mark.slow
@each_example
def test_its_params_ask_for_the_very_calls_that_its_pack_holds_and_give_its_decisions(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES / name, make_workspace(tmp_path / name).path, dirs_exist_ok=True))
    zipfile.ZipFile(EXAMPLES / f"{name}.zip").extractall("pack")
    refill_store(load_params(Path("params.yaml"), Params), Path("pack/turns.parquet"))
    settings = YAML(typ="safe").load(Path("params.yaml")) | {"calls": {"offline": True}}
    if name == "names":  # Each of its runs is a real process's, so a few must do.
        settings["models"]["desk"]["concurrency"] = 1
        settings |= {"dataset": settings["dataset"] | {"cases": 5}, "probes": {}, "audit": {"groups": ["debt"]}}
    decided = deliberate(settings).decided.set_index(["case_id", "decider"]).decision
    stored = pd.read_parquet("pack/decisions.parquet").set_index(["case_id", "decider"]).decision
    assert len(decided) >= 5 and decided.tolist() == stored[decided.index].tolist()
