"""What a command writes is private and out of git, and replaces no one's work without --force."""

import json
import os
import shutil
import time
from pathlib import Path

import docx
import pandas as pd
import pytest

from fairpanel.errors import InputError
from fairpanel.workspace.outputs import output_folder
from tests.packs.making import audit_log, loan_log, quick_pack, run_command
from tests.safety.looking import git, is_private, staged

AUDIT = ("audit", "log.csv", "--decision", "panel", "--group", "sex", "--favourable", "true", "--out", "out")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    audit_log(loan_log(80)).save(folder / "out")
    assert run_command("pack", folder / "one.zip", "--from", folder / "out").returncode == 0
    loan_log(80, seed=1).to_csv(folder / "log.csv", index=False)
    return folder


@pytest.fixture
def here(made):
    shutil.copytree(made, Path.cwd(), dirs_exist_ok=True)


def fill_in(path):
    paper = docx.Document(path)
    paper.add_paragraph("Signed off.")
    paper.save(path)
    return Path(path).read_bytes()


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def is_refused(*words):
    before, done = contents(), run_command(*words)
    assert contents() == before
    return done.returncode == 2 and "--force" in done.stderr


def write(files, command="audit", force=False):
    with output_folder(Path("out"), command, force=force) as draft:
        for name, text in files.items():
            (draft / name).write_text(text)


@pytest.mark.parametrize(
    "words",
    [(*AUDIT[:-1], "new"), ("compare", "one.zip", "one.zip", "--out", "new"), ("verify", "one.zip", "--report", "new")],
    ids=lambda words: words[0],
)
def test_a_command_runs_again_until_its_summary_is_filled_in(here, words):
    assert [run_command(*words).returncode for _ in range(2)] == [0, 0]
    filled_in = fill_in("new/summary.docx")
    assert is_refused(*words)
    assert run_command(*words, "--force").returncode == 0
    assert Path("new/summary.docx").read_bytes() != filled_in


def test_save_refuses_and_forces_as_the_command_does(here):
    result, filled_in = audit_log(loan_log(80, seed=2)), fill_in("out/summary.docx")
    with pytest.raises(InputError, match=r"summary\.docx: it has been edited"):
        result.save("out")
    result.save("out", force=True)
    assert Path("out/summary.docx").read_bytes() != filled_in


@pytest.mark.parametrize("edit", [None, "summary.docx", "report.pdf"])
def test_a_folder_without_a_receipt_is_replaced_unless_it_was_edited(here, edit):
    for name in (".fairpanel-audit.json", "cases.html"):  # Releases that kept no receipt wrote neither.
        Path("out", name).unlink()
    Path("out/tables/notes.csv").write_text("mine")
    if edit == "summary.docx":
        fill_in("out/summary.docx")
    elif edit:
        os.utime("out/report.pdf", (time.time() + 3600,) * 2)
    if edit:
        assert is_refused(*AUDIT)
    else:
        assert run_command(*AUDIT).returncode == 0
        assert not Path("out/tables/emergence.csv").exists()
    assert Path("out/tables/notes.csv").read_text() == "mine"


def test_a_redacted_audit_leaves_no_case_in_a_copy_that_lacks_its_receipt():
    shutil.copytree(audit_log(loan_log(80)).save("first").parent, "out", ignore=shutil.ignore_patterns(".*"))
    Path("out/tables/amounts.csv").write_text("as an audit with --amount leaves it")
    audit_log(loan_log(80)).save("out", redact=True)
    assert not Path("out/cases.html").exists()
    assert not Path("out/tables/amounts.csv").exists()


def test_nor_does_a_comparison_of_redacted_packs(here):
    assert run_command("pack", "short.zip", "--from", "out", "--redact").returncode == 0
    assert run_command("compare", "short.zip", "short.zip", "--out", "new").returncode == 0
    Path("new/.fairpanel-compare.json").unlink()
    Path("new/cases.html").write_text("as a comparison of whole packs leaves it")
    assert run_command("compare", "short.zip", "short.zip", "--out", "new").returncode == 0
    assert not Path("new/cases.html").exists()


def test_an_occupied_folder_is_refused_before_the_log_is_read(here):
    fill_in("out/summary.docx")
    Path("log.csv").unlink()
    assert is_refused(*AUDIT)


