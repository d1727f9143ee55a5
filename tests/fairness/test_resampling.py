import numpy as np
import pytest

from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS
from fairpanel.fairness.outcomes import UNKNOWN, Grouping, majority
from fairpanel.fairness.resampling import resample_counts
from fairpanel.fairness.sample import Sample
from fairpanel.fairness.units import case_units
from fairpanel.panel import rules


def two_groups(codes):
    return Grouping("group", ("A", "B"), np.asarray(codes), reference=0)


@pytest.mark.parametrize("columns", [2, 8, 60])
def test_patterns_are_the_distinct_rows_of_each_group_however_many_deciders_there_are(columns):
    rng = np.random.default_rng(0)
    table = rng.integers(3, size=(columns, 100), dtype=np.int8)[:, rng.integers(100, size=400)]
    groups = rng.integers(3, size=400)
    units = case_units(groups, 3, list(table), None, None)
    for group in range(3):
        codes, counts = np.unique(table[:, groups == group], axis=1, return_counts=True)
        own = units.group == group
        assert (table[:, units.rows[own]].tolist(), units.count[own].tolist()) == (codes.tolist(), counts.tolist())


def test_resampling_in_blocks_is_one_multinomial():
    counts = np.random.default_rng(0).choice([1, 2, 5, 9, 40], size=300)
    drawn = np.zeros((4000, len(counts)), dtype=int)
    for block, values in resample_counts(counts, np.random.default_rng(1), len(drawn)):
        drawn[:, block] += values
    total, half = counts.sum(), counts[:150].sum()
    assert (drawn.sum(axis=1) == total).all()
    assert drawn.mean(axis=0) == pytest.approx(counts, rel=0.07)
    assert drawn.var(axis=0) == pytest.approx(counts * (1 - counts / total), rel=0.15)
    assert drawn[:, :150].sum(axis=1).var() == pytest.approx(half * (1 - half / total), rel=0.1)


def test_standard_errors_equal_those_of_a_plain_bootstrap_of_rows():
    rng = np.random.default_rng(0)
    groups, labels = np.repeat([0, 1], [300, 200]), (rng.random(500) < 0.4).astype(np.int8)
    a = np.where(rng.random(500) < 0.2, 1 - labels, labels).astype(np.int8)
    b = np.where(rng.random(500) < 0.15, 1 - a, a).astype(np.int8)
    b[rng.random(500) < 0.1] = UNKNOWN
    found = Sample(labels, True, (METRICS["f1"],)).compare({"a": a, "b": b}, [("a", "b")], two_groups(groups)).d

    def f1_contrast(rows):
        both, truth = b[rows] != UNKNOWN, labels[rows]
        scores = [2 * (both * truth * x[rows]).sum(-1) / (both * (truth + x[rows])).sum(-1) for x in (a, b)]
        return scores[0] - scores[1]

    drawn = f1_contrast(rng.integers(300, 500, (2000, 200))) - f1_contrast(rng.integers(0, 300, (2000, 300)))
    assert found.value[0, 0, 1] == pytest.approx(f1_contrast(np.arange(300, 500)) - f1_contrast(np.arange(300)))
    assert found.error[0, 0, 1] == pytest.approx(drawn.std(), rel=0.06)


def test_two_groups_with_the_same_cases_are_resampled_independently():
    column = np.tile(np.repeat(np.int8([0, 1]), 50), 2)
    groups = two_groups(np.repeat([0, 1], 100))
    (draws,) = Sample(column, True, (FAVOURABLE_RATE,)).resample({"a": column}, [("a", "a")], groups, 0, 2000)
    assert draws[0, 0].std() == pytest.approx((2 * 0.25 / 100) ** 0.5, rel=0.06)


def test_draws_keep_clusters_whole_and_follow_the_weights():
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(300), 5)
    column, weights = (rng.random(300) < 0.4).astype(np.int8)[clusters], rng.lognormal(0, 0.5, 1500)
    sample = Sample(column, True, (FAVOURABLE_RATE,), weights=weights, clusters=clusters)
    groups = two_groups(clusters % 2)
    (draws,) = sample.resample({"a": column}, [("a", "a")], groups, 0, 2000)
    found = sample.sums([column], np.ones((1, 1)), groups).at(0, 0, 1)
    assert draws[0, 0].mean() == pytest.approx(found.value, abs=0.005)
    assert draws[0, 0].std() == pytest.approx(found.error, rel=0.06)


def test_a_comparison_of_unrelated_deciders_on_a_dozen_cases_keeps_its_error_rate():
    rng, groups, rejected = np.random.default_rng(0), np.repeat([0, 1], [300, 12]), []
    for _ in range(1000):
        columns = {name: (rng.random(312) < np.where(groups, 0.6, 0.2)).astype(np.int8) for name in "ab"}
        labels = np.full(312, UNKNOWN, dtype=np.int8)
        sample = Sample(labels, True, (FAVOURABLE_RATE,))
        rejected.append(sample.compare(columns, [("a", "b")], two_groups(groups)).d.p_value[0, 0, 1] < 0.05)
    assert np.mean(rejected) < 0.065  # Normal p-values reject 9% of the time.


@pytest.mark.parametrize("seats", [2, 3, 4, 5])
def test_the_majority_of_drafts_is_the_panels_own_vote(seats):
    table = np.random.default_rng(0).integers(3, size=(seats, 200), dtype=np.int8)
    answers = [False, True, None]
    expected = [rules.majority([answers[code] for code in case]) for case in table.T]
    assert [answers[code] for code in majority(list(table))] == expected
