"""No control, date or probability that cannot be used gives a quiet number."""

import numpy as np
import pandas as pd
import pytest

from fairpanel import InputError
from tests.support.books import book, review, row, rulings

RACE = {"race": {"b": "p", "a": "q"}}


def undefined(frame, word="undefined", **arguments):
    """The one warning about an adjusted gap, which must be undefined and a doubt."""
    result = review(frame, **arguments)
    gap = row(result.controlled, metric="favourable_rate")
    assert np.isnan(gap["difference"])
    assert (gap["verdict"], gap["explains"]) == ("undefined", False)
    assert ("controlled", word) in rulings(result, "doubt")
    (warning,) = (text for text in result.warnings if "adjusted gap" in text)
    return warning


def test_a_control_that_determines_the_group_is_named():
    frame = book(600).assign(title=lambda frame: frame["sex"].map({"female": "Ms", "male": "Mr"}))
    assert 'the control "title" determines the group' in undefined(frame, controls=["income", "title"])


@pytest.mark.parametrize("wrong", [0, 3])
def test_a_control_that_records_the_decision_is_named(wrong):
    frame = book(600, gap=-0.2)
    frame["rate"] = pd.Series(np.linspace(4, 9, 600)).where(frame["decision"] ^ (frame.index < wrong) == 1)
    assert 'the control "rate" determines the decision' in undefined(frame, "threshold", controls=["income", "rate"])


@pytest.mark.parametrize(("filled", "is_named"), [(0.7, True), (0.2, False)])
def test_a_control_that_is_filled_in_for_many_approvals_and_no_refusal_is_named(filled, is_named):
    frame = book(600, gap=-0.2)
    frame["sold"] = np.where((frame["decision"] == 1) & (frame.index < 600 * filled), "yes", "no")
    warnings = [text for text in review(frame, controls=["income", "purpose", "sold"]).warnings if "record" in text]
    assert [text.partition(" may record the decision")[0] for text in warnings] == ['The control "sold"'] * is_named


@pytest.mark.parametrize("cases", [600, 30_000])
@pytest.mark.parametrize("refused", [[0], [0, np.nan], [1e9], range(50)])
def test_a_number_that_sets_a_few_refusals_apart_is_named(refused, cases):
    frame = book(cases).assign(decision=lambda frame: ((frame["sex"] == "male") | (frame.index % 4 > 0)).astype(int))
    frame["funded"] = frame["income"].where(frame["decision"] == 1, np.resize(refused, cases))
    assert 'the control "funded" determines the decision' in undefined(frame, controls=["purpose", "funded"])


def test_a_score_under_which_half_are_refused_determines_nothing():
    frame = book(5000)
    frame["decision"] = ((frame["income"] > frame["income"].quantile(0.02)) | (frame.index % 2 == 0)).astype(int)
    assert row(review(frame, controls="income").controlled)["verdict"] == "within"


def test_a_probability_that_is_a_control_too_is_named():
    frame = book(600).assign(p=np.random.default_rng(0).random(600), q=lambda frame: 1 - frame["p"])
    by_race = {"probabilities": {"race": {"b": "p", "a": "q"}}}
    assert 'the control "p" determines the group' in undefined(frame, controls=["purpose", "p"], **by_race)


def test_groups_whose_incomes_do_not_overlap_have_no_comparable_cases():
    frame = book(600)
    frame["income"] = frame["income"].rank() + 600 * (frame["sex"] == "male")
    assert "no comparable cases" in undefined(frame, controls="income")


def test_more_controls_than_the_cases_can_bear_are_refused_with_the_largest():
    frame = book(200).assign(branch=[f"b{n % 60}" for n in range(200)])
    with pytest.raises(InputError, match=r'too many for 200 cases.*"branch" takes 59'):
        review(frame, controls=["income", "branch"])


def test_a_pair_of_groups_too_small_for_the_controls_is_undefined():
    frame = book(600).assign(sex=["female"] * 12 + ["male"] * 12 + [None] * 576)
    assert "too many controls" in undefined(
        frame.assign(label=frame.index % 3 > 0), controls=["income", "purpose"], label="label"
    )


@pytest.mark.parametrize("cases", [100, 600])
def test_one_word_among_many_numbers_is_named_rather_than_making_each_number_a_category(cases):
    frame = book(cases).astype({"income": "str"})
    frame.loc[7, "income"] = "Exempt"
    with pytest.raises(InputError, match=r'position 7 holds "Exempt", so it is a category'):
        review(frame, controls="income")
    assert row(review(frame, controls="income", missing="Exempt").controlled)["cases"] == cases


