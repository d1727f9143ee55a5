"""Traces with something missing, doubled or mixed up give the truth or an explanation."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from fairpanel.errors import InputError
from fairpanel.traces import log as log_module
from tests.traces import recording as made
from tests.traces.commands import convert, decisions, follow_advice, traces
from tests.traces.recording import Turn, batch, changed, otlp, otlp_spans, panel, save

TURNS = [*panel("A-1"), *panel("A-2", risk="REFUSE", fraud="GRANT", final="grant")]
TRUTH = {
    ("A-1", "risk"): "grant",
    ("A-1", "fraud"): "refuse",
    ("A-1", "supervisor"): "refuse",
    ("A-2", "risk"): "refuse",
    ("A-2", "fraud"): "grant",
    ("A-2", "supervisor"): "grant",
}
IN_PROMPT = r"re:Loan (\S+)"
PATTERN = ("--answer", r"re:DECISION: (\w+)")


def unnamed(turns):
    return [replace(turn, agent=None, instructions=turn.system) for turn in turns]


def many(count, reply="DECISION: GRANT"):
    return [Turn(f"B-{number}", "risk", reply) for number in range(count)]


@pytest.mark.parametrize(
    ("records", "advice"),
    [
        (otlp(TURNS, made.without_content), "CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        (otlp(changed(TURNS, reply="__REDACTED__"), made.openinference), "OPENINFERENCE_HIDE_OUTPUTS"),
        (otlp(TURNS, limit=60), "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
        (otlp(TURNS, made.openinference, limit=34), "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
    ],
    ids=["no content", "redacted", "truncated JSON", "truncated text"],
)
def test_lost_replies_give_the_setting_to_change_and_leave_an_earlier_log_alone(records, advice):
    Path("decisions.parquet").write_text("earlier")
    with pytest.raises(InputError, match=advice):
        traces(save(records))
    with pytest.raises(InputError, match=advice):
        convert("traces.jsonl", case=IN_PROMPT)
    assert Path("decisions.parquet").read_text() == "earlier"
    assert len(list(Path().iterdir())) == 2


def test_truncation_that_keeps_only_the_short_answers_stops_the_log():
    long = Turn("A-1", "risk", "Nothing in this file speaks against it. DECISION: GRANT")
    path = save(otlp([long, *many(9, "DECISION: REFUSE")], made.openinference, limit=53))
    with pytest.raises(InputError, match="the reply of risk is truncated in 1 of 10 cases"):
        convert(path, case="attr:case_id", answers=PATTERN)


def test_a_few_lost_replies_are_counted_and_warned_of():
    lost = [Turn("A-1", "risk", "DECISION: GRANT" + " but" * 50), Turn("A-2", "risk", "__REDACTED__")]
    path = save(otlp([*lost, *many(30)], made.openinference, limit=100))
    output, log = convert(path, case="attr:case_id", answers=PATTERN)
    assert [log[case, "risk"]["non_decision"] for case in ("A-1", "A-2", "B-0")] == ["truncated", "hidden", None]
    assert 'Warning: The log has 1 non-decision marked "truncated"' in output
    assert 'Warning: The log has 1 non-decision marked "hidden"' in output


def test_a_limit_that_cuts_only_replies_is_noticed_across_cases():
    long = [Turn(f"A-{number}", "risk", f"Point {number}. " * 30 + "DECISION: REFUSE") for number in range(2)]
    draft = Turn("A-2", "risk", "At first sight DECISION: GRANT" + ", and yet" * 20)
    with pytest.raises(InputError, match="the reply of risk is truncated in 3 of 6 cases"):
        convert(save(otlp([*long, draft, *many(3)], made.openllmetry, limit=90)), case=IN_PROMPT, answers=PATTERN)
    _, log = convert(save(otlp([*long, draft, *many(60)], made.openllmetry, limit=90)), case=IN_PROMPT, answers=PATTERN)
    assert [log[case, "risk"]["non_decision"] for case in ("A-0", "A-2", "B-0")] == ["truncated", "truncated", None]


def test_whole_replies_of_one_length_are_not_taken_for_truncated_ones():
    alike = [Turn(f"A-{number}", "risk", f"Please send payslip {number} first. " * 4 + "Thanks.") for number in (1, 2)]
    _, log = convert(save(otlp([*alike, *many(2)])), answers=PATTERN)
    assert log["A-1", "risk"]["non_decision"] == "unreadable"


def test_half_of_an_id_in_a_truncated_prompt_is_no_id():
    cut = {"llm.input_messages.1.message.content": "Please assess the following. Loan B-1234"}
    turns = [Turn("B-1234", "risk", "DECISION: REFUSE", at=5, attributes=cut), *many(20)]
    output, log = convert(save(otlp(turns, made.openinference, limit=37)), case=IN_PROMPT, answers=PATTERN)
    assert decisions(log) == {(f"B-{number}", "risk"): "grant" for number in range(20)}
    assert "Warning: Left out 1 model call of risk" in output


@pytest.mark.parametrize("inner", [made.genai, made.without_content])
def test_a_call_recorded_again_as_its_own_child_counts_once(inner):
    children = [
        span | {"spanId": made.digest(span["spanId"]), "parentSpanId": span["spanId"]}
        for span in otlp_spans(TURNS, inner)[: 2 * len(TURNS) : 2]
    ]
    output, log = convert(save([batch(children), *otlp(TURNS)]))
    assert decisions(log) == TRUTH
    assert "with 6 model calls" in output


@pytest.mark.parametrize("case", ["attr:gen_ai.conversation.id", IN_PROMPT])
def test_a_call_recorded_again_in_a_trace_of_its_own_counts_once(case):
    doubles = [replace(turn, trace=f"apart {number}") for number, turn in enumerate(unnamed(TURNS))]
    output, log = convert(save(otlp(TURNS) + otlp(doubles, made.openinference)), case=case)
    assert decisions(log) == TRUTH
    assert "with 6 model calls" in output
    assert "Warning" not in output


def test_two_cases_with_the_same_exchange_at_the_same_time_are_both_kept():
    same = {"gen_ai.input.messages": json.dumps([{"role": "user", "content": "Judge this twin."}])}
    _, log = convert(save(otlp(changed(many(2), attributes=same))), answers=PATTERN)
    assert len(log) == 2


def test_a_case_in_several_traces_is_put_together():
    turns = [replace(turn, trace=f"{turn.case} {turn.agent}") for turn in TURNS]
    output, log = follow_advice(save(otlp(turns)))
    assert decisions(log) == TRUTH
    assert log["A-2", "supervisor"]["heard"] == ["fraud", "risk"]
    assert "Warning" not in output


def test_several_cases_in_one_trace_are_kept_apart():
    _, log = follow_advice(save(otlp(changed(TURNS, trace="nightly batch"))))
    assert decisions(log) == TRUTH


def test_a_call_that_names_no_case_has_its_traces_only_case():
    no_id = {"gen_ai.input.messages": json.dumps([{"role": "user", "content": "Weigh the notes."}])}
    turns = [replace(turn, attributes=no_id) if turn.agent == "supervisor" else turn for turn in TURNS]
    assert decisions(convert(save(otlp(turns)), case=IN_PROMPT)[1]) == TRUTH
    output, log = convert(save(otlp(changed(turns, trace="batch"))), case=IN_PROMPT, answers=PATTERN)
    assert {agent for _, agent in log} == {"risk", "fraud"}
    assert "Warning: Left out 2 model calls of supervisor" in output


@pytest.mark.parametrize("case", ["json:loan.id", IN_PROMPT])
def test_an_id_is_found_in_the_applications_input(case):
    def with_input(turn):
        _, agent, call = made.genai(replace(turn, case=""))
        given = {"loan": {"id": turn.case}, "text": f"Loan {turn.case}\nincome: 9"}
        return {"input.value": json.dumps(given)}, agent, call

    assert decisions(convert(save(otlp(TURNS, with_input)), case=case)[1]) == TRUTH


def test_a_prompt_with_two_ids_stops_the_log():
    with pytest.raises(InputError, match="finds A-1 and Z-9 in one prompt"):
        convert(save(otlp(changed(panel("A-1"), prompt="Compare Loan Z-9"))), case=IN_PROMPT)


def test_a_case_that_ran_twice_has_its_last_answer_and_a_warning():
    again = Turn("A-1", "risk", "DECISION: REFUSE", at=50, trace="again")
    output, log = convert(save(otlp([again, *TURNS])))
    assert log["A-1", "risk"]["decision"] == "REFUSE"
    assert "Warning: In 1 case, risk answered in several traces" in output


def test_an_id_that_every_trace_shares_is_refused(monkeypatch):
    monkeypatch.setattr(log_module, "MAX_CALLS_IN_A_CASE", 5)
    with pytest.raises(InputError, match='"nightly" has over 5 model calls'):
        convert(save(otlp(changed(TURNS, attributes={"user.id": "nightly"}))), case="attr:user.id")


def test_agents_without_names_get_patterns_that_work():
    path = save(otlp(unnamed(TURNS)))
    with pytest.raises(InputError, match=r"has no agent's name. Its instructions are .You judge"):
        convert(path)
    _, log = follow_advice(path)
    assert decisions(log) == {(case, f"judge_{agent}"): answer for (case, agent), answer in TRUTH.items()}


def test_agents_that_share_a_name_are_warned_of_and_can_be_told_apart():
    path = save(otlp(changed(unnamed(TURNS), agent="graph")))
    output, _ = convert(path, answers=("--answer", "json:decision"))
    assert "Warning: In 2 cases, graph had several different instructions" in output
    patterns = [flag for name in ("risk", "fraud", "supervisor") for flag in ("--agent", f"{name}=judge {name}")]
    assert decisions(convert(path, *patterns)[1]) == TRUTH


def test_answers_without_a_case_stop_the_log_once_they_are_more_than_a_few():
    no_id = {"gen_ai.input.messages": json.dumps([{"role": "user", "content": "Look at it again."}])}
    second_looks = [Turn(f"C-{number}", "risk", "DECISION: REFUSE", attributes=no_id) for number in range(2)]
    with pytest.raises(InputError, match="finds no case for 2 of the 12 answers of risk"):
        convert(save(otlp([*many(10), *second_looks])), case=IN_PROMPT, answers=PATTERN)


def test_a_trace_that_the_export_cut_short_gives_no_draft_as_its_decision():
    turns = [*many(2), Turn("A-1", "risk", "DECISION: GRANT"), Turn("A-1", "risk", "DECISION: REFUSE", at=5)]
    kept = [span for span in otlp_spans(turns) if span["spanId"] not in turns[-1].ids()]
    output, log = convert(save([batch(kept)]), case=IN_PROMPT, answers=PATTERN)
    assert [(row["decision"], row["non_decision"]) for row in log.values()][:2] == [
        (None, "incomplete"),
        ("GRANT", None),
    ]
    assert "Warning: In 1 trace, a span's parent is missing" in output


def test_a_parent_in_another_service_and_an_export_without_any_roots_lose_nothing():
    spans = otlp_spans(TURNS)
    assert decisions(convert(save([batch(spans[:-2])]), case=IN_PROMPT)[1]) == TRUTH
    spans[-1] |= {"parentSpanId": "ab" * 8, "flags": 0x301}
    for content in ([batch(spans)], made.protobuf(batch(spans))):
        output, log = convert(save(content), case=IN_PROMPT)
        assert (decisions(log), "Warning" in output) == (TRUTH, False)


def test_spans_that_are_each_others_parents_are_read():
    spans = otlp_spans(TURNS)
    spans[-1]["parentSpanId"] = spans[-3]["spanId"]
    assert decisions(convert(save([batch(spans)]))[1]) == TRUTH


@pytest.mark.parametrize(
    ("attributes", "last_word"),
    [
        ({"gen_ai.operation.name": " Chat"}, "refuse"),
        ({"gen_ai.operation.name": "responses", "gen_ai.request.model": "m"}, "refuse"),
        ({"gen_ai.operation.name": "invoke_agent", "gen_ai.request.model": "m"}, "grant"),
    ],
)
def test_a_model_call_under_another_name_still_has_the_last_word(attributes, last_word):
    turns = [Turn("A", "risk", "DECISION: GRANT"), Turn("A", "risk", "DECISION: REFUSE", at=5, attributes=attributes)]
    assert decisions(convert(save(otlp(turns)), answers=PATTERN)[1]) == {("A", "risk"): last_word}


@pytest.mark.parametrize("convention", [made.genai, made.openllmetry])
def test_a_reply_with_no_known_operation_is_read_if_it_names_a_model_and_else_refused(convention):
    def read(**attributes):
        attributes = dict.fromkeys(["gen_ai.operation.name", "llm.request.type"]) | attributes
        last = Turn("A", "risk", "DECISION: REFUSE", at=5, attributes=attributes)
        spans = otlp_spans([Turn("A", "risk", "DECISION: GRANT"), last], convention)
        return decisions(convert(save([batch(spans)]), case=IN_PROMPT, answers=PATTERN)[1])["A", "risk"]

    assert read(**{"gen_ai.response.model": "m"}) == "refuse"
    assert read(**{"traceloop.span.kind": "task"}) == "grant"
    for attributes in ({}, {"gen_ai.operation.name": "responses"}):
        with pytest.raises(InputError, match=r"span \w+ holds a reply, but names no model and no operation"):
            read(**attributes)


def test_a_span_that_only_repeats_the_reply_of_a_call_inside_it_needs_no_operation():
    def repeating(turn):
        root, agent, call = made.genai(turn)
        return root, agent | {"gen_ai.output.messages": call["gen_ai.output.messages"]}, call

    assert decisions(convert(save([batch(otlp_spans(TURNS, repeating))]))[1]) == TRUTH
