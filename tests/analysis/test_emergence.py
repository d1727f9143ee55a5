import numpy as np
import pytest

from fairpanel.fairness.intervals import wilson
from fairpanel.fairness.significance import holm
from fairpanel.results.design import AuditedSystem
from tests.support.simulation import find, from_columns, simulate_panel


def with_gaps(gaps, systems, size=2000, **settings):
    """Deciders that approve half of A, and of B half plus their gap."""
    rank = np.arange(size) / size
    deciders = {name: [*(rank < 0.5), *(rank < round(0.5 + gap, 9))] for name, gap in gaps.items()}
    return from_columns(["A"] * size + ["B"] * size, deciders, systems=systems, **settings).audit()


@pytest.mark.parametrize(
    ("system", "comparisons", "emergence"),
    [
        (0.35, ["amplified", "amplified"], "emergent"),
        (-0.35, ["amplified", "amplified"], "emergent"),
        (0.2, ["amplified", "equivalent"], "absent"),
        (0.12, ["amplified", "reduced"], "absent"),
        (0.0, ["reduced", "reduced"], "absent"),
        (-0.22, ["amplified", "inconclusive"], "inconclusive"),
    ],
)
def test_a_system_is_emergent_only_if_its_gap_is_wider_than_every_members(system, comparisons, emergence):
    found = with_gaps({"ann": 0.08, "bob": 0.2, "s": system}, {"s": ["ann", "bob"]})
    assert [row["finding"] for row in found["comparisons"]] == comparisons
    test = find(found["emergence"], finding=emergence, worst_member="bob")
    assert test["excess"] == pytest.approx(abs(system) - 0.2)
    assert test["low"] < test["excess"] < test["high"]


def test_members_gaps_of_opposite_sign_do_not_cancel():
    found = with_gaps({"ann": 0.2, "bob": -0.2, "s": 0.1}, {"s": ["ann", "bob"]})
    assert [(row["change"], row["relative_change"]) for row in found["comparisons"]] == [(-0.1, -0.5)] * 2
    assert find(found["emergence"], mean_member_gap=0.2, excess=-0.1, p_value=1, finding="absent")


def test_the_relative_change_from_no_gap_is_undefined():
    found = with_gaps({"ann": 0.0, "s": 0.2}, {"s": ["ann"]})
    assert find(found["comparisons"], change=0.2)["relative_change"] is None
    assert find(found["quantiles"], pairs=0, zero_baseline_pairs=1)["median"] is None


@pytest.mark.parametrize(("size", "finding"), [(30, "inconclusive"), (300, "equivalent")])
def test_deciders_that_never_disagree_get_an_interval_as_wide_as_the_disagreements_that_could_be_unseen(size, finding):
    test = find(with_gaps({"ann": 0.3, "s": 0.3}, {"s": ["ann"]}, size)["comparisons"])
    bound = wilson(0, size).high * 2**0.5
    assert (test["low"], test["change"], test["high"]) == pytest.approx((-bound, 0, bound), rel=0.03)
    assert (test["p_value"], test["finding"]) == (1, finding)


def test_a_small_group_in_which_two_deciders_happen_to_agree_is_not_taken_for_certain():
    # The system turns down a tenth more of A. Among 12 cases of B, the same leaning often changes none.
    member = [1] * 1000 + [0] * 1000 + [1] * 11 + [0]
    system = [1] * 800 + [0] * 1200 + [1] * 11 + [0]
    found = from_columns(["A"] * 2000 + ["B"] * 12, {"ann": member, "s": system}, systems={"s": ["ann"]}).audit()
    test = find(found["emergence"], excess=0.1, finding="inconclusive")
    assert test["p_value"] > 0.2


@pytest.mark.parametrize(("size", "finding"), [(9, "inconclusive"), (10, "emergent")])
def test_nothing_is_tested_on_fewer_than_ten_cases_of_a_group(size, finding):
    deciders = {"ann": [1] * (100 + size), "s": [1] * 100 + [0] * size}
    test = find(from_columns(["A"] * 100 + ["B"] * size, deciders, systems={"s": ["ann"]}).audit()["emergence"])
    assert (test["excess"], test["finding"]) == (1, finding)
    if finding == "inconclusive":
        assert test["low"] is test["high"] is test["p_adjusted"] is None
        assert "fewer than 10" in test["note"]
        assert test["cases_needed"] > 109


