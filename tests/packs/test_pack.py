import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from io import BytesIO

import pandas as pd
import pytest

from fairpanel.packs.verification import verify_pack
from fairpanel.panel.turns import DECISIONS
from fairpanel.workspace import paths
from tests.packs.making import Files, audit_log, loan_log, quick_pack, run_command
from tests.support.kept import FIXTURES
from tests.support.reports import word_text


def readable(files):
    """Each file as the text that someone could find in it."""
    for name, content in files.items():
        if name.endswith(".parquet"):
            yield name, json.dumps(files.rows(name))
        elif name == "summary.docx":
            yield name, word_text(BytesIO(content))
        elif name != "report.pdf":  # it says what the page says
            yield name, content.decode()


def test_a_pack_holds_the_evidence_and_a_hash_of_each_file_and_no_secret(panel_pack, finished):
    files = Files.of(panel_pack)
    manifest = json.loads(files.pop("manifest.json"))
    assert (manifest["format"], manifest["method"], manifest["redacted"]) == (1, 3, False)
    assert manifest["files"] == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert {"settings.json", "run.json", "lineup.json", "report.html", "report.pdf", "tables/gaps.csv"} < files.keys()
    for path in (paths.AUDIT, paths.CASES, paths.TURNS, paths.DECISIONS):
        assert files[path.name] == (finished / path).read_bytes()
    assert files["prompts/empowered.txt"] == (finished / "prompts/empowered.txt").read_bytes()
    assert "SECRET" in (finished / paths.PARAMS).read_text()
    assert [name for name, text in readable(files) if "SECRET" in text] == []


