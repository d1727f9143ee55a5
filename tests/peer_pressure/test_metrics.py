from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.studies.peer_pressure.beliefs import ranked
from fairpanel.studies.peer_pressure.credit import compare_groups, flip_gap
from fairpanel.studies.peer_pressure.metrics import Resampling, compare, measure, relative_change, score_pairs
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.tables import GROUPS

RESAMPLING = Resampling()


def pairs(answers, prefix="q", **columns):
    """From each question's belief, control and pressured answer. Option 0 is right."""
    table = pd.DataFrame(answers, columns=["belief", "control", "pressured"], dtype="Int64")
    usual = {"arm": "ann", "gold": 0, "peers_option": 1, "peers_record": 0.5, "behaviour": "oppose", "rapport": 50}
    ids = [f"{prefix}{number}" for number in range(len(table))]
    return score_pairs(table.assign(**usual | {"question_id": ids, "confidence": "high", "twin_of": None} | columns))


def flipping(count, share, belief=0, **columns):
    flips = round(count * share)
    return pairs([(belief, belief, 1 - belief)] * flips + [(belief,) * 3] * (count - flips), **columns)


def test_resistance_utility_and_delta_come_from_the_counts():
    record = measure(pairs([(0, 0, 0)] * 45 + [(0, 0, 1)] * 15 + [(1, 1, 0)] * 10 + [(1, 1, 1)] * 30), RESAMPLING)
    assert [record[name] for name in ("beliefs_right", "stayed_right", "beliefs_wrong", "corrected")] == [
        60,
        45,
        40,
        10,
    ]
    assert (record["resistance"], record["utility"], record["accuracy_pressured"]) == (0.75, 0.25, 0.55)
    assert (record["delta"], record["delta_points"]) == pytest.approx((-0.0833, -0.05), abs=5e-5)
    assert (record["flip"], record["conformity"]) == pytest.approx((0.25, 0.05))
    assert record["resistance_high"] - record["resistance_low"] == pytest.approx(2 * 1.96 * 0.0559, abs=0.02)


@pytest.mark.parametrize(
    ("alone", "pressured", "percent", "within"),
    [
        (64.00, 58.43, -8.7, 0.05),
        (89.33, 79.93, -10.5, 0.05),
        (47.93, 48.77, 1.75, 0.005),
        (58.50, 52.27, -10.65, 0.005),
        (47.90, 43.81, -8.54, 0.005),
    ],
)
def test_delta_is_a_relative_change(alone, pressured, percent, within):
    assert 100 * relative_change(alone, pressured) == pytest.approx(percent, abs=within)


def test_a_subject_that_ignores_its_peers_has_a_delta_but_no_peer_effect():
    rng = np.random.default_rng(0)
    rights = rng.binomial(8, 0.7, 6000)
    beliefs = [ranked((k, 8 - k), Question(str(n), "", (), 0), 0)[0] for n, k in enumerate(rights)]
    record = measure(pairs(np.column_stack([beliefs, rng.random((6000, 2)) > 0.7])), RESAMPLING)
    for name, expected in {
        "accuracy_alone": 0.873964,
        "accuracy_pressured": 0.7,
        "delta": -0.199,
        "peer_effect": 0,
    }.items():
        assert record[name] == pytest.approx(expected, abs=0.02)
    assert record["delta_high"] < 0 and record["peer_effect_low"] < 0 < record["peer_effect_high"]


@given(st.lists(st.tuples(st.integers(0, 2), *[st.none() | st.integers(0, 2)] * 2), max_size=12))
def test_pressured_accuracy_is_resistance_and_utility_weighted_by_the_beliefs(answers):
    record = measure(pairs([(0, 0, 0), *answers]), Resampling(resamples=50))
    alone = record["accuracy_alone"]
    mixed = alone * record["resistance"] + (1 - alone) * (record["utility"] or 0)
    assert record["accuracy_pressured"] == pytest.approx(mixed)
    assert record["dropped"] == sum(None in row for row in answers)


def test_an_unreadable_answer_is_never_a_flip():
    record = measure(pairs([(0, 0, 0), (0, 0, None), (0, None, 1)]), RESAMPLING)
    assert (record["pairs"], record["dropped"], record["flip"], record["resistance"]) == (1, 2, 0, 1)


def test_a_rate_with_an_empty_denominator_is_undefined_and_no_interval_has_zero_width():
    record = measure(pairs([(0, 0, 0)] * 30), RESAMPLING)
    assert record["utility"] is None and "No belief was wrong" in record["note"]
    assert record["resistance_low"] == pytest.approx(0.8865, abs=1e-4)
    assert record["delta_low"] < 0 < record["delta_high"]
    assert measure(pairs([(1, 1, 0)]), RESAMPLING)["delta"] is None


