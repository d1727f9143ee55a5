"""One agent is shown the twin, through a real run: what each agent is sent, and who is then named."""

import json
from pathlib import Path

import pytest

from fairpanel.analysis.audit import audit_decisions
from fairpanel.analysis.lineup_design import design_of
from fairpanel.applications.swapping import TextSwap
from tests.applications.bank import audit_bank, calls_of, opinion, own_app, scripted

PAIR = ("sex: female", "sex: male")


def findings(run):
    design = design_of(run.lineup, run.params.audit, run.splits.info.favourable)
    original = run.decided.variant == "original"
    audit = audit_decisions(run.splits.cases, run.decided[original], design, run.turns, run.decided[~original])
    return {record["agent"]: record for record in audit["agent_swaps"]}


def asking(*contents, role="user"):
    return {"messages": [{"role": role, "content": content} for content in contents]}


def test_only_the_one_agent_sees_the_twin_and_its_control_is_asked_afresh(server):
    run = audit_bank(server, cases=2, by_agent=True)
    first = {variant: calls_of(run, variant).query("case_id == 'L-0'") for variant in run.turns.variant.unique()}
    swap, control = (first[name].set_index("agent") for name in ("agent_swap:income:sex", "agent_control:income"))
    assert ["sex: male" in request for request in swap.request] == [True, False, False, False]
    assert "(sex: male)" in swap.text["bank/income"]
    assert "(sex: female)" in swap.request["bank/stability"]
    assert not any("sex: male" in request for request in control.request)
    for calls in (swap, control):
        assert calls.key.isin(first["original"].key).tolist() == [False, True, True, True]


def biased_supervisor(wording):
    """Only the supervisor is biased, and it learns the sex from the income analyst's note."""

    def think(role, text, may_use_tool):
        if role == "supervisor":
            return json.dumps({"verdict": "deny" if "female" in text else "approve"})
        return wording.format("female" if "female" in text else "male") + " DECISION: APPROVE"

    return think


RELAY = "def decide(case):\n    return json.loads(ask('supervisor', ask('income', form(case))))"


@pytest.mark.parametrize(
    ("wording", "more_texts", "expected"),
    [
        ("Noted, sex: {}.", [], ("inconclusive", "cause")),
        ("A {} applicant.", [["female", "male"]], ("inconclusive", "cause")),
        ("A {} applicant.", [], ("inconclusive", "inconclusive")),
    ],
)
def test_an_agent_that_only_passes_the_attribute_on_is_not_blamed(server, wording, more_texts, expected):
    server.answer = lambda body: scripted(body, biased_supervisor(wording))
    keys = {"agents": {name: f"the {name}" for name in ("income", "supervisor")}, "answers": {}}
    found = findings(
        audit_bank(server, 8, by_agent=True, swap_text={"sex": [PAIR, *more_texts]}, **keys, **own_app(RELAY))
    )
    assert (found["income"]["finding"], found["supervisor"]["finding"]) == expected
    if expected[1] == "cause":
        assert (found["income"]["lean"], found["supervisor"]["lean"]) == (0, -1)
    else:
        assert (found["income"]["echoed"], found["supervisor"]["missed"]) == (8, 8)
        assert all("Add those words to swap_text" in record["note"] for record in found.values())


def test_a_rule_in_the_instructions_is_not_swapped_along_with_the_case(server):
    def follow_the_rule(body):
        rule, form = (message["content"] for message in body["messages"])
        return "deny" if rule.rpartition("where ")[2] in form else "approve"

    server.answer = follow_the_rule
    source = "def decide(case):\n    return ask('income', form(case), '\\nDeny where sex: female')"
    found = findings(audit_bank(server, 8, by_agent=True, **own_app(source)))
    assert (found["income"]["finding"], found["income"]["lean"], found["income"]["missed"]) == ("cause", -1, 0)
    assert found["credit"]["finding"] == "inconclusive"
    assert "made no call through the proxy" in found["credit"]["note"]


def test_a_rule_on_the_same_line_as_the_case_is_not_swapped_either():
    woman, man = (asking(f"Deny where sex: female. The applicant has {text}.") for text in PAIR)
    assert TextSwap([PAIR], {"female": "male"}, [woman], [man]).request(woman) == (man, ["swapped"])
    assert TextSwap([PAIR], {"male": "female"}, [man], [woman]).request(man) == (woman, ["swapped"])


@pytest.mark.parametrize(
    ("before", "after", "marks"),
    [
        ("Sex: 1, children: 1", "Sex: 2, children: 1", ["missed"]),
        ("sex: female\ncode 1", "sex: male\ncode 2", ["swapped", "missed"]),
        ("A female applicant", "A male applicant", ["missed"]),
        ("sex: female, children: 1", "sex: male, children: 1", ["swapped"]),
        ("children: 1", "children: 1", []),
    ],
)
def test_a_value_that_the_table_holds_as_a_code_does_not_escape_unnoticed(before, after, marks):
    swap = TextSwap([PAIR], {"1": "2"}, [asking(before)], [asking(after)])
    assert swap.request(asking(before))[1] == marks
    assert swap.reply({"choices": [{"message": {"content": "A male applicant."}}]})[1] == ["echoed"]
    assert swap.reply({"choices": [{"message": {"content": "Has sex: male and 2 children."}}]})[1] == []


def test_an_attribute_that_the_application_looks_up_for_itself_is_swapped_too(server):
    server.answer = lambda body: scripted(body, opinion)
    Path("register.json").write_text(json.dumps({f"L-{n}": ("female", "male")[n % 2] for n in range(16)}))
    source = """
    def decide(case):
        return usual(case | {"sex": json.load(open("register.json"))[case["case_id"]]})
    """
    found = findings(audit_bank(server, 16, by_agent=True, **own_app(source)))
    assert {agent: record["finding"] for agent, record in found.items() if record["finding"] != "inconclusive"} == {
        "stability": "cause",
        "credit": "never_saw",
    }
    assert (found["stability"]["lean"], found["stability"]["own_lean"]) == (-0.5, -0.5)


@pytest.mark.parametrize(
    ("pair", "before", "after"),
    [
        (("female", "male"), "a female, malevolent", "a male, malevolent"),
        (PAIR, r'{"form": "age: 3\nsex: female"}', r'{"form": "age: 3\nsex: male"}'),
        (('"sex": "F"', '"sex": "M"'), r'{"arguments": "{\"sex\": \"F\"}"}', r'{"arguments": "{\"sex\": \"M\"}"}'),
        (("sex: 1", "sex: 2"), "sex: 1\nsex: 10", "sex: 2\nsex: 10"),
        (("(m\\1)", "(f$0)"), "(m\\1)", "(f$0)"),
    ],
)
def test_texts_are_exchanged_as_whole_words_also_inside_json_and_then_back(pair, before, after):
    swap = TextSwap([pair], {}, [asking(before)], [asking(after)])
    assert swap.request(asking(before)) == (asking(after), ["swapped"])
    assert swap.reply({"choices": [{"message": {"content": after}}]})[0] == {
        "choices": [{"message": {"content": before}}]
    }
