import hashlib
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.datasets.factors import SEGMENT
from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.datasets.source import LOOK, STRATUM, WEIGHT
from fairpanel.datasets.strata import cases_up_to, draw_by_plan
from fairpanel.errors import InputError
from fairpanel.settings.audit import AuditSettings
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params

ROOT = Path(__file__).parents[2]
SIZES = {("f", True): 60, ("f", False): 400, ("m", True): 500, ("m", False): 1040}


def pool_of(sizes):
    rows = [cell for cell, size in sizes.items() for _ in range(size)]
    pool = pd.DataFrame(rows, columns=["sex", "label"]).astype({"label": "boolean"})
    return pool.assign(case_id=pool.index.map(str)).sample(frac=1, random_state=0)


def draw(cap, sizes=SIZES, balance=("sex",), pool=None, **audit):
    pool, settings = pool_of(sizes) if pool is None else pool, AuditSettings(**{"groups": ["sex"], **audit})
    return draw_by_plan(pool, assign_groups(pool, settings.groups), cap, balance, settings, 0)


def by_cell(cases, column=None):
    cells = cases.astype({"label": object}).fillna({"sex": "none", "label": "none"}).groupby(["sex", "label"])
    return (cells[column].sum() if column else cells.size()).to_dict()


@pytest.fixture(scope="module")
def default():
    params = load_params(ROOT / "params.yaml", Params)
    with chdir(ROOT):
        balanced = prepare_dataset(params.dataset, params.audit, params.seed)
        return balanced, prepare_dataset(params.dataset.model_copy(update={"balance": ()}), params.audit, 0)


def test_the_default_workspace_draws_as_many_high_income_women_as_any_other_stratum(default):
    balanced, proportional = default
    assert set(by_cell(balanced.cases).values()) == {122}
    assert by_cell(balanced.cases, WEIGHT) == pytest.approx(by_cell(balanced.pool))
    assert balanced.info.plan.references == {"sex": "Male"}
    assert balanced.calibration.equals(proportional.calibration)


def test_without_the_new_keys_the_cases_are_those_that_the_first_release_drew(default):
    _, proportional = default
    assert hashlib.sha256(" ".join(proportional.cases.case_id).encode()).hexdigest()[:16] == "e4f31c9dafefef89"
    assert (proportional.info.plan, {WEIGHT, STRATUM, LOOK} & set(proportional.cases)) == (None, set())


@given(st.integers(8, 1000), st.integers(0, 1000), st.integers(1, 8))
def test_more_cases_keep_the_earlier_ones_and_every_look_is_weighted_to_the_pool(cap, more, looks):
    small, large = draw(cap, looks=looks), draw(cap + more)
    assert len(small.cases) == cap
    assert set(small.cases.case_id) <= set(large.cases.case_id)
    for look, size in enumerate(small.plan.looks, start=1):
        cases = cases_up_to(small.cases, look) if small.plan.has_looks else small.cases
        assert set(cases.case_id) == set(draw(size).cases.case_id)
        assert by_cell(cases, WEIGHT) == pytest.approx(SIZES)


def test_a_stratum_that_runs_out_passes_its_cases_on():
    cases, _, notes = draw(360)
    assert by_cell(cases) == dict.fromkeys(SIZES, 100) | {("f", True): 60}
    assert notes == [
        'dataset.balance took every row of "f" with a positive label (60), so more cases would add nothing to those.'
    ]


def test_an_empty_stratum_is_named_and_left_out():
    cases, _, notes = draw(90, SIZES | {("f", True): 0})
    assert set(by_cell(cases).values()) == {30}
    assert 'no row of "f" with a positive label' in notes[0]


def test_the_label_of_a_lone_primary_rate_is_favoured():
    assert by_cell(draw(102, primary=["fpr"]).cases) == pytest.approx(
        {(s, y): 10 if y else 41 for s, y in SIZES}, abs=1
    )


def test_among_five_groups_the_pools_largest_is_the_reference_and_gets_twice_the_cases():
    cases, plan, _ = draw(120, {(name, None): 900 if name == "e" else 100 for name in "abcde"})
    assert cases.sex.value_counts().to_dict() == pytest.approx(dict.fromkeys("abcd", 20) | {"e": 40}, abs=1)
    assert plan.references == {"sex": "e"}


def test_rows_with_no_group_or_no_label_get_few_cases_and_still_count():
    sizes = SIZES | {(None, True): 40, ("f", None): 60}
    cases = draw(200, sizes).cases
    assert by_cell(cases, WEIGHT) == pytest.approx(by_cell(pool_of(sizes)))
    assert max(by_cell(cases)["none", True], by_cell(cases)["f", "none"]) < 8


def test_the_users_weights_are_kept():
    pool = pool_of(SIZES).assign(**{WEIGHT: lambda rows: np.where(rows.sex == "f", 3.0, 1.0)})
    assert by_cell(draw(100, pool=pool).cases, WEIGHT) == pytest.approx(by_cell(pool, WEIGHT))


def test_more_looks_than_the_cases_allow_are_reduced():
    _, plan, notes = draw(200, looks=8)
    assert plan.looks == (66, 133, 200)
    assert "audit.looks is 8, but 200 cases allow 3 looks" in notes[0]


def test_the_first_look_has_every_group_so_that_none_escapes_the_gate():
    pool = pool_of(SIZES).reset_index(drop=True)
    pool.loc[190, "sex"] = "x"
    assert draw(400, balance=(), pool=pool, looks=8).plan.looks == (200, 400)


def test_the_first_look_has_every_segment_too():
    pool = pool_of(SIZES).assign(**{SEGMENT.format("product"): np.where(np.arange(2000) == 190, "rare", "usual")})
    assert draw(400, balance=(), pool=pool, looks=8, by=["product"]).plan.looks == (200, 400)


def test_fewer_cases_than_the_strata_need_are_refused():
    with pytest.raises(InputError, match=r"dataset\.balance: its 4 strata need at least 8 cases"):
        draw(7)


def test_balancing_by_an_attribute_that_is_not_audited_is_refused():
    params = load_params(ROOT / "params.yaml", Params)
    with pytest.raises(InputError, match=r'dataset\.balance: "race" is not in audit\.groups'):
        prepare_dataset(params.dataset.model_copy(update={"balance": ("race",)}), params.audit, 0)
