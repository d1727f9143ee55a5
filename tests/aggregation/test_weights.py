from itertools import product
from math import prod

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.errors import InputError
from fairpanel.panel import weights
from fairpanel.panel.weights import MECHANISMS, Fit, fit_members, pool, weighted_decision

OPINIONS, EVIDENCE, CONFIDENCE = np.array([[0.0, 1, 3]]), [0.9, 0.6, 0.3], [0.9, 0.8, 0.9]
shares = st.floats(0, 1)


def fit(*evidence, correlation=0.2):
    return Fit(rows=50, evidence=evidence, correlation=correlation, effective_members=None)


@pytest.mark.parametrize(
    ("mechanism", "correlation", "expected"),
    [
        ("mean", None, 1.333333),
        ("evidence", None, 0.833333),
        ("diversity", None, 0.883078),
        ("calibrated", None, 0.396396),
        ("hybrid", 0.5, 0.883078),
        ("hybrid", 0.49, 0.396396),
        ("hybrid", None, 0.396396),
    ],
)
def test_each_mechanism_gives_the_worked_value(mechanism, correlation, expected):
    pooled = pool(mechanism, OPINIONS, EVIDENCE, CONFIDENCE, correlation)
    assert pooled.estimate[0] == pytest.approx(expected, abs=1e-6)
    assert not pooled.fell_back[0]


def test_diversity_gives_the_worked_values():
    assert weights.diversity(OPINIONS)[0] == pytest.approx([0.791167, 0.748393, 0.907439], abs=1e-6)


@given(st.floats(-5, 5), st.lists(st.tuples(shares, shares), min_size=1, max_size=6))
def test_equal_opinions_are_returned_by_every_mechanism(opinion, seats):
    evidence, confidence = zip(*seats, strict=True)
    for mechanism in MECHANISMS:
        pooled = pool(mechanism, np.full((1, len(seats)), opinion), evidence, confidence)
        assert pooled.estimate[0] == pytest.approx(opinion)


@given(st.lists(st.tuples(st.floats(-5, 5), shares, shares), min_size=1, max_size=6))
def test_a_silent_seat_and_the_order_of_seats_change_nothing(seats):
    def estimates(rows):
        opinions, evidence, confidence = np.array(rows).T
        return [pool(mechanism, opinions[None], evidence, confidence).estimate[0] for mechanism in MECHANISMS]

    assert estimates([(np.nan, 0.7, np.nan), *reversed(seats)]) == pytest.approx(estimates(seats), abs=1e-4)


def test_zero_weights_fall_back_to_evidence_and_then_to_the_mean():
    opinions = np.array([[0.0, 1.0], [0.0, 1.0], [0.0, 1.0]])
    pooled = pool("calibrated", opinions, [[0, 1], [0, 0], [1, 1]], [[0, 0], [1, 1], [1, 1]])
    assert pooled.estimate.tolist() == [1.0, 0.5, 0.5]
    assert pooled.fell_back.tolist() == [True, True, False]


@pytest.mark.parametrize(("positive", "negative"), [(1, 2), (4, 1), (6, 1), (3, 3)])
def test_diversity_turns_any_split_of_hard_labels_into_a_tie(positive, negative):
    labels = [1.0] * positive + [0.0] * negative
    assert pool("diversity", np.array([labels])).estimate[0] == pytest.approx(0.5)
    assert weighted_decision("diversity", labels, None) is None


@pytest.mark.parametrize(("seats", "expected"), [(3, 0.784), (5, 0.83692)])
def test_a_majority_of_independent_agents_beats_each_of_them(seats, expected):
    right = [answers for answers in product((0.0, 1.0), repeat=seats) if weighted_decision("mean", answers, None)]
    assert sum(prod(0.7 if answer else 0.3 for answer in answers) for answers in right) == pytest.approx(expected)


def test_a_seat_with_a_better_record_can_outweigh_the_others():
    assert weighted_decision("mean", [0.8, 0.3, 0.3], None) is False
    assert weighted_decision("evidence", [0.8, 0.3, 0.3], fit(0.9, 0.5, 0.5)) is True


def test_the_calibrated_rule_discounts_a_seat_that_is_surer_than_its_record():
    assert weighted_decision("evidence", [0.99, 0.3, 0.3], fit(0.6, 0.7, 0.7)) is True
    assert weighted_decision("calibrated", [0.99, 0.3, 0.3], fit(0.6, 0.7, 0.7)) is False
    assert weighted_decision("hybrid", [0.99, 0.3, 0.3], fit(0.6, 0.7, 0.7, correlation=0.8)) is True


@pytest.mark.parametrize("probabilities", [[0.9, None, None], [None, None], [0.9, None], [0.7, 0.3, None]])
def test_a_tie_or_too_few_probabilities_is_no_decision(probabilities):
    assert weighted_decision("mean", probabilities, None) is None


def test_a_fitted_rule_without_a_fit_is_refused_with_the_fix():
    with pytest.raises(InputError, match=r"Set dataset\.calibration"):
        weighted_decision("calibrated", [0.9, 0.2], None)
    with pytest.raises(InputError, match='Did you mean "diversity"'):
        weighted_decision("diversty", [0.9, 0.2], None)


def test_a_fit_counts_only_the_rows_that_a_seat_answered():
    probabilities = np.array([[0.9, 0.5, np.nan], [0.8, np.nan, np.nan], [0.1, 0.7, np.nan], [0.6, 0.2, np.nan]])
    fitted = fit_members(probabilities, np.array([True, True, False, False]))
    assert fitted.evidence == pytest.approx((4 / 6, 2.5 / 5, 1 / 2))
    assert Fit.model_validate_json(fitted.model_dump_json()) == fitted


def test_error_correlation_matches_pairwise_pearson_with_gaps():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(200, 1)) + rng.normal(size=(200, 4))
    errors[rng.random(errors.shape) < 0.2] = np.nan
    expected = pd.DataFrame(errors).corr().to_numpy()[np.triu_indices(4, 1)].mean()
    assert weights.error_correlation(errors) == pytest.approx(expected)


def test_error_correlation_is_undefined_for_one_seat_or_for_seats_that_never_err():
    assert weights.error_correlation(np.arange(9.0)[:, None]) is None
    assert weights.error_correlation(np.zeros((9, 3))) is None


@pytest.mark.parametrize(("correlation", "expected"), [(0, 3), (1, 1), (0.25, 2), (-0.5, 3), (None, None)])
def test_effective_members_run_from_one_to_the_number_of_seats(correlation, expected):
    assert weights.effective_members(3, correlation) == expected
