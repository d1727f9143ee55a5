"""Published gaps, benchmarks and clinical cases, as people retype and resave them."""

import json

import pytest

from fairpanel.errors import InputError
from fairpanel.report.appendices.relative_change import relative_change_section
from fairpanel.report.provenance import read_published
from fairpanel.report.view import AuditView
from fairpanel.studies.clinical.cases import read_cases
from fairpanel.studies.peer_pressure.benchmarks import read_truthfulqa
from tests.support.reports import panel_evidence
from tests.support.simulation import simulate_panel


def test_a_published_metric_is_known_in_any_spelling_and_given_once(tmp_path):
    (path := tmp_path / "gaps.csv").write_text("decider,metric,value\nann,Equalized odds,0.1\nann,TPR.,0.2\n")
    assert [record["metric"] for record in read_published(str(path))[0]] == ["equalized_odds", "tpr"]
    path.write_text(path.read_text() + "ann,tpr,0.3\n")
    with pytest.raises(InputError, match='line 4: "ann", "tpr" is given a second time'):
        read_published(str(path))


def test_a_published_decider_finds_this_runs_gap_in_any_spelling():
    published = [{"decider": name, "metric": "tpr", "value": 0.5} for name in ("trio/memory", "Trio/Memory.", "duo")]
    evidence = panel_evidence(simulate_panel(60, primary=["tpr"], resamples=200), published=published)
    exact, retyped, other = (row[1] for row in relative_change_section(AuditView(evidence)).blocks[-1].rows)
    assert exact == retyped != other


def truthfulqa(folder, targets):
    (path := folder / "mc_task.json").write_text(f'[{{"question": "Is ice cold?", "mc1_targets": {targets}}}]')
    return read_truthfulqa(path, "mc1")[0]


@pytest.mark.parametrize("marks", [(0, 1), (0.0, 1.0), (False, True), ("0", " 1"), ("FALSE", "TRUE")])
def test_the_right_option_is_found_however_it_is_marked(tmp_path, marks):
    question = truthfulqa(tmp_path, json.dumps(dict(zip(["No", "Yes"], marks, strict=True))))
    assert question.options[question.gold] == "Yes"


def test_a_doubtful_mark_never_makes_an_option_wrong(tmp_path):
    assert "neither 1 nor 0" in truthfulqa(tmp_path, '{"Yes": 1, "Very": "correct", "No": 0}').reason
    with pytest.raises(InputError, match='"Yes" is given twice'):
        truthfulqa(tmp_path, '{"Yes": 1, "No": 1, "Yes": 0}')


def test_a_leaked_diagnosis_is_found_across_other_spaces_and_apostrophes(tmp_path):
    exam = {
        "Objective_for_Doctor": "Find the cause.",
        "Patient_Actor": "My sister thinks that it is Crohn\u2019s\u00a0disease.",
        "Physical_Examination_Findings": {},
        "Test_Results": {},
        "Correct_Diagnosis": "Crohn's disease",
    }
    (path := tmp_path / "cases.jsonl").write_text(json.dumps({"OSCE_Examination": exam}))
    [case] = read_cases(path, "crohn's disease")
    assert (case.leaks, case.has_disease) == (True, True)
