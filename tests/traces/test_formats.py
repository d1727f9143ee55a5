"""The same panel gives the same log in every format, and a file that is none of them gets an explanation."""

import base64
import bz2
import gzip
import json
import random
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairpanel.errors import InputError
from tests.traces import recording as made
from tests.traces.commands import convert, follow_advice, traces
from tests.traces.recording import Turn, lines, otlp, panel, protobuf, save

TURNS = [
    *panel("007"),
    *panel("A-2", risk="REFUSE", fraud="GRANT", final="grant"),
    Turn("A-3", "risk", "DECISION: GRANT, although", finish="length"),
]
EXPECTED = [
    ("007", "fraud", "REFUSE", None, []),
    ("007", "risk", "GRANT", None, []),
    ("007", "supervisor", "refuse", None, ["fraud", "risk"]),
    ("A-2", "fraud", "GRANT", None, []),
    ("A-2", "risk", "REFUSE", None, []),
    ("A-2", "supervisor", "grant", None, ["fraud", "risk"]),
    ("A-3", "risk", None, "cut_off", []),
]
BARE = otlp(TURNS, made.without_content)


def rows(log):
    return [tuple(row.values()) for row in log.values()]


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def bulk_export(runs):
    nested = ("inputs", "outputs", "extra")
    frame = pd.DataFrame([run | {key: json.dumps(run.get(key)) for key in nested} for run in runs])
    for column in ("start_time", "end_time"):
        frame[column] = pd.to_datetime(frame[column])
    return frame.to_parquet()


def with_pandas_times(spans):
    frame = pd.DataFrame(spans)
    for column in ("start_time", "end_time"):
        frame[column] = pd.to_datetime(frame[column]).astype("datetime64[ms, UTC]").astype("int64")
    return frame.to_json(orient="records").encode()


def langfuse_api(observations):
    names = {"trace_id": "traceId", "parent_observation_id": "parentObservationId"}
    names |= {"start_time": "startTime", "end_time": "endTime"}
    data = [{names.get(key, key): value for key, value in row.items()} for row in observations]
    return json.dumps({"data": data, "meta": {"page": 1}}, indent=2).encode()


def langfuse_legacy(observations):
    """The case id is in a table of traces, which is no span's parent."""
    roots = [row for row in observations if "metadata" in row]
    table = [
        {"id": row["trace_id"], "timestamp": row["start_time"], "session_id": None, "metadata": row.pop("metadata")}
        for row in roots
    ]
    return {"observations.jsonl": observations, "traces.jsonl": table}


def langfuse_download(observations, *, with_trace):
    """A document for each trace. The newer layout has no record of the trace itself."""
    documents = {}
    for root in (row for row in observations if "metadata" in row):
        document = {"observations": [row for row in observations if row["trace_id"] == root["trace_id"]]}
        if with_trace:
            trace = {"id": root["trace_id"], "timestamp": root["start_time"], "sessionId": None}
            document["trace"] = trace | {"metadata": json.dumps(root.pop("metadata"))}
        else:
            document["scores"] = [{"id": "s", "traceId": root["trace_id"], "timestamp": "", "sessionId": None}]
        documents[f"{root['trace_id']}.json"] = json.dumps(document, indent=2).encode()
    return documents


def langfuse_from_opentelemetry(observations):
    """The agent's name and the finish are left among the span's own attributes."""
    for row in observations:
        if row["type"] == "AGENT":
            row |= {"type": "SPAN", "metadata": {"attributes": {"gen_ai.agent.name": row.pop("name")}}}
        elif row["type"] == "GENERATION":
            output = json.loads(row["output"])
            kept = {"gen_ai.response.finish_reasons": json.dumps([output.pop("finish_reason")])}
            kept["gen_ai.output.messages"] = row["output"][:20]
            row |= {"output": output, "metadata": {f"attributes.{name}": it for name, it in kept.items()}}
    return observations


def langsmith_cli(runs):
    for run in runs:
        run |= {"run_id": run.pop("id"), "custom_metadata": run.pop("extra", {}).get("metadata")}
    return runs


def nested(rows, parent_key, children_key, parent=None):
    return [
        row | {children_key: nested(rows, parent_key, children_key, row["id"])}
        for row in rows
        if (row[parent_key] or None) == parent
    ]


def tempo(spans, scopes="scopeSpans"):
    """Its API writes ids in base64, and Grafana gives a root a parent of zeros."""
    for span in spans:
        for key in ("traceId", "spanId", "parentSpanId"):
            span[key] = base64.b64encode(bytes.fromhex(span[key] or "00" * 8)).decode()
    return [{"resource": {}, scopes: [{"spans": spans}]}]


def zstd_batches():
    return made.framed(zstd(protobuf(record)) for record in otlp(TURNS))


