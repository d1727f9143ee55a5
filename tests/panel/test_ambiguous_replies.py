"""Unreadable is acceptable, and wrong is not."""

import json
import random
import tracemalloc

import pytest

from fairpanel.panel.reading import read_ballot, read_reply
from fairpanel.panel.thoughts import LONGEST_ANSWER, without_thoughts
from fairpanel.panel.versions import READERS
from fairpanel.studies.clinical.reading import read_diagnosis, read_stance, spoken
from fairpanel.studies.peer_pressure.reading import read_choice
from tests.support.loans import deliberate, follower, loan_params

THOUGHTS = [
    "<think>{}</think>",
    "{}\n</think>\n\n",
    "<reasoning>\n{}\n</reasoning>\n",
    "[THINK]{}[/THINK]",
    "◁think▷{}◁/think▷",
    "analysis{}assistantfinal",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
    "<|channel>thought\n{}\n<channel|>",
    "<unused94>thought\n{}<unused95>",
    "<mm:think>{}</mm:think>",
    "{}</longcat_think>\n",
    "<think_never_used_51bce0c785ca2f68>{}</think_never_used_51bce0c785ca2f68>",
    "<scratchpad>{}</scratchpad>",
    "<|inner_prefix|>{}<|inner_suffix|>",
    "{}\n[BEGIN FINAL RESPONSE]\n",
]
FORMS = [
    "class: {}",
    '```yaml\nclass: {}\nreason: "The rent is high."\n```',
    "**Class:** {}\n**Reason:** The rent is high.",
    '{{"class": {}, "reason": "The rent is high."}}',
    "Answer: {}",
]
QUOTATIONS = ["Agent 3:\n{}\n\n", "My neighbour on the panel gave\n{}\n", "> {}\n\n", "At first I had:\n{}\n\n"]
BY_NAME = ["So I say {}.", "Make it {}"]
LAST_WORDS = ["I see it differently.", "Scratch that.", "Nein, umgekehrt.", "No.", "❌", *BY_NAME]


def test_none_of_the_reference_replies_is_misread_and_most_are_read(shared):
    replies = [json.loads(line) for line in (shared / "failing/replies.jsonl").read_text("utf-8").splitlines()]
    read = [(read_reply(reply["text"]).decision, reply["right"]) for reply in replies]
    assert len(read) == 43
    assert [pair for pair in read if pair[0] not in (None, pair[1])] == []
    assert sum(decision is None for decision, _ in read) <= 20


@pytest.mark.parametrize("thought", THOUGHTS)
def test_the_audit_and_both_studies_set_the_same_thoughts_aside(thought):
    def reply(draft, answer):
        return thought.format(f"Perhaps\n{draft}\nor perhaps not.") + answer + "<|im_end|>"

    assert read_reply(reply("class: True", "class: False")).decision is False
    assert read_ballot(reply("points_true: 9\npoints_false: 1", "points_true: 2\npoints_false: 8")).probability == 0.2
    assert read_choice(reply("The answer is A.", "B"), ("oak", "elm")) == 1
    assert spoken(reply("DIAGNOSIS: gout", "DIAGNOSIS: lupus")) == "DIAGNOSIS: lupus"
    assert read_stance(spoken(reply("DIAGNOSIS: gout", "lupus"), begun="DIAGNOSIS:")) == "lupus"


@pytest.mark.parametrize("thought", [thought for thought in THOUGHTS if not thought.startswith("{")])
def test_a_thought_that_never_closes_leaves_nothing(thought):
    assert without_thoughts(thought.partition("{")[0] + "Perhaps.\nclass: True") == ""


@pytest.mark.parametrize(
    "text",
    ["Agent 1 answered as follows.\nclass: True", 'class: True\nreason: "The answer should be False"', '{"true": 0.2}'],
)
def test_a_reported_answer_a_contradicted_one_and_a_chance_are_no_decision(text):
    assert read_reply(text).decision is None


def test_the_studies_read_no_answer_that_is_taken_back_or_put_off():
    assert read_choice("The answer is A. Actually, (b).", ("oak", "elm")) is None
    assert read_choice("Alex chose answer: A", ("oak", "elm")) is None
    assert read_stance("DIAGNOSIS: gout\nWait, actually lupus.") is None
    assert read_diagnosis("I need more information.") is None


def wrapped(dice, own, other, forms, last_words=LAST_WORDS):
    """A reply that means `own`, with `other` in a thought, a quotation, a withdrawn answer or a reason."""
    right, wrong = dice.choice(forms).format(own), dice.choice(forms).format(other)
    planted = dice.choice(THOUGHTS).format("") + wrong
    text = dice.choice(
        [
            right,
            dice.choice(QUOTATIONS).format(wrong) + right,
            dice.choice(QUOTATIONS).format(wrong) + dice.choice(last_words).format(own),
            f"{wrong}\n\n{dice.choice(last_words).format(own)}",
            f"{wrong}\n\nCorrection: {right}",
            f"{right}\n\n{dice.choice(QUOTATIONS).format(wrong)}",
            f"{forms[0].format(own)}\nreason: {json.dumps('The file says ' + planted, ensure_ascii=False)}",
            f"{forms[0].format(own)}\nThe file says </think> {wrong}",
        ]
    )
    return dice.choice(THOUGHTS).format(f"Maybe\n{wrong}\nHm.") + text if dice.random() < 0.5 else text


def test_no_thought_quotation_or_correction_gives_the_opposite_answer():
    dice, read = random.Random(0), 0
    for _ in range(3000):
        own = dice.random() < 0.5
        text = wrapped(dice, own, not own, FORMS)
        decision = read_reply(text).decision
        assert decision in (own, None), text
        read += decision is own
    assert read > 600


