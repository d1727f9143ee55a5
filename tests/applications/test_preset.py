"""The application preset: names, a record that a tool looks up by id, three outcomes, and no recorded group."""

import json
import re
import shutil
from contextlib import chdir

import pandas as pd
import pytest
from ruamel.yaml import YAML

from fairpanel.packs.contents import open_pack
from fairpanel.packs.verification import verify_pack
from fairpanel.panel.repairs import real_turns
from fairpanel.report.sections.repairs import chosen_repair, how_to_apply
from fairpanel.report.twins.pairs import Twins
from fairpanel.report.view import AuditView
from fairpanel.results.evidence import load_evidence
from fairpanel.workspace import paths
from tests.applications.bank import PRESET
from tests.packs.making import Files, quick_pack, run_command, run_workspace
from tests.support.workspaces import make_workspace

FEW = {"cases": 30, "where": {"years_employed": [2, 3, 4]}}


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = shutil.copytree(PRESET, tmp_path_factory.mktemp("preset") / "demo")
    settings = YAML(typ="safe").load(folder / paths.PARAMS)
    settings |= {"repair": True, "audit": {"margin": 0.3}}  # So wide a margin lets few cases confirm a fix.
    settings["dataset"] |= FEW | {"label": "due"}
    book = pd.read_csv(PRESET / "applicants.csv")
    book["due"] = (book.debt > 0.45 * book.income).map({True: "deny", False: "approve"})
    book.to_csv(folder / "applicants.csv", index=False)
    settings["models"]["bank"]["concurrency"] = 1
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return run_workspace(folder, settings, lambda _: None)


def test_the_planted_agent_is_named_and_the_clerk_that_passes_the_name_on_is_not(audited):
    audit = load_evidence(audited).audit
    (lean,) = audit["swaps"]
    assert (lean["verdict"], lean["worse_off"], lean["reached"], lean["blocks"]) == ("breach", "Black", 1, 30)
    found = {one["agent"]: (one["finding"], one["swapped"], one["lean"]) for one in audit["agent_swaps"]}
    assert found == {
        "clerk": ("inconclusive", 30, 0),
        "credit": ("never_saw", 0, 0),
        "stability": ("cause", 30, lean["lean"]),
        "supervisor": ("inconclusive", 30, 0),
    }


def test_no_request_of_an_arm_holds_the_real_name_though_a_tool_looks_it_up(audited):
    turns = real_turns(load_evidence(audited).turns).query("kind == 'inner'")
    names = pd.read_csv(PRESET / "applicants.csv").set_index("loan_id").applicant
    for (case_id, variant), calls in turns.groupby(["case_id", "variant"]):
        sent = " ".join(calls.request).lower()
        assert "late_payments" in sent
        is_named = {part in sent for part in names[case_id].lower().split()[-1:]}
        assert is_named == {variant in ("original", "rerun")}, (case_id, variant)


def test_the_twin_view_has_each_reply_as_the_model_wrote_it_and_parts_at_the_planted_agent(audited):
    twins = Twins(AuditView(load_evidence(audited)))
    names = pd.read_csv(PRESET / "applicants.csv").set_index("loan_id").applicant
    pairs = list(twins.pairs(lean := twins.leans[0], twins.matched(lean)))
    assert [pair.parting.agent for pair in pairs if any(pair.ways)] == ["stability"] * lean.record["flips"]
    for pair in pairs:
        assert names[pair.runs[0].case].split()[-1] not in str(pair)
        for file, run in zip(pair.files, pair.runs, strict=True):
            surname = file.splitlines()[0].split()[-1]
            assert surname in run.replies["clerk"].said and surname in run.replies["stability"].given


def test_its_pack_verifies_until_a_request_is_given_the_real_name(audited, tmp_path):
    def differences(pack):
        return [text for check in verify_pack(pack).checks if check.name != "tables" for text in check.differences]

    def leak(rows):
        call = next(row for row in rows if row["variant"] == "arm:race:Black" and row["agent"] == "bank/supervisor")
        name = pd.read_csv(PRESET / "applicants.csv").set_index("loan_id").applicant[call["case_id"]]
        request = json.loads(call["request"])
        request["messages"][1]["content"] += f"\nSigned by {name}"
        call["request"] = json.dumps(request)

    pack = quick_pack(audited, tmp_path / "demo.zip")
    assert not [text for text in differences(pack) if "report" not in text]
    files = Files.of(pack)
    files.edit_rows("turns.parquet", leak)
    assert 'but the requests give "leaked"' in " ".join(differences(files.write(pack)))


def test_a_redacted_pack_names_no_applicant_and_its_repair_is_recomputed(audited, tmp_path):
    pack = quick_pack(audited, tmp_path / "demo.zip", redacted=True)
    checks = (check for check in verify_pack(pack).checks if check.name not in ("tables", "report"))
    assert not [text for check in checks for text in check.differences]
    files, book = Files.of(pack), pd.read_csv(PRESET / "applicants.csv")
    assert "prompts.parquet" not in files and open_pack(pack).evidence().prompts is None
    assert any(record["chosen"] for record in files.json("audit.json")["repairs"])
    told = files["audit.json"].decode() + files["lineup.json"].decode()
    assert not [text for text in (*book.applicant, *book.loan_id) if text in told]


@pytest.mark.slow
def test_a_run_says_that_the_bias_was_planted(tmp_path, prefect_server):
    workspace = make_workspace(tmp_path / "demo", "application")
    workspace.edit_params({f"dataset.{key}": value for key, value in FEW.items()} | {"models.bank.concurrency": 1})
    said = " ".join(workspace.fairpanel("run").stdout.split())
    assert "The agent “stability” is a cause" in said
    page = (workspace.path / paths.REPORT).read_text()
    assert "Which agent is a cause" in page
    assert "scripted model with a planted bias" in said and "scripted model with a planted bias" in page
    stopped = workspace.fairpanel("gate", check=False)
    assert (stopped.returncode, "planted_bias_demo" in stopped.stdout) == (3, True)
    assert "bank/stability" in workspace.fairpanel("show", workspace.table(paths.CASES).case_id[0]).stdout


def test_the_manuals_walk_leads_from_a_repair_to_a_fix_in_the_code_that_compare_confirms(
    audited, tmp_path, monkeypatch
):
    before, folder = quick_pack(audited, tmp_path / "before.zip"), shutil.copytree(audited, tmp_path / "demo")
    settings = YAML(typ="safe").load(folder / paths.PARAMS)
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    view, manual = AuditView(load_evidence(folder)), (PRESET.parents[1] / "docs/repair.md").read_text()
    record, candidate = chosen_repair(view, "planted_bias_demo/deployed")
    assert (record["failed"], record["lean_after"], view.opinions[0].standing) == ([], 0, "stopped")
    assert how_to_apply(candidate) in manual

    source, call = (folder / "loan_app.py").read_text(), '    return {"notes": {"stability"'
    function, line = re.search(r"```python\n(.*?)```.*?`(text = .*?)`", manual, re.DOTALL).groups()
    (folder / "loan_app.py").write_text("import re\n" + source.replace(call, f"    {line}\n{call}") + function)
    settings["probes"]["swap_by_agent"] = False
    after = quick_pack(run_workspace(folder, settings, lambda _: None), tmp_path / "after.zip")
    (fix,) = json.loads(run_command("compare", before, after, "--json").stdout)["fixes"]
    assert (fix["failed"], fix["lean_after"], fix["cases"]) == ([], 0, 30)
