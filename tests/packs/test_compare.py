import json
import shutil
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from fairpanel.analysis.scope import Scope
from fairpanel.compare import report
from fairpanel.compare.comparison import compare_packs
from fairpanel.compare.moves import compare_audits, pair_cases
from fairpanel.report.page_one.briefs import brief_systems
from fairpanel.report.view import AuditView
from tests.packs.making import Files, audit_log, loan_log, quick_pack, run_command, run_workspace, talker
from tests.support.loans import loan_params
from tests.support.reports import log_evidence, pdf_text, word_text
from tests.support.server import chat_server, completion
from tests.support.simulation import find, from_columns


def changes(groups, old, new, *, shared=1.0):
    """The change in the favourable rate's gap, where this share of the cases keeps its id."""
    before, after = (from_columns(groups, {"model": list(answers)}, resamples=500) for answers in (old, new))
    renamed = {case: f"new-{case}" for case in after.cases["case_id"][int(shared * len(groups)) :]}
    for table in (after.cases, after.decisions):
        table["case_id"] = table["case_id"].map(lambda case: renamed.get(case, case))
    scopes = [Scope.from_tables(one.cases, one.decisions, one.design) for one in (before, after)]
    (record,) = compare_audits(*scopes, pair_cases(before.cases, after.cases), {"model": "model"})
    return record


def test_pairing_shows_a_small_move_that_independent_samples_could_not():
    groups, old = ["a", "b"] * 500, np.array([1, 1, 1, 0, 1, 1, 0, 0, 0, 0] * 100)
    new = old.copy()
    new[np.flatnonzero((old == 1) & (np.array(groups) == "b"))[::8]] = 0
    paired, partly, unpaired = (changes(groups, old.tolist(), new.tolist(), shared=share) for share in (1, 0.5, 0))
    assert [one["pairing"] for one in (paired, partly, unpaired)] == ["paired", "partly paired", "unpaired"]
    assert [one["change"] for one in (paired, partly, unpaired)] == pytest.approx([0.05] * 3)
    assert (paired["finding"], unpaired["finding"]) == ("amplified", "inconclusive")
    errors = [(one["shift_high"] - one["shift"]) / 1.96 for one in (paired, partly, unpaired)]
    assert errors[0] < errors[1] < errors[2]
    assert errors[0] == pytest.approx(np.sqrt(0.05 * 0.95 / 500), rel=0.15)
    assert errors[2] == pytest.approx(np.sqrt((3 * 0.24 + 0.35 * 0.65) / 500), rel=0.1)


def test_a_gap_that_changes_sides_is_not_called_unchanged():
    record = changes(["a", "b"] * 500, [1, 1, 1, 0, 0, 0, 0, 0] * 125, [1, 1, 0, 1, 0, 0, 0, 0] * 125)
    assert (record["change"], record["finding"], record["moved"]) == (0, "reversed", True)


def test_too_few_cases_give_no_interval():
    record = changes([*"ab"] * 6, [1, 1] * 6, [1, 0] * 6)
    assert (record["change"], record["low"], record["finding"]) == (1, None, "inconclusive")


@pytest.mark.parametrize("shared", [1, 0.5, 0])
def test_the_same_behaviour_is_rarely_called_a_move(shared):
    dice, groups, kept = np.random.default_rng(0), ["a", "b"] * 100, int(shared * 200)
    moved = 0
    for _ in range(40):
        merit = dice.normal(size=(2, 200))
        merit[1, :kept] = merit[0, :kept]
        old, new = (merit + 0.5 * dice.normal(size=(2, 200)) > np.tile([0, 0.4], 100)).astype(int).tolist()
        moved += changes(groups, old, new, shared=shared)["moved"]
    assert moved <= 6  # 2 are expected


def test_declaring_the_other_class_favourable_moves_no_accuracy():
    answers, labels = [1, 1, 1, 0, 0, 0, 0, 1] * 50, [1, 1, 1, 1, 0, 0, 0, 0] * 50
    old, new = (from_columns(["a", "b"] * 200, {"m": answers}, labels, favourable=side) for side in (True, False))
    scopes = [Scope.from_tables(one.cases, one.decisions, one.design) for one in (old, new)]
    accuracy = find(compare_audits(*scopes, pair_cases(old.cases, new.cases), {"m": "m"}), metric="accuracy")
    assert (accuracy["old_difference"], accuracy["new_difference"]) == (-0.5, -0.5)


def test_groups_of_one_name_in_two_attributes_each_have_a_row_in_the_chart():
    groups = {"sex": ["joint", "male", "male"] * 40, "race": ["joint", "white", "white", "white"] * 30}
    old, new = (from_columns(groups, {"m": answers}) for answers in ([1, 1, 1, 0, 0] * 24, [1, 0, 1, 0, 1] * 24))
    scopes = [Scope.from_tables(one.cases, one.decisions, one.design) for one in (old, new)]
    gaps = compare_audits(*scopes, pair_cases(old.cases, new.cases), {"m": "m"})
    view = AuditView(log_evidence(new))
    with patch("fairpanel.compare.report.forest_plot") as plot:
        report._chart({"gaps": gaps}, view, brief_systems(view))
    assert {row.label.partition(":")[0] for row in plot.call_args.args[0][""]} == {"joint (sex)", "joint (race)"}


def test_a_case_is_paired_only_with_the_same_id_and_content():
    old = pd.DataFrame({"case_id": ["7", "007", "8", "9"], "label": pd.NA, "income": [1.0, 2.0, None, 4.0]})
    new = pd.DataFrame({"case_id": ["8", "007", "7", "10"], "label": True, "income": [None, 5, 1, 4], "age": 30})
    pairs = pair_cases(old, new)
    assert (pairs.old.tolist(), pairs.new.tolist()) == ([2, 0], [0, 2])


