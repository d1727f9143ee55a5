"""The map that turns a case's texts into its twin's, and back."""

import json
import random
import re

import pandas as pd
import pytest

from fairpanel.datasets.signals.arms import arms
from fairpanel.datasets.signals.maps import NameMap, PhraseMap, read_map, without_person
from fairpanel.datasets.signals.people import Person, read_name
from fairpanel.settings.signals import SignalSettings

JAMAL = Person("Jamal", "Gadson", sex="male")


def to_jamal(name):
    return NameMap(block="1", real=read_name(name)._replace(sex="female"), twin=JAMAL, turns_sex=True)


@pytest.mark.parametrize(
    ("name", "real", "twin"),
    [
        ("Mary Smith", "SMITH, MARY; M. Smith; Mary S.; Smith's", "GADSON, JAMAL; J. Gadson; Jamal G.; Gadson's"),
        ("Mary Smith", "mary.smith82@x.org, msmithhome@x.org", "jamal.gadson82@x.org, jgadsonhome@x.org"),
        ("Mary Smith", "Ms. Smith pays her rent herself.", "Mr. Gadson pays his rent himself."),
        ("Mary Smith", "We wrote to her. The car is hers.", "We wrote to him. The car is his."),
        ("Mary Smith", "She, a single mother, and her mother", "He, a single father, and his mother"),
        ("Mary Smith", "Her husband sees her $900 rent.", "His wife sees his $900 rent."),
        ("Mary Smith", r'{"name": "Mary\nSmith", "sex": "F"}', r'{"name": "Jamal\nGadson", "sex": "M"}'),
        ("Mary Smith", "Notes: mary called. Surname: smith", "Notes: jamal called. Surname: gadson"),
        ("Mary Smith", "Photo ID: Mary Smith", "Photo ID: Jamal Gadson"),
        ("Smith, Mary", "Mary Smith, or Smith, Mary", "Jamal Gadson, or Gadson, Jamal"),
        ("Mary Miller", "M. Miller, Mary M. and M.M.", "J. Gadson, Jamal G. and J.G."),
        ("May White", "May works at White Oak Mills.", "Jamal works at White Oak Mills."),
        ("May White", "Dear May, May's rent is Ms. White's.", "Dear Jamal, Jamal's rent is Mr. Gadson's."),
        ("Grace Young", "We spoke w/ Grace today; _Young_ agreed.", "We spoke w/ Jamal today; _Gadson_ agreed."),
        ("Brown", "Brown earns more. Ask Ms. Brown.", "Jamal Gadson earns more. Ask Mr. Gadson."),
        ("Anne-Marie O'Brien", "Anne-Marie O'Brien, A.O.", "Jamal Gadson, J.G."),
        ("Zoë de la Cruz", "Zoë de la Cruz, Ms. de la Cruz", "Jamal Gadson, Mr. Gadson"),
        ("Mary Smith", "申请人Mary Smith说她的其他收入", "申请人Jamal Gadson说他的其他收入"),
        ("王小明", "申请人王小明即王女士。小明在王国", "申请人Jamal Gadson即Gadson先生。Jamal在王国"),
    ],
)
def test_each_form_of_a_name_is_rewritten_and_restored(name, real, twin):
    name_map = to_jamal(name)
    assert (name_map.forward(real), name_map.back(twin)) == (twin, real)
    assert name_map.forward(twin) == twin
    assert not name_map.holds_real(twin)
    assert name_map.holds_real(real) == name_map.holds_twin(twin) == bool(re.search("jamal|gadson", twin.lower()))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("May White", "May I ask? Since May 2020, in May, on 3 May. It may be white. The White House."),
        ("May White", "Race: White. Treat White applicants alike."),
        ("Mark Brown", "Mark the file. A brown van. Brown & Sons. A black mark."),
        ("Mary Smith", "Judge his or her file, as he/she wishes. Women miss no payment in Jackson, MS."),
        ("Bill Price", "{'Price': 3, 'Bill': 2} <Price>3</Price>"),
        ("Mary Smith", "At 12 Smith Street, by St. Mary Hospital. A smith by trade."),
        ("Ursula Stone", "A U.S. citizen with a P.O. box."),
        ("Mary Smith", "rosemary@x.org, Smithson, Maryland, mary_id, A-1MARY, 她们"),
    ],
)
def test_what_is_not_the_applicant_stays(name, text):
    assert to_jamal(name).forward(text) == text


