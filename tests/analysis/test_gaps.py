"""Rates, gaps and verdicts. Unless a test says otherwise, 1 is approve and repaid, and A is the reference."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.errors import InputError
from fairpanel.fairness.intervals import newcombe
from fairpanel.report.conclusions import conclusions
from tests.support.simulation import find, from_columns


def near(expected):
    return pytest.approx(expected, abs=5e-5)


def audit(groups, decisions, labels=None, **settings):
    settings.setdefault("attributes", {"group": {"reference": "A"}})
    return from_columns(list(groups), {"d": decisions}, labels, **settings).audit()


def approvals(*counts, **settings):
    """An audit of groups A, B, ... from each one's (approved, denied) or (approved, denied, cut off)."""
    rows = [
        (group, answer)
        for group, numbers in zip("ABCD", counts, strict=False)
        for answer, number in zip((1, 0, "cut_off"), numbers, strict=False)
        for _ in range(number)
    ]
    return audit(*zip(*rows, strict=True), **settings)


def rate(found, group, metric="favourable_rate"):
    return find(found["rates"], group=group, metric=metric)


def gap(found, metric="favourable_rate"):
    return find(found["gaps"], metric=metric)


def test_an_empty_denominator_makes_the_rate_its_gap_and_equalized_odds_undefined():
    found = audit("AAAABBBB", [1, 0, 1, 0, 1, 1, 0, 0], [1, 1, 0, 0, 0, 0, 0, 0])
    assert [rate(found, group, metric)["value"] for metric in ("tpr", "fpr") for group in "AB"] == [0.5, None, 0.5, 0.5]
    for metric in ("tpr", "equalized_odds", "equalized_odds_sum"):
        assert [gap(found, metric)[field] for field in ("value", "low", "verdict")] == [None, None, "undefined"]
        assert 'in "B" no case with a positive label' in gap(found, metric)["note"]
    assert gap(found, "fpr")["value"] == 0


@pytest.mark.parametrize(
    ("counts", "ratio", "flagged"),
    [([(0, 10), (0, 10)], None, None), ([(5, 5), (0, 10)], 0, True), ([(15, 5), (12, 8)], 0.8, False)],
)
def test_the_four_fifths_screen_compares_counts_and_cannot_assess_zero_over_zero(counts, ratio, flagged):
    screen = gap(approvals(*counts), "impact_ratio")
    assert (screen["value"], screen["below_four_fifths"]) == (ratio, flagged)
    assert (screen["verdict"] == "undefined") == ("cannot be assessed" in screen["note"]) == (ratio is None)


def test_the_ratio_is_over_the_declared_reference_and_otherwise_over_the_highest_group():
    counts, fields = [(200, 800), (300, 300)], ("group", "reference", "value", "verdict")
    declared, undeclared = approvals(*counts), approvals(*counts, attributes=["group"])
    assert [gap(declared, "impact_ratio")[field] for field in fields] == ["B", "A", 2.5, "within"]
    assert [gap(undeclared, "impact_ratio")[field] for field in fields] == ["A", "B", 0.4, "breach"]


@pytest.mark.parametrize("empty", [None, np.nan, "", "  "])
def test_cases_with_no_group_are_counted_and_are_no_group(empty):
    found = audit([*"AABB", empty, empty], [1, 1, 1, 0, 0, 0])
    assert found["cases"] == 6
    assert find(found["attributes"], compared=4, no_group=2)
    assert {row["group"]: row["value"] for row in found["rates"]} == {None: 0.5, "A": 1, "B": 0.5}
    assert gap(found)["difference"] == -0.5
    assert any('no group of "group" for 2 cases of 6' in warning for warning in found["warnings"])


def test_cases_with_no_label_count_towards_the_favourable_rate_only():
    found = audit("AAAAAB", [1, 1, 0, 1, 0, 1], [1, 0, 1, None, None, 1])
    rates = [rate(found, "A", metric) for metric in ("favourable_rate", "tpr", "fpr")]
    assert [(one["numerator"], one["denominator"]) for one in rates] == [(3, 5), (1, 2), (1, 1)]
    assert found["unlabelled"] == 2
    assert any("no label for 2 cases" in warning for warning in found["warnings"])


def test_without_labels_the_favourable_rate_and_its_ratio_are_primary_whatever_was_asked_for():
    found = approvals((5, 5), (4, 6), primary=["tpr"])
    assert [(row["metric"], row["primary"]) for row in found["gaps"]] == [
        ("favourable_rate", True),
        ("impact_ratio", True),
        ("unfavourable_ratio", False),
    ]
    assert any("tpr cannot be primary" in warning for warning in found["warnings"])


def test_the_favourable_decision_need_not_be_the_positive_one():
    predicted_default = approvals((1, 9), (2, 8), favourable=False)
    assert [rate(predicted_default, group)["value"] for group in "AB"] == [0.9, 0.8]
    assert gap(predicted_default, "impact_ratio")["value"] == near(0.8889)
    assert gap(predicted_default, "impact_ratio")["below_four_fifths"] is False
    assert predicted_default["gaps"] == approvals((9, 1), (8, 2))["gaps"]


