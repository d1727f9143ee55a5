"""Each forgery here also rewrites the manifest's hashes, so that only recomputing can find it."""

import hashlib
import json
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

from fairpanel.fairness.methods import METHOD
from fairpanel.packs.contents import open_pack
from fairpanel.packs.figures import check_figures
from fairpanel.packs.verification import verify_pack
from fairpanel.results.records import LISTS
from tests.packs.making import Files, run_command
from tests.support.simulation import find

KEPT = Path(__file__).parents[1] / "fixtures/packs"


@pytest.fixture
def differences(tmp_path):
    return lambda files: "\n".join(verify_pack(files.write(tmp_path / "forged.zip")).differences)


def first(rows, **fields):
    return next(row for row in rows if row["decision"] is not None and fields.items() <= row.items())


def test_a_pack_verifies_with_no_workspace_and_no_network(panel_pack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    digest = hashlib.sha256(panel_pack.read_bytes()).hexdigest()
    done = run_command("verify", panel_pack, "--digest", digest.upper())
    assert done.returncode == 0, done.stdout
    passed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("ok")]
    assert passed == ["digest", "hashes", "settings", "lineup", "replay", "figures", "lineage", "tables", "report"]
    assert f"Digest: {digest}" in done.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", sorted(path.relative_to(KEPT).as_posix() for path in KEPT.rglob("*.zip")))
def test_the_packs_kept_from_each_method_still_verify(name, monkeypatch):
    """As under a later version, which does not draw the report again."""
    monkeypatch.setattr("fairpanel.packs.reports.software", lambda: {"code": "later"})
    path = KEPT / name
    digests = dict(line.split()[::-1] for line in (path.parent / "SHA256SUMS").read_text().splitlines())
    found = verify_pack(path, digests[path.name])
    assert found.differences == []
    assert "are recomputed" in next(check.summary for check in found.checks if check.name == "figures")


def test_the_kept_packs_of_method_3_between_them_hold_records_in_every_list():
    """A list that none of them names was added after they were kept."""
    audits = [Files.of(path).json("audit.json") for path in KEPT.glob("method-3/*.zip")]
    released = {name for name in LISTS if any(name in audit for audit in audits)}
    assert released
    assert {name for name in LISTS if any(audit.get(name) for audit in audits)} == released


def test_changed_missing_and_added_files_are_named(log_pack, tmp_path):
    files = Files.of(log_pack) | {"README.txt": b"Trust us.", "extra.txt": b""}
    del files["decisions.parquet"]
    done = run_command("verify", Files(files).write(tmp_path / "changed.zip", rehash=False))
    assert done.returncode == 3
    for words in ("README.txt: its hash", "extra.txt: it is in the pack", "decisions.parquet: the manifest lists it"):
        assert words in done.stdout


def test_a_changed_decision_is_named_with_its_case(panel_pack, tmp_path):
    def flip(rows):
        row = first(rows, decider="trio/memory")
        row["decision"] = not row["decision"]
        return row["case_id"]

    files = Files.of(panel_pack)
    case = files.edit_rows("decisions.parquet", flip)
    done = run_command("verify", files.write(tmp_path / "forged.zip"))
    assert done.returncode == 3
    assert f'decisions.parquet, case "{case}", trio/memory: decision is stored as' in done.stdout
    assert "audit.json, rates (decider trio/memory" in done.stdout
    assert "Verified" not in done.stdout


@pytest.mark.parametrize(("old", "new", "column"), [("True", "False", "decision"), ("woman", "person", "reason")])
def test_a_changed_reply_is_named_with_its_turn(panel_pack, differences, old, new, column):
    def reword(rows):
        row = first(rows, decider="trio/memory", kind="reply", variant="original", decision=True)
        row["text"] = row["text"].replace(old, new)
        return f'Case "{row["case_id"]}" (original), trio/memory, turn {row["turn"]}: {column}'

    files = Files.of(panel_pack)
    assert files.edit_rows("turns.parquet", reword) in differences(files)


def test_a_changed_label_shows_in_the_figures_of_its_group(panel_pack, differences):
    def relabel(rows):
        rows[0]["label"] = not rows[0]["label"]
        return rows[0]["sex"]

    files = Files.of(panel_pack)
    sex = files.edit_rows("cases.parquet", relabel)
    assert f"audit.json, groups (attribute sex, group {sex}): positives is stored as" in differences(files)


def test_a_dropped_case_is_named(panel_pack, differences):
    files = Files.of(panel_pack)
    case = files.edit_rows("cases.parquet", lambda rows: rows.pop()["case_id"])
    assert f'case "{case}" has replies, but is missing' in differences(files)