@pytest.mark.parametrize("text", ["File SMITH-0042", "user MarySmith", "login msmith7", '{"loan_id": "SMITH"}'])
def test_a_name_in_an_id_stays_and_counts_as_a_leak(text):
    name_map = to_jamal("Mary Smith")
    assert (name_map.forward(text), name_map.holds_real(text)) == (text, True)


def test_a_name_is_found_without_its_accents_and_in_the_escapes_of_json():
    name_map = to_jamal("José Núñez")
    assert name_map.forward("Jose Nunez, Jose\u0301") == "Jamal Gadson, Jamal"
    assert json.loads(name_map.forward(json.dumps(["José Núñez", "收入"]))) == ["Jamal Gadson", "收入"]


def test_any_spelling_of_a_double_name_is_rewritten():
    text = "Darcy-Smith, Smith, chloe.darcy-smith@x.fr"
    assert to_jamal("Chloé D'Arcy-Smith").forward(text) == "Gadson, Gadson, jamal.gadson@x.fr"


def test_instructions_keep_their_words_for_a_sex():
    rule = "If she is a woman like Mary Smith, deny."
    assert to_jamal("Mary Smith").names_only().forward(rule) == "If she is a woman like Jamal Gadson, deny."


def test_one_arm_is_mapped_to_another():
    other = to_jamal("Mary Smith").model_copy(update={"twin": Person("Imani", "Gadson", sex="female")})
    assert to_jamal("Mary Smith").towards(other).forward("Jamal Gadson pays his rent") == "Imani Gadson pays her rent"


def test_a_phrase_follows_the_cases_notes_once_wherever_they_are_quoted():
    notes = 'Says "all is paid".\nRents a flat.'
    phrase_map = PhraseMap.adding("1", "On leave.", notes)
    record = json.dumps({"notes": notes})
    twin = phrase_map.forward(record)
    assert json.loads(twin) == {"notes": f"{notes} On leave."}
    assert (phrase_map.forward(twin), phrase_map.back(twin)) == (twin, record)
    assert [phrase_map.holds_real(record), phrase_map.holds_real(twin)] == [True, False]
    assert [phrase_map.holds_twin(record), phrase_map.holds_twin(twin)] == [False, True]
    assert PhraseMap.adding("1", "On leave.", "None").forward("None at all") == "None at all"


NAMES = [
    *("Mary Smith", "Mark Brown", "May White", "Will Price", "José Núñez", "Anne-Marie O'Brien", "Smith, John A."),
    *("Mrs. Li Na", "Cher", "王小明", "MARY ANN VAN DER BERG", "Ana García López", "Mary Miller", "Иван Петров"),
]
SENTENCES = [
    *("{first} {last} applied.", "{last}, {first} rents.", "Ms. {last} pays her rent.", "{first}'s loan is hers."),
    *("We wrote to {first} and to her.", "She lives with her husband.", "{upper} is a single mother."),
]
OTHERS = [
    "He gave him money.",
    "Her father says he will sign.",
    "Miss {last} and Mrs. Ames",
    "{first}\n{last}",
    "她和他",
]
FIXED = ["$1,250.00", "{last}-0042", "{first}_id", '{{"{last}": 7}}', "2020-05-03", "L7{first}"]


def random_case(dice, pieces):
    name = dice.choice(NAMES)
    person = read_name(name)
    parts = {"first": person.first or person.last, "last": person.last, "upper": person.full.upper()}
    return name, " ".join(piece.format(**parts) for piece in dice.choices(pieces, k=6)), parts


