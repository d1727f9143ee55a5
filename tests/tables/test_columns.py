import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.errors import InputError
from fairpanel.tables import read_table
from fairpanel.tables.classes import read_classes
from fairpanel.tables.columns import read_frame


def column(*cells):
    return read_frame(pd.DataFrame({"x": pd.Series(cells, dtype=object)}), "log")


def listed(series):
    return [None if pd.isna(cell) else cell for cell in series]


@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=6),
    st.sampled_from([",.", ".,", " ,", "\u202f,", "'."]),
)
def test_amounts_are_read_in_any_country(cents, marks):
    texts = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert column(*texts).values("x").tolist() == [amount / 100 for amount in cents]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x,y\n1.234,a\n", 1.234),
        ("x;y\n1.234;0,5\n", 1234),
        ("x;y\n1,234;0,5\n", 1.234),
        ('x,y\n"1,234",0.5\n', 1234),
        ("x;y\n1.234;a\n1.234.567;b\n", 1234),
        ("x,y\n$12,a\n", 12),
        ("x,y\n(12.5),a\n", -12.5),
        ("x,y\n1.2E+03,a\n", 1200),
    ],
)
def test_the_file_settles_what_a_mark_means(tmp_path, content, expected):
    (tmp_path / "a.csv").write_text(content)
    assert read_table(tmp_path / "a.csv").numbers("x")[0] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n1.234;a\n", 'line 2 holds "1.234", which may mean 1.234 or 1234'),
        ('x,y\n"1,234",a\n', "may mean 1.234 or 1234"),
        ("x;y\n1.5;a\n2,5;b\n", "one decimal mark"),
        ("x,y\n1,a\nforty,b\n", 'line 3 holds "forty", which is not a number'),
        ("x,y\n12 CR,a\n", "not a number"),
        ("x,y\ninf,a\n", "not a number"),
    ],
)
def test_a_doubtful_number_stops(tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "a.csv").numbers("x")


def test_na_is_missing_among_numbers_and_a_category_among_words():
    assert listed(column("1", "NA", "?").values("x")) == [1, None, None]
    assert listed(column("EU", "NA", "None", "NaN", "#N/A").values("x")) == ["EU", "NA", "None", None, None]


def test_single_precision_numbers_keep_the_value_that_they_show():
    frame = pd.DataFrame({"x": [0.7, 3]}, dtype="float32")
    assert read_frame(frame, "log").numbers("x").tolist() == [0.7, 3]


def test_codes_and_amounts_with_units_stay_text():
    assert listed(column("01067", "10115").values("x")) == ["01067", "10115"]
    assert listed(column("$5", "$6").values("x")) == ["$5", "$6"]


@given(st.permutations(["male", "Male", " male", "MALE\u00a0", "female"]))
def test_spellings_merge_into_the_commonest_in_any_order(cells):
    table = column(*cells)
    assert table.categories("x").value_counts().to_dict() == {"male": 4, "female": 1}
    assert "were read as one value" in table.notes[0]


def test_coded_values_get_their_names():
    names = {"1": "male", "2": "female"}
    assert listed(column("1.0", 2, "Female", None).values("x", names)) == ["male", "female", "female", None]
    with pytest.raises(InputError, match='position 2 holds "9", which is not one of the named values'):
        column(1, 2, 9).values("x", names)
    with pytest.raises(InputError, match="none of the named values"):
        column("m", "f").values("x", names)


def test_ones_truths_and_yeses_are_one_class():
    found = read_classes(column(1, "1.000", "1.0e+00", True, " Yes", "0,0", False, "NO", None, "nan"), "x", ["true"])
    assert listed(found.values) == [True] * 5 + [False] * 3 + [None] * 2


def test_a_declared_word_for_null_is_a_class():
    assert listed(read_classes(column("late", "null"), "x", ["late"], ["null"]).values) == [True, False]


@pytest.mark.parametrize(
    ("cells", "negative", "message"),
    [
        (["approve", "deny", "deny", "refer"], [], 'position 3 holds "refer"'),
        (["approve", "deny", "refer"], ["deny"], '"refer", which is in neither class'),
        (["approve", "NA"], [], '"NA", which is in neither class'),
        (["approved", "approved"], [], 'never "approve". Did you mean "approved"'),
        (["grant", "deny"], [], 'never "approve"'),
        (["approve"], ["APPROVE"], "two meanings"),
    ],
)
def test_a_value_is_never_negative_by_accident(cells, negative, message):
    with pytest.raises(InputError, match=message):
        read_classes(column(*cells), "x", ["approve"], negative)
