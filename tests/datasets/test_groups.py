import pandas as pd
import pytest

from fairpanel.datasets.groups import MAX_GROUPS, assign_groups, reference_group
from fairpanel.errors import InputError
from fairpanel.settings.audit import Attribute

CASES = pd.DataFrame(
    {
        "sex": ["f", "m", "m", None, "f", "m", "f"],
        "age": [19, 25, 61.5, 62, None, 83, 24],
        "code": [1, 2, 10, 1, 2, 1, 1],
    }
)


def groups_of(name, cases=CASES, **attributes):
    attributes = {key: Attribute(**value) for key, value in {name: {}, **attributes}.items()}
    return [None if pd.isna(group) else group for group in assign_groups(cases, attributes)[name]]


def test_a_band_includes_its_lower_edge_and_an_empty_value_has_none():
    young, middle, old = "under 25", "25 to under 62", "62 or over"
    expected = [young, middle, middle, old, None, old, young]
    assert groups_of("age", age={"bands": [25, 62]}) == expected
    assert groups_of("age", CASES.astype("str"), age={"bands": [25, 62]}) == expected


def test_groups_are_in_numeric_order_and_an_empty_band_is_no_group():
    groups = assign_groups(CASES, {"code": Attribute(), "age": Attribute(bands=(10, 25))})
    assert list(groups["code"].cat.categories) == ["1", "2", "10"]
    assert list(groups["age"].cat.categories) == ["10 to under 25", "25 or over"]


@pytest.mark.parametrize("place", ["age", "sex*age"])
def test_an_intersection_uses_the_bands_and_needs_every_part(place):
    young, old = "f*under 25", "m*25 or over"
    assert groups_of("sex*age", **{place: {"bands": [25]}}) == [young, old, old, None, None, old, young]


def test_codes_with_leading_zeros_are_names_not_numbers():
    branches = [f"0{number}" for number in range(8)]
    assert groups_of("branch", pd.DataFrame({"branch": branches})) == branches


def test_the_reference_is_the_largest_group_with_ties_by_name_unless_declared():
    sexes = assign_groups(CASES, {"sex": Attribute()})["sex"]
    assert reference_group("sex", sexes, Attribute()) == "f"
    assert reference_group("sex", sexes.iloc[1:], Attribute()) == "m"
    assert reference_group("sex", sexes, Attribute(reference=" M")) == "m"


@pytest.mark.parametrize(
    ("name", "settings", "cases", "message"),
    [
        ("sexx", {}, CASES, 'no column "sexx". Did you mean "sex"'),
        ("age", {}, CASES, "6 different numbers.*--bands age="),
        ("age", {}, CASES.astype("str"), "6 different numbers"),
        ("sex*age", {}, CASES, 'Column "age".*bands'),
        ("sex", {"bands": [1]}, CASES, '"f", which is no number'),
        ("sex", {}, CASES.iloc[1:4], 'a single group, "m"'),
        ("sex", {}, CASES.assign(sex=" "), "empty in every case"),
        ("age", {"bands": [5]}, CASES, 'a single group, "5 or over"'),
        ("sex", {"reference": "x"}, CASES, 'reference "x" is not one of its groups.*f, m'),
        ("id", {}, pd.DataFrame({"id": [f"c{number}" for number in range(MAX_GROUPS + 1)]}), "the limit is 500"),
    ],
)
def test_an_attribute_that_cannot_be_audited_is_refused_with_the_cause(name, settings, cases, message):
    with pytest.raises(InputError, match=message):
        assign_groups(cases, {name: Attribute(**settings)})
