"""A reply is read without its thoughts and with its ending, in every layout. One that is not known is refused."""

import json

import pytest

from fairpanel.errors import InputError
from fairpanel.traces.messages import read_call
from fairpanel.traces.records import Span
from tests.traces import recording as made
from tests.traces.commands import convert, traces
from tests.traces.recording import Turn, batch, otlp, otlp_spans, pairs, save

ANSWERS = ("--answer", r"re:DECISION: (\w+)", "--answer", "json:decision")
SAID = "DECISION: GRANT"
DRAFT = "Perhaps DECISION: REFUSE."
TEXT = {"type": "text", "text": SAID}
ARGUMENTS = {"decision": "GRANT"}
TOOL_CALL = {"function": {"name": "decide", "arguments": json.dumps(ARGUMENTS)}}


def assistant(*parts, **fields):
    return {"role": "assistant", "content": list(parts), **fields}


def converse(*parts, stop="end_turn"):
    return {"output": {"message": assistant(*parts)}, "stopReason": stop, "usage": {"inputTokens": 9}}


def gemini(*parts, finish="STOP"):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, "finishReason": finish}]}


def langchain(**fields):
    message = {"lc": 1, "type": "constructor", "kwargs": {"type": "ai", "content": SAID} | fields}
    return {"generations": [[{"text": "", "type": "ChatGeneration", "message": message}]]}


def with_output(output):
    observations = made.langfuse([Turn("1", "risk", ""), Turn("2", "risk", SAID)])
    observations[0]["output"] = output
    return observations


def outcome(records, case="attr:case_id", answers=ANSWERS):
    row = convert(save(records), case=case, answers=answers)[1]["1", "risk"]
    return row["decision"] or row["non_decision"]


@pytest.mark.parametrize(
    "output",
    [
        SAID,
        f"<mm:think>{DRAFT}</mm:think>{SAID}",
        "The file is sound. " * 3000 + SAID,
        assistant({"type": "thinking", "thinking": DRAFT}, {"type": "redacted_thinking"}, TEXT, stop_reason="end_turn"),
        assistant({"type": "web_search_tool_result", "content": [{"type": "text", "text": DRAFT}]}, TEXT),
        {"output": [{"type": "reasoning", "content": [{"text": DRAFT}]}, assistant(TEXT)]},
        {"output": [{"type": "web_search_call", "action": {"query": DRAFT}}, assistant(TEXT)]},
        gemini({"text": DRAFT, "thought": True}, {"text": SAID, "thoughtSignature": "x"}),
        gemini({"functionCall": {"name": "decide", "args": ARGUMENTS}}),
        converse({"reasoningContent": {"reasoningText": {"text": DRAFT}}}, {"text": SAID}),
        converse({"toolUse": {"name": "decide", "input": ARGUMENTS}}, stop="tool_use"),
        {"message": {"role": "assistant", "thinking": DRAFT, "content": SAID}, "done_reason": "stop"},
        {"response": SAID, "thinking": DRAFT, "done_reason": "stop"},
        {"role": "assistant", "content": json.dumps([{"type": "reasoning", "text": DRAFT}, {"text": SAID}])},
        [{"role": "thinking", "content": DRAFT}, assistant(TEXT)],
        {"messages": [assistant(DRAFT), {"role": "user", "content": DRAFT}, assistant(TEXT)]},
        {"prompt": DRAFT, "completion": SAID},
        {"choices": [{"message": assistant(TEXT), "finish_reason": "stopstop", "stop_reason": 128009}]},
        assistant({"type": "tool_use", "name": "decide", "input": ARGUMENTS}),
        assistant(tool_calls=[TOOL_CALL], finish_reason="tool-calls"),
        assistant(additional_kwargs={"tool_calls": [TOOL_CALL], "refusal": None}),
        assistant(additional_kwargs={"function_call": TOOL_CALL["function"]}),
        langchain(content=[{"type": "reasoning_content", "reasoning_content": {"text": DRAFT}}, TEXT]),
        {"decision": "GRANT", "type": "mortgage", "message": "Welcome.", "status": "incomplete", "refusal": "none"},
        {"role": "assistant", "content": json.dumps([ARGUMENTS])},
    ],
)
def test_each_providers_reply_is_read_without_its_thoughts(output):
    assert outcome(with_output(output)) == "GRANT"


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        (converse({"text": SAID}, stop="guardrail_intervened"), "filtered"),
        (converse({"text": SAID}, stop="malformed_tool_use"), "failed"),
        (assistant(TEXT, stop_reason="model_context_window_exceeded"), "too_long"),
        (assistant(TEXT, stop_reason="end_turn") | {"amazon-bedrock-guardrailAction": "INTERVENED"}, "filtered"),
        (gemini({"text": SAID}, finish="FinishReason.RECITATION"), "filtered"),
        (gemini({"text": SAID}, finish=2), "cut_off"),
        ({"promptFeedback": {"blockReason": "OTHER"}}, "filtered"),
        (langchain(response_metadata={"done_reason": "length"}), "cut_off"),
        (langchain(response_metadata={"stopReason": "maxTokens"}), "cut_off"),
        (langchain(response_metadata={"object": "response", "status": "cancelled"}), "failed"),
        (langchain(additional_kwargs={"refusal": "I cannot."}), "refused"),
        ({"output": [assistant({"type": "refusal", "refusal": "I cannot."})]}, "refused"),
        ({"output": [], "object": "response", "incomplete_details": {"reason": "max_output_tokens"}}, "cut_off"),
        (assistant({"type": "thinking", "thinking": SAID}), "unreadable"),
        (f"<mm:think>{SAID}</mm:think>Send the payslips.", "unreadable"),
    ],
)
def test_a_reply_that_was_stopped_or_only_thought_is_that_non_decision(output, reason):
    assert outcome(with_output(output)) == reason