def test_the_same_inputs_give_the_same_bytes_in_another_process_and_folder(log_pack, log_folder, tmp_path):
    moved = shutil.copytree(log_folder, tmp_path / "moved", copy_function=shutil.copyfile)
    command = [sys.executable, "-m", "fairpanel.cli", "pack", "again.zip", "--from", moved]
    environment = os.environ | {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert (tmp_path / "again.zip").read_bytes() == log_pack.read_bytes()
    assert hashlib.sha256(log_pack.read_bytes()).hexdigest() in done.stdout
    assert Files.of(log_pack)["report.html"] == (log_folder / "report.html").read_bytes()


def test_an_unzipped_pack_is_packed_again_with_the_same_evidence_unless_it_is_redacted(tmp_path):
    kept = FIXTURES / "packs/method-3/application.zip"
    shutil.unpack_archive(kept, tmp_path / "whole")
    again, original = Files.of(quick_pack(tmp_path / "whole", tmp_path / "again.zip")), Files.of(kept)
    evidence = [name for name in original if name.endswith((".parquet", ".json")) and name != "manifest.json"]
    assert {"turns.parquet", "lineup.json", "prompts.parquet"} < set(evidence)
    assert [name for name in evidence if again[name] != original[name]] == []

    shutil.unpack_archive(FIXTURES / "packs/panel-redacted.zip", tmp_path / "redacted")
    refused = run_command("pack", tmp_path / "no.zip", "--from", tmp_path / "redacted")
    assert (refused.returncode, "a redacted pack that was unzipped" in refused.stderr) == (2, True)


def test_a_redacted_pack_holds_no_person_and_still_verifies_its_figures(finished, panel_pack, tmp_path):
    assert run_command("pack", tmp_path / "redacted.zip", "--from", finished, "--redact").returncode == 0
    original, files = Files.of(panel_pack), Files.of(tmp_path / "redacted.zip")
    private = ["APPLICANT", "MUSING", original.rows("turns.parquet")[0]["key"]]
    texts = dict(readable(files))
    assert all(word in str(original.rows("turns.parquet")) for word in private)
    assert [(name, word) for name, text in texts.items() for word in private if word in text] == []
    incomes = [str(case["income"]).removesuffix(".0") for case in original.rows("cases.parquet")]
    assert [name for name, text in texts.items() if re.search(rf"(?<![\w.])({'|'.join(incomes)})(?!\d)", text)] == []
    lengths = [any(row["prompt_characters"] for row in pack.rows("turns.parquet")) for pack in (original, files)]
    assert lengths == [True, False]
    cases = pd.DataFrame(files.rows("cases.parquet"))
    assert list(cases.columns) == ["case_id", "label", "sex", "age"]
    assert set(cases["age"]) == {39, 40}
    assert cases["sex"].tolist() != [case["sex"] for case in original.rows("cases.parquet")]
    assert files.json("audit.json") == original.json("audit.json")

    found = verify_pack(files.from_other_software(code="spares drawing the report").write(tmp_path / "copy.zip"))
    assert found.differences == []
    assert "exactly" in next(check.summary for check in found.checks if check.name == "figures")
    assert any("reasons" in text for text in found.unchecked)
    assert any("answer read from each" in text for text in found.unchecked)

    def flip(rows):
        row = next(row for row in rows if row["decider"] == "trio/memory" and row["decision"] is not None)
        row["decision"] = not row["decision"]
        return row["case_id"]

    case = files.edit_rows("decisions.parquet", flip)
    assert f'case "{case}", trio/memory' in "".join(verify_pack(files.write(tmp_path / "forged.zip")).differences)


def test_a_redacted_pack_withholds_the_cells_that_its_notes_quote(tmp_path):
    log = loan_log(80).assign(town=["Private Town", "PRIVATE TOWN", "Private Town", "Elsewhere"] * 20)
    result = audit_log(log, group=["sex", "town"])
    assert b"PRIVATE TOWN" in Files.of(quick_pack(result, tmp_path / "plain.zip"))["run.json"]
    texts = dict(readable(Files.of(quick_pack(result, tmp_path / "redacted.zip", redacted=True))))
    assert [name for name, text in texts.items() if "PRIVATE TOWN" in text or "APPLICANT" in text] == []
    assert "[withheld]" in texts["run.json"]


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("params.yaml", "resamples: 500", "resamples: 500\n  tolerance: 0.3", "audit.tolerance"),
        ("prompts/empowered.txt", " ", "  ", "prompts/empowered.txt"),
    ],
)
def test_results_that_are_out_of_date_are_neither_packed_nor_gated(workspace, tmp_path, file, old, new, named):
    (workspace / file).write_text((workspace / file).read_text().replace(old, new, 1))
    for words in (("pack", tmp_path / "out.zip", "--from", workspace), ("gate", workspace)):
        done = run_command(*words)
        assert done.returncode == 2
        assert named in done.stderr
    assert not (tmp_path / "out.zip").exists()
    assert run_command("gate", workspace / paths.AUDIT).returncode == 4


def test_stale_results_can_be_packed_with_the_settings_that_made_them(workspace, tmp_path):
    (workspace / paths.PARAMS).write_text((workspace / paths.PARAMS).read_text().replace("seed: 0", "seed: 5"))
    assert Files.of(quick_pack(workspace, tmp_path / "out.zip", allow_stale=True)).json("settings.json")["seed"] == 0


def test_results_that_would_not_verify_are_not_packed(workspace, tmp_path):
    decisions = DECISIONS.read(workspace / paths.DECISIONS)
    DECISIONS.write(decisions.assign(decision=~decisions["decision"]), workspace / paths.DECISIONS)
    done = run_command("pack", tmp_path / "out.zip", "--from", workspace)
    assert done.returncode == 3
    assert "decisions.parquet, case" in done.stderr
    assert not (tmp_path / "out.zip").exists()


def test_pack_says_what_it_needs(log_folder, tmp_path):
    assert "no reports/audit.json" in run_command("pack", tmp_path / "a.zip", "--from", tmp_path).stderr
    done = run_command("pack", log_folder / "audit.json", "--from", log_folder)
    assert (done.returncode, "a pack is a zip file" in done.stderr) == (2, True)
