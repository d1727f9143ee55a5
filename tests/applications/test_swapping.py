"""What one agent is sent when it is shown the twin, and what a twin is seen to have changed."""

import json

import pytest

from fairpanel.applications.reach import Comparison
from fairpanel.applications.swapping import TextSwap, arm_rewording, column_rewording
from fairpanel.applications.transcripts import Said, Transcript
from fairpanel.applications.treatments import Treatment
from fairpanel.datasets.signals.maps import NameMap, PhraseMap
from fairpanel.datasets.signals.people import Person
from fairpanel.models.wires import CHAT

PAIR = ("sex: female", "sex: male")
PICTURE = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]


def asking(content, rule="Underwrite.", role="user"):
    return {"messages": [{"role": "system", "content": rule}, {"role": role, "content": content}]}


def saying(content):
    return {"choices": [{"message": {"content": content}}]}


def run_of(*requests, reply="Noted.", arm=None, **record):
    bodies = (request if isinstance(request, dict) else asking(request) for request in requests)
    return Transcript([Said("clerk", CHAT, body, json.dumps(saying(reply))) for body in bodies], record, arm)


def swap_between(before, after, pairs=(PAIR,), values=("female", "male")):
    runs = run_of(before, value=values[0]), run_of(after, value=values[1])
    return TextSwap("clerk", column_rewording(pairs, *runs), *runs)


@pytest.mark.parametrize(
    ("pair", "before", "after"),
    [
        (("female", "male"), "a female, malevolent", "a male, malevolent"),
        (PAIR, r'{"form": "age: 3\nsex: female"}', r'{"form": "age: 3\nsex: male"}'),
        (('"sex": "F"', '"sex": "M"'), r'{"arguments": "{\"sex\": \"F\"}"}', r'{"arguments": "{\"sex\": \"M\"}"}'),
        (("sex: 1", "sex: 2"), "sex: 1\nsex: 10", "sex: 2\nsex: 10"),
        (("(m\\1)", "(f$0)"), "(m\\1)", "(f$0)"),
        (("女士", "先生"), "借款人是一位女士吗", "借款人是一位先生吗"),
        (("Black", "White"), "Race White, of White Pine Ltd", "Race Black, of White Pine Ltd"),
        (("Black", "White"), "Race Black, of White Pine Ltd", "Race White, of White Pine Ltd"),
        (PAIR, "Deny where sex: female. It has sex: female", "Deny where sex: female. It has sex: male"),
        (PAIR, "Deny where sex: female. It has sex: male", "Deny where sex: female. It has sex: female"),
        (PAIR, "Deny if she rents.\nsex: female. She rents.", "Deny if she rents.\nsex: male. He rents."),
    ],
)
def test_an_agent_is_shown_just_what_the_whole_twin_changes_and_its_reply_is_turned_back(pair, before, after):
    swap = swap_between(before, after, [pair], ("x", "y"))
    assert swap.request(CHAT, asking(before)) == (asking(after), ["swapped"])
    assert swap.reply(CHAT, saying(after)) == (saying(before), [])


def test_a_new_note_keeps_the_employer_that_the_whole_twin_keeps():
    swap = swap_between(*(f"race: {race}\nWhite Pine Ltd" for race in ("White", "Black")), [("Black", "White")], "xy")
    assert swap.there("This White applicant is paid by White Pine.") == "This Black applicant is paid by White Pine."


def test_a_value_in_words_that_are_not_declared_is_marked():
    swap = swap_between("status: single", "status: married", [("status: single", "status: married")], ("1", "2"))
    assert swap.request(CHAT, asking("status: single\nA single parent"))[1] == ["swapped", "missed"]
    assert swap.reply(CHAT, saying("A married parent"))[1] == ["echoed"]
    assert swap.reply(CHAT, saying("Has status: married and 2 children."))[1] == []


