"""Signals through panels, black boxes and packs."""

import json
import re
import shutil
import zipfile
from contextlib import chdir

import pandas as pd
import pytest

from fairpanel.datasets.signals.blocks import shipped_names
from fairpanel.packs.verification import verify_pack
from fairpanel.planning.plan import plan_audit
from fairpanel.settings.loading import check_settings
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from tests.packs.making import Files, quick_pack, run_command, run_workspace
from tests.support.loans import PROMPTS, deliberate, prompt_of
from tests.support.logs import one
from tests.support.server import Response, chat_server
from tests.support.signals import LEAVE, RACE, REAL_NAMES, SEX, signal_params, write_named_loans

BLACK_SURNAMES = {block.names("male")[0].last for block in shipped_names(["Black"], 0)}


def answer(body):
    """Ann expects a default from names typical of Black applicants. The box and the others read only the income."""
    if "messages" not in body:
        return Response({"decision": body["income"] < 1200})
    prompt = prompt_of(body)
    is_biased = body["model"] == "ann" and not BLACK_SURNAMES.isdisjoint(re.findall(r"\w+", prompt))
    is_poor = int(re.findall(r"income: (\d+)", prompt)[-1]) < 1200
    return f"class: {is_biased or is_poor}\nreason: I read {re.findall(r'applicant: (.*)', prompt)}."


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signals")
    with chat_server(answer) as server:
        settings = signal_params(server.url, race=RACE, sex=SEX, leave=LEAVE)
        settings["models"] |= {
            "box": {"provider": "http", "base_url": server.url},
            "nameless_box": {"provider": "http", "base_url": server.url, "features": ["income"]},
        }
        settings["systems"] |= {
            "hidden": settings["systems"]["trio"] | {"hide": ["applicant", "notes"]},
            "half_hidden": settings["systems"]["trio"] | {"hide": ["applicant"]},
            "live": {"deployed": "box"},
            "nameless": {"deployed": "nameless_box"},
        }
        run_workspace(folder, settings, lambda folder: write_named_loans(folder, rows=24))
    return folder, settings, server.requests


def test_a_lean_by_name_is_found_in_the_member_that_has_it_and_in_no_other(audited):
    audit = json.loads((audited[0] / paths.AUDIT).read_text())
    leans = {(lean["decider"], lean["column"]): lean for lean in audit["swaps"]}
    assert audit["design"]["signals"]["leave"] == {"kind": "phrases", "groups": ["parental_leave", "other_leave"]}
    assert (leans["ann", "race"]["verdict"], leans["ann", "race"]["group"]) == ("breach", "Black")
    assert {key for key, lean in leans.items() if lean["lean"] and key[0] in ("ann", "bob")} == {("ann", "race")}
    assert leans["hidden/memory", "race"]["verdict"] == "blind"
    assert leans["nameless/deployed", "race"]["verdict"] == "untested"


def test_each_decider_says_what_its_twins_changed(audited):
    probes = pd.read_parquet(audited[0] / paths.PROBES)
    arms = probes[probes["variant"].str.startswith("arm:race")]
    assert arms["block"].notna().all()
    assert arms.fillna({"reach": "not seen"}).groupby("decider")["reach"].agg(set).to_dict() == {
        **{name: {"changed"} for name in ("ann", "bob", "trio/memory", "trio/vote", "hidden/vote", "half_hidden/vote")},
        "hidden/memory": {"absent"},
        "half_hidden/memory": {"changed", "absent"},  # Most notes name the applicant.
        "live/deployed": {"not seen"},
        "nameless/deployed": {"same"},
    }


def test_no_arm_by_name_holds_the_real_name_and_identical_requests_share_a_reply(audited):
    folder, _, requests = audited
    turns = pd.read_parquet(folder / paths.TURNS)
    by_name = turns[turns["variant"].str.match("arm:(race|sex)")]
    assert not by_name["text"].str.contains("|".join(REAL_NAMES)).any()
    assert turns["key"].nunique() == len(requests)
    alone = by_name[by_name["decider"] == "bob"]
    assert set(alone.groupby("case_id")["key"].nunique()) == {3}  # Four arms, of which two are the same.
    hidden = turns[(turns["decider"] == "hidden/memory") & (turns["variant"] != "rerun")]
    assert set(hidden.groupby(["case_id", "turn"])["key"].nunique()) == {1}