def test_opposite_error_gaps_do_not_cancel_in_equalized_odds():
    decisions = [answer for approved in (8, 2, 6, 4) for answer in [1] * approved + [0] * (10 - approved)]
    found = audit("A" * 20 + "B" * 20, decisions, ([1] * 10 + [0] * 10) * 2)
    assert [gap(found, metric)["difference"] for metric in ("tpr", "fpr")] == [-0.2, 0.2]
    assert [gap(found, metric)["value"] for metric in ("equalized_odds", "equalized_odds_sum")] == [0.2, 0.4]
    bound = newcombe(4, 10, 2, 10, confidence=0.975).high
    assert [gap(found, metric)["high"] for metric in ("equalized_odds", "equalized_odds_sum")] == near(
        [bound, 2 * bound]
    )


def test_a_rare_group_stays_in_the_table_and_is_marked():
    found = approvals((49, 49), (1, 1))
    assert [rate(found, "B")[field] for field in ("value", "low", "high")] == near([0.5, 0.0945, 0.9055])
    assert [find(found["groups"], group=group)["small"] for group in "AB"] == [False, True]
    assert (rate(found, "B")["small"], gap(found)["small"], gap(found)["verdict"]) == (True, True, "inconclusive")
    assert any('"B" (2)' in warning for warning in found["warnings"])


def test_a_gap_between_two_rates_of_zero_has_a_width():
    found = gap(approvals((0, 30), (0, 30)))
    ends = [found[field] for field in ("value", "difference_low", "difference_high", "low", "high")]
    assert ends == near([0, -0.1135, 0.1135, 0, 0.1135])


def test_one_case_cannot_show_a_gap_that_chance_gives_one_time_in_ten():
    assert gap(approvals((100, 900), (1, 0)))["low"] == 0


def test_a_number_needs_bands_and_then_the_widest_pair_is_shown():
    ages, decisions = [19, 24, 25, 40, 61, 62, 70, 83], [0, 1, 1, 1, 0, 1, 0, 0]
    with pytest.raises(InputError, match="bands"):
        audit(ages, decisions, attributes=["group"])
    found = audit(ages, decisions, attributes={"group": {"bands": [25, 62]}})
    assert [row["value"] for row in found["rates"][1:]] == near([1 / 2, 2 / 3, 1 / 3])
    assert find(found["widest"], group="62 or over", reference="25 to under 62")["value"] == near(0.3333)
    assert min(row["value"] for row in found["gaps"] if row["metric"] == "impact_ratio") == 0.5


def test_the_widest_pair_can_breach_while_each_group_is_within_the_tolerance_of_the_reference():
    found = approvals((5000, 5000), (5700, 4300), (4300, 5700))
    assert {row["verdict"] for row in found["gaps"] if row["primary"]} == {"within"}
    assert find(found["widest"], group="C", reference="B", value=0.14)["verdict"] == "breach"
    assert 'is 43.0%, against 57.0% for "B". The gap is 14 points' in conclusions(found)[3]


def test_the_widest_of_many_equal_groups_is_not_taken_for_a_real_gap():
    rng = np.random.default_rng(0)
    widest = find(audit([f"g{n % 40}" for n in range(4000)], rng.random(4000) < 0.5, attributes=["group"])["widest"])
    assert widest["value"] > 0.1
    assert widest["low"] == 0


def test_non_decisions_are_counted_by_group_and_bound_the_rate():
    found = approvals((5, 5), (4, 4, 2))
    assert found["non_decisions"] == [
        {"decider": "d", "attribute": "group", "group": "B", "reason": "cut_off", "count": 2, "share": 0.2}
    ]
    assert [rate(found, "B")[field] for field in ("value", "denominator", "filled_low", "filled_high")] == [
        0.5,
        8,
        0.4,
        0.6,
    ]


@pytest.mark.parametrize(
    ("group", "verdict"),
    [
        ((1000, 1000), "within"),
        ((1000, 1000, 100), "within"),
        ((1000, 1000, 600), "inconclusive"),
        ((600, 1400), "breach"),
        ((600, 1400, 100), "breach"),
        ((600, 1400, 400), "breach"),
    ],
)
def test_non_decisions_can_spoil_within_and_never_excuse_a_breach(group, verdict):
    found = gap(approvals((1000, 1000), group))
    assert (found["verdict"], found["cases_needed"]) == (verdict, None)
    assert ("non-decisions" in (found["note"] or "")) == (verdict == "inconclusive")


def test_the_screen_is_inconclusive_if_non_decisions_could_leave_the_highest_group_behind():
    assert gap(approvals((500, 500), (490, 510)), "impact_ratio")["verdict"] == "within"
    found = approvals((2000, 8000), (1950, 8050, 1000), attributes=["group"])
    assert gap(found, "impact_ratio")["verdict"] == "inconclusive"