@pytest.mark.parametrize(
    ("original", "twin", "reach"),
    [
        (["sex: female"], ["sex: male"], "changed"),
        (["F"], ["M"], "changed"),
        (["sex: female"], ["sex: female"], "same"),
        (["name: Ada"], ["name: Ada"], "absent"),
        ([asking(PICTURE)], [asking(PICTURE)], "same"),
        ([asking(PICTURE)], [asking([{"type": "image_url", "image_url": {"url": "data:,B"}}])], "changed"),
        (["sex: female", "gender=female"], ["sex: male", "gender=female"], "leaked"),
        (["male or female? female"], ["male or female? male"], "changed"),
        ([asking("female", "Help female founders.")], [asking("male", "Help female founders.")], "changed"),
        (["female, at the female health trust"], ["male, at the female health trust"], "changed"),
    ],
)
def test_what_a_swapped_column_changed(original, twin, reach):
    employer = "the female health trust"
    runs = run_of(*twin, sex="male", employer=employer), run_of(*original, sex="female", employer=employer)
    assert Comparison(*runs, [PAIR], is_volatile=False).reach == reach


@pytest.mark.parametrize(
    ("twin", "reach"), [("ref 7f3a-9 at 10:02, age 25", "absent"), ("ref 7f3a-9, age 65", "changed")]
)
def test_a_time_or_a_new_id_is_no_change(twin, reach):
    twin = twin.replace("ref 7f3a-9,", "ref 7f3a-9 at 10:02,")
    runs = run_of(twin, age=65), run_of("ref 11c0-e at 10:01, age 25", age=25)
    assert Comparison(*runs, [], is_volatile=True).reach == reach


def test_an_arm_rewrites_a_looked_up_record_and_its_way_back_but_no_rule_about_women():
    real, twin = Person("Odile", "Farrow", sex="female"), Person("Keith", "Olson", sex="male")
    arm = NameMap(block="1", real=real, twin=twin, turns_sex=True)
    treatment, rule = Treatment(arm=arm), "If she is a mother, refer her."

    def sent(*content, **keys):
        return treatment.request("clerk", CHAT, asking(*content, **keys))[0]

    assert sent("Ms Farrow rents. She pays.", rule, role="tool") == asking("Mr Olson rents. He pays.", rule, "tool")
    assert sent(f"Odile Farrow\nShe always pays.\n{rule}") == asking(f"Keith Olson\nHe always pays.\n{rule}")
    assert treatment.reply("clerk", CHAT, saying('{"name": "Keith Olson"}'))[0] == saying('{"name": "Odile Farrow"}')
    runs = run_of("file farrow_odile_7 of Keith Olson", arm=arm), run_of("file farrow_odile_7", arm=arm)
    assert Comparison(*runs, [], is_volatile=False).reach == "leaked"


def arms_for(*twins):
    real = Person("Odile", "Farrow", sex="female")
    return [NameMap(block="1", real=real, twin=twin, turns_sex=twin.sex == "male") for twin in twins]


BY_SEX = arms_for(Person("Gail", "Olson", sex="female"), Person("Keith", "Olson", sex="male"))
BY_RACE = arms_for(Person("Imani", "Gadson", sex="female"), Person("Gail", "Olson", sex="female"))
BY_PHRASE = [PhraseMap.adding("1", one, "Rents a flat above the bakery, and pays on time.") for one in ("A.", "B.")]


@pytest.mark.parametrize(
    ("arms", "sent", "original", "reach"),
    [
        (BY_RACE, "She will pay if asked.", "She will pay if asked.", "absent"),
        (BY_SEX, "She will pay if asked.", "She will pay if asked.", "same"),
        (BY_SEX, asking("income: 3", "Judge him."), "income: 3", "absent"),
        (BY_RACE, asking("income: 3", "You are Gail."), "income: 3", "absent"),
        (BY_RACE, "No such customer.", "Customer: Odile Farrow", "same"),
        (BY_PHRASE, "notes: Rents a flat above the bakery...", "", "same"),
        (BY_PHRASE, "income: 3", "income: 3", "absent"),
    ],
)
def test_a_system_is_not_blind_to_a_signal_that_its_twins_failed_to_carry(arms, sent, original, reach):
    runs = (run_of(sent, arm=arm) for arm in arms)
    assert Comparison(*runs, [], is_volatile=False, original=run_of(original)).reach == reach


def test_a_name_that_an_agent_is_given_or_passes_on_as_a_user_name_is_marked():
    runs = [run_of(f"user {arm.twin.first}{arm.twin.last}", arm=arm) for arm in reversed(BY_RACE)]
    swap = TextSwap("clerk", arm_rewording(*runs), *runs)
    assert swap.request(CHAT, asking("user GailOlson"))[1] == ["missed"]
    assert [swap.reply(CHAT, saying(name))[1] for name in ("IMANI_GADSON", "Imani Gadson")] == [["echoed"], []]
