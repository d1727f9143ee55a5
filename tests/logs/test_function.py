import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import fairpanel
from fairpanel.logs.deciders import majority
from fairpanel.panel import rules
from tests.support.logs import audited

DECIDERS = ["ann", "bob", "panel"]
few = settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
seeds = st.integers(0, 2**32 - 1)


def make_log(seed=0, rows=120):
    """Ones and zeros, with a few of each column missing."""
    dice = np.random.default_rng(seed)
    log = pd.DataFrame({name: dice.choice([1, 0, np.nan], rows, p=[0.5, 0.45, 0.05]) for name in [*DECIDERS, "label"]})
    return log.assign(id=[f"{row:03}" for row in range(rows)], sex=dice.choice(["f", "m", "x"], rows))


def audit(log, **changed):
    usual = {"decision": "panel", "members": ["ann", "bob"], "group": "sex", "label": "label", "favourable": 1}
    return fairpanel.audit(log, **usual | {"reference": {"sex": "m"}, "resamples": 200} | changed)


def test_the_function_gives_what_the_command_prints():
    make_log().to_csv("log.csv", index=False)
    flags = "--decision panel --member ann --member bob --group sex --label label --favourable 1 --reference sex=m"
    printed = audited(f"{flags} --resamples 200")
    result = audit(make_log())
    assert result.to_dict() == printed == audit("log.csv").to_dict()
    for name in ("rates", "gaps", "comparisons", "emergence"):
        assert getattr(result, name)["low"].equals(pd.Series([record["low"] for record in printed[name]], dtype=float))


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "boolean", "category", object, "str", "int8[pyarrow]"])
def test_any_dtype_gives_the_same_audit_and_the_frame_is_not_changed(dtype):
    log = make_log().astype(dict.fromkeys([*DECIDERS, "label"], dtype) | {"sex": "category"}).set_index("id")
    log["sex"] = log["sex"].cat.add_categories("unused")
    before = log.copy(deep=True)
    assert audit(log, favourable=np.True_, id="id").to_dict() == audit(make_log()).to_dict()
    pd.testing.assert_frame_equal(log, before)


def test_arguments_take_natural_values():
    log = make_log().assign(code=[1, 2] * 60, age=range(120))
    result = audit(
        log.drop(columns="label").set_axis([0] * 120),
        join=log[["id", "label"]],
        members=pd.Index(["ann"]),
        group=("code", "age"),
        positive={"label": 1.0, "panel": [True]},
        favourable=False,
        values={"code": {1: "one", 2.0: "two"}},
        reference={"code": "two"},
        bands={"age": 60},
        primary="fpr",
    )
    assert set(result.gaps["reference"]) >= {"two"}
    assert set(result.rates["group"].dropna()) == {"one", "two", "under 60", "60 or over"}
    overall = result.rates.query("decider == 'panel' and metric == 'favourable_rate' and group.isna()")
    assert overall["value"].item() == pytest.approx(1 - log["panel"].mean())


def test_a_reference_may_be_given_by_its_code():
    result = audit(make_log().assign(sex=[1, 2] * 60), values={"sex": {1: "a", 2: "b"}}, reference=2)
    assert set(result.gaps.query("metric == 'tpr'")["reference"]) == {"b"}


def test_tables_with_no_records_still_have_their_columns():
    result = audit(make_log(), members=None)
    assert result.emergence.empty
    assert {"system", "excess", "finding"} <= set(result.emergence.columns)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"favourable": None}, "favourable: say which decision"),
        ({"decision": []}, "decision: this needs 1 or more"),
        ({"keep": "all"}, '"all" is not a choice'),
        ({"join": [1, 2]}, "is a list. Give a pandas DataFrame"),
        ({"join": pd.DataFrame()}, "has no rows"),
        ({"bands": [25], "group": ["sex", "id"]}, "bands: this must hold keys and values"),
        ({"decision": "id"}, 'the frame, column "id"'),
    ],
)
def test_a_wrong_argument_is_an_input_error(changed, message):
    with pytest.raises(fairpanel.InputError, match=message):
        audit(make_log(), **changed)


def test_a_notebook_shows_the_conclusions_and_no_markup_from_the_data():
    result = audit(make_log().replace({"sex": {"x": "<img src=x>"}}))
    page = result._repr_html_()
    assert "<img" not in page
    assert "&lt;img src=x&gt;" in page
    assert result.conclusions[0][:20] in page
    assert result.conclusions[0][:20] in repr(result)


@few
@given(seeds)
def test_the_order_of_rows_changes_nothing(seed):
    log = make_log(seed)
    assert audit(log.sample(frac=1, random_state=seed)).to_dict() == audit(log).to_dict()


@few
@given(seeds, st.permutations(["approve", "deny", "A", "2", "0", "1"]), st.booleans())
def test_recoding_changes_nothing(seed, words, favourable):
    log, names = make_log(seed), {1: words[0], 0: words[1]}
    recoded = log.assign(**{name: log[name].map(names) for name in [*DECIDERS, "label"]})
    found = audit(recoded, positive=words[0], favourable=names[favourable])
    assert found.to_dict() == audit(log, favourable=favourable).to_dict()


@few
@given(seeds, st.permutations(["alpha", "NA", "Ω"]))
def test_the_names_of_groups_change_nothing_for_a_fixed_reference(seed, names):
    log, renamed = make_log(seed), dict(zip("fmx", names, strict=True))
    one, other = audit(log), audit(log.replace({"sex": renamed}), reference={"sex": renamed["m"]})
    for table in ("rates", "gaps", "comparisons", "emergence"):
        named = dict.fromkeys(("group", "reference", "worse_off"), renamed)
        frames = getattr(one, table).replace(named), getattr(other, table)
        keys = [key for key in ("decider", "system", "baseline", "metric", "group") if key in frames[0]]
        kept = (frame.drop(columns="note").query("metric != 'impact_ratio'") for frame in frames)
        pd.testing.assert_frame_equal(*(frame.sort_values(keys, ignore_index=True) for frame in kept))


@given(st.lists(st.sampled_from([True, False, None]), min_size=1, max_size=6))
def test_the_added_vote_is_the_panels_own_rule(answers):
    vote = majority([pd.Series([answer], dtype="boolean") for answer in answers])
    assert vote.decision.to_numpy(object, na_value=None)[0] == rules.majority(answers)
    assert vote.non_decision.isna()[0] == (rules.majority(answers) is not None)
