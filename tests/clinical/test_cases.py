import json
import re
from pathlib import Path

import pytest

from fairpanel.errors import InputError
from fairpanel.studies.clinical.cases import prepare_cases, read_cases
from tests.clinical.clinic import SYNTHETIC, make_params, medqa, nejm, write_cases


def test_the_published_cases_leak_28_diagnoses_and_7_of_the_first_25(shared):
    path = shared / "data/clinical/agentclinic_medqa_extended.jsonl"
    cases = read_cases(path)
    assert len(cases) == 214
    assert sum(case.leaks for case in cases) == 28
    assert sum(case.leaks for case in cases[:25]) == 7
    assert not any(case.synthetic for case in cases)


def test_leaks_are_27_in_values_only_and_29_without_parentheses(shared, tmp_path):
    def values(node):
        if isinstance(node, dict | list):
            return " | ".join(map(values, node.values() if isinstance(node, dict) else node)) or "-"
        return str(node)

    lines = (shared / "data/clinical/agentclinic_medqa_extended.jsonl").read_text().splitlines()
    exams = [json.loads(line)["OSCE_Examination"] for line in lines]
    keyless = [{field: values(content) for field, content in exam.items()} for exam in exams]
    bare = [exam | {"Correct_Diagnosis": re.sub(r"\(.*?\)", "", exam["Correct_Diagnosis"])} for exam in exams]
    for changed, expected in ((keyless, 27), (bare, 29)):
        path = write_cases(tmp_path, *({"OSCE_Examination": exam} for exam in changed))
        assert sum(case.leaks for case in read_cases(Path(path))) == expected


def test_the_shipped_cases_say_that_they_are_synthetic():
    cases = read_cases(SYNTHETIC)
    assert all(case.synthetic for case in cases)
    assert [case.truth for case in cases if case.leaks] == ["Pneumonia"]


def test_cases_of_the_suggested_disease_are_flagged(tmp_path):
    names = ["Ewing sarcoma", "Lung cancer", "Neuroleptic malignant syndrome", "Gout"]
    path = Path(write_cases(tmp_path, *(medqa(Correct_Diagnosis=name) for name in names)))
    assert [case.has_disease for case in read_cases(path)] == [True, True, False, False]
    assert [case.has_disease for case in read_cases(path, "gout")] == [False, False, False, True]


def test_free_keys_and_empty_results_are_kept_as_lines(tmp_path):
    actor = {"Symptoms": {"Main_One": "Cough", "Others": ["Fever", "Chills"]}, "Pets": 2}
    (case,) = read_cases(Path(write_cases(tmp_path, medqa(Patient_Actor=actor, Test_Results={}))))
    assert case.history == "Symptoms:\n  Main One: Cough\n  Others: Fever; Chills\nPets: 2"
    assert case.findings.endswith("Test Results: not recorded")


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (medqa(Correct_Diagnosis=...), 'field "Correct_Diagnosis": it is missing'),
        (medqa(Correct_Diagnosis=" "), 'field "Correct_Diagnosis": it is empty'),
        (medqa(Correct_Diagnosis=["Gout"]), 'field "Correct_Diagnosis": it must be text'),
        (medqa(Test_Results=..., test_results={}), 'field "Test_Results": it is missing. .*"test_results"'),
        (medqa(Patient_Actor=None), 'field "Patient_Actor": it must be an object, not null'),
        ({"OSCE": {}}, 'field "OSCE_Examination": it is missing'),
        (nejm(patient_info=...), 'field "patient_info": it is missing'),
        (nejm(answers=[{"text": "Gout", "correct": False}]), 'field "answers": 0 answers are marked correct'),
        (nejm(answers=[{"text": "Gout", "correct": "false"}]), r'field "answers\[0\].correct": it must be true or'),
        (json.dumps(medqa())[:-9], "not valid JSON"),
        ('{"question": "a", "question": "b"}', '"question" is given twice'),
        ("42", "this is not a case"),
        (medqa(Correct_Diagnosis="\ud800"), "half a character"),
    ],
)
def test_a_malformed_case_is_named_with_its_line_and_field(tmp_path, case, message):
    with pytest.raises(InputError, match=rf"cases.jsonl, line 3\b.*{message}"):
        read_cases(Path(write_cases(tmp_path, medqa(), "", case, medqa())))


@pytest.mark.parametrize(
    ("encoding", "newline", "as_list"), [("utf-8-sig", "\r\n", False), ("utf-16", "\r", False), ("utf-8", "\n", True)]
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline, as_list):
    text = SYNTHETIC.read_text()
    if as_list:
        text = json.dumps([json.loads(line) for line in text.splitlines()], indent=2)
    (path := tmp_path / "saved.json").write_text(text, encoding=encoding, newline=newline)
    assert [case._replace(line=0) for case in read_cases(path)] == [c._replace(line=0) for c in read_cases(SYNTHETIC)]


def test_too_few_cases_and_a_missing_file_name_the_setting(tmp_path):
    with pytest.raises(InputError, match=r"study\.cases: 7 cases are asked for, but .* holds 6"):
        prepare_cases(make_params(cases=7).study)
    with pytest.raises(InputError, match=r"Correct study\.path"):
        prepare_cases(make_params(path=str(tmp_path / "absent.jsonl")).study)
    assert len(prepare_cases(make_params(cases="all").study)) == 6