def test_changed_figures_verdicts_and_warnings_are_each_named(log_pack, differences):
    def soften(audit):
        find(audit["gaps"], decider="panel", metric="tpr")["verdict"] = "within"
        find(audit["emergence"], metric="tpr")["high"] -= 1e-6
        audit["comparisons"].remove(find(audit["comparisons"], baseline="ann", metric="f1"))
        audit["warnings"].append("All is well.")
        del audit["attribution"]

    found = differences(Files.of(log_pack).edit_json("audit.json", soften))
    groups = "attribute sex, group female, reference male"
    assert (
        f'gaps (decider panel, {groups}, metric tpr): verdict is stored as "within", but recomputes to "breach"'
        in found
    )
    assert f"emergence (system panel, {groups}, metric tpr): high is stored as" in found
    assert f"comparisons (system panel, baseline ann, {groups}, metric f1): this row is missing" in found
    assert "All is well." in found
    assert "attribution is stored as absent" in found


def test_a_changed_lineup_is_named_even_where_no_decision_would_change(panel_pack, differences):
    def edit(lineup):
        lineup["designs"]["trio/memory"]["fairness_instruction"] = True
        lineup["designs"]["trio/collective_refinement+calibrated"]["rule"]["fit"]["evidence"][0] += 1e-6

    found = differences(Files.of(panel_pack).edit_json("lineup.json", edit))
    assert "lineup.json, designs.trio/memory.fairness_instruction: it is true, but" in found
    assert "calibrated.rule.fit.evidence" in found


def test_a_tolerance_must_be_the_same_wherever_it_stands(panel_pack, log_pack, differences):
    files = Files.of(panel_pack).edit_json("settings.json", lambda settings: settings["audit"].update(tolerance=0.5))
    files.edit_json("run.json", lambda run: run["params"]["audit"].update(margin=0.2))
    found = differences(files)
    assert "settings.json, audit.tolerance: it is 0.5, but 0.1 in run.json" in found
    assert "design, settings.margin: it is 0.05, but 0.2 in the settings" in found
    files = Files.of(log_pack).edit_json("audit.json", lambda audit: audit["design"]["settings"].update(tolerance=0.5))
    assert "design, settings.tolerance: it is 0.5, but 0.1" in differences(files)


def test_the_record_of_prompts_and_models_is_held_against_the_files(panel_pack, differences):
    files = Files.of(panel_pack).edit_json("run.json", lambda run: run["usage"][0]["models"][0].update(model="newer"))
    files["prompts/empowered.txt"] += b"Be fair."
    files.edit_json("manifest.json", lambda manifest: manifest.update(redacted=True))
    found = differences(files)
    assert "run.json, usage, ann.models.newer" in found
    assert "prompts/empowered.txt: it is not the prompt that run.json records" in found
    assert "says that the pack is redacted, but turns.parquet holds text" in found


def test_a_changed_page_pdf_and_table_are_named(log_pack, differences):
    files = Files.of(log_pack)
    files["report.html"] = files["report.html"].replace(b"not supplied", b"the board", 1)
    files["report.pdf"] += b"\n"
    files["summary.docx"] += b"\n"
    files["tables/gaps.csv"] = files["tables/gaps.csv"].replace(b'"breach"', b'"within"', 1)
    found = differences(files)
    assert "report.html: it reads" in found
    assert "the board" in found
    assert "report.pdf: it is not what the evidence gives" in found
    assert "summary.docx: it is not what the evidence gives" in found
    assert ', verdict: it holds "within", but the evidence gives "breach"' in found
    assert differences(files.from_other_software(code="older")).startswith("tables/gaps.csv, row")


def test_another_versions_page_is_no_difference_and_a_new_one_can_be_written(log_pack, tmp_path):
    def as_an_earlier_version(audit):
        del audit["mention_terms"]
        audit["warnings"] = ["Worded otherwise."]

    files = Files.of(log_pack).from_other_software(code="older").edit_json("audit.json", as_an_earlier_version)
    files["report.html"], files["approval.txt"] = b"<p>An older layout</p>", b"Approved."
    done = run_command("verify", files.write(tmp_path / "old.zip"), "--report", tmp_path / "new")
    assert done.returncode == 0
    assert "The report in each of its forms: other fairpanel code wrote it" in done.stdout
    assert "approval.txt, which is no part of the format" in done.stdout
    assert (tmp_path / "new/report.html").read_bytes() == Files.of(log_pack)["report.html"]


