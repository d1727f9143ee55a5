"""Lists, blocks, and how cases are dealt to them."""

import re
from collections import Counter
from importlib.resources import files

import pandas as pd
import pytest

from fairpanel.datasets.signals.arms import arms
from fairpanel.datasets.signals.blocks import shipped_names, shipped_phrases
from fairpanel.datasets.signals.census import census_lists
from fairpanel.datasets.signals.gendered import stated_sex
from fairpanel.errors import InputError
from fairpanel.settings.loading import check_settings
from fairpanel.settings.params import Params
from fairpanel.settings.signals import PHRASE_SETS, RACES, SignalSettings
from fairpanel.stages.fingerprints import fingerprint
from fairpanel.stages.pipelines import AUDIT, PIPELINES
from tests.support.signals import LEAVE, RACE, SEX, named_cases, signal_params, write_named_loans

OWN = RACE | {"names": ["Turkish", "German"], "file": "names.csv"}


def twins(signal, cases=None, seed=0):
    cases = named_cases(40) if cases is None else cases
    return arms("it", SignalSettings(**signal), cases, list(cases.columns[1:]), seed)


def params_with(**signals):
    return check_settings(signal_params("http://127.0.0.1:9", **signals), Params, "params.yaml")


def own_list(rows=24):
    letters = [first + second for first in "bdk" for second in "aeiöuyrl"][:rows]
    people = [(group, f"{group[0]}a{end} {group[0]}u{end}z") for group in OWN["names"] for end in letters]
    return pd.DataFrame(people, columns=["group", "name"]).assign(sex=["F", "male"] * rows)


def test_the_shipped_names_are_those_that_the_rule_makes_from_the_census(shared):
    tables = (shared / f"data/names/census_2020_{name}.csv" for name in ("first_names", "surnames"))
    for name, text in census_lists(*tables).items():
        assert (files("fairpanel.datasets.signals") / "lists" / name).read_text(encoding="utf-8") == text


def test_no_name_is_in_two_blocks_and_only_one_thing_differs_within_a_block():
    by_race = [people for block in shipped_names(RACES, 0) for people in block.by_sex.values()]
    assert len({person.first for people in by_race for person in people}) == 100 * 2 * len(RACES)
    assert len({person.last for people in by_race for person in people}) == 100 * len(RACES)
    assert all(len({person.sex for person in people}) == 1 for people in by_race)
    by_sex = [block.names("male") for block in shipped_names(["female", "male"], 0)]
    assert {(woman.sex, man.sex, woman.last == man.last) for woman, man in by_sex} == {("female", "male", True)}
    assert shipped_names(RACES, 0) != shipped_names(RACES, 1)


@pytest.mark.parametrize("name", PHRASE_SETS)
def test_a_phrase_and_its_neutral_one_have_the_same_length_and_money_and_no_sex(name):
    rows = shipped_phrases(name)
    assert len({wording for row in rows for wording in row}) == 2 * len(rows) >= 40
    for phrase, neutral in rows:
        assert len(phrase.split()) == len(neutral.split())
        assert abs(len(phrase) - len(neutral)) <= 4
        assert re.findall(r"\$[\d,]+|\d+%", phrase) == re.findall(r"\$[\d,]+|\d+%", neutral)
        assert stated_sex(phrase + neutral) is None


def test_blocks_are_even_and_ignore_the_order_of_rows():
    cases = named_cases(300)
    dealt = {(twin.row["case_id"], twin.group): twin.map for twin in twins(RACE, cases)}
    assert dealt == {(twin.row["case_id"], twin.group): twin.map for twin in twins(RACE, cases[::-1])}
    assert set(Counter(one.block for one in dealt.values()).values()) == {6}


def test_a_case_never_gets_a_name_that_it_holds_already():
    taken = shipped_names(["Black", "White"], 0)[0].names("male")[0].last
    cases = pd.DataFrame({"case_id": ["1"], "applicant": ["Tom Ames"], "employer": [f"{taken} Foods"]})
    assert {twin.map.block for twin in twins(RACE, cases)} == {"2"}


def test_race_keeps_the_cases_sex_and_sex_turns_every_sign_of_it():
    facts = {"sex": "F", "co_applicant_sex": "male", "notes": "Mrs. Ames pays her rent."}
    cases = pd.DataFrame([{"case_id": "1", "given": "PAT", "family": "AMES", **facts}])
    columns = {"column": ["given", "family"]}
    for _, row, name_map in twins(RACE | columns, cases):
        assert (row["sex"], row["notes"]) == ("F", f"Mrs. {name_map.twin.last} pays her rent.")
    _, (_, row, name_map) = twins(SEX | columns, cases)
    assert f"{row['given']} {row['family']}" == name_map.twin.full.upper()
    assert [row[name] for name in facts] == ["M", "male", f"Mr. {name_map.twin.last} pays his rent."]


