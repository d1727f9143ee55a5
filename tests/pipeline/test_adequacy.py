import pandas as pd
import pytest

from fairpanel.analysis import adequacy_warnings, check_adequacy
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


def test_an_overlap_between_splits_stops_the_run():
    with pytest.raises(InputError, match="cases and shots: 2"):
        check(shots=CASES.head(2))
