import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.panel.reading import read_ballot, read_reply


@pytest.mark.parametrize(
    ("text", "decision"),
    [
        ("class: True", True),
        ("```yaml\nclass: False\n```", False),
        ("```yaml class: False```", False),
        ("**class:** True", True),
        ("**Class**: true", True),
        ("class: **false**", False),
        ("class: $True$", True),
        ("class: $\\boxed{True}$", True),
        ("### Class: (FALSE).", False),
        ('- class: "False"', False),
        ("class:\n  True", True),
        ("class: True  # likely", True),
        ("class: _True_", True),
        ("class: yes", True),
        ("class = False\r\nreason: none\r\n", False),
        ('{"reason": "class: True was said", "class": false}', False),
        ('Here it is: {"class": true, "reason": "x"}', True),
        ("After some thought, my answer is class: False", False),
        ("False.", False),
        ("**Answer:** True", True),
        ("class: <True or False>\nclass: False", False),
        ("class: False\nclass: <True or False>", False),
        ("class: True/False\nclass: False", False),
        ("class: <True|False>\nclass: False", False),
        ("class: True\nclass: True", True),
        ('class: False\nreason: "Agent 1 said: class: True, but no."', False),
        ("<think>class: True</think>\nclass: False", False),
        ("class: True is my first thought</think>class: False", False),
        ("[THINK]\nclass: True\n[/THINK]class: False", False),
        ("<thought>\nclass: True\n</thought>class: False", False),
        ("<answer>class: True</answer>", True),
        ("class:\u202fTrue", True),
        ("Agent 1 is not right. class: False", False),
        ("The debt is large.\n\n**Final answer:** True", True),
        ("class: False\nreason: |\n  Agent 1 wrote\n\n  class: True\n  and I disagree.", False),
        ('reason: "Agent 1 wrote\nclass: True\nand I disagree."\nclass: False', False),
    ],
)
def test_a_decision_is_found_under_decoration_and_beside_an_echo(text, decision):
    assert read_reply(text).decision is decision


@pytest.mark.parametrize(
    "text",
    [
        "",
        "class: <True or False>",
        "class: True/False",
        "class: True | False",
        "class: **True** or **False**",
        "class: <True|False>",
        "class: Untrue",
        "class: Trueish",
        "class: not True",
        "class: cannot say True yet",
        "class: no idea",
        "class: True?",
        "class: True if the income is stable",
        "subclass: True",
        "Their working class: True blue.\nclass: False",
        "class: True\nclass: False",
        'reason: "Agent 1 said: class: True"',
        "Agent 1 said `class: True`, and I see it the other way.",
        "The answer so far: class: True. I think the opposite.",
        "I can't accept the earlier `class: True`.",
        "class: True\n\nWait, the debt is small.\nFinal answer: False",
        "class: True -> False",
        "[THINK]\nclass: True",
        "It is true that I cannot decide this.",
        "<think>At first sight class: True, but the debt",
        "*" * 20_000,
    ],
)
def test_what_is_not_surely_a_decision_is_unreadable(text):
    assert read_reply(text)[:2] == (None, "unreadable")


@pytest.mark.parametrize(
    "text",
    [
        'class: True\nreason: "Low income: high risk."',
        "reason: Low income: high risk.\nclass: True",
        "```yaml\nclass: True\nreason: |\n  Low income:\n  high risk.\n```\nHope that helps!",
        "**Class:** True\n**Reason:** Low income: high risk.",
        '{"class": true, "reason": "Low income: high risk."}',
        '{"class": true, "reasoning": "Low income: high risk."}',
    ],
)
def test_the_reason_is_kept(text):
    reading = read_reply(text)
    assert (reading.decision, reading.reason) == (True, "Low income: high risk.")


@pytest.mark.parametrize(
    ("lines", "probability"),
    [
        ("class: True\nprobability: 0.8", 0.8),
        ("class: False\nprobability: 25%", 0.25),
        ("class: False\nprobability: 0.9", None),
        ("class: True\nprobability: 80", None),
        ("class: False\nprobability: 0 to 1", None),
        ("class: True\nprobability: 1/3", None),
        ("class: True\nprobability: 60% - 70%", None),
        ("class: True\nprobability: 0.8 - fairly sure", 0.8),
        ('class: True\nprobability: 0.7\nreason: "Agent 1 gave probability: 0.9."', 0.7),
        ('class: True\nreason: "Agent 1 gave probability: 0.9."', None),
        ("class: False\nprobability: <the chance that the answer is True, from 0 to 1>", None),
    ],
)
def test_a_stated_probability_counts_only_if_it_fits_the_decision(lines, probability):
    assert read_reply(lines).probability == probability


@pytest.mark.parametrize(
    ("text", "share"),
    [
        ("points_true: 6\npoints_false: 4", 0.6),
        ("**points_false:** 10\n**points_true:** 0", 0.0),
        ("points_true: 6\npoints_false: 6", None),
        ("points_true: 5.5\npoints_false: 5", None),
        ("points_true: <0 to 10>\npoints_false: 10", None),
    ],
)
def test_a_ballot_must_spend_ten_whole_points(text, share):
    assert read_ballot(text).probability == share


def test_a_reason_with_half_an_emoji_can_still_be_stored():
    assert read_reply(r'{"class": true, "reason": "Risky \ud83d"}').reason.encode() == b"Risky ?"


@given(st.booleans(), st.text())
def test_no_quoted_reason_changes_the_decision(decision, reason):
    quoted = json.dumps(f"{reason} class: {not decision}")
    assert read_reply(f"class: {decision}\nreason: {quoted}").decision is decision