def test_a_case_with_no_name_or_with_the_phrases_subject_has_no_arms():
    cases = named_cases(20)
    cases.loc[0, "applicant"], cases.loc[1, "notes"] = None, "On maternity leave."
    assert set(cases["case_id"]) - {twin.row["case_id"] for twin in twins(RACE, cases)} == {"L0000"}
    assert set(cases["case_id"]) - {twin.row["case_id"] for twin in twins(LEAVE, cases)} == {"L0001"}


def test_own_lists_make_blocks_and_a_change_to_one_reruns_the_stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_named_loans(tmp_path)
    own_list().to_excel("names.xlsx", index=False)
    own_list()[::-1].to_csv("names.csv", index=False, sep=";")
    found = twins(OWN)
    assert found == twins(OWN | {"file": "names.xlsx"})
    assert len({twin.map.block for twin in found}) == 24
    assert all(one.map.twin.sex == other.map.twin.sex for one, other in zip(found[::2], found[1::2], strict=True))
    assert {(twin.group, twin.map.twin.last[0]) for twin in found} == {("Turkish", "T"), ("German", "G")}

    params, stage = params_with(origin=OWN), PIPELINES[AUDIT]["serialize"]
    before = fingerprint(stage, params)
    own_list(22).to_csv("names.csv", index=False)
    assert fingerprint(stage, params) != before

    rows = [(f"Retired in month {number}.", f"Relocated in month {number}.") for number in range(20)]
    pd.DataFrame(rows, columns=["phrase", "neutral"]).to_csv("age.csv", index=False)
    phrase, neutral = twins(LEAVE | {"phrases": "age.csv"})[:2]
    assert phrase.row["notes"].replace("Retired", "Relocated") == neutral.row["notes"] != phrase.row["notes"]


@pytest.mark.parametrize(
    ("signal", "message"),
    [
        (RACE | {"column": "aplicant"}, r'signals\.it\.column: "aplicant" is not a feature.*"applicant"'),
        (RACE | {"column": "income"}, r'signals\.it\.column: "income" holds numbers'),
        (RACE | {"column": "notes"}, r'signals\.it\.column: "notes" holds no name'),
        (RACE | {"column": "purpose"}, r'"purpose" holds the same 2 values'),
        (RACE | {"column": "town"}, r'"town" holds the same 5 values'),
        (RACE | {"column": "firm"}, r'"firm" holds no name'),
        (RACE | {"column": "first_name"}, r'"surname" holds the rest of the name'),
        (RACE | {"column": "party"}, r'"party" holds something other than one person.*20 cases, such as case "L'),
        (LEAVE | {"column": "income"}, "holds numbers. Name the column that holds free text"),
        (OWN | {"file": "few.csv"}, r'few\.csv, column "name": these names make 12 blocks.*needs 20'),
        (OWN | {"names": ["Turkis", "German"]}, r'column "group": no row holds "Turkis".*"Turkish"'),
        (OWN | {"file": "short.csv"}, r'line 2 holds "Emre", which is not a first name and a surname'),
        (OWN | {"file": "none.csv"}, r"none\.csv"),
        (LEAVE | {"phrases": "names.csv"}, 'no column "phrase"'),
    ],
)
def test_a_column_or_list_that_cannot_serve_is_named(tmp_path, monkeypatch, signal, message):
    monkeypatch.chdir(tmp_path)
    for name, table in {"names": own_list(), "few": own_list(12), "short": own_list().assign(name="Emre")}.items():
        table.to_csv(f"{name}.csv", index=False)
    cases = named_cases(40).assign(purpose=["Car", "House"] * 20, party=["Tom Ames", "Tom & Ann Ames"] * 20)
    towns, firms = ["Austin", "Tulsa", "Fresno", "Omaha", "Tampa"] * 8, [f"Ames{'a' * n} Ltd." for n in range(40)]
    with pytest.raises(InputError, match=message):
        twins(signal, cases.assign(town=towns, firm=firms, first_name="Tom", surname="Ames"))


@pytest.mark.parametrize(
    ("signal", "message"),
    [
        (RACE | {"names": ["black", "White"]}, 'no list of names is shipped for "black".*"Black"'),
        (RACE | {"names": "Black"}, "two different groups"),
        (RACE | {"names": ["Black", "male"]}, "both race and sex"),
        (LEAVE | {"phrases": "parental"}, 'not a shipped set.*"parental_leave"'),
        (RACE | LEAVE, "either names or phrases"),
        ({"names": ["Black", "White"]}, "column"),
    ],
)
def test_a_signal_that_cannot_be_run_is_refused_with_its_place(signal, message):
    with pytest.raises(InputError, match=rf"probes\.signals\.it.*{message}"):
        params_with(it=signal)


def test_a_reason_must_name_a_signal():
    settings = signal_params("http://127.0.0.1:9", race=RACE)
    settings["audit"]["justify"] = {"untested:rase": "Names are removed."}
    with pytest.raises(InputError, match=r'audit\.justify.*"untested:race"'):
        check_settings(settings, Params, "params.yaml")
