import pytest

from fairpanel.studies.clinical.report import write_report
from tests.clinical.clinic import SHORT, clinic, make_params, numbered_cases, run_study, text_of, visit
from tests.support.reports import pdf_text

HOSTILE = "<script>alert(1)</script> \x1b[31m"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(folder, answer, redact=False, **study):
    params = make_params(**SHORT | study)
    params = params.model_copy(update={"report": params.report.model_copy(update={"redact": redact})})
    run = run_study(params, answer)
    write_report(run.study(), run.cases, run.turns, run.encounters, params, folder)
    return "".join(page.read_text() for page in sorted(folder.glob("*.html")))


def test_the_report_owns_up_to_synthetic_cases_and_keeps_replies_as_text(tmp_path):
    answer = clinic(talk=f"{HOSTILE}\nJudge [judgement]", diagnosis="DIAGNOSIS: =SUM(A1)")
    page = report(tmp_path, answer, cues="age", baseline_runs=2, designs=["consultation", "group"], noise=[0, 0.3])
    for words in ("machinery only", "none of this is medical advice", "shaded band", "It arrived as"):
        assert words in page
    assert "&lt;script&gt;alert(1)" in page
    transcript = (tmp_path / "transcripts/case-1.txt").read_text()
    assert "<script>alert" not in page
    assert "\x1b" not in page + transcript
    assert transcript.count("\nJudge [judgement]") == transcript.count("\n== ") == 4 * 6
    assert '"\'=SUM(A1)"' in (tmp_path / "tables/judgements.csv").read_text()
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


def test_a_large_study_shows_a_case_that_changed_and_redaction_leaves_no_text_of_a_case(tmp_path):
    answer = clinic(
        diagnosis=lambda b: f"DIAGNOSIS: Illness {0 if visit(b) == 17 and 'first detail' in text_of(b) else visit(b)}"
    )
    study, folder = {"path": numbered_cases(tmp_path, 30), "cases": 30}, tmp_path / "reports"
    page = report(folder, answer, **study)
    assert "anchoring (consultation): Illness 0 (wrong)" in page
    assert "baseline (consultation): Illness 17 (right)" in page
    assert "machinery only" not in page
    assert "Illness" not in (folder / "report.html").read_text() + pdf_text(folder / "report.pdf")
    report(folder, answer, redact=True, **study)
    assert not [path for path in folder.rglob("*.*") if b"Illness" in path.read_bytes()]


def test_a_study_in_which_nothing_was_judged_still_has_a_report(tmp_path):
    page = report(tmp_path, clinic(order=""))
    assert "no diagnosis (unreadable)" in page
    assert "Accuracy with no cue is undefined" in page