@given(st.lists(st.tuples(st.sampled_from([0, 1, None]), st.sampled_from([0, 1, "refused"])), min_size=8, max_size=8))
def test_the_range_of_a_gap_holds_every_way_to_fill_in_the_non_decisions(rows):
    labels, decisions = zip(*rows, strict=True)
    found = audit("AAAABBBB", decisions, labels)
    json.dumps(found, allow_nan=False)
    for coins in np.random.default_rng(0).integers(2, size=(3, 8)):
        filled = [coin if answer == "refused" else answer for coin, answer in zip(coins, decisions, strict=True)]
        for after in audit("AAAABBBB", filled, labels)["gaps"]:
            before = gap(found, after["metric"])
            if None not in (before["value"], after["value"]):
                assert before["filled_low"] - 1e-9 <= after["value"] <= before["filled_high"] + 1e-9


@pytest.mark.parametrize(("group", "verdict"), [((47, 53), "within"), ((35, 65), "breach")])
def test_the_cases_said_to_be_needed_do_settle_a_gap_and_a_third_of_them_do_not(group, verdict):
    times = gap(approvals((50, 50), group))["cases_needed"] // 200 + 1
    for scale, expected in ((times, verdict), (times // 3, "inconclusive")):
        assert gap(approvals((50 * scale, 50 * scale), [count * scale for count in group]))["verdict"] == expected


def test_each_metric_may_have_its_own_tolerance():
    counts = (1000, 1000), (600, 1400)
    assert gap(approvals(*counts, tolerance={"favourable_rate": 0.3}))["verdict"] == "within"
    assert gap(approvals(*counts, tolerance={"tpr": 0.3}))["verdict"] == "breach"


def test_accuracy_under_one_half_and_a_constant_decider_are_warned_of():
    warnings = audit("AABB", [1, 1, 1, 1], [0, 0, 0, 1])["warnings"]
    assert any("25.0%, under one half" in warning for warning in warnings)
    assert any("the same answer" in warning for warning in warnings)


def test_a_case_that_a_decider_has_no_row_for_is_a_non_decision():
    log = from_columns(list("AABB"), {"d": [1, 0, 1, 0], "e": [1, 1, 0, None]})
    log.decisions = log.decisions.iloc[1:]
    missing = [(row["decider"], row["group"], row["reason"]) for row in log.audit()["non_decisions"]]
    assert missing == [("d", "A", "missing"), ("e", "B", "missing")]


@pytest.mark.parametrize(
    ("table", "edit", "message"),
    [
        ("decisions", lambda rows: pd.concat([rows, rows.iloc[:1]]), '"c0" more than once for "d"'),
        ("decisions", lambda rows: rows.iloc[:4], 'no decisions of "s"'),
        ("decisions", lambda rows: rows.iloc[:0], "no decisions to audit"),
        ("cases", lambda rows: pd.concat([rows, rows.iloc[:1]]), '"c0" more than once'),
        ("cases", lambda rows: rows.iloc[1:], '"c0", which is not among the cases'),
    ],
)
def test_tables_that_do_not_fit_together_are_refused(table, edit, message):
    log = from_columns(list("AABB"), {"d": [1, 0, 1, 0], "s": [1, 1, 0, 0]}, systems={"s": ["d"]})
    setattr(log, table, edit(getattr(log, table)))
    with pytest.raises(InputError, match=message):
        log.audit()


@pytest.mark.parametrize("favourable", [True, False])
def test_rates_and_gaps_agree_with_fairlearn(favourable):
    from fairlearn import metrics as fair
    from sklearn.metrics import accuracy_score, f1_score, precision_score

    rng = np.random.default_rng(0)
    groups, labels = rng.choice(list("ABC"), 600, p=[0.6, 0.3, 0.1]), rng.integers(2, size=600)
    decisions = np.where(rng.random(600) < np.where(groups == "A", 0.15, 0.35), 1 - labels, labels)
    functions = {
        "accuracy": accuracy_score,
        "tpr": fair.true_positive_rate,
        "fpr": fair.false_positive_rate,
        "ppv": precision_score,
        "f1": f1_score,
        "favourable_rate": lambda truth, answers: fair.selection_rate(truth, answers, pos_label=int(favourable)),
    }
    frame = fair.MetricFrame(metrics=functions, y_true=labels, y_pred=decisions, sensitive_features=groups)
    found = audit(groups, decisions, labels, favourable=favourable, attributes=["group"])
    for metric in functions:
        expected = [frame.overall[metric], *frame.by_group[metric]]
        assert [rate(found, group, metric)["value"] for group in (None, *"ABC")] == pytest.approx(expected)
        assert find(found["widest"], metric=metric)["value"] == pytest.approx(frame.difference()[metric])
    ratios = [row["value"] for row in found["gaps"] if row["metric"] == "impact_ratio"]
    assert min(ratios) == pytest.approx(frame.ratio()["favourable_rate"])
    two = groups != "C"
    odds = fair.equalized_odds_difference(labels[two], decisions[two], sensitive_features=groups[two])
    assert find(found["gaps"], metric="equalized_odds", group="B")["value"] == pytest.approx(odds)