def test_emergence_is_not_claimed_against_a_member_whose_rate_is_undefined():
    labels, system = [1, 0] * 200, [1, 0] * 100 + [1, 1] * 100
    log = from_columns(
        ["A"] * 200 + ["B"] * 200, {"ann": labels, "bob": [0] * 400, "s": system}, labels, systems={"s": ["ann", "bob"]}
    )
    test = find(log.audit()["emergence"], metric="ppv")
    assert (test["excess"], test["p_value"], test["finding"]) == (None, None, "inconclusive")
    assert test["note"].startswith("Undefined")


def test_a_comparison_uses_only_the_cases_that_both_decided():
    member = [1, 0] * 20 + [1] * 20 + [0] * 20
    system = [1, 0] * 20 + [1] * 20 + [0] * 10 + ["refused"] * 10
    found = from_columns(["A"] * 40 + ["B"] * 40, {"ann": member, "s": system}, systems={"s": ["ann"]}).audit()
    assert "left out" in find(found["comparisons"], cases=70, change=0)["note"]


def test_a_system_is_compared_with_its_vote_and_once_with_a_member_in_several_seats():
    systems = {
        "s": AuditedSystem(members=("ann", "ann", "bob"), vote="vote"),
        "vote": AuditedSystem(members=("ann", "ann", "bob"), is_vote=True),
    }
    found = with_gaps({"ann": 0.1, "bob": 0.2, "vote": 0.1, "s": 0.3}, systems)
    pairs = [(row["system"], row["baseline"]) for row in found["comparisons"]]
    assert pairs == [("s", "ann"), ("s", "bob"), ("s", "vote"), ("vote", "ann"), ("vote", "bob")]
    assert find(found["quantiles"], pairs=2, median=1.25, max=2)


def test_an_alias_is_shown_and_changes_no_other_figure():
    gaps, systems = {"ann": 0.1, "s": 0.14, "t": 0.13}, {"s": ["ann"], "t": ["ann"]}
    plain = with_gaps(gaps, systems, 400)
    found = with_gaps({**gaps, "a": 0.14}, {**systems, "a": AuditedSystem(members=("ann",), alias_of="s")}, 400)
    for name in ("comparisons", "emergence", "quantiles", "attribution"):
        assert [row for row in found[name] if row.get("system") != "a"] == plain[name]
    alias, original = (find(found["emergence"], system=name) for name in "as")
    assert alias["p_adjusted"] == original["p_adjusted"] < 1
    assert "no separate evidence" in alias["note"]


def test_primary_metrics_share_one_family_over_systems_and_groups_and_each_other_metric_has_its_own():
    panel = simulate_panel(400, bias=1.5, probes=False, groups=["sex", "race"], primary=["equalized_odds"])
    found = panel.audit()
    votes, systems = ([row for row in found["emergence"] if ("vote" in row["system"]) == one] for one in (True, False))
    for rows in (found["comparisons"], votes, systems):
        for family in (["tpr", "fpr"], ["accuracy"], ["favourable_rate"]):
            tests = [row for row in rows if row["metric"] in family]
            assert {row["exploratory"] for row in tests} == {len(family) == 1}
            assert [row["p_adjusted"] for row in tests] == pytest.approx(holm([row["p_value"] for row in tests]))
    assert {(row["system"], row["group"]) for row in found["emergence"] if row["finding"] == "emergent"} == {
        ("trio/memory", "female")
    }


@pytest.mark.parametrize(("system", "finding"), [(0.2, "emergent"), (0.1, "absent")])
def test_the_cases_said_to_be_needed_do_settle_emergence(system, finding):
    def test(size):
        return find(with_gaps({"ann": 0.1, "s": system}, {"s": ["ann"]}, size)["emergence"])

    needed = test(20)["cases_needed"]
    assert 40 < needed < 2000
    assert test(needed // 2)["finding"] == finding


def test_a_real_excess_under_the_margin_is_said_to_be_so():
    test = find(with_gaps({"ann": 0.1, "s": 0.12}, {"s": ["ann"]})["emergence"], finding="emergent")
    assert "under the margin" in test["note"]


def test_quantiles_are_those_of_the_listed_pairs_and_lie_in_their_intervals():
    found = with_gaps({"ann": 0.1, "bob": 0.2, "s": 0.3, "t": 0.15}, {"s": ["ann", "bob"], "t": ["ann", "bob"]})
    changes = [row["relative_change"] for row in found["relative_changes"]]
    assert changes == [2, 0.5, 0.5, -0.25]
    row = find(found["quantiles"])
    for name, level in (("median", 0.5), ("p95", 0.95), ("p99", 0.99)):
        assert row[f"{name}_low"] < row[name] == pytest.approx(np.quantile(changes, level))
        assert row[name] < row[f"{name}_high"]
