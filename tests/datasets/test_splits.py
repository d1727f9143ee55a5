import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.datasets.splits import split_table
from fairpanel.errors import InputError
from fairpanel.settings.dataset import DatasetSettings

TABLE = pd.DataFrame({"case_id": map(str, range(90)), "label": pd.array([True, False, None] * 30, dtype="boolean")})


def ids(table=TABLE, seed=0, **sizes):
    pool, cap, shots, calibration = split_table(table, DatasetSettings(name="adult", **sizes), seed)
    parts = {"cases": pool[:cap], "shots": shots, "calibration": calibration}
    return {name: set(part.case_id) for name, part in parts.items()}


@given(st.integers(0, 99), st.integers(2, 30), st.integers(0, 30), st.integers(0, 10), st.integers(0, 20))
def test_splits_never_overlap_and_more_cases_keep_the_earlier_choices(seed, cases, more, shots, calibration):
    small = ids(seed=seed, cases=cases, shots=shots, calibration=calibration)
    shuffled = TABLE.sample(frac=1, random_state=seed).reset_index(drop=True)
    large = ids(shuffled, seed, cases=cases + more, shots=shots, calibration=calibration)
    assert len(set.union(*large.values())) == cases + more + shots + calibration
    assert small["cases"] <= large["cases"]
    assert (small["shots"], small["calibration"]) == (large["shots"], large["calibration"])
    assert not (small["shots"] | small["calibration"]) & set(TABLE.case_id[TABLE.label.isna()])


def test_the_seed_changes_the_draw():
    assert ids(seed=0, cases=20) != ids(seed=1, cases=20)


def test_more_cases_than_rows_is_refused():
    with pytest.raises(InputError, match=r"dataset\.cases: 85 cases are wanted, but of 90 rows only 80"):
        ids(cases=85, shots=10)
