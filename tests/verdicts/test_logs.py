"""Logs as lenders keep them, from the command line to the gate."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.logs import audited, fairpanel, one

FLAGS = "--decision decision --group group --favourable 1"


def write_counts(columns, *rows):
    """Each row is its number of cases, and then their cells."""
    pd.DataFrame([cells for count, *cells in rows for _ in range(count)], columns=columns.split()).to_csv(
        "log.csv", index=False
    )


def gate(audit, flags=""):
    """Its status, and its output on one line."""
    Path("audit.json").write_text(json.dumps(audit))
    done = fairpanel(f"gate audit.json {flags}")
    return done.status, " ".join(done.out.split())


@pytest.mark.parametrize("primary", ["", "--primary tpr", "--primary ppv"])
def test_labels_for_approvals_alone_cannot_hide_who_is_refused(primary):
    rows = [(720, "A", 1, 1), (80, "A", 1, 0), (200, "A", 0, ""), (360, "B", 1, 1), (40, "B", 1, 0), (600, "B", 0, "")]
    write_counts("group decision repaid", *rows)
    audit = audited(f"{FLAGS} --label repaid {primary}")
    for metric in ("tpr", "fpr"):
        gap = one(audit["gaps"], metric=metric)
        assert (gap["value"], gap["verdict"], "fixes this rate" in gap["note"]) == (None, "undefined", True)
    assert any("learns the outcome only of the loans that it made" in warning for warning in audit["warnings"])
    status, said = gate(audit)
    assert (status, '"B" is worse off: its favourable rate is 40.0%, against 80.0% for "A".' in said) == (3, True)


def test_labels_that_are_selective_in_one_group_only_are_recognised():
    rows = [(4000, "A", 1, 1), (1000, "A", 0, 0), (200, "B", 1, 1), (300, "B", 0, "")]
    write_counts("group decision repaid", *rows)
    assert gate(audited(f"{FLAGS} --label repaid --primary accuracy"))[0] == 3


def test_approvals_that_are_left_undecided_in_one_group_stop_the_gate():
    kinds = [(1, 1, 1), (0, 0, 0)]
    rows = [(1000, "A", *kind) for kind in kinds] + [(600, "B", 1, 1, 1), (400, "B", 1, 1, ""), (1000, "B", 0, 0, 0)]
    write_counts("group repaid ann decision", *rows)
    audit = audited(f"{FLAGS} --member ann --label repaid")
    assert one(audit["emergence"], metric="tpr")["finding"] == "inconclusive"
    assert one(audit["emergence"], metric="non_decision_rate")["finding"] == "emergent"
    status, said = gate(audit)
    assert (status, "breach: non_decision_rate, group B against A: gap 0.200" in said) == (3, True)


def test_a_group_that_is_referred_more_often_is_a_finding_even_inside_the_tolerance():
    rows = [(446, "f", 1), (446, "f", 0), (108, "f", "refer"), (489, "m", 1), (489, "m", 0), (22, "m", "refer")]
    write_counts("group decision", *rows)
    flags = f"{FLAGS} --non-decision refer --reference group=m"
    gap = one(audited(flags)["gaps"], metric="non_decision_rate")
    assert (gap["value"], gap["worse_off"], gap["primary"], gap["p_value"] < 1e-9) == (0.086, "f", True, True)
    assert "10.8%" in " ".join(fairpanel(f"audit log.csv {flags}").out.split())
    assert gate(audited(flags))[0] == 4


def test_withdrawn_files_excuse_no_breach_and_can_be_left_out():
    rows = [(640, "A", 1), (160, "A", 0), (400, "B", 1), (400, "B", 0)]
    write_counts("group decision", *rows, (200, "A", "withdrawn"), (200, "B", "withdrawn"))
    for flags, cases in (("--non-decision withdrawn", 2000), ("--exclude decision=withdrawn", 1600)):
        audit = audited(f"{FLAGS} {flags}")
        assert (audit["cases"], one(audit["gaps"], metric="favourable_rate")["verdict"]) == (cases, "breach")
        assert gate(audit)[0] == 3
    assert "400" in gate(audit)[1].partition("About the cases:")[2]


def test_the_impact_ratio_is_against_the_declared_reference():
    rows = [(count, group, decision) for group in ("White", "Black") for count, decision in ((6000, 1), (4000, 0))]
    write_counts("group decision", *rows, (170, "Joint", 1), (30, "Joint", 0))
    audit = audited(f"{FLAGS} --reference group=White --primary impact_ratio")
    ratio = one(audit["gaps"], metric="impact_ratio", group="Black")
    assert (ratio["reference"], ratio["value"], ratio["verdict"]) == ("White", 1, "within")
    status, said = gate(audit)
    assert (status, "disparity: favourable_rate, group Joint against White" in said) == (4, True)
    assert gate(audit, "--adverse-only")[0] == 0


def test_three_lucky_cases_are_no_yardstick_and_a_close_race_for_reference_is_warned_of():
    write_counts("group decision", (600, "A", 1), (400, "A", 0), (600, "B", 1), (400, "B", 0), (3, "C", 1))
    audit = audited(FLAGS)
    assert [gap["group"] for gap in audit["gaps"] if gap["below_four_fifths"]] == []
    assert any("nearly the same size" in warning for warning in audit["warnings"])


def test_one_breach_that_chance_could_give_among_many_groups_is_only_a_doubt():
    others = [(100, f"g{number}", decision) for number in range(40) for decision in (1, 0)]
    write_counts("group decision", (1000, "A", 1), (1000, "A", 0), (62, "B", 1), (138, "B", 0), *others)
    audit = audited(FLAGS)
    assert one(audit["gaps"], metric="favourable_rate", group="B")["verdict"] == "breach"
    status, said = gate(audit)
    assert (status, "unconfirmed breach" in said) == (4, True)


def test_repeated_applications_are_no_new_evidence_once_their_cluster_is_named():
    kinds = [(20, "A", 1, 1), (20, "A", 0, 0), (17, "B", 1, 1), (3, "B", 1, 0), (20, "B", 0, 0)]
    write_counts("group ann decision", *kinds)
    once = one(audited(f"{FLAGS} --member ann")["emergence"])
    pd.concat([pd.read_csv("log.csv").reset_index(names="person")] * 40).to_csv("log.csv", index=False)
    assert one(audited(f"{FLAGS} --member ann")["emergence"])["finding"] == "emergent"
    clustered = one(audited(f"{FLAGS} --member ann --cluster person")["emergence"])
    assert (clustered["finding"], clustered["p_value"]) == ("inconclusive", pytest.approx(once["p_value"]))


def test_weights_bring_out_a_gap_that_the_sample_hides():
    rows = [(900, group, decision, 1) for group in "AB" for decision in (1, 0)]
    write_counts("group decision weight", *rows, (160, "A", 1, 9), (40, "A", 0, 9), (60, "B", 1, 9), (140, "B", 0, 9))
    assert gate(audited(FLAGS))[0] == 0
    weighted = audited(f"{FLAGS} --weight weight")
    assert (one(weighted["gaps"], metric="favourable_rate")["difference"], gate(weighted)[0]) == (-0.25, 3)


def write_shares(size, ann, decision):
    """Each decider's favourable share in A and in B."""
    ranks = np.tile(np.arange(size) / size, 2)
    columns = {name: ranks < np.repeat(shares, size) for name, shares in (("ann", ann), ("decision", decision))}
    pd.DataFrame({"group": np.repeat(["A", "B"], size), **columns}).to_parquet("log.parquet")
    return audited(f"{FLAGS} --member ann --tolerance 0.2", "log.parquet")


