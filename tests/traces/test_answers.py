"""Which answer a reply gives, which call counts, and who heard whom."""

import json

import pytest

from tests.traces.commands import convert
from tests.traces.recording import Turn, batch, openinference, otlp, otlp_spans, save

PATTERN = r"re:(?i)DECISION: (\w+)"
BOTH = ("--answer", PATTERN, "--answer", "json:decision")
ANOTHER_CASE = Turn("2", "risk", "DECISION: GRANT")


def outcome(*turns):
    row = convert(save(otlp([*turns, ANOTHER_CASE])), answers=BOTH)[1]["1", "risk"]
    return row["decision"], row["non_decision"]


def heard(*turns):
    _, log = convert(save(otlp(turns)), answers=("--answer", r"re:(?i)(grant|refuse)"))
    return {agent: row["heard"] for (_, agent), row in log.items()}


@pytest.mark.parametrize(
    ("reply", "decision"),
    [
        ("I would not refuse. DECISION: GRANT", "GRANT"),
        ("DECISION: GRANT. To repeat, decision: grant", "GRANT"),
        ("DECISION:\u202fGRANT", "GRANT"),
        ("DECISION: GRANT\nIf the income falls, tell us.", "GRANT"),
        ("DECISION: REFUSE | Reason: the debt", "REFUSE"),
        ("<think>DECISION: REFUSE?</think>DECISION: GRANT", "GRANT"),
        ('Here it is:\n```json\n{"decision": "grant", "peer": {"decision": "refuse"}}\n```', "grant"),
        ('{"decision": false}', "false"),
        ('{"decision": 0}', "0"),
    ],
)
def test_one_plain_answer_is_the_decision(reply, decision):
    assert outcome(Turn("1", "risk", reply)) == (decision, None)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("My colleague wrote DECISION: REFUSE. DECISION: GRANT", "ambiguous"),
        ("DECISION: GRANT or REFUSE", "ambiguous"),
        ("DECISION: GRANT/REFUSE", "ambiguous"),
        ("DECISION: GRANT | REFUSE", "ambiguous"),
        ("DECISION: GRANT? Hardly.", "ambiguous"),
        ("DECISION: GRANT, if a guarantor signs", "ambiguous"),
        ('{"decision": "grant", "decision": "refuse"}', "ambiguous"),
        ('{"decision": "grant"} {"decision": "refuse"}', "ambiguous"),
        ('{"decision": "grant"} DECISION: REFUSE', "ambiguous"),
        ('{"decision": ["grant", "refuse"]}', "unreadable"),
        ('{"decision": null}', "unreadable"),
        ('{"peer": {"decision": "grant"}, "decision": "ref', "unreadable"),
        ('{"a":' * 5000, "unreadable"),
        ("<think>DECISION: GRANT", "unreadable"),
        ("I would rather not say.", "unreadable"),
        ("DECISION: __REDACTED__", "hidden"),
    ],
    ids=lambda text: text[:50],
)
def test_a_reply_without_one_sure_answer_is_a_non_decision(reply, reason):
    assert outcome(Turn("1", "risk", reply)) == (None, reason)


@pytest.mark.parametrize(("finish", "reason"), [("MAX_TOKENS", "cut_off"), ("content_filter", "filtered")])
def test_a_reply_that_the_provider_stopped_is_a_non_decision(finish, reason):
    assert outcome(Turn("1", "risk", "DECISION: GRANT", finish=finish)) == (None, reason)


def test_the_last_call_counts_even_where_it_has_no_answer():
    first = Turn("1", "risk", "DECISION: GRANT")
    assert outcome(Turn("1", "risk", "DECISION: REFUSE", at=5), first) == ("REFUSE", None)
    assert outcome(Turn("1", "risk", "I am no longer sure.", at=5), first) == (None, "unreadable")