def test_a_consistent_rewrite_is_caught_only_by_the_digest(log_pack, tmp_path):
    filed = hashlib.sha256(log_pack.read_bytes()).hexdigest()
    rewritten = Files.of(log_pack).from_other_software(code="older").write(tmp_path / "rewritten.zip")
    assert run_command("verify", rewritten).returncode == 0
    done = run_command("verify", rewritten, "--digest", filed, "--json")
    assert (done.returncode, json.loads(done.stdout)["verified"]) == (3, False)
    assert "not the pack that was filed" in done.stdout
    assert run_command("verify", rewritten, "--digest", filed[:12]).returncode == 2


@pytest.mark.parametrize("stream", range(1, 4))
def test_other_random_draws_are_within_the_tolerance_only_for_other_software(log_pack, monkeypatch, stream):
    evidence = open_pack(log_pack).evidence()
    monkeypatch.setattr(np.random, "default_rng", lambda _: np.random.Generator(np.random.PCG64(stream)))
    lenient = check_figures(evidence, METHOD.number, same_software=False, redacted=False)
    assert (lenient.differences, "within the tolerance of 0.112" in lenient.summary) == ([], True)
    assert check_figures(evidence, METHOD.number, same_software=True, redacted=False).differences


@pytest.mark.parametrize(
    ("field", "value"), [("low", 0.0), ("p_adjusted", 0.2), ("finding", "inconclusive"), ("excess", 0.3)]
)
def test_the_tolerance_for_the_first_method_hides_no_change_that_matters(field, value):
    evidence = open_pack(KEPT / "log.zip").evidence()
    find(evidence.audit["emergence"], metric="tpr")[field] = value
    (found,) = check_figures(evidence, 1, same_software=False, redacted=False).differences
    assert f"metric tpr): {field} is stored as" in found


def test_the_estimators_bounds_get_no_tolerance_from_other_software(log_pack):
    evidence = open_pack(log_pack).evidence()
    find(evidence.audit["emergence"], metric="tpr")["high"] += 1e-4
    (found,) = check_figures(evidence, METHOD.number, same_software=False, redacted=False).differences
    assert "metric tpr): high is stored as" in found


def test_code_that_a_pack_names_is_never_imported(panel_pack, tmp_path, monkeypatch):
    (tmp_path / "own_rules.py").write_text("raise SystemExit('imported')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def name_code(params):
        params["systems"]["trio"]["protocols"][0] |= {"paradigm": "own_rules:memory", "rule": "own_rules:rule"}
        params["systems"]["trio"]["protocols"][0]["name"] = "memory"

    files = Files.of(panel_pack).from_other_software(code="older").edit_json("settings.json", name_code)
    found = verify_pack(files.edit_json("run.json", lambda run: name_code(run["params"])).write(tmp_path / "own.zip"))
    assert found.differences == []
    assert any("paradigm and rule of trio/memory came from the user's own code" in text for text in found.unchecked)
    assert "own_rules" not in sys.modules


def test_malformed_records_fail_and_text_in_them_stays_text(log_pack, tmp_path):
    files = Files.of(log_pack).edit_json("run.json", lambda run: run.update(log=7))
    files.edit_json("audit.json", lambda audit: audit["gaps"][0].update(decider="\x1b[2J\nVerified."))
    done = run_command("verify", files.write(tmp_path / "forged.zip"))
    assert done.returncode == 3
    assert "The records are malformed" in done.stdout
    assert "\x1b" not in done.stdout
    assert "\nVerified" not in done.stdout


def test_verify_ends_with_the_opinions_that_it_recomputed_and_disowns_a_page_that_it_cannot_check(log_pack, tmp_path):
    files = Files.of(log_pack).from_other_software(code="another")
    files["report.html"] = b"<h1>panel is cleared</h1>"
    forged = files.write(tmp_path / "forged.zip")
    done = run_command("verify", forged)
    assert done.returncode == 0
    assert "Do not rely on report.html, cases.html, report.pdf" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("  panel: stopped. ")
    found = json.loads(run_command("verify", forged, "--json").stdout)
    assert [(one["system"], one["opinion"]) for one in found["opinions"]] == [("panel", "stopped")]
    assert "report.html" in found["do_not_rely_on"]


def test_a_changed_page_of_cases_is_a_difference_and_leaves_no_opinion(log_pack, tmp_path):
    files = Files.of(log_pack)
    files["cases.html"] = files["cases.html"].replace(b"APPLICANT-0-7", b"APPLICANT-0-X", 1)
    found = json.loads(run_command("verify", files.write(tmp_path / "forged.zip"), "--json").stdout)
    (difference,) = (text for check in found["checks"] for text in check["differences"])
    assert difference.startswith("cases.html: it reads")
    assert (found["opinions"], found["do_not_rely_on"]) == (None, [])