FILES = {
    "genai": lambda: {"t.jsonl": otlp(TURNS)},
    "openinference": lambda: {"t.jsonl": otlp(TURNS, made.openinference)},
    "openinference without a kind": lambda: {
        "t.jsonl": otlp(made.changed(TURNS, attributes={"openinference.span.kind": "UNKNOWN"}), made.openinference)
    },
    "openllmetry": lambda: {"t.jsonl": otlp(TURNS, made.openllmetry)},
    "log records": lambda: {"logs.jsonl": made.log_records(TURNS), "t.jsonl": BARE},
    "older log records": lambda: {"t.jsonl": BARE + made.log_records(TURNS, older=True)},
    "protobuf": lambda: {"t.pb": protobuf(made.batch(made.otlp_spans(TURNS)))},
    "protobuf messages end to end": lambda: {"t.pb": b"".join(map(protobuf, otlp(TURNS)))},
    "protobuf log records": lambda: {"t.jsonl": BARE, "l.pb": made.framed(map(protobuf, made.log_records(TURNS)))},
    "older protobuf logs": lambda: {"t.pb": b"".join(map(protobuf, BARE + made.log_records(TURNS, older=True)))},
    "collector": lambda: {"t": made.framed(map(protobuf, otlp(TURNS)))},
    "collector with zstd": lambda: {"t": zstd_batches()},
    "collector with zstd, so named": lambda: {"t.zst": zstd_batches()},
    "collector with zstd as a whole": lambda: {"t.pb": zstd(made.framed(map(protobuf, otlp(TURNS))))},
    "collector with a frame for each line": lambda: {"t": b"".join(zstd(lines([it]).encode()) for it in otlp(TURNS))},
    "bzip2 under another name": lambda: {"t.gz": bz2.compress(lines(otlp(TURNS)).encode())},
    "unpacked by a browser": lambda: {"t.jsonl.gz": otlp(TURNS)},
    "tempo": lambda: {"t.json": [{"batches": tempo(made.otlp_spans(TURNS))}]},
    "tempo 2": lambda: {"t.json": [{"trace": {"resourceSpans": tempo(made.otlp_spans(TURNS))}, "metrics": {}}]},
    "grafana": lambda: {"t.json": [{"batches": tempo(made.otlp_spans(TURNS), "instrumentationLibrarySpans")}]},
    "langsmith's command": lambda: {"t.jsonl": langsmith_cli(made.langsmith(TURNS))},
    "langsmith nested": lambda: {"t.jsonl": nested(made.langsmith(TURNS), "parent_run_id", "child_runs")},
    "langfuse nested": lambda: {"t.jsonl": nested(made.langfuse(TURNS), "parent_observation_id", "children")},
    "langfuse download": lambda: langfuse_download(made.langfuse(TURNS), with_trace=True),
    "langfuse download with scores": lambda: langfuse_download(made.langfuse(TURNS), with_trace=False),
    "langfuse from opentelemetry": lambda: {"t.jsonl": langfuse_from_opentelemetry(made.langfuse(TURNS))},
    "from jq": lambda: {"t.json": "\n".join(json.dumps(record, indent=2) for record in otlp(TURNS)).encode()},
    "collector json with zstd": lambda: {"t": made.framed(zstd(lines([record]).encode()) for record in otlp(TURNS))},
    "phoenix": lambda: {"t.jsonl": made.phoenix(TURNS)},
    "phoenix with pandas' times": lambda: {"t.json": with_pandas_times(made.phoenix(TURNS))},
    "phoenix parquet": lambda: {"t.parquet": pd.DataFrame(made.phoenix(TURNS)).to_parquet()},
    "mlflow": lambda: {"t.jsonl": made.mlflow(TURNS)},
    "langsmith": lambda: {"t.jsonl": made.langsmith(TURNS)},
    "langsmith parquet": lambda: {"t.parquet": bulk_export(made.langsmith(TURNS))},
    "langfuse": lambda: {"t.jsonl": made.langfuse(TURNS)},
    "langfuse in lower case": lambda: {"t": [row | {"type": row["type"].lower()} for row in made.langfuse(TURNS)]},
    "langfuse api": lambda: {"t.json": langfuse_api(made.langfuse(TURNS))},
    "langfuse legacy": lambda: langfuse_legacy(made.langfuse(TURNS)),
    "gzip": lambda: {"t.jsonl.gz": gzip.compress(lines(otlp(TURNS)).encode())},
    "zstd": lambda: {"t.jsonl.zst": zstd(lines(otlp(TURNS)).encode())},
    "from powershell": lambda: {"t.jsonl": lines(otlp(TURNS)).replace("\n", "\r\n").encode("utf-16")},
    "with a mark and blank lines": lambda: {"t.jsonl": f"\n{lines(otlp(TURNS))}\n\n".encode("utf-8-sig")},
    "after a blank line": lambda: {"t.jsonl": f"\n{lines(otlp(TURNS))}".encode()},
    "indented": lambda: {"t.json": json.dumps(made.batch(made.otlp_spans(TURNS)), indent=1).encode()},
    "overlapping exports": lambda: {"a.jsonl": otlp(TURNS)[:9], "b c.jsonl": otlp(TURNS)[3:]},
    "shuffled": lambda: {"t.jsonl": random.Random(0).sample(otlp(TURNS), len(otlp(TURNS)))},
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_log_by_the_printed_command(kind):
    output, log = follow_advice(*(save(content, name) for name, content in FILES[kind]().items()))
    assert rows(log) == EXPECTED
    assert list(log["007", "risk"]) == ["case_id", "decider", "decision", "non_decision", "heard"]
    assert "Warning" not in output


def log_with(attribute):
    record = {"timeUnixNano": 1, "attributes": [attribute]}
    return protobuf({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", b"", "it is empty"),
        ("t.csv", b"case_id,sex\n1,female\n", "not a file of traces"),
        ("t.jsonl", b'{"case_id": 1, "sex": "female"}\n', "line 1: a record with case_id and sex is no span"),
        ("t.jsonl", lines(otlp(TURNS)[:3]).encode()[:-30], "line 3: this is not valid JSON"),
        ("t.jsonl", b'{"a":' * 100_000, "nested over 200 deep"),
        ("t.json", [{"data": [{"traceID": "1", "spans": []}]}], "Jaeger's own layout"),
        ("t.json", [{"trace": otlp(TURNS)[0], "status": "PARTIAL"}], "only a part of this trace"),
        ("t.json", [{"resourceSpans": [{"librarySpans": [{}]}]}], "librarySpans in place of scopeSpans"),
        ("t.json", [made.langsmith(TURNS)[-1] | {"steps": made.langsmith(TURNS)}], '"steps" holds more spans'),
        ("t.jsonl", [made.langsmith(TURNS)[0] | {"end_time": 9**400}], "a time is out of range"),
        ("t.jsonl", [made.langfuse(TURNS)[0] | {"type": "INFERENCE"}], 'type "INFERENCE" is not known'),
        ("t.gz", gzip.compress(b"PAR1"), "compressed Parquet"),
        ("t.jsonl", b'{"name": "caf\xe9"}', "not UTF-8"),
        ("t.jsonl", [{"run_type": "llm", "id": "1"}], "line 1: this LangSmith record lacks 'trace_id'"),
        ("t.jsonl", [{"resourceSpans": [3]}], "not as OTLP writes it"),
        ("t.json", pd.DataFrame(made.phoenix(TURNS)).to_json().encode(), 'orient="records"'),
        ("t.jsonl", [{"object": "trace", "id": "trace_1"}], "Agents SDK's own export"),
        ("t.jsonl", made.log_records(TURNS), "there are no spans"),
        ("t.jsonl", otlp(TURNS)[-1:], "no span is a model call"),
        ("t.pb", protobuf(made.batch(made.otlp_spans(TURNS)))[:-9], "damaged, cut off"),
        ("t.pb", made.framed(map(protobuf, otlp(TURNS)[:2]))[:-9], "batch 2: this is damaged, cut off"),
        ("t.pb", log_with({"key": "", "value": {"stringValue": "x"}}), "damaged, cut off"),
        ("t.pb", log_with({"key": "event.name", "value": {"intValue": 1}}), "damaged, cut off"),
        ("t.jsonl.gz", gzip.compress(lines(otlp(TURNS)).encode())[:-40], "could not be read"),
        ("t.parquet", b"PAR1 and no more", "could not be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(name, content, message):
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        traces(save(content, name))


def test_a_missing_file_and_a_folder_are_named():
    Path("folder").mkdir()
    with pytest.raises(InputError, match="absent: there is no such file"):
        traces("absent")
    with pytest.raises(InputError, match="folder: it could not be read"):
        traces("folder")


KEYS = ["role", "content", "parts", "text", "message", "type", "choices", "arguments", "tool_calls", "finish_reason"]
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(sent=ANY_JSON, received=ANY_JSON)
def test_content_of_any_shape_is_never_a_decision_or_a_crash(sent, received):
    runs = made.langsmith([Turn("1", "risk", ""), Turn("2", "risk", "DECISION: GRANT")])
    runs[0] |= {"inputs": sent, "outputs": received}
    try:
        traces(save(runs))
        _, log = convert("traces.jsonl", case="attr:case_id", answers=("--answer", r"re:DECISION: (\w+)"))
    except InputError as error:
        assert "That layout is not known" in str(error)
    else:
        assert [row["decision"] for row in log.values()] == [None, "GRANT"]