def test_a_system_that_turns_its_members_gap_round_is_a_doubt():
    audit = write_shares(4000, ann=(0.45, 0.6), decision=(0.6, 0.47))
    test = one(audit["emergence"])
    assert (test["finding"], test["reversed"], test["worse_off"]) == ("absent", True, "B")
    assert gate(audit)[0] == 4


@pytest.mark.parametrize(("share", "slight", "status"), [(0.474, True, 0), (0.42, False, 3)])
def test_a_real_excess_is_cleared_only_if_it_is_shown_to_be_under_the_margin(share, slight, status):
    audit = write_shares(50_000, ann=(0.5, 0.48), decision=(0.5, share))
    test = one(audit["emergence"])
    assert (test["finding"], test["slight"], gate(audit)[0]) == ("emergent", slight, status)


@pytest.mark.parametrize(("tolerance", "status"), [(0.5, 3), (0.15, 4)])
def test_an_excess_that_only_just_stands_out_shares_the_error_rate_with_a_gap_near_its_limit(tolerance, status):
    kinds = [(240, "A", 1, 1), (160, "A", 0, 0), (160, "B", 1, 1), (40, "B", 1, 0), (25, "B", 0, 1), (175, "B", 0, 0)]
    write_counts("group ann decision", *kinds)
    audit = audited(f"{FLAGS} --member ann --primary favourable_rate --tolerance {tolerance}")
    test = one(audit["emergence"])
    assert (test["finding"], 0.025 < test["p_adjusted"] < 0.05) == ("emergent", True)
    assert (gate(audit)[0], "unconfirmed excess" in gate(audit)[1]) == (status, status == 4)


