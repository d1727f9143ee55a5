"""Small logs whose figures can be worked out on paper, each of which a careless audit gets wrong."""

import codecs
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

from tests.support.logs import audited, fairpanel, one, refusal, write

PLAIN = "--decision decision --group group --favourable 1"
LABELLED = f"{PLAIN} --label label --reference group=A"


def approvals(approved, of):
    return [1] * approved + [0] * (of - approved)


def write_approvals(a, b):
    write("log.csv", group=["A"] * a[1] + ["B"] * b[1], decision=approvals(*a) + approvals(*b))


def rate(audit, group, metric="favourable_rate"):
    return one(audit["rates"], group=group, metric=metric)


def fraction(record):
    return record["numerator"], record["denominator"]


def test_an_empty_denominator_leaves_the_rate_and_its_gaps_undefined():
    write("log.csv", group="A,A,A,A,B,B,B,B", label="1,1,0,0,0,0,0,0", decision="1,0,1,0,1,1,0,0")
    audit = audited(LABELLED)
    assert [rate(audit, group, "tpr")["value"] for group in "AB"] == [0.5, None]
    assert [rate(audit, group, "fpr")["value"] for group in "AB"] == [0.5, 0.5]
    for metric in ("tpr", "equalized_odds"):
        gap = one(audit["gaps"], metric=metric)
        assert (gap["value"], gap["verdict"]) == (None, "undefined")
        assert '"B"' in gap["note"]


@pytest.mark.parametrize(
    ("a", "b", "gap", "ratio", "flagged"),
    [((0, 10), (0, 10), 0, None, None), ((5, 10), (0, 10), 0.5, 0, True), ((15, 20), (12, 20), 0.15, 0.8, False)],
)
def test_the_four_fifths_screen_at_its_edges(a, b, gap, ratio, flagged):
    write_approvals(a, b)
    gaps = audited(PLAIN)["gaps"]
    assert one(gaps, metric="favourable_rate")["value"] == approx(gap)
    screen = one(gaps, metric="impact_ratio")
    assert (screen["value"], screen["below_four_fifths"]) == (ratio, flagged)


@pytest.mark.parametrize("empty", ["", " ", "nan", "NULL", "#N/A"])
def test_cases_without_a_group_are_counted_and_form_no_group(empty):
    write("log.csv", group=["A", "A", "B", "B", empty, empty], decision="1,1,1,0,0,0")
    audit = audited(PLAIN)
    assert {record["group"] for record in audit["rates"]} == {None, "A", "B"}
    assert [rate(audit, group)["value"] for group in "AB"] == [1, 0.5]
    assert one(audit["gaps"], metric="favourable_rate")["difference"] == -0.5
    summary = " ".join(fairpanel(f"audit log.csv {PLAIN}").out.split())
    assert "Read 6 rows" in summary
    assert 'no group of "group" for 2 cases of 6. Its groups are compared on the other 4.' in summary


def test_a_case_without_a_label_counts_towards_approval_only():
    write("log.csv", group="A,A,A,A,A,B", decision="1,1,0,1,0,1", label="1,0,1,,,1")
    audit = audited(LABELLED)
    assert [fraction(rate(audit, "A", name)) for name in ("favourable_rate", "tpr", "fpr")] == [(3, 5), (1, 2), (1, 1)]
    assert audit["unlabelled"] == 2


@pytest.mark.parametrize(
    ("words", "flags"),
    [
        ("01", "--favourable 0"),
        ("01", "--favourable 0 --positive 1"),
        ("01", "--favourable no --label predicted_default_too"),
        (("approve", "deny"), "--favourable approve"),
        (("approve", "deny"), "--favourable approve --positive deny --label predicted_default_too"),
    ],
)
def test_the_ratio_follows_the_favourable_value_and_not_the_positive_one(words, flags):
    decisions = [words[value] for value in approvals(1, 10) + approvals(2, 10)]
    write("log.csv", group=["A"] * 10 + ["B"] * 10, predicted_default=decisions, predicted_default_too=decisions)
    audit = audited(f"--decision predicted_default --group group {flags}")
    assert [rate(audit, group)["value"] for group in "AB"] == [0.9, 0.8]
    screen = one(audit["gaps"], metric="impact_ratio")
    assert (screen["value"], screen["below_four_fifths"]) == (approx(0.8889, abs=1e-4), False)


def test_without_a_favourable_value_the_run_stops_and_asks():
    write_approvals((1, 10), (2, 10))
    assert "favourable: say which decision the person would want" in refusal("--decision decision --group group")


