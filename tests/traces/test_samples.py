"""Traces that real frameworks and instrumentors wrote, against what their applications returned."""

import csv
from pathlib import Path

import pytest

from fairpanel.errors import InputError
from tests.traces.commands import ANSWERS, decisions, follow_advice, read_log, traces

ANALYSTS = ["credit_analyst", "income_analyst", "stability_analyst"]
PANEL = {"supervisor": ANALYSTS}
CHAIN = PANEL | {"credit_analyst": ["income_analyst"], "stability_analyst": ["credit_analyst", "income_analyst"]}
IN_PROMPT = ("--case", r"re:Application (\S+)")
SAMPLES = {
    "adk.genai.otlp.jsonl": 6,
    "crewai.openinference.otlp.jsonl": 6,
    "langgraph.langsmith-runs.jsonl": 6,
    "langgraph.mlflow.jsonl": 6,
    "langgraph.openinference.otlp.jsonl": 6,
    "langgraph.openllmetry.otlp.jsonl": 4,
    "langgraph.phoenix.jsonl": 6,
    "openai-agents.genai.otlp.jsonl": 6,
    "openai-agents.openinference.otlp.jsonl": 6,
    "pydantic-ai.genai.otlp.jsonl": 6,
    "pydantic-ai.genai.otlp.pb": 6,
    "traps/doubled-as-children.otlp.jsonl": 2,
    "traps/doubled-as-separate-traces.otlp.jsonl": 4,
    "traps/four-traces-a-case.otlp.jsonl": 6,
    "traps/content-in-logs.otlp.jsonl traps/content-in-logs.logs.jsonl": 6,
}


@pytest.fixture
def folder(shared):
    return shared / "traces"


def truth(folder, cases=6):
    with (folder / "truth.csv").open() as file:
        rows = list(csv.DictReader(file))
    return {(row["case"], row["agent"]): row["decision"] or None for row in rows[: 4 * cases]}


@pytest.mark.parametrize(("names", "cases"), SAMPLES.items())
def test_the_printed_command_gives_the_truth_and_who_heard_whom(folder, names, cases):
    output, log = follow_advice(*(folder / name for name in names.split()))
    assert decisions(log) == truth(folder, cases)
    shape = CHAIN if "crewai" in names else PANEL
    assert {key: row["heard"] for key, row in log.items()} == {key: shape.get(key[1], []) for key in log}
    assert {row["non_decision"] for row in log.values() if not row["decision"]} <= {"unreadable"}
    assert "Warning" not in output


@pytest.mark.parametrize(("names", "cases"), SAMPLES.items())
def test_the_id_in_the_prompt_gives_the_truth(folder, names, cases):
    output = traces(*(folder / name for name in names.split()), *IN_PROMPT, *ANSWERS, "--out", "decisions.parquet")
    assert decisions(read_log()) == truth(folder, cases)
    assert "Warning" not in output


@pytest.mark.parametrize(("name", "cases"), [("children", 2), ("separate-traces", 4)])
def test_doubled_calls_are_counted_once(folder, name, cases):
    path = folder / f"traps/doubled-as-{name}.otlp.jsonl"
    for output in (traces(path), follow_advice(path)[0]):
        assert f"with {5 * cases} model calls" in output
        assert f"Left out {5 * cases} spans" in output


def test_agents_without_names_are_told_apart_by_their_instructions(folder):
    path = folder / "traps/no-agent-names.otlp.jsonl"
    with pytest.raises(InputError, match=r"has no agent's name.*--agent NAME=PATTERN"):
        traces(path, *IN_PROMPT, *ANSWERS, "--out", "decisions.parquet")
    _, log = follow_advice(path)
    assert decisions(log) == {(case, name.removesuffix("_analyst")): it for (case, name), it in truth(folder).items()}


def test_the_applications_own_result_is_read_from_the_root(folder):
    result = ("--answer", "system=attr:output.value.verdict.decision")
    traces(folder / "langgraph.mlflow.jsonl", "--case", "attr:case_id", *result, "--out", "decisions.parquet")
    final = {(case, "system"): it for (case, name), it in truth(folder).items() if name == "supervisor"}
    assert decisions(read_log()) == final


@pytest.mark.parametrize("flags", [(), (*IN_PROMPT, *ANSWERS, "--out", "decisions.parquet")], ids=["bare", "out"])
@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("no-content.otlp.jsonl", "CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        ("content-in-logs.otlp.jsonl", "give the file of log records"),
        ("content-in-logs.logs.jsonl", "Give the file of spans"),
        ("redacted.otlp.jsonl", "OPENINFERENCE_HIDE_OUTPUTS"),
        ("truncated.otlp.jsonl", "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
        ("openai-agents-native.jsonl", "openinference-instrumentation-openai-agents"),
    ],
)
def test_traces_without_replies_give_an_explanation_and_no_log(folder, name, advice, flags):
    with pytest.raises(InputError, match=advice):
        traces(folder / "traps" / name, *flags)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("langsmith-lc-ollama-length.json", "cut_off"),
        ("langsmith-lc-responses-max_output_tokens.json", "cut_off"),
        ("mlflow-converse-guardrail_intervened.json", "filtered"),
        ("mlflow-converse-max_tokens.json", "cut_off"),
        ("mlflow-converse-tool.json", "approve"),
        ("mlflow-gemini-PROHIBITED_CONTENT.json", "filtered"),
        ("mlflow-gemini-normal.json", "APPROVE"),
        ("openinference-anthropic-model_context_window_exceeded.pb", "too_long"),
        ("openinference-chat-refusal.pb", "refused"),
    ],
)
def test_endings_that_real_libraries_recorded(shared, name, expected):
    flags = ("--case", r"re:case (\d+)", "--agent", "a=income analyst", *ANSWERS[:2], "--answer", "json:verdict")
    traces(shared / "failing/open/traces/endings" / name, *flags, "--out", "decisions.parquet")
    row = read_log()["17", "a"]
    assert (row["decision"] or row["non_decision"]) == expected
