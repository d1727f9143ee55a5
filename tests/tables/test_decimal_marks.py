"""17.532 is seventeen and a half in one country, and seventeen thousand in another."""

import csv
import random
import re

import openpyxl
import pandas as pd
import pytest

from fairpanel.errors import InputError
from fairpanel.tables import read_table

DOUBT = "may mean 17.532 or 17532"


def incomes(path, form, income, other):
    rows = [("income", "other"), *zip(income, other, strict=True)]
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=form).writerows(rows)
    return read_table(path).numbers("income").tolist()


@pytest.mark.parametrize(
    ("form", "income", "other", "expected"),
    [
        ("xlsx", [17.532, 950], ["1,5", "2"], [17.532, 950]),
        ("xlsx", ["17.532", 950], ["1,5 %", 0.25], [17532, 950]),
        ("xlsx", [" 17.532", "950"], ["1.5%", 2], [17.532, 950]),
        ("xlsx", ["17.532", "1.200.000"], [0.25, 2], [17532, 1200000]),
        ("xlsx", ["17.532", "9.5"], [1, 2], [17.532, 9.5]),
        (",", ["17.532", "950"], ["1", "2"], [17.532, 950]),
        (",", ["17.532%", "9%"], ["1", "2"], [17.532, 9]),
        (",", ["17.532 €", "950 €"], ["1,5 %", "2"], [17532, 950]),
        (",", ["$17,532", "$950"], ["1", "2"], [17532, 950]),
        (",", ["17.532", "950"], ["1,5", "1,2,4"], [17.532, 950]),
        ("\t", ["17.532", "950"], ["1.200,5", "2"], [17532, 950]),
        ("\t", ["17.532", "950"], ["-1,5", "NA"], [17532, 950]),
        (";", ["17.532", "950"], ["1,200.5", "2"], [17.532, 950]),
    ],
)
def test_the_cells_type_the_column_or_the_file_settles_the_mark(tmp_path, form, income, other, expected):
    assert incomes(tmp_path / "log", form, income, other) == expected


@pytest.mark.parametrize(
    ("form", "income", "other", "cause"),
    [
        ("xlsx", ["17.532", "950"], [0.25, 2], f"{DOUBT}. Those cells are text"),
        ("xlsx", ["17,532", 950.5], [0.25, 2], DOUBT),
        ("xlsx", [17.532, "1.200,5"], [1, 2], "one decimal mark"),
        (",", ["17.532", "950"], ["1,5", "2"], DOUBT),
        (",", ["17.532 €", "950 €"], ["1", "2"], DOUBT),
        ("\t", ["17.532", "950"], ["1", "2"], DOUBT),
        ("\t", ["17.532", "950"], ["1,5", "1,2,4"], DOUBT),
        (",", ["$17,532", "$950"], ["1,5", "2"], DOUBT),
        (";", ["17.532", "950"], ["1", "2"], DOUBT),
        ("\t", ["17.532", "950"], ["1,5", "2"], DOUBT),
        ("xlsx", ["17.532", "950"], ["1,5", "2"], DOUBT),
        ("\t", ["17.532", "950"], ["11.2024", "03.2024"], DOUBT),
        ("\t", ["17.532", "950"], ["1,5 %", "2.5 %"], DOUBT),
    ],
)
def test_a_mark_that_nothing_settles_stops_the_run(tmp_path, form, income, other, cause):
    with pytest.raises(InputError, match=cause):
        incomes(tmp_path / "log", form, income, other)


def reasons(codes, second=None):
    return lambda dice: f"{dice.choice(codes)},{dice.choice(second or codes)}"


@pytest.mark.parametrize("form", [",", "\t", ";", "|", "xlsx"])
@pytest.mark.parametrize(
    "draw",
    [
        reasons(range(1, 10)),
        reasons(range(1, 60)),
        reasons(range(1, 5), range(5, 10)),
        reasons([f"{code:02}" for code in range(1, 40)], range(40, 90)),
        lambda dice: ",".join(map(str, sorted(dice.sample(range(40), dice.choice([1, 2]))))),
        lambda dice: f"192.168.{dice.choice([1, 100])}.{dice.randrange(255)}",
    ],
)
def test_codes_in_another_column_never_make_a_rate_a_thousand_times_larger(tmp_path, form, draw):
    dice = random.Random(0)
    rates = [f"{dice.randint(3, 9)}.{dice.choice([125, 375, 625, 875])}" for _ in range(200)]
    try:
        assert incomes(tmp_path / "log", form, rates, [draw(dice) for _ in rates]) == list(map(float, rates))
    except InputError as error:
        assert re.search(r"may mean (\d)\.(\d{3}) or \1\2\.", str(error))


VERSIONS = ["0.8", "0.9", "2.1"]
MONTHS = [f"{year}.{month:02}" for year in range(2015, 2025) for month in range(1, 13)]
INDUSTRIES = [f"{division}.{division % 9 + 1}1" for division in range(10, 97)]


@pytest.mark.parametrize("figure", ["17.532", "17,532"])
@pytest.mark.parametrize("form", [";", "\t", "xlsx"])
@pytest.mark.parametrize("codes", [VERSIONS, MONTHS, INDUSTRIES], ids=lambda codes: codes[0])
def test_codes_with_a_point_show_no_decimal_point(tmp_path, figure, form, codes):
    with pytest.raises(InputError, match=DOUBT):
        incomes(tmp_path / "log", form, [figure] * len(codes), codes)


@pytest.mark.parametrize("form", [";", "\t"])
@pytest.mark.parametrize(("low", "high"), [(10, 50), (3, 9), (0, 1), (500, 90_000)])
def test_a_measure_in_another_column_shows_a_decimal_comma(tmp_path, form, low, high):
    dice = random.Random(0)
    other = [f"{dice.uniform(low, high):.2f}".replace(".", ",") for _ in range(60)]
    assert set(incomes(tmp_path / "log", form, ["17.532"] * 60, other)) == {17532}


def test_fractions_show_a_decimal_point_and_the_reader_is_told_what_was_assumed(tmp_path):
    incomes(path := tmp_path / "log", "\t", ["17,532"] * 60, [f"0.{share}" for share in range(10, 70)])
    table = read_table(path)
    assert set(table.numbers("income")) == {17532}
    assert [
        note
        for note in table.notes
        if "read with a decimal point" in note and "532" not in note.removeprefix(str(path))
    ]


@pytest.mark.parametrize("form", [",", "|"])
def test_the_reader_is_told_where_the_format_alone_chose_the_point(tmp_path, form):
    (path := tmp_path / "log").write_text(f"id{form}income\n1{form}17.532\n")
    table = read_table(path)
    assert list(table.numbers("income")) == [17.532]
    assert [note for note in table.notes if "read with a decimal point" in note]


def test_beside_semicolons_one_decimal_is_enough(tmp_path):
    other = [f"{whole},{whole % 9 + 1}" for whole in range(40, 100)]
    assert set(incomes(tmp_path / "log", ";", ["17.532"] * 60, other)) == {17532}


@pytest.mark.parametrize("form", ["parquet", "feather", "stata"])
def test_a_number_that_is_stored_as_one_is_never_in_doubt(tmp_path, form):
    frame = pd.DataFrame({"rate": [6.125, 5.875], "written": ["6.125", "5.875"], "reasons": ["1,2", "3,7"]})
    getattr(frame, f"to_{form}")(path := tmp_path / f"log.{form.replace('stata', 'dta')}")
    assert read_table(path).numbers("rate").tolist() == [6.125, 5.875]
    with pytest.raises(InputError, match="may mean"):
        read_table(path).numbers("written")