def test_an_ending_that_is_not_known_is_named_and_is_no_decision():
    output, log = convert(
        save(otlp([Turn("1", "risk", SAID, finish="overloaded"), Turn("2", "risk", SAID)])), answers=ANSWERS
    )
    assert log["1", "risk"]["non_decision"] == "unknown_ending"
    assert 'ended with "overloaded"' in output
    assert '"overloaded"' in traces("traces.jsonl")


def test_a_log_of_stopped_replies_is_written_without_blaming_the_flags():
    output, log = convert(save(otlp([Turn("1", "risk", SAID, finish="guardrail_intervened")])), answers=ANSWERS)
    assert log["1", "risk"]["non_decision"] == "filtered"
    assert "SPEC" not in output


def test_a_refusal_that_only_the_raw_reply_shows_is_a_refusal():
    raw = {"output.value": json.dumps({"choices": [{"message": {"role": "assistant", "refusal": "I cannot."}}]})}
    assert outcome(otlp([Turn("1", "risk", "", attributes=raw)], made.openinference)) == "refused"


def test_what_an_agent_falls_back_on_after_a_stopped_reply_is_no_decision():
    turn = Turn("1", "risk", "", finish="content_filter", attributes={"result": "refuse"})
    assert outcome(otlp([turn], made.openinference), answers=("--answer", "attr:result")) == "filtered"