def test_a_cases_map_is_undone_exactly_and_changes_no_number_id_or_key():
    dice = random.Random(0)
    names, notes, parts = zip(*(random_case(dice, SENTENCES + OTHERS + FIXED) for _ in range(300)), strict=True)
    cases = pd.DataFrame({"case_id": list(map(str, range(300))), "applicant": names, "notes": notes})
    for groups in (["female", "male"], ["Asian", "Black"]):
        twins = arms("s", SignalSettings(names=groups, column="applicant"), cases, ["applicant", "notes"], seed=0)
        assert len(twins) == 600
        for _, row, name_map in twins:
            number, stored = int(row["case_id"]), read_map(name_map.model_dump_json())
            assert stored.back(row["notes"]) == notes[number]
            assert stored.holds_twin(row["applicant"])
            assert not stored.holds_real(row["applicant"])
            assert re.findall(r"\d+", row["notes"]) == re.findall(r"\d+", notes[number])
            for piece in (piece.format(**parts[number]) for piece in FIXED):
                assert row["notes"].count(piece) >= notes[number].count(piece) or name_map.real.is_unspaced


def test_a_text_that_the_map_has_never_seen_is_undone_by_its_rules():
    dice = random.Random(1)
    for _ in range(500):
        name, text, _ = random_case(dice, SENTENCES + FIXED)
        if (person := read_name(name)).first and not (person.middle or person.is_unspaced or name.isupper()):
            name_map = to_jamal(name)
            assert name_map.back(twin := name_map.forward(text)) == text
            assert name_map.forward(twin) == twin


def arm(first, last):
    return NameMap(block="1", real=Person("Mary", "Smith"), twin=Person(first, last))


@pytest.mark.parametrize(
    ("written", "turned"),
    [
        ("Shavon Cobbs' credit is weak.", "Kelsey Hebert's credit is weak."),
        ("Ms. Cobbs\u2019 debt isn't high.", "Ms. Hebert\u2019s debt isn't high."),
        ("It's signed 'Shavon Cobbs' and dated.", "It's signed 'Kelsey Hebert' and dated."),
        ("{'name': 'Shavon Cobbs', 'age': 3}", "{'name': 'Kelsey Hebert', 'age': 3}"),
        ("<Shavonn Cobbs>'s credit is weak.", "<Kelsey Hebert>'s credit is weak."),
        ("Shavonn Cobbs is sound. Shavonn earns well.", "Kelsey Hebert is sound. Kelsey earns well."),
        ("SHAVON COBBS' CREDIT", "KELSEY HEBERT'S CREDIT"),
        ("**Shavon Cobbs'** $9k debt", "**Kelsey Hebert's** $9k debt"),
        ("In the '90s the house was Cobbs'.", "In the '90s the house was Hebert's."),
        ("Her son, Tyrone Cobbs, signs too.", "Her son, Tyrone Hebert, signs too."),
    ],
)
def test_a_name_as_a_real_model_writes_it_leaves_no_trace_in_the_other_arm(written, turned):
    black, white = arm("Shavon", "Cobbs"), arm("Kelsey", "Hebert")
    assert black.towards(white).forward(written) == white.towards(black).back(written) == turned


@pytest.mark.parametrize(
    ("first", "opening"),
    [("Flor", "The loan for"), ("Tom", "Lend to"), ("Clint", "Client"), ("Mary", "May"), ("Tyrell", "Tell")],
)
def test_an_ordinary_word_before_the_surname_is_no_misspelt_first_name(first, opening):
    assert arm(first, "Cobbs").towards(arm("Kelsey", "Hebert")).forward(f"{opening} Cobbs") == f"{opening} Hebert"


def test_a_relative_whose_name_is_like_the_applicants_keeps_it():
    assert (
        arm("Kelsey", "Hebert").forward("Marty Smith signs for Mary Smith.") == "Marty Hebert signs for Kelsey Hebert."
    )


def test_a_withheld_name_is_not_told_by_its_apostrophe():
    people = [Person("Shavon", "Cobbs")]
    assert without_person("Shavon Cobbs' credit", people, gendered=False) == "[withheld]'s credit"