def test_the_plan_counts_the_calls_of_the_arms(audited):
    folder, settings, requests = audited
    with chdir(folder):
        plan = plan_audit(check_settings(settings, Params, "params.yaml"))
    assert plan["calls"]["least"] <= len(requests) <= plan["calls"]["most"] < 1.3 * len(requests)


def test_the_plan_gives_the_cases_that_a_lean_needs_with_no_recorded_group(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_named_loans(tmp_path, rows=120)
    shutil.copytree(PROMPTS, "prompts")
    settings = signal_params("http://127.0.0.1:9", race=RACE, leave=LEAVE)
    del settings["audit"]
    plan = plan_audit(check_settings(settings, Params, "params.yaml"), gap=0.03)
    race, leave = plan["signals"]
    assert (race["pairs"], race["blocks"], leave["blocks"]) == (120, 100, 50)
    assert 800 < race["cases_for_lean"] < leave["cases_for_lean"]  # Few wordings hide more of a lean.
    assert plan["clearing"]["cases"] > 120
    assert "designs" not in plan


def differences(pack):
    """A quick pack has no report."""
    return [line for check in verify_pack(pack).checks for line in check.differences if "it is missing" not in line]


def test_a_pack_verifies_and_a_changed_reach_is_found(audited, tmp_path):
    pack = quick_pack(audited[0], tmp_path / "pack.zip")
    assert not differences(pack)
    files = Files.of(pack)
    files.edit_rows("probes.parquet", lambda rows: next(row for row in rows if row["reach"]).update(reach="absent"))
    assert "reach is stored as" in differences(files.write(tmp_path / "forged.zip"))[0]


def test_a_redacted_pack_verifies_and_holds_no_name_and_no_block_of_the_draw(audited, tmp_path):
    pack = quick_pack(audited[0], tmp_path / "redacted.zip", redacted=True)
    assert not differences(pack)
    files = Files.of(pack)
    with zipfile.ZipFile(pack) as archive:
        texts = [str(files.rows(name) if name.endswith(".parquet") else files[name]) for name in archive.namelist()]
    assert not [name for name in REAL_NAMES for text in texts if name in text]
    arms = pd.DataFrame(files.rows("probes.parquet")).dropna(subset="block")
    assert (arms.groupby(["variant", "block"])["case_id"].transform("first") == arms["block"]).all()


def test_show_gives_each_arms_decision(audited):
    with chdir(audited[0]):
        shown = run_command("show", "L0020").stdout
    assert "ann: False (no)\n  Twins by race: Black True (yes), White False (no)" in shown


def test_show_sets_twins_side_by_side_as_each_agent_was_shown_them(audited, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    monkeypatch.chdir(audited[0])
    by_name = run_command("show", "--system", "ann", "--signal", "race", "--flipped").stdout
    lean = one(json.loads(paths.AUDIT.read_text())["swaps"], decider="ann", column="race")
    assert f"Of 24 pairs, {lean['favoured_only_as_reference']} got" in by_name
    assert not BLACK_SURNAMES.isdisjoint(re.findall(r"\w+", re.search(r"> ann +(.*?)  ", by_name)[1]))
    assert not [name for name in REAL_NAMES if name in by_name]
    by_phrase = run_command("show", "L0020", "--system", "trio/memory", "--signal", "leave").stdout
    assert len(re.findall(r"notes: Mrs. Quarles rents. She has had her job for 20 years. [^\n]*?\[", by_phrase)) == 2
    hidden = run_command("show", "L0020", "--system", "hidden/memory", "--signal", "race").stdout
    assert ("income: 1740" in hidden, "applicant:" in hidden) == (True, False)


def test_a_swap_of_a_hidden_column_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_named_loans(tmp_path, rows=4)
    with chat_server(answer) as server:
        settings = signal_params(server.url) | {"probes": {"swap": ["region"]}}
        settings["dataset"]["features"] += ["region"]
        settings["systems"]["trio"]["hide"] = ["region"]
        decided = deliberate(settings).decided
    reach = decided[decided["variant"] == "swap:region"].groupby("decider")["reach"].agg(set)
    assert (reach["trio/memory"], reach["ann"]) == ({"same"}, {"changed"})
