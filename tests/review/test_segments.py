"""What the gate makes of segments, and how a gap might hide in them or behind them."""

import numpy as np
import pytest

from tests.support.books import LIMIT, book, counted, cut_limits, review, row, rulings, with_limits


def test_gaps_that_cancel_across_products_are_found_within_them():
    cells = {
        ("female", "car"): (400, 1000),
        ("male", "car"): (600, 1000),
        ("female", "home"): (600, 1000),
        ("male", "home"): (400, 1000),
    }
    frame = counted(cells, columns=["sex", "product"])
    assert rulings(review(frame), "doubt") == set()
    result = review(frame, by="product")
    assert dict(zip(result.segments["segment"], result.segments["difference"], strict=True)) == pytest.approx(
        {"car": -0.2, "home": 0.2}
    )
    assert rulings(result, "stop") == {("segments", "breach")}


def test_a_gap_that_only_the_mix_of_products_makes_stops_unless_the_product_is_a_control():
    cells = {
        ("female", "car"): (900, 3000),
        ("male", "car"): (300, 1000),
        ("female", "home"): (800, 1000),
        ("male", "home"): (2400, 3000),
    }
    frame = counted(cells, columns=["sex", "product"])
    result = review(frame, by="product")
    assert set(result.segments.query("metric == 'favourable_rate'")["verdict"]) == {"within"}
    assert rulings(result, "stop") == {("gaps", "breach")}
    result = review(frame, controls="product")
    assert rulings(result, "stop") == set()
    assert ("gaps", "explained breach") in rulings(result, "doubt")


def test_a_gap_cannot_hide_in_many_small_segments_or_among_cases_with_none():
    cells = {(sex, branch): (approved, 20) for sex, approved in (("female", 9), ("male", 12)) for branch in range(60)}
    result = review(counted(cells, columns=["sex", "branch"]), by="branch", primary="favourable_rate")
    assert row(result.gaps, metric="favourable_rate")["p_breach"] > 0.05 / 60
    assert {("gaps", "breach"), ("controlled", "breach")} <= rulings(result, "stop")
    cells = {
        ("female", None): (100, 400),
        ("male", None): (240, 400),
        ("female", "car"): (2400, 4000),
        ("male", "car"): (2400, 4000),
    }
    result = review(counted(cells, columns=["sex", "product"]), by="product")
    assert row(result.segments, segment="(empty)", metric="favourable_rate")["verdict"] == "breach"


def test_one_segment_barely_beyond_the_limit_among_many_is_only_a_doubt():
    cells = {(sex, month): (300, 500) for sex in ("female", "male") for month in range(1, 13)} | {
        ("female", 7): (215, 500)
    }
    result = review(counted(cells, columns=["sex", "month"]), by="month")
    assert list(result.segments["segment"].unique()) == list(map(str, range(1, 13)))
    assert rulings(result, "stop") == set()
    assert ("segments", "unconfirmed breach") in rulings(result, "doubt")


def test_a_limit_is_compared_within_each_product_on_that_products_own_scale():
    frame = with_limits(book())
    is_card = frame["purpose"] == "car"
    frame["limit"] *= np.where(is_card, np.where(frame["sex"] == "female", 0.7, 1), 50)
    result = review(frame, by="purpose", amounts=LIMIT, controls="income")
    assert row(result.amounts)["verdict"] == "within"
    assert rulings(result, "stop") == {("segment_amounts", "breach"), ("controlled_segment_amounts", "breach")}


def test_a_high_ratio_of_refusals_within_one_segment_is_a_doubt():
    cells = {("female", "a"): (8800, 10_000), ("male", "a"): (9600, 10_000)}
    frame = counted(cells | {(sex, "b"): (6000, 10_000) for sex in ("female", "male")}, columns=["sex", "product"])
    assert rulings(review(frame), "doubt") == set()
    result = review(frame, by="product")
    assert rulings(result, "doubt") == {("segments", "screen")}
    assert "one group is refused far more often" in " ".join(str(result).lower().split())


def test_a_filler_is_none_in_a_segment_with_few_refusals_too():
    frame = cut_limits(2000).assign(product=["a"] * 1800 + ["b"] * 200)
    frame.loc[1809:, "decision"], frame.loc[1800:1808, "decision"] = 1, 0
    frame["limit"] *= frame["decision"]
    assert row(review(frame, amounts=LIMIT, by="product").segment_amounts, segment="b")["cases"] == 191
