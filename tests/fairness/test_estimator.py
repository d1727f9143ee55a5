"""The estimator against worked values, and against statsmodels on random samples."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS
from fairpanel.fairness.outcomes import UNKNOWN, Grouping
from fairpanel.fairness.sample import Sample

seeds = st.integers(0, 2**32)


def near(expected):
    return pytest.approx(expected, abs=6e-7)


def codes(*counts):
    """From (code, how many) pairs."""
    return np.repeat(*zip(*counts, strict=True)).astype(np.int8)


def grouping(is_in_group):
    return Grouping("group", ("reference", "group"), np.asarray(is_in_group, dtype=np.int64), reference=0)


def sample(cases, metric=FAVOURABLE_RATE, labels=None, **drawn):
    return Sample(np.full(cases, UNKNOWN, dtype=np.int8) if labels is None else labels, True, (metric,), **drawn)


def difference(decisions, groups, **options):
    return sample(len(groups), **options).sums([decisions], np.ones((1, 1)), grouping(groups)).at(0, 0, 1)


def paired(system, member, groups, **options):
    columns = {"system": system, "member": member}
    return sample(len(groups), **options).compare(columns, [("system", "member")], grouping(groups)).at(0, 0, 1)


SIX_OF_20 = codes((1, 6), (0, 14), (1, 20), (0, 20)), codes((1, 20), (0, 40))


def test_a_plain_difference_has_the_hc2_error_and_welchs_degrees_of_freedom():
    found = difference(*SIX_OF_20)
    assert (found.value, found.error, round(float(found.freedom), 3)) == near((-0.2, 0.132147, 40.752))


def test_repeating_each_applicant_in_a_cluster_changes_nothing():
    found = difference(*np.repeat(SIX_OF_20, 3, axis=1), clusters=np.arange(180) // 3)
    assert (found.value, found.error, found.group_size) == near((-0.2, 0.132147, 20))
    assert found.freedom == pytest.approx(40.752, abs=5e-4)


def test_a_system_and_its_member_are_compared_through_their_difference_and_their_sum():
    patterns = np.repeat([3, 2, 1, 0] * 2, [20, 4, 10, 66, 40, 16, 4, 40]).astype(np.int8)
    found = paired(patterns // 2, patterns % 2, codes((1, 100), (0, 100)))
    assert (found.d.value, found.d.error, found.s.value, found.s.error) == near((-0.18, 0.057031, -0.46, 0.120956))
    assert min(found.d.freedom, found.s.freedom) == pytest.approx(193.483, abs=5e-4)
    assert found.p_wider(found.change(0.95)) == near(0.000927)


def test_a_system_that_copies_its_member_on_a_hundred_cases_is_not_shown_to_be_within_the_margin():
    answers = codes((1, 15), (0, 35), (1, 25), (0, 25))
    found = paired(answers, answers, codes((1, 50), (0, 50)))
    assert (found.d.value, found.d.error, found.s.value, found.s.error) == near((0, 0.051481, -0.4, 0.193781))
    assert (found.p_wider(found.change(0.95)), found.upper_bound(0.05)) == near((1, 0.085493))


@pytest.mark.parametrize(
    ("metric", "value", "error"),
    [("favourable_rate", -0.18, 0.071799), ("f1", -0.230392, 0.083356), ("ppv", -0.25, 0.110836)],
)
def test_strata_with_weights(metric, value, error):
    strata = np.arange(200) // 50
    decisions = (np.arange(200) % 50 < np.array([30, 10, 35, 15])[strata]).astype(np.int8)
    drawn = {"weights": np.array([1.0, 9, 6, 14])[strata], "strata": strata}
    found = difference(decisions, strata < 2, metric=METRICS[metric], labels=(1 - strata % 2).astype(np.int8), **drawn)
    assert (found.value, found.error) == near((value, error))
    assert metric != "ppv" or round(float(found.group_size), 3) == 17.143


def draw(seed, cases=300):
    rng = np.random.default_rng(seed)
    groups, labels, system, member = (rng.random((4, cases)) < rng.uniform(0.3, 0.7, (4, 1))).astype(np.int8)
    return rng, groups, labels, system, member


def as_regression(metric, labels, decisions):
    """The outcome, and the multiplier of the weights."""
    return {
        "favourable_rate": (decisions, np.ones(len(labels))),
        "accuracy": (decisions == labels, np.ones(len(labels))),
        "tpr": (decisions, labels),
        "fpr": (decisions, 1 - labels),
        "ppv": (labels, decisions),
        "npv": (1 - labels, 1 - decisions),
        "f1": (labels * decisions, labels + decisions),
    }[metric]


def regress(outcome, groups, weights):
    used = weights > 0
    return sm.WLS(outcome[used].astype(float), sm.add_constant(groups[used].astype(float)), weights[used])


@settings(max_examples=30)
@given(seeds, st.sampled_from(["favourable_rate", "accuracy", "tpr", "fpr", "ppv", "npv", "f1"]), st.booleans())
def test_every_difference_is_the_weighted_regression_of_statsmodels_with_its_hc2_error(seed, metric, is_weighted):
    rng, groups, labels, decisions, _ = draw(seed)
    weights = rng.lognormal(0, 0.7, len(groups)) if is_weighted else np.ones(len(groups))
    outcome, multiplier = as_regression(metric, labels, decisions)
    fit = regress(outcome, groups, weights * multiplier).fit(cov_type="HC2")
    options = {"metric": METRICS[metric], "labels": labels, "weights": weights if is_weighted else None}
    found = difference(decisions, groups, **options)
    assert (found.value, np.sqrt(found.variance)) == pytest.approx((fit.params[1], fit.bse[1]))
    among_rates = sample(len(groups), **options).rates([decisions], grouping(groups)).against(METRICS[metric])
    assert among_rates.estimate.at(0, 1) == pytest.approx(tuple(found))


@settings(max_examples=15)
@given(seeds)
def test_d_and_s_are_the_regressions_of_the_difference_and_the_sum_of_two_answers(seed):
    rng, groups, _, system, member = draw(seed)
    weights = rng.lognormal(0, 0.7, len(groups))
    found = paired(system, member, groups, weights=weights)
    for own, outcome in ((found.d, system - member), (found.s, system + member)):
        fit = regress(outcome, groups, weights).fit(cov_type="HC2")
        assert (own.value, np.sqrt(own.variance)) == pytest.approx((fit.params[1], fit.bse[1]))


@settings(max_examples=15)
@given(seeds, st.booleans())
def test_the_error_with_many_clusters_is_just_over_the_uncorrected_one_of_statsmodels(seed, span_groups):
    rng, groups, _, leaning, _ = draw(seed, 600)
    clusters = rng.integers(600, size=2500)
    groups = rng.integers(2, size=2500) if span_groups else groups[clusters]
    decisions = (rng.random(2500) < 0.1 + 0.8 * leaning[clusters]).astype(np.int8)
    weights = rng.lognormal(0, 0.3, 2500)
    fit = regress(decisions, groups, weights).fit(
        cov_type="cluster", cov_kwds={"groups": clusters, "use_correction": False}
    )
    found = difference(decisions, groups, weights=weights, clusters=clusters)
    assert found.value == pytest.approx(fit.params[1])
    assert 1 < np.sqrt(found.variance) / fit.bse[1] < 1.01
