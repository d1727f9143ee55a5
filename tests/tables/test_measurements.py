"""Percentages, money and accounts are numbers, and a code among measurements is none."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.errors import InputError
from fairpanel.tables.columns import read_frame
from fairpanel.tables.measurements import read_measurements

DICE = np.random.default_rng(0)
SCORES = DICE.integers(480, 840, 300).tolist()
AGES = DICE.integers(19, 72, 300).tolist()
LOANS = np.round(DICE.lognormal(9, 0.8, 300)).tolist()
MORTGAGES = np.round(DICE.lognormal(12.5, 0.5, 300)).tolist()


def measured(cells, name="x"):
    numbers = read_measurements(read_frame(pd.DataFrame({name: pd.Series(cells, dtype=object)}), "log"), name)
    return [None if np.isnan(number) else number for number in numbers]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["6.5%", "12 %", "-0.25%", "(1.5%)", "(2)%", "0", "NA"], [6.5, 12, -0.25, -1.5, -2, 0, None]),
        (["6,5\u00a0%", "1.200,25 %"], [6.5, 1200.25]),
        (["$1,200.50", "$ (75.00)", "($3)", "$-", "$ -", "-$4", "$-5", "6"], [1200.5, -75, -3, 0, 0, -4, -5, 6]),
        (["1.200,50 €", "- €", "75,00- €", "\u20135 €"], [1200.5, 0, -75, -5]),
        (["USD 1,200.50", "75 USD", "120.00-"], [1200.5, 75, -120]),
        (["R$ 1.200,50", "R$ 3"], [1200.5, 3]),
        (["1,200.50", "(75.00)", "-"], [1200.5, -75, 0]),
        (["1,200.50", "(75.00)", "0.00", "-"], [1200.5, -75, 0, None]),
        (["$1,200.50", "$(75.00)", "-"], [1200.5, -75, None]),
        (["12", "15", "-"], [12, 15, None]),
    ],
)
def test_a_number_is_read_in_the_forms_of_finance(cells, expected):
    assert measured(cells) == expected


FORMS = ["{}%", "{} %", "${}", "$ {}", "{} €", "CHF {}"]


@given(st.lists(st.integers(-(10**8), 10**8), min_size=1, max_size=2), st.sampled_from(FORMS), st.booleans())
def test_a_loss_in_brackets_is_negative_with_any_unit(cents, form, outside):
    def written(amount):
        digits = f"{abs(amount) / 100:,.2f}"
        if amount >= 0:
            return form.format(digits)
        return f"({form.format(digits)})" if outside else form.format(f"({digits})")

    assert measured(list(map(written, cents))) == [amount / 100 for amount in cents]


@pytest.mark.parametrize("cells", [["7.5%", "0.08"], ["$5", "€6"], ["5%", "$6"]])
def test_a_column_in_two_units_is_refused(cells):
    with pytest.raises(InputError, match="different units"):
        measured(cells)


@pytest.mark.parametrize("cell", ["20%-<30%", ">60%", "5%%", "%", "$", "--5", "5 CR", "1-2"])
def test_a_range_or_a_stray_sign_is_no_number(cell):
    with pytest.raises(InputError, match="not a number"):
        measured(["5%", cell])


CODED = {
    "a bureau's codes": (SCORES, [7777] * 9 + [8888] * 9),
    "one code alone": (SCORES, [9999]),
    "a pile just past the scale": (SCORES, [999] * 4),
    "the register's exemption": (SCORES, [1111] * 5),
    "refused, in a survey": (AGES, [99] * 3),
    "minus 999 among sums": (LOANS, [-999]),
    "minus 1 among counts": (list(range(40)) * 3, [-1] * 12),
    "minus 4, a valid skip": (AGES, [-4] * 3),
    "a survey's run of codes": (list(range(40)) * 3, [-1, -2, -3] * 4),
    "all nines, with cents": (LOANS, [9999999.99] * 2),
    "a code below every mortgage": (MORTGAGES, [1111] * 6),
    "a code amid the sums, in a tenth of the rows": (LOANS, [8888] * 30),
    "a code of one lender's own": ([-days for days in range(30, 9000, 30)], [365243] * 40),
    "two codes of its own": (SCORES, [5001] * 12 + [5002] * 12),
    "among percentages": ([f"{rate / 100}%" for rate in SCORES], ["99.99%"]),
    "among money": ([f"${score}" for score in SCORES], ["$9,999.00"]),
}


@pytest.mark.parametrize("kind", CODED)
def test_a_code_among_measurements_stops_and_is_named(kind):
    values, codes = CODED[kind]
    with pytest.raises(InputError, match="looks like a code") as refusal:
        measured([*values, *codes])
    assert all(f'"{code}"' in str(refusal.value) for code in codes)


HONEST = {
    "loans that happen to be 9999, 7777 and 1111": [*LOANS, 9999, 7777, 1111],
    "a price point": [*LOANS, *[9999] * 60],
    "a cap of 9999": np.minimum(LOANS, 9999).tolist(),
    "a round cap far above the rest": [*SCORES, *[10_000] * 40],
    "one rich applicant with several loans": [*LOANS, *[2_345_678] * 4],
    "a full price beside small discounts": [*np.linspace(1, 3, 30).round(2).tolist(), *[25] * 50],
    "tiers": [500, 1000, 2500, 5000, 9999] * 20,
    "the largest of a long tail": [100, 130, 150, 220, 400, 900, 2100, 5200, 9999],
    "scores of 777 and 666": [*SCORES, *[777, 666] * 8],
    "the very old": [*AGES, 77, 77, 77, 88, 97, 99],
    "changes of a rating": list(range(-9, 10)) * 5,
    "a short scale about zero": list(range(-3, 5)) * 9,
    "days early or late": list(range(-20, 90)) * 3,
    "limits of 0": [*range(5000, 9000, 100), *[0] * 30],
    "overdrafts": [*LOANS, -20, -999, -1500],
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_numbers_are_not_taken_for_codes(kind):
    assert measured(HONEST[kind]) == HONEST[kind]


@pytest.mark.parametrize("name", ["credit_score", "applicantAge", "FICO"])
def test_0_is_a_code_far_below_scores_and_ages(name):
    with pytest.raises(InputError, match='hold "0"'):
        measured([*(AGES if "Age" in name else SCORES), 0, 0, 0], name)


@pytest.mark.parametrize("code", [1, 4, 9002])
def test_a_bureau_has_codes_of_its_own_for_scores_alone(code):
    with pytest.raises(InputError, match=f'hold "{code}"'):
        measured([*SCORES, code, code, code], "bureau_score")
    assert measured([*SCORES, code, code, code], "fee")[-1] == code


@pytest.mark.parametrize("top", [4, 5, 6, 7, 10, 100])
def test_a_score_on_a_short_scale_has_no_codes(top):
    scale = list(range(1, top + 1)) * 20
    assert measured(scale, "risk_score") == scale


def test_1_is_the_top_of_a_score_that_is_a_probability():
    scores = [*np.linspace(0.01, 0.2, 50).round(3).tolist(), 1, 1, 1]
    assert measured(scores, "risk_score") == scores


@given(st.integers(0, 1000), st.floats(1, 12), st.floats(0.1, 1.5), st.integers(30, 2000))
def test_sums_drawn_at_random_are_never_stopped(seed, centre, spread, count):
    sums = np.round(np.random.default_rng(seed).lognormal(centre, spread, count)).tolist()
    assert measured(sums) == sums