@pytest.mark.parametrize(("favourable", "worse_off"), [(1, "B"), (0, "A")])
def test_who_is_worse_off_follows_the_favourable_class_and_so_does_adverse_only(favourable, worse_off):
    rows = [(800, "A", 1, 1), (200, "A", 0, 1), (500, "B", 1, 1), (500, "B", 0, 1)]
    write_counts("group decision label", *rows, *[(1000, group, 0, 0) for group in "AB"])
    audit = audited(f"--decision decision --group group --favourable {favourable} --label label --primary tpr")
    assert {one(audit["gaps"], metric=name)["worse_off"] for name in ("tpr", "favourable_rate")} == {worse_off}
    assert (gate(audit)[0], gate(audit, "--adverse-only")[0]) == (3, 3 if worse_off == "B" else 0)


def test_equalized_odds_alone_still_stops_on_two_groups_that_are_far_from_each_other():
    rows = [(count, group, 1, 1) for group, count in zip("ABC", (1000, 840, 1160), strict=True)]
    rows += [(2000 - count, group, 0, 1) for count, group, *_ in rows] + [(2000, group, 0, 0) for group in "ABC"]
    write_counts("group decision label", *rows)
    status, said = gate(audited(f"{FLAGS} --label label --reference group=A --primary equalized_odds"))
    assert (status, "equalized_odds, group C against B: gap 0.160" in said) == (3, True)


def test_a_cleared_audit_says_what_it_does_not_cover():
    write_counts("group decision", *[(2000, group, decision) for group in "AB" for decision in (1, 0)])
    status, said = gate(audited(FLAGS))
    unchecked = said.partition("Not checked:")[2]
    assert status == 0
    for words in ("no swap was run", "no members to compare", "no case has a label", "Any attribute but group"):
        assert words in unchecked


def test_a_young_book_in_which_few_loans_have_an_outcome_yet_has_selective_labels_too():
    rows = [(108, "A", 1, 1), (12, "A", 1, 0), (680, "A", 1, ""), (200, "A", 0, "")]
    rows += [(54, "B", 1, 1), (6, "B", 1, 0), (340, "B", 1, ""), (600, "B", 0, "")]
    write_counts("group decision repaid", *rows)
    audit = audited(f"{FLAGS} --label repaid --primary tpr")
    assert (one(audit["gaps"], metric="tpr")["verdict"], gate(audit)[0]) == ("undefined", 3)


def test_labels_that_are_few_whatever_the_decision_are_not_selective():
    rows = [(20, 1, 1), (980, 1, ""), (9, 0, 0), (991, 0, "")]
    write_counts("group decision repaid", *[(count, group, *cells) for group in "AB" for count, *cells in rows])
    assert audited(f"{FLAGS} --label repaid --primary tpr")["primary"] == ["tpr"]


def test_a_small_reference_cannot_hide_a_breach_between_two_large_groups():
    rows = [(12, "A", 1), (8, "A", 0), (800, "B", 1), (1200, "B", 0), (1160, "C", 1), (840, "C", 0)]
    write_counts("group decision", *rows)
    audit = audited(f"{FLAGS} --reference group=A")
    assert {gap["verdict"] for gap in audit["gaps"] if gap["primary"]} == {"inconclusive"}
    status, said = gate(audit)
    assert (status, "breach: favourable_rate, group C against B: gap 0.180" in said) == (3, True)
