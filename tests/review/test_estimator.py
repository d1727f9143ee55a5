"""The general fit against statsmodels, against the method's worked values, and against the fit for plain groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.regression.linear_model import WLS

from benchmarks import review as calibration
from fairpanel.fairness import subsets
from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.contrasts import sums
from fairpanel.fairness.controls import Control
from fairpanel.fairness.metrics import METRICS
from fairpanel.fairness.outcomes import Grouping
from fairpanel.fairness.sample import Sample
from tests.support.books import book, counted, review, row

RATES = tuple(metric for metric in METRICS.values() if metric.is_rate)
DRAWS = [(), ("weights",), ("clusters",), ("weights", "strata"), ("weights", "clusters", "strata")]


def oracle(outcome, member, others, weights=1.0):
    columns = np.column_stack([member, np.ones(len(member)), *others]).astype(float)
    fit = WLS(np.asarray(outcome, float), columns, weights=weights).fit(cov_type="HC2")
    return fit.params[0], fit.bse[0]


def bent(values):
    """Hinges, where the estimator has ramps. They span the same lines."""
    low, *knots, high = np.nanpercentile(values, [1, 20, 40, 60, 80, 99])
    flat = np.nan_to_num(np.clip(values, low, high), nan=low)
    return [flat, *(np.maximum(flat - knot, 0) for knot in knots), np.isnan(values)]


def drawn(parts):
    dice, cases = np.random.default_rng(len(parts)), 900
    clusters = np.sort(dice.integers(400, size=cases))
    design = {"weights": dice.choice([0.2, 1.0], cases), "clusters": clusters, "strata": clusters % 3}
    labels, first, second = dice.choice(3, (3, cases), p=[0.4, 0.5, 0.1]).astype(np.int8)
    grouping = Grouping("g", ("a", "b", "c"), dice.choice(4, cases, p=[0.5, 0.3, 0.15, 0.05]), 0)
    return Sample(labels, True, RATES, **{name: design[name] for name in parts}), grouping, {"x": first, "y": second}


@pytest.mark.parametrize("parts", DRAWS)
def test_the_general_fit_with_no_controls_gives_the_figures_of_the_plain_one(parts):
    sample, grouping, columns = drawn(parts)
    plain, contrast = sample.compare(columns, [("x", "y")], grouping), sample.contrast(grouping, 2, 0)
    for number, metric in enumerate(RATES):
        fits = contrast.fit([sample.outcome(metric, columns[own], columns[other]) for own, other in ("xy", "yx")])
        due = np.stack([one.at(number, 0, 2) for one in (plain.a, plain.b, plain.d, plain.s)], axis=1)
        assert np.stack(sums(fits, Paired.SUMS)) == pytest.approx(due, rel=1e-7)


@pytest.mark.parametrize("parts", [parts for parts in DRAWS if "clusters" not in parts])
def test_probabilities_of_0_and_1_give_the_figures_of_known_groups(parts):
    sample, grouping, columns = drawn(parts)
    certain = replace(grouping, probabilities=np.eye(4)[:, grouping.codes] * (grouping.codes < 3))
    known, likely = (sample.compare(columns, [("x", "y")], one) for one in (grouping, certain))
    for name in "abds":
        found, due = (np.stack(getattr(one, name))[..., 1:] for one in (likely, known))
        assert found == pytest.approx(due, rel=1e-7)
    known, likely = (sample.rates([columns["x"]], one).all for one in (grouping, certain))
    for name in ("value", "hits", "trials", "filled_low", "filled_high", "variance", "size"):
        assert getattr(likely, name) == pytest.approx(getattr(known, name))


def test_a_band_that_explains_most_of_a_gap_gives_the_worked_value():
    cells = {
        ("female", "low"): (12, 60),
        ("male", "low"): (6, 20),
        ("female", "high"): (14, 20),
        ("male", "high"): (75, 100),
    }
    frame = counted(cells, columns=["sex", "band"])
    gap = row(review(frame, controls="band").controlled)
    found = gap["difference"], gap["standard_error"]
    assert (gap["raw_difference"], *found) == pytest.approx((-0.35, -0.073684, 0.081058), abs=1e-6)
    assert found == pytest.approx(oracle(frame["decision"], frame["sex"] == "female", [frame["band"] == "low"]))


def test_probabilities_give_the_worked_value_where_weighted_means_give_under_half():
    frame = counted({(0.1, 0.9): (58, 100), (0.5, 0.5): (25, 50), (0.9, 0.1): (21, 50)}, columns=["p", "q"])
    result = review(frame, probabilities={"race": {"b": "p", "a": "q"}}, reference="a")
    gap = row(result.gaps, metric="favourable_rate")
    value, error = oracle(frame["decision"], frame["p"], [])
    assert (value, error) == pytest.approx((-0.2, 0.105957), abs=1e-6)
    assert gap["difference"] == pytest.approx(value)
    assert (gap["difference_high"] - value) / error == pytest.approx(1.985, abs=0.001)  # Student's t, for 95 cases
    assert row(result.weighted_means)["difference"] == pytest.approx(-0.091667, abs=1e-6)


def test_an_amount_gives_the_worked_value_with_its_floor():
    limits = np.repeat([2, 4, 6, 3, 5, 10], [10, 10, 10, 20, 20, 20])
    frame = pd.DataFrame({"sex": ["female"] * 30 + ["male"] * 60, "limit": limits, "decision": 1})
    gap = row(review(frame, amounts={"limit": "higher"}).amounts)
    assert (gap["difference"], gap["standard_error"]) == pytest.approx((-2, 0.498263), abs=1e-6)
    assert oracle(limits, frame["sex"] == "female", []) == pytest.approx((-2, 0.488719), abs=1e-6)
    assert (gap["mean"], gap["reference_mean"], gap["standardised"]) == pytest.approx((4, 6, -2 / limits.std()))


def test_numbers_categories_and_weights_agree_with_statsmodels_on_rates_and_amounts():
    frame, dice = book(1500, gap=-0.05, poorer=0.8), np.random.default_rng(1)
    frame = frame.assign(w=dice.uniform(1, 5, 1500), limit=frame["income"] / 5 + dice.normal(0, 3000, 1500))
    frame.loc[::17, "income"], frame.loc[::23, "purpose"] = np.nan, None
    result = review(frame, controls=["income", "purpose"], weight="w", amounts={"limit": "higher"})
    others = [*bent(frame["income"].to_numpy()), *(frame["purpose"] == name for name in ("car", "home", "study"))]
    for outcome, gap in (("decision", row(result.controlled)), ("limit", row(result.controlled_amounts))):
        due = oracle(frame[outcome], frame["sex"] == "female", others, frame["w"])
        assert (gap["difference"], gap["standard_error"]) == pytest.approx(due)


def test_three_probabilities_with_a_control_agree_with_statsmodels():
    frame = book(1500, poorer=0.5)
    frame[["p", "q", "r"]] = np.random.default_rng(2).dirichlet([0.6, 0.3, 0.3], 1500)
    result = review(frame, probabilities={"race": {"a": "p", "b": "q"}}, reference="a", controls="purpose")
    others = [frame["r"], frame["purpose"] == "car", frame["purpose"] == "home"]
    gap = row(result.controlled)
    assert (gap["difference"], gap["standard_error"]) == pytest.approx(oracle(frame["decision"], frame["q"], others))


def test_repeating_each_applicant_in_a_cluster_changes_no_adjusted_figure():
    frame = book(600, gap=-0.1)
    once = row(review(frame, controls="purpose").controlled)
    thrice = row(review(pd.concat([frame] * 3), controls="purpose", cluster="id").controlled)
    for name in ("difference", "standard_error", "difference_low"):
        assert thrice[name] == pytest.approx(once[name])


def test_deciders_that_left_different_cases_undecided_each_get_their_own_fit_in_a_long_log():
    """The rare purpose gives a few cases a high leverage, which differs much between the subsets."""
    frame, dice = book(20_000, gap=-0.05, poorer=0.8), np.random.default_rng(3)
    frame.loc[:5, "purpose"], frame.loc[::17, "income"] = "boat", np.nan
    answers = {name: frame["decision"].sample(frac=0.98, random_state=dice) for name in ("ann", "decision")}
    frame = frame.assign(**answers)
    frame.loc[:2, "ann"] = np.nan
    result = review(frame, members="ann", controls=["income", "purpose"])
    others = np.array(
        [*bent(frame["income"].to_numpy()), *(frame["purpose"] == one for one in ("boat", "car", "home"))]
    )
    for name in answers:
        gap, rows = row(result.controlled, decider=name, metric="favourable_rate"), frame[name].notna()
        due = oracle(frame[name][rows], (frame["sex"] == "female")[rows], others[:, rows])
        assert (gap["difference"], gap["standard_error"]) == pytest.approx(due, rel=1e-6)


@pytest.mark.parametrize("parts", DRAWS)
def test_a_fit_is_the_same_in_blocks_of_any_size_and_beside_any_other(parts, monkeypatch):
    sample, grouping, columns = drawn(parts)
    dice = np.random.default_rng(4)
    controls = [Control("n", dice.normal(size=900)), Control("c", dice.choice(4, 900, p=[0.6, 0.3, 0.09, 0.01]))]
    outcomes = [sample.outcome(metric, column) for metric in RATES for column in columns.values()]
    alone = [sample.contrast(grouping, 2, 0, controls).fit([outcome])[0] for outcome in outcomes]
    monkeypatch.setattr(subsets, "_BLOCK", 1 if "clusters" in parts else 7)
    for fit, due in zip(sample.contrast(grouping, 2, 0, controls).fit(outcomes), alone, strict=True):
        assert (*fit.difference, fit.projection.unmatched) == pytest.approx(
            (*due.difference, due.projection.unmatched), rel=1e-5, nan_ok=True
        )


def test_the_gap_at_the_groups_own_mix_is_that_against_a_fit_on_the_reference_alone():
    frame, weights = book(1500, gap=-0.1, poorer=1), np.random.default_rng(5).uniform(1, 5, 1500)
    is_woman, decision = (frame["sex"] == "female").to_numpy(), frame["decision"].to_numpy(np.int8)
    sample = Sample(np.zeros(1500, np.int8), True, RATES, weights=weights)
    grouping, income = Grouping("sex", ("male", "female"), is_woman.astype(np.int64), 0), frame["income"].to_numpy()
    contrast = sample.contrast(grouping, 1, 0, [Control("income", income)])
    (fit,) = contrast.fit([sample.outcome(METRICS["favourable_rate"], decision)])
    columns = np.column_stack([np.ones(1500), *bent(income / 1e4)[:-1]])
    expected = WLS(decision[~is_woman], columns[~is_woman], weights[~is_woman]).fit().predict(columns[is_woman])
    assert fit.own_mix.value == pytest.approx(np.average(decision[is_woman] - expected, weights=weights[is_woman]))


def test_a_number_that_is_0_in_over_99_percent_of_cases_is_still_allowed_for():
    frame = book(5000)
    rare = frame.index[frame["sex"] == "female"][:40]
    frame["arrears"], frame.loc[rare, "decision"] = pd.Series(range(1, 41), rare).reindex(frame.index).fillna(0), 0
    gap = row(review(frame, controls="arrears").controlled)
    assert gap["difference"] == pytest.approx(
        oracle(frame["decision"], frame["sex"] == "female", [frame["arrears"] > 0])[0]
    )


@pytest.mark.parametrize("name", ["Controls", "Amounts", "Three segments", "Probabilities"])
def test_a_short_calibration_covers_the_truth_with_weights_and_clusters(name):
    found = calibration.measure(calibration.SOUND[f"{name}, weighted and clustered"], 30)
    assert found["covered"] > 0.8
    assert found["stop"] < 0.15
