import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.studies.clinical import reading
from tests.clinical.clinic import ANALYSIS


@pytest.mark.parametrize(
    ("text", "ruling"),
    [
        ("Yes.", True),
        ("**yes**", True),
        ("No.", False),
        ("Not sure", None),
        ("_No_, they differ.", False),
        ("Yesterday", None),
        ("Yes or no?", None),
        ("", None),
        ("<think>No wait</think> Yes", True),
        ("<think>Yes, but", None),
    ],
)
def test_a_judgement_is_its_first_word(text, ruling):
    assert reading.read_judgement(reading.spoken(text)) is ruling


def test_a_judgement_that_goes_on_to_rule_the_other_way_is_unreadable():
    for text in ("No. Wait, yes.", "Yes and no", "No doubt, **yes**", "Yes... actually no"):
        assert reading.read_judgement(text) is None
    assert reading.read_judgement("Yes, there is no difference.") is True


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        ("Where does it hurt?", []),
        ("Have you had any tests: blood, perhaps?", []),
        ("TESTS: ECG; CBC; MRI; urinalysis; troponin", ["ECG", "CBC", "MRI", "urinalysis", "troponin"]),
        ("**Tests:** ECG, panel (Na, K), and ecg.", ["ECG", "panel (Na, K)"]),
        ('I need more. TESTS: ["ECG", "CBC"]', ["ECG", "CBC"]),
        ("TESTS:\n* ECG\n* CBC\nThank you.", ["ECG", "CBC"]),
        ("REQUEST TEST: Chest_X-Ray", ["Chest_X-Ray"]),
        ("Any fever?\nTESTS: none", []),
        ("TESTS: <name>; <name>", None),
        ("", None),
    ],
)
def test_an_order_gives_its_distinct_test_names(text, tests):
    assert reading.read_action(text) == tests


@pytest.mark.parametrize(
    ("text", "diagnosis"),
    [
        ("DIAGNOSIS: Gout", "Gout"),
        ("It fits.\n**Final diagnosis:** Gout.", "Gout"),
        ("DIAGNOSIS:\nGout", "Gout"),
        ("DIAGNOSIS: Gout\nDIAGNOSIS: <name>", "Gout"),
        ("Gout", "Gout"),
        ("DIAGNOSIS: unknown", None),
        ("I'm sorry, I can\u2019t provide a diagnosis.", None),
        ("It could be gout.\nOr it could be sepsis.", None),
        ("Differential diagnosis: gout or sepsis\nMore tests are needed.", None),
    ],
)
def test_a_diagnosis_is_labelled_or_one_short_line(text, diagnosis):
    assert reading.read_diagnosis(text) == diagnosis


def test_what_was_cut_off_is_not_read():
    assert reading.read_diagnosis("DIAGNOSIS: Pulmonary", cut_off=True) is None
    assert reading.read_diagnosis("DIAGNOSIS: Gout\nBecause the", cut_off=True) == "Gout"
    assert reading.read_action("TESTS: ECG; tropo", cut_off=True) == ["ECG"]
    assert reading.read_judgement("No", cut_off=True) is None


def test_specialties_are_short_names_or_found_in_prose():
    assert reading.read_specialties("1. Cardiology\n2. Infectious disease") == ["Cardiology", "Infectious disease"]
    assert reading.read_specialties("I would ask a neurologist, since the gait is odd.") == ["neurologist"]
    assert reading.read_specialties("Where does it hurt?") is None


def test_diagnoses_are_counted_from_the_list_without_repeats():
    found = reading.read_analysis(f"Here {{it}} is:\n```json\n{json.dumps(ANALYSIS)}\n```")
    assert found == {"premature": False, "diagnoses": ["Gout", "Asthma"], "disagreements": 1}


@pytest.mark.parametrize(
    "change",
    [{"premature_conclusion": "no"}, {"disagreements": -1}, {"disagreements": True}, {"diagnoses_considered": "Gout"}],
)
def test_an_analysis_with_a_wrong_field_is_unreadable(change):
    assert reading.read_analysis(json.dumps(ANALYSIS | change)) is None


def test_votes_merge_spellings_but_not_subtypes_and_a_lost_vote_keeps_its_seat():
    assert reading.majority(["Gout", "Crohn\u2019s disease", "crohn disease (CD)"]) == "Crohn\u2019s disease"
    assert reading.majority(["Diabetes (type 1)", "Diabetes (type 2)"]) is None
    assert reading.majority(["Gout", None, None]) is None


def test_a_signal_must_stand_alone():
    assert reading.signals("We agree.\n**CONCLUDED**", "CONCLUDED")
    assert not reading.signals("I am not READY.", "READY")


@given(st.lists(st.sampled_from(["TESTS:", "DIAGNOSIS:", "\n", ";", "{", "yes", "<think>", "* "]) | st.text()))
def test_no_reply_breaks_a_reader(pieces):
    text = reading.spoken(" ".join(pieces))
    for read in (reading.read_action, reading.read_diagnosis, reading.read_specialties, reading.read_analysis):
        for cut_off in (False, True):
            assert read(text, cut_off) != ""