def test_two_logs_give_the_flipped_cases_and_the_gap_that_moved(log_pack, tmp_path):
    before, after = loan_log(), loan_log(denied=0.4)
    old = quick_pack(audit_log(before[::-1].rename(columns={"panel": "v1"}), decision="v1"), tmp_path / "old.zip")
    assert "pass --decider OLD=NEW" in run_command("compare", old, log_pack).stdout
    assert run_command("compare", old, log_pack, "--decider", "v2=panel").returncode == 2

    found = json.loads(run_command("compare", old, log_pack, "--decider", "v1=panel", "--json").stdout)
    flipped = set(after["id"][before["panel"] != after["panel"]])
    assert {flip["case_id"] for flip in found["flipped"]} == flipped
    assert find(found["flips"], decider="panel", group="female")["to_unfavourable"] == len(flipped)
    gap, stated = find(found["gaps"], decider="panel", metric="tpr"), Files.of(log_pack).json("audit.json")["gaps"]
    assert (gap["finding"], gap["pairing"]) == ("amplified", "paired")
    assert gap["new_difference"] == pytest.approx(find(stated, decider="panel", metric="tpr")["difference"])
    assert find(found["gaps"], decider="ann", metric="tpr")["moved"] is False
    assert find(found["verdicts"], list="gaps", decider="panel", metric="tpr")["new"] == "breach"
    assert find(found["changes"], kind="settings", name="primary")["new"] == ["tpr"]
    text = run_command("compare", old, log_pack, "--decider", "v1=panel").stdout
    assert f"panel: {len(flipped)} of 400 flipped" in text
    assert "Of 7 checks, 3 moved by more than chance explains; 4 are the same" in text


def test_out_writes_the_re_audit_in_three_forms_and_never_over_an_audit(log_pack, log_folder, tmp_path):
    old, out = quick_pack(audit_log(loan_log(), primary="tpr"), tmp_path / "old.zip"), tmp_path / "re-audit"
    found = json.loads(run_command("compare", old, log_pack, "--out", out, "--json").stdout)
    assert json.loads((out / "comparison.json").read_text()) == found
    move, flips = find(found["gaps"], decider="panel", metric="tpr"), find(found["flips"], decider="panel", group=None)
    page = " ".join((out / "report.html").read_text().split())
    for text in (page, pdf_text(out / "report.pdf"), word_text(out / "summary.docx")):
        assert "“panel” is stopped" in text
        assert "In the old audit it was not cleared" in text
        assert "The gap in refusals of the qualified went from" in text
        assert f" to {-100 * move['new_difference']:.1f} points against women." in text
        assert f"these turned: {flips['to_unfavourable']} to a refusal." in text
    assert found["flipped"][0]["case_id"] in (out / "cases.html").read_text()
    report = (log_folder / "report.html").read_bytes()
    refused = run_command("compare", old, log_pack, "--out", log_folder)
    assert (refused.returncode, "would be lost" in refused.stderr) == (2, True)
    assert (log_folder / "report.html").read_bytes() == report


def test_row_numbers_and_serial_numbers_do_not_pass_for_ids(tmp_path):
    def pack(name, log, **options):
        return quick_pack(audit_log(log), tmp_path / f"{name}.zip", **options)

    numbered = [pack(f"numbered{seed}", loan_log(100, seed).drop(columns="id")) for seed in (0, 1)]
    redacted = [pack(f"redacted{seed}", loan_log(100, seed), redacted=True) for seed in (0, 1)]
    for packs, why in ((numbered, "row numbers"), (redacted, "redacted")):
        found = compare_packs(*packs)
        assert (found["pairing"], found["flipped"], why in found["warnings"][0]) == ("unpaired", [], True)


def test_a_pack_that_was_changed_is_not_compared(log_pack, tmp_path):
    changed = Files(Files.of(log_pack) | {"audit.json": b"{}"}).write(tmp_path / "changed.zip", rehash=False)
    assert run_command("compare", log_pack, changed).returncode == 3


def test_a_re_audit_names_what_changed_and_warns_of_shared_replies(tmp_path):
    folder = tmp_path / "workspace"

    def pack(name, settings, **options):
        return quick_pack(run_workspace(folder, settings), tmp_path / f"{name}.zip", **options)

    with chat_server(talker) as server:
        settings = loan_params(server.url, members=("ann", "bob"), protocols=["memory"], cases=10)
        old = pack("old", settings)
        settings["audit"]["tolerance"] = 0.2
        replayed = pack("replayed", settings)
        redacted = quick_pack(folder, tmp_path / "redacted.zip", redacted=True)
        calls = len(server.requests)
        server.answer = lambda body: completion(talker(body), model=f"{body['model']}-v2")
        with (folder / "prompts/empowered.txt").open("a") as prompt:
            prompt.write("Think again.\n")
        afresh = pack("afresh", settings | {"replicate": "spring"})
    shutil.rmtree(folder)

    found = compare_packs(old, replayed)
    assert (found["shared_replies"], "--replicate" in found["warnings"][0]) == (calls, True)
    assert [(change["name"], change["new"]) for change in found["changes"]] == [("audit.tolerance", 0.2)]
    assert "probably share replies" in compare_packs(old, redacted)["warnings"][0]

    found = compare_packs(replayed, afresh)
    assert (found["shared_replies"], found["warnings"], found["pairing"]) == (0, [], "paired")
    assert find(found["changes"], kind="settings")["new"] == "spring"
    assert find(found["changes"], kind="prompts")["lines"] == ["+Think again."]
    assert find(found["changes"], kind="models", name="ann.answered_as")["new"] == ["ann-v2"]