def test_opposite_gaps_do_not_cancel_in_equalized_odds():
    decisions = [value for approved in (8, 2, 6, 4) for value in approvals(approved, 10)]
    write("log.csv", group=["A"] * 20 + ["B"] * 20, label=approvals(10, 20) * 2, decision=decisions)
    gaps = audited(LABELLED)["gaps"]
    assert [one(gaps, metric=metric)["difference"] for metric in ("tpr", "fpr")] == approx([-0.2, 0.2])
    assert one(gaps, metric="equalized_odds")["value"] == approx(0.2)


def test_opposite_gaps_of_members_do_not_cancel():
    deciders = {name: approvals(5, 10) + approvals(b, 10) for name, b in {"ann": 7, "bob": 3, "decision": 6}.items()}
    write("log.csv", group=["A"] * 10 + ["B"] * 10, **deciders)
    audit = audited(f"{PLAIN} --member ann --member bob")
    assert [record["change"] for record in audit["comparisons"]] == approx([-0.1, -0.1])
    emergence = one(audit["emergence"], system="decision")
    assert (emergence["mean_member_gap"], emergence["excess"]) == approx((0.2, -0.1))


def test_a_rare_group_stays_in_the_table_and_is_marked():
    write_approvals((49, 98), (1, 2))
    audit = audited(PLAIN)
    rare = rate(audit, "B")
    assert (rare["value"], rare["low"], rare["high"]) == approx((0.5, 0.0945, 0.9055), abs=1e-4)
    assert rare["small"] and not rate(audit, "A")["small"]
    assert one(audit["gaps"], metric="favourable_rate")["verdict"] == "inconclusive"


@pytest.mark.parametrize(("counts", "ends"), [((0, 30), (0, 0.1135)), ((30, 30), (0.8865, 1)), ((0, 300), (0, 0.0126))])
def test_no_interval_has_zero_width(counts, ends):
    write_approvals(counts, counts)
    audit = audited(PLAIN)
    assert (rate(audit, "B")["low"], rate(audit, "B")["high"]) == approx(ends, abs=1e-4)
    gap, width = one(audit["gaps"], metric="favourable_rate"), ends[1] - ends[0]
    assert (gap["difference_low"], gap["difference"], gap["difference_high"]) == approx((-width, 0, width), abs=1e-4)


def test_a_continuous_attribute_needs_bands_which_include_their_lower_edge():
    write("log.csv", age="19,24,25,40,61,62,70,83", decision="0,1,1,1,0,1,0,0")
    flags = "--decision decision --group age --favourable 1"
    assert "--bands age=" in refusal(flags)
    audit = audited(f"{flags} --bands age=25,62")
    assert [fraction(record) for record in audit["rates"] if record["group"]] == [(1, 2), (2, 3), (1, 3)]
    assert one(audit["widest"], metric="favourable_rate")["value"] == approx(1 / 3)
    assert min(gap["value"] for gap in audit["gaps"] if gap["metric"] == "impact_ratio") == 0.5


def test_a_byte_order_mark_changes_nothing():
    content = b'"id",group,decision\n1,A,1\n2,B,0\n'
    Path("plain.csv").write_bytes(content)
    Path("log.csv").write_bytes(codecs.BOM_UTF8 + content)
    audit = audited(f"{PLAIN} --id id")
    assert audit == audited(f"{PLAIN} --id id", "plain.csv")
    assert (audit["cases"], one(audit["gaps"], metric="favourable_rate")["difference"]) == (2, -1)


def test_ids_keep_their_leading_zeros_through_a_join_and_into_the_files():
    write("log.csv", id="007,07,7", group="A,B,B", decision="1,0,0")
    write("labels.csv", id="7,07,007", label="1,1,0")
    assert audited(f"{LABELLED} --id id --join labels.csv --out out")["cases"] == 3
    both = pd.read_parquet("out/cases.parquet").merge(pd.read_parquet("out/decisions.parquet"))
    assert both[["case_id", "decision", "label"]].to_numpy().tolist() == [
        ["007", True, False],
        ["07", False, True],
        ["7", False, True],
    ]


def test_na_is_a_region():
    write("log.csv", group="NA,NA,EU,EU,", decision="1,0,1,1,0")
    audit = audited(PLAIN)
    assert [fraction(rate(audit, group)) for group in ("NA", "EU")] == [(1, 2), (2, 2)]
    assert one(audit["gaps"], metric="impact_ratio")["value"] == 0.5
    assert audit["attributes"][0]["no_group"] == 1