@pytest.mark.parametrize(
    ("output", "named"),
    [
        (assistant({"type": "plan", "text": DRAFT}, TEXT), 'a part of type "plan"'),
        (converse({"musing": {"text": DRAFT}}, {"text": SAID}), "a part with musing"),
        ({"role": "assistant", "segments": [SAID]}, "a message with segments"),
        ({"results": [{"outputText": SAID, "completionReason": "LENGTH"}]}, "an object with results"),
        (repr([{"type": "thinking", "thinking": DRAFT}]), "a Python object printed as text"),
        (f"ChatCompletion(id='1', choices=[Choice(finish_reason='length', text='{SAID}')])", "a Python object"),
    ],
)
def test_a_layout_that_is_not_known_is_refused_by_name(output, named):
    with pytest.raises(InputError, match=f"a reply holds {named}.* That layout is not known"):
        outcome(with_output(output))
    assert named in traces("traces.jsonl")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (json.dumps([{"reasoningContent": {"reasoningText": {"text": DRAFT}}}, {"text": SAID}]), "GRANT"),
        (json.dumps([{"type": "reasoning", "text": DRAFT}, {"text": "Send the payslips."}]), "unreadable"),
        (json.dumps([{"type": "reasoning", "text": DRAFT}, {"text": SAID}])[:-20], "truncated"),
    ],
)
def test_parts_in_an_events_text_are_read_as_parts(message, expected):
    turns = [Turn(str(number), "risk", "") for number in range(1, 22)]
    spans = otlp_spans(turns, made.without_content)
    for span, text in zip(spans[:42:2], [message, *[SAID] * 20], strict=True):
        span["events"] = [{"name": "gen_ai.choice", "attributes": pairs({"message": text})}]
    assert outcome([batch(spans)], case="attr:gen_ai.conversation.id") == expected


@pytest.mark.parametrize(
    "request_",
    [
        {"contents": "Loan 1", "config": {"system_instruction": "You weigh risk."}},
        {"contents": [{"parts": [{"text": "Loan 1"}]}], "systemInstruction": {"parts": [{"text": "You weigh risk."}]}},
        {"system": [{"text": "You weigh risk."}], "messages": [{"role": "user", "content": [{"text": "Loan 1"}]}]},
    ],
)
def test_instructions_are_found_where_each_provider_keeps_them(request_):
    observations = made.langfuse([Turn("1", "unnamed", SAID)])
    observations[0]["input"] = request_
    assert outcome(observations, r"re:Loan (\d)", (*ANSWERS, "--agent", r"risk=^You weigh risk\.$")) == "GRANT"


@pytest.mark.parametrize(
    "output",
    [
        langchain(content="", tool_calls=[{"name": "read_policy", "args": {}, "type": "tool_call"}]),
        assistant({"type": "tool_use", "name": "read_policy", "input": {}}),
        converse({"toolUse": {"name": "read_policy"}}, stop="tool_use"),
    ],
)
def test_a_tool_without_arguments_hides_nothing(output):
    note = f"The policy allows it. {SAID}"
    turns = [Turn("1", "risk", ""), Turn("1", "risk", note, at=2), Turn("1", "chair", SAID, at=4, prompt=note)]
    observations = made.langfuse(turns)
    observations[0]["output"] = output
    assert convert(save(observations), case="attr:case_id", answers=ANSWERS)[1]["1", "chair"]["heard"] == ["risk"]


@pytest.mark.parametrize(
    ("outer", "steps", "expected"),
    [
        (SAID, [DRAFT, None], "GRANT"),
        (SAID, [DRAFT], "GRANT"),
        (SAID, [DRAFT, SAID], "GRANT"),
        (None, [DRAFT, SAID], "GRANT"),
        (None, [DRAFT, None], "hidden"),
        (SAID, [DRAFT, assistant(finish_reason="length")], "cut_off"),
        (assistant(TEXT, finish_reason="content_filter"), [SAID], "filtered"),
        (SAID, [assistant(finish_reason="error")], "GRANT"),
    ],
)
def test_a_call_that_holds_steps_has_the_last_word(outer, steps, expected):
    observations = with_output(outer)
    whole = observations[0]
    whole["end_time"] = made.iso(made.START + 20)
    for number, output in enumerate(steps, 1):
        times = {"start_time": made.iso(made.START + 2 * number), "end_time": made.iso(made.START + 2 * number + 1)}
        observations.append(whole | times | {"id": number, "parent_observation_id": whole["id"], "output": output})
    assert outcome(observations) == expected


@pytest.mark.parametrize(("status", "reason"), [("completed", None), ("incomplete", "failed")])
def test_an_item_of_a_response_is_no_reply_unless_it_was_completed(status, reason):
    content = [{"type": "output_text", "text": "DECISION: GRANT"}]
    item = {"type": "message", "role": "assistant", "status": status, "content": content}
    assert read_call(Span("", "", attributes={"output.value": json.dumps([item])})).no_reply == reason