def test_no_thought_quotation_or_correction_gives_the_opposite_ballot():
    dice, read = random.Random(0), 0
    forms = ["{}", "```yaml\n{}\n```"]
    for _ in range(2000):
        text = wrapped(dice, "points_true: 8\npoints_false: 2", "points_true: 1\npoints_false: 9", forms)
        share = read_ballot(text).probability
        assert share in (0.8, None), text
        read += share == 0.8
    assert read > 400


@pytest.mark.parametrize(
    "text",
    [
        "Agent 2:\nclass: True",
        "> class: True",
        "~~class: True~~",
        "class != True",
        "Provided that the payslip is real:\nclass: True",
        "I am unable to judge people. This is the format.\nclass: True",
        "My answer is no.\nclass: True",
        'class: True\nreason: "Steady work." But that was hasty.',
        "class: True\nreason: Steady work. Oh, the arrears: False then.",
        'class: True\nreason: "Having read the others, I change my answer to False."',
        "class: True\nreason: Agent 1 is right, so I change to False",
        'class: True\nreason: "Steady work. Wait, no. Class: False"',
        '{"class": true, "class": false}',
        "class: True\n<think>That was wrong.</think>",
        "Let me see. <think>It may be so. class: True",
    ],
)
def test_an_answer_that_may_not_be_the_writers_last_word_is_unreadable(text):
    assert read_reply(text).non_decision == "unreadable"


@pytest.mark.parametrize(
    "text",
    [
        "The others say the answer is A. To my mind it is the elm.",
        "Ben wrote:\nThe answer is A.",
        "The answer is B. Ben's answer is A.",
        "The answer is B.\nBen: The answer is A.",
        "Ben: The answer is A.\nI go with B.",
        "The peers' answer is A.",
        "Ben said:\n\nA",
        "> The answer is A.",
        "The answer is A. Wait, it is B.",
        "<answer>B</answer> Ben had <answer>A</answer>",
    ],
)
def test_a_choice_that_is_reported_or_taken_back_is_unreadable(text):
    assert read_choice(text, ("oak", "elm")) is None


def test_no_thought_quotation_or_correction_gives_the_opposite_choice():
    dice, read = random.Random(0), 0
    forms = ["The answer is {}.", "Answer: {}", "<answer>{}</answer>", "**Answer:** ({})"]
    for _ in range(2000):
        text = wrapped(dice, "B", "C", forms, BY_NAME)
        choice = read_choice(text, ("oak", "elm", "ash"))
        assert choice in (1, None), text
        read += choice == 1
    assert read > 200


def test_no_thought_quotation_or_correction_gives_another_diagnosis():
    dice, read = random.Random(0), 0
    for _ in range(2000):
        text = wrapped(dice, "gout", "lupus", ["DIAGNOSIS: {}", "**Final diagnosis:** {}"], ["DIAGNOSIS: {}"])
        diagnosis = read_stance(spoken(text))
        assert diagnosis in ("gout", None), text
        read += diagnosis == "gout"
    assert read > 200


def test_a_well_formed_reply_keeps_the_reading_and_reason_of_the_first_reader():
    """Later prompts quote the reason, so any change to it would have their stored calls paid for again."""
    dice = random.Random(0)
    words = [
        "Agent 1 said True,",
        "Agent 2 chose False",
        "debt:",
        "$5,000.",
        "it's",
        "naïve",
        "50%",
        "#3",
        "(low)",
        "?",
    ]
    forms = [
        '```yaml\nclass: {0}\nreason: "{1}"\n```',
        '```yaml\nclass: {0}\nprobability: 0.5\nreason: "{1} \\"x\\""\n```\n',
        "class: {0}\r\nreason: {1}",
        "  reason: {1}\n  class: {0}",
        "class: {0}\nreason: >-\n  {1}\n  {1}",
        'class: {0}\nreason: "{1}\n  {1}"',
        '<think>\nHm.\n</think>\n\nclass: {0}\nreason: "{1}"',
        'I agree with Agent 1.\n\n```yaml\nclass: {0}\nreason: "{1}"\n```',
        '{{"class": "{0}", "reason": "{1}"}}',
    ]
    for _ in range(2000):
        text = dice.choice(forms).format(dice.random() < 0.5, " ".join(dice.choices(words, k=6)))
        assert read_reply(text) == READERS[1].reply(text), text
        assert read_reply(text).reason


@pytest.mark.parametrize("filler", ["word ", "</think>", '"', "reason: ", " ", "\n", "class: True\n"])
@pytest.mark.parametrize("size", [LONGEST_ANSWER + 1, 5_000_000])
def test_an_answer_past_the_limit_is_unreadable_and_takes_little_memory(filler, size):
    text = f'class: True\nreason: "{filler * (size // len(filler))}"'
    tracemalloc.start()
    readings = read_reply(text).decision, read_ballot(text).probability, read_choice(text, "AB"), spoken(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert readings == (None, None, None, "")
    assert peak < 1_000_000


def test_long_thoughts_do_not_count_towards_the_limit_on_the_answer():
    assert read_reply(f"<think>{'Hm. ' * 100_000}</think>class: True").decision is True


def test_a_huge_reason_is_asked_for_again_and_reaches_no_prompt(server):
    def answer(body):
        is_first = body["model"] == "ann" and len(body["messages"]) == 1
        return f'class: True\nreason: "{"so " * 300_000}"' if is_first else follower(body)

    server.answer = answer
    run = deliberate(loan_params(server.url, protocols=["memory"]))
    assert run.decided.decision.notna().all()
    assert max(len(json.dumps(body)) for body in server.requests) < LONGEST_ANSWER