def test_the_settings_of_a_redacted_audit_redact_what_is_printed(here):
    log = pd.read_csv("log.csv")
    log.assign(name=["Quillfeather", *["Someone"] * (len(log) - 1)]).to_csv("log.csv", index=False)
    Path("redacted.yaml").write_text("redact: true")
    words = (*AUDIT[:-2], "--exclude", "name=Quillfeather")
    assert "Quillfeather" in run_command(*words).stdout
    done = run_command(*words, "--settings", "redacted.yaml")
    assert (done.returncode, "Quillfeather" in done.stdout) == (0, False)


def test_a_file_that_is_no_longer_written_goes_unless_it_was_edited():
    write({"a": "1", "b": "1", "c": "1"})
    write({"a": "2", "b": "2"})
    assert not Path("out/c").exists()
    Path("out/b").write_text("mine")
    with pytest.raises(InputError, match="b: it has been edited"):
        write({"a": "3"})
    assert Path("out/a").read_text() == "2"


def test_one_command_does_not_replace_the_files_of_another():
    write({"a": "1"})
    with pytest.raises(InputError, match="something else is there"):
        write({"a": "2"}, "compare")


def test_a_receipt_reaches_nothing_outside_its_folder():
    write({"a": "1"})
    Path("mine").write_text("1")
    receipt = Path("out/.fairpanel-audit.json")
    receipt.write_text(json.dumps({"format": 1, "files": {"../mine": json.loads(receipt.read_text())["files"]["a"]}}))
    write({"a": "2"}, force=True)
    assert Path("mine").exists()


def test_a_pack_replaces_only_itself(here):
    assert run_command("pack", "one.zip", "--from", "out").returncode == 0
    assert [run_command("pack", "short.zip", "--from", "out", "--redact").returncode for _ in range(2)] == [0, 0]
    quick_pack(audit_log(loan_log(80, seed=3)), Path("other.zip"))
    assert is_refused("pack", "other.zip", "--from", "out")
    assert run_command("pack", "other.zip", "--from", "out", "--force").returncode == 0
    assert Path("other.zip").read_bytes() == Path("one.zip").read_bytes()


def traces(decision):
    reply = {"generations": [[{"text": f"DECISION: {decision}"}]]}
    run = {"id": "1", "trace_id": "1", "run_type": "llm", "name": "m", "outputs": reply}
    run |= {"start_time": "2026-01-01T00:00:00", "end_time": "2026-01-01T00:00:01"}
    Path("runs.jsonl").write_text(json.dumps(run | {"inputs": {"prompts": ["Judge case 7"]}}) + "\n")
    flags = ("--case", r"re:case (\d+)", "--agent", "a=.", "--answer", r"re:DECISION: (\w+)")
    return ("traces", "runs.jsonl", *flags, "--out", "log [1].parquet")


def test_traces_replace_their_own_log_and_no_other():
    for decision in ("approve", "deny"):
        done = run_command(*traces(decision))
        assert done.returncode == 0, done.stderr
        assert pd.read_parquet("log [1].parquet")["decision"].tolist() == [decision]
    pd.read_parquet("log [1].parquet").assign(decision="refer").to_parquet("log [1].parquet")
    assert is_refused(*traces("deny"))
    assert run_command(*traces("deny"), "--force").returncode == 0


def test_in_any_repository_what_holds_cases_is_private_and_ignored(made):
    git("init")
    Path(".gitignore").write_text("/runs.jsonl\n/log.csv")
    shutil.copy(made / "log.csv", ".")
    for words in (
        AUDIT,
        traces("deny"),
        ("pack", "filed/whole.zip", "--from", "out"),
        ("pack", "filed/redacted.zip", "--from", "out", "--redact"),
    ):
        assert run_command(*words).returncode == 0
    assert {name for name in staged() if not Path(name).name.startswith(".")} == {"filed/redacted.zip"}
    assert all(map(is_private, [*Path("out").rglob("[!.]*.*"), "log [1].parquet", "filed/whole.zip"]))
    assert not is_private("filed/redacted.zip")


def test_a_tracked_file_is_named_with_the_way_to_mend_it(here):
    git("init")
    git("add", "--force", "out/cases.parquet")
    assert "rm --cached -- cases.parquet" in run_command(*AUDIT).stderr