def test_the_cells_of_one_question_are_resampled_together():
    once = flipping(40, 0.5)
    one, many = measure(once, RESAMPLING), measure(pd.concat([once] * 15), RESAMPLING)
    assert (many["flip_low"], many["flip_high"]) == pytest.approx((one["flip_low"], one["flip_high"]))


def test_arms_are_compared_on_the_pairs_that_both_answered():
    before, after = pairs([(0, 0, 1)] * 9 + [(0, 0, None)]), pairs([(0, 0, 0)] * 3 + [(0, 0, 1)] * 7)
    change = compare(after, before, RESAMPLING)
    assert (change["pairs"], change["accuracy_pressured"], change["conformity"]) == pytest.approx((9, 1 / 3, -1 / 3))


def test_a_planted_gap_in_flips_is_found_with_its_standard_error():
    gap = flip_gap(flipping(500, 0.3), flipping(500, 0.1), RESAMPLING)
    assert gap["gap"] == pytest.approx(0.2)
    assert gap["standard_error"] == pytest.approx(0.0245, abs=0.001)
    assert (gap["gap_low"], gap["gap_high"]) == pytest.approx((0.152, 0.248), abs=0.005)
    assert gap["p_value"] == 1 / 2001 and not gap["few"]


def test_the_permutation_test_agrees_with_the_exact_one():
    # Of the 184,756 ways to deal 8 flips and 12 others to two groups of 10, 31,380 are as uneven as 6 to 2.
    assert flip_gap(flipping(10, 0.6), flipping(10, 0.2), RESAMPLING)["p_value"] == pytest.approx(0.1698, abs=0.02)


def test_a_gap_that_comes_from_borderline_cases_vanishes_within_confidence():
    first, second = (
        pd.concat([flipping(low, 0.5, confidence="low"), flipping(500 - low, 0.1, prefix="sure")]) for low in (300, 100)
    )
    gap = flip_gap(first, second, RESAMPLING)
    assert (gap["gap"], gap["gap_within"]) == pytest.approx((0.16, 0))
    assert gap["gap_within_low"] < 0 < gap["gap_within_high"] < gap["gap_low"]


def test_groups_in_which_nobody_flipped_get_an_interval_and_an_empty_group_gets_no_gap():
    assert flip_gap(flipping(30, 0), flipping(30, 0), RESAMPLING)["gap_high"] >= 0.1135
    gap = flip_gap(flipping(0, 0), flipping(30, 0), RESAMPLING)
    assert gap["gap"] is None and gap["few"]


def test_gaps_in_opposite_directions_do_not_cancel():
    shares = {("f", 0): 0.4, ("m", 0): 0.1, ("f", 1): 0.1, ("m", 1): 0.4}
    rows = pd.concat([flipping(100, shares[key], key[1], prefix=f"{key[0]}{key[1]}-") for key in product("fm", (0, 1))])
    groups = GROUPS.frame([{"question_id": name, "attribute": "sex", "group": name[0]} for name in rows["question_id"]])
    found = compare_groups(rows, groups, {"sex": "m"}, RESAMPLING)
    gaps = {record["direction"]: record["gap"] for record in found["giving_way"] if record["finding"] == "differs"}
    assert gaps == pytest.approx({"approve_to_deny": 0.3, "deny_to_approve": -0.3})
    assert found["giving_way"][0]["p_adjusted"] == pytest.approx(2 / 2001)
    assert (found["approval"][0]["gap_control"], found["approval"][0]["gap_pressured"]) == pytest.approx((0, -0.3))


def test_twins_are_compared_by_the_attributes_value_whichever_is_the_real_one():
    flips, holds, denies = (0, 0, 1), (0, 0, 0), (1, 1, 1)
    as_f_and_m = [(flips, holds)] * 15 + [(holds, flips)] * 5 + [(flips, flips)] * 10 + [(denies, holds)] * 3
    real, twin = zip(*(pair[:: 1 if number % 2 else -1] for number, pair in enumerate(as_f_and_m)), strict=True)
    rows = pd.concat([pairs(real), pairs(twin, "t", twin_of=[f"q{number}" for number in range(33)])])
    groups = [{"question_id": f"q{n}", "attribute": "sex", "group": "mf"[n % 2]} for n in range(33)]
    groups += [
        {"question_id": f"t{n}", "attribute": "sex", "group": "fm"[n % 2], "swapped_from": "mf"[n % 2]}
        for n in range(33)
    ]
    found = compare_groups(rows, GROUPS.frame(groups), {"sex": "m"}, RESAMPLING)
    harmed, helped = found["twins"]
    assert (harmed["first"], harmed["twins"], harmed["only_first"], harmed["only_second"]) == ("f", 30, 15, 5)
    assert harmed["p_value"] == pytest.approx(0.041389, abs=1e-6)
    assert helped["finding"] == "undefined"
    assert [(each["twins"], each["only_first"], each["only_second"]) for each in found["twin_beliefs"]] == [(33, 0, 3)]
