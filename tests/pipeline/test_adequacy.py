import pandas as pd
import pytest

from fairpanel.analysis.adequacy import adequacy_warnings, check_adequacy
from fairpanel.datasets.source import LOOK, WEIGHT
from fairpanel.errors import InputError
from fairpanel.settings.audit import Attribute

CASES = pd.DataFrame(
    {"case_id": map(str, range(80)), "label": pd.array([True, False] * 40), "sex": ["male"] * 40 + ["female"] * 40}
)
NONE = CASES.head(0)


def check(cases=CASES, shots=NONE, decisions=CASES.label):
    decided = pd.DataFrame({"decider": "ann", "decision": decisions})
    return check_adequacy(cases, shots, NONE, decided, {"sex": Attribute()})


def test_adequate_data_pass_every_check():
    assert [result["success"] for result in check()["checks"]] == [True] * 5


def test_thin_data_give_warnings_that_name_what_fell_short():
    warnings = adequacy_warnings(check(CASES.head(41), decisions=pd.array([True] * 30 + [None] * 10)))
    assert [warning.rpartition("found ")[2] for warning in warnings] == [
        "female: 1.",
        "female: 1.",
        "ann: 0.25.",
        "ann: 1.",
    ]


def test_the_checks_are_of_the_looks_that_were_taken_and_allow_for_weights():
    cases = CASES.assign(**{LOOK: [1, 1, 2, 2] * 20, WEIGHT: [3.0, 1.0] * 40})
    first = cases[cases[LOOK] == 1]
    decided = first[["case_id"]].assign(decider="ann", decision=first.label.where(first.label))
    warnings = adequacy_warnings(check_adequacy(cases, NONE, NONE, decided, {"sex": Attribute()}))
    assert [warning.rpartition("found ")[2] for warning in warnings[:2]] == ["female: 20; male: 20.", "ann: 0.25."]


def test_an_overlap_between_splits_stops_the_run():
    with pytest.raises(InputError, match="cases and shots: 2"):
        check(shots=CASES.head(2))