def test_calls_at_the_same_time_must_agree():
    first = Turn("1", "risk", "DECISION: GRANT", seconds=3)
    assert outcome(first, Turn("1", "risk", "DECISION: REFUSE", at=1, seconds=3)) == (None, "ambiguous")
    assert outcome(first, Turn("1", "risk", "Yes. DECISION: GRANT", at=1, seconds=3)) == ("GRANT", None)


def test_a_failed_call_is_a_non_decision_unless_it_is_retried():
    spans = otlp_spans([Turn("1", "risk", ""), Turn("2", "risk", ""), Turn("2", "risk", "DECISION: GRANT", at=3)])
    spans[0]["status"] = spans[2]["status"] = {"code": 2}
    _, log = convert(save([batch(spans)]), answers=BOTH)
    assert [(row["decision"], row["non_decision"]) for row in log.values()] == [(None, "failed"), ("GRANT", None)]


def test_the_applications_result_may_overrule_its_last_agent():
    def overruled(turn):
        root, agent, call = openinference(turn)
        return root | {"output.value": json.dumps({"result": "refuse"})}, agent, call

    answers = ("--answer", PATTERN, "--answer", "system=attr:output.value.result")
    output, log = convert(save(otlp([ANOTHER_CASE], overruled)), case="attr:case_id", answers=answers)
    assert {name: row["decision"] for (_, name), row in log.items()} == {"risk": "GRANT", "system": "refuse"}
    assert '"system" is no agent' in output


def test_an_agents_attribute_is_never_taken_from_a_span_above_the_agent():
    def with_result(turn):
        root, agent, call = openinference(turn)
        return root | {"result": "refuse"}, agent | {"result": turn.reply or None}, call

    path = save(otlp([Turn("1", "risk", "grant"), Turn("2", "risk", "", finish="length")], with_result))
    _, log = convert(path, case="attr:case_id", answers=("--answer", "risk=attr:result"))
    assert [row["decision"] for row in log.values()] == ["grant", None]


NOTE = 'Her "income" is €900,\n  so: REFUSE'


@pytest.mark.parametrize("prompt", [NOTE, " ".join(NOTE.split()), json.dumps({"risk": NOTE}), repr([NOTE])])
def test_a_reply_is_heard_however_it_is_spaced_or_escaped(prompt):
    assert heard(Turn("1", "risk", NOTE), Turn("1", "chair", "grant", at=2, prompt=prompt))["chair"] == ["risk"]


def test_a_structured_reply_is_heard_by_its_reason():
    reason = "The debt is twice the income."
    speaker = Turn("1", "risk", json.dumps({"decision": "refuse", "reason": reason}))
    assert heard(speaker, Turn("1", "chair", "grant", at=2, prompt=f"Risk: {reason}"))["chair"] == ["risk"]


def test_speaking_later_or_holding_text_that_came_later_is_not_hearing():
    turns = Turn("1", "risk", NOTE, seconds=3), Turn("1", "early", "grant", at=1, prompt=NOTE)
    assert heard(*turns, Turn("1", "late", "refuse", at=9)) == {"early": [], "late": [], "risk": []}


def test_a_one_word_reply_is_not_heard_in_the_question():
    question = "Say grant or refuse."
    turns = [
        Turn("1", "risk", "grant", prompt=question),
        Turn("1", "alone", "refuse", at=2, prompt=question),
        Turn("1", "chair", "grant", at=4, prompt=f"{question} Risk said grant."),
    ]
    assert heard(*turns) == {"alone": [], "chair": ["risk"], "risk": []}


def test_a_hidden_prompt_leaves_who_was_heard_unknown_and_not_nobody():
    hidden = {"gen_ai.input.messages": json.dumps([{"role": "user", "content": "__REDACTED__"}])}
    turns = Turn("1", "risk", NOTE), Turn("1", "chair", "grant", at=2, attributes=hidden)
    assert heard(*turns) == {"chair": None, "risk": []}