@pytest.mark.parametrize("spell", ["${:,.2f}".format, "{:.6e}".format, lambda value: f"{value:.2f}".replace(".", ",")])
def test_a_control_is_a_number_however_it_is_written(spell):
    frame = book(600, poorer=1)
    frame["income"] = frame["income"].round(1).mask(frame.index % 50 == 0)
    written = frame.assign(income=frame["income"].map(spell, na_action="ignore").fillna("NA"))
    found, due = (row(review(one, controls="income").controlled)["difference"] for one in (written, frame))
    assert found == pytest.approx(due)


@pytest.mark.parametrize(
    ("p", "q", "cause"),
    [
        ([30, 70], [70, 30], "between 0 and 1.*percentages"),
        ([-0.1, 0.5], [0.9, 0.5], '"-0.1".*position 0'),
        ([0.7, 0.2], [0.7, 0.8], "add up to more than 1"),
        ([0.7, None], [0.3, 0.8], "partly empty"),
        ([0.3, 0.3], [0.7, 0.7], "do not tell the groups apart"),
        ([0.2, 0.8], [0.77, 0.171], "add up to about 0.97 in every case"),
        (["high", 0.3], [0.1, 0.7], "not a number"),
    ],
)
def test_probabilities_that_are_none_are_refused(p, q, cause):
    with pytest.raises(InputError, match=cause):
        review(pd.DataFrame({"p": p * 50, "q": q * 50, "decision": [0, 1, 1, 1] * 25}), probabilities=RACE)


def test_the_probabilities_of_two_rare_groups_are_not_taken_for_a_fixed_remainder():
    shares = np.random.default_rng(0).dirichlet([0.3, 0.3, 30], 200)
    frame = pd.DataFrame({"p": shares[:, 0], "q": shares[:, 1], "decision": [0, 1, 1, 1] * 50})
    assert len(review(frame, probabilities=RACE).gaps)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"probabilities": {"race": {"b": "p"}}}, "two groups or more"),
        ({"probabilities": RACE, "group": "sex*race"}, "cannot be part of an intersection"),
        ({"amounts": {"income": "more"}}, '"more" is not a choice'),
        ({"amounts": {"income": "higher"}, "controls": "income"}, "remove its own gap"),
        ({"amounts": {"purpose": "higher"}}, "not a number"),
        ({"controls": "incme"}, 'no column "incme".*income'),
        ({"by": "income"}, "makes 300 segments"),
        ({"tolerance": {"unfavourable_ratio": 0.8}}, "above 1"),
    ],
)
def test_settings_that_cannot_be_used_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        review(book(300).assign(p=np.linspace(0, 1, 300), q=np.linspace(1, 0, 300)), **arguments)


def dated(dates, period="month"):
    frame = book(120).assign(date=np.resize(np.array(dates, dtype=object), 120))
    return list(review(frame, by={"date": period}).segments["segment"].unique())


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-03-04", "2024-11-25T23:30:00-05:00"],
        ["04/03/2024", "25/11/2024 9:30"],
        ["3/4/2024", "11/25/2024 9:30 PM"],
        ["04.03.2024", "25.11.2024"],
        [20240304, 20241125],
        ["2024-03", "2024/11"],
        ["04MAR2024:10:00:00", "Nov 25, 2024"],
        [pd.Timestamp("2024-03-04 10:00"), pd.Timestamp("2024-11-25")],
    ],
)
def test_dates_are_taken_by_month_or_quarter_in_any_form_that_has_one_reading(dates):
    assert dated(dates) == ["2024-03", "2024-11"]
    assert dated(dates, "quarter") == ["2024-Q1", "2024-Q4"]


def test_a_column_of_years_is_taken_by_year():
    assert dated([2023, 2024], "year") == ["2023", "2024"]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        ([45555, 45600], '"45555".*count of days'),
        (["200312", "190511"], '"200312".*ambiguous'),
        ([2024.09, 2024.10], '"2024.1".*ambiguous'),
        (["03/04/2024", "05/11/2024"], '"03/04/2024".*ambiguous'),
        (["25/03/2024", "03/25/2024"], "the day comes first in some dates"),
        (["03/04/24"], "no date with a four-digit year"),
        (["2024-02-30"], "no date"),
    ],
)
def test_a_date_with_two_readings_or_none_is_refused(dates, cause):
    with pytest.raises(InputError, match=cause):
        dated(dates)


def test_an_intersection_with_a_period_points_to_by():
    frame = book(600).assign(month=np.arange(600) % 12 + 1)
    with pytest.raises(InputError, match="--by month"):
        review(frame, group="sex*month")
    assert any("--by purpose" in text for text in review(frame, group="sex*purpose").warnings)
    assert not any("--by" in text for text in review(frame.assign(race=frame["purpose"]), group="sex*race").warnings)
