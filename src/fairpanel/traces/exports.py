"""The exports of Phoenix, MLflow, LangSmith and Langfuse, as spans with OpenInference's attribute names."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from fairpanel.nesting import parse_json
from fairpanel.traces.records import Span
from fairpanel.traces.values import MAX_DEPTH, at_path, decoded, leaves, snake_case

_KIND = "openinference.span.kind"
_CONTENT = ("gen_ai.input", "gen_ai.output", "gen_ai.prompt", "gen_ai.completion", "llm.input", "llm.output")
_LANGFUSE_TYPES = (
    *("SPAN", "EVENT", "GENERATION", "AGENT", "TOOL"),
    *("CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"),
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def phoenix_spans(row: dict[str, Any]) -> Iterator[Span]:
    """A row of Phoenix's data frame of spans."""
    attributes = {_KIND: row.get("span_kind")}
    for column, value in row.items():
        if column.startswith("attributes."):
            pairs = leaves(value, column.removeprefix("attributes."))
            attributes |= {name: leaf for name, leaf in pairs if leaf is not None and leaf == leaf}  # NaN is no value
    yield Span(
        trace=str(row["context.trace_id"]),
        id=str(row["context.span_id"]),
        parent=_parent(row.get("parent_id")),
        start=_nanoseconds(row["start_time"]),
        end=_nanoseconds(row.get("end_time") or row["start_time"]),
        failed=row.get("status_code") == "ERROR",
        attributes=attributes,
    )


def mlflow_spans(trace: dict[str, Any]) -> Iterator[Span]:
    """A whole trace. What is known of the trace goes to its root."""
    info = trace["info"]
    for item in trace["data"]["spans"]:
        attributes = {name: _from_json(value) for name, value in item["attributes"].items()}
        attributes["input.value"] = attributes.pop("mlflow.spanInputs", None)
        attributes["output.value"] = attributes.pop("mlflow.spanOutputs", None)
        if attributes.get("mlflow.spanType") in ("CHAT_MODEL", "LLM"):
            attributes[_KIND] = "LLM"
        elif attributes.get("mlflow.spanType") == "AGENT":
            attributes.setdefault("agent.name", item["name"])
        if not item.get("parent_span_id"):
            attributes |= {name: info.get(name) for name in ("tags", "trace_metadata", "client_request_id")}
        yield Span(
            trace=str(info["trace_id"]),
            id=str(item["span_id"]),
            parent=_parent(item.get("parent_span_id")),
            start=int(item["start_time_unix_nano"]),
            end=int(item.get("end_time_unix_nano") or item["start_time_unix_nano"]),
            failed=(item.get("status") or {}).get("code") in ("STATUS_CODE_ERROR", "ERROR"),
            attributes=attributes,
        )


def langsmith_spans(run: dict[str, Any]) -> Iterator[Span]:
    """A run. In a bulk export, its nested fields are JSON inside strings. The command-line tool renames two."""
    yield Span(
        trace=str(run["trace_id"]),
        id=str(run.get("run_id") or run["id"]),
        parent=_parent(run.get("parent_run_id")),
        start=_nanoseconds(run["start_time"]),
        end=_nanoseconds(run.get("end_time") or run["start_time"]),
        failed=bool(run.get("error")) or run.get("status") == "error",
        attributes={
            _KIND: run["run_type"],
            "input.value": _from_json(run.get("inputs")),
            "output.value": _from_json(run.get("outputs")),
            "metadata": at_path(run, "extra.metadata") or run.get("custom_metadata"),
        },
    )


def langfuse_spans(record: dict[str, Any]) -> Iterator[Span]:
    """An observation or a trace. The API writes `traceId`, and exports `trace_id`."""
    row = {snake_case(name): value for name, value in record.items()}
    started = row.get("start_time") or row["timestamp"]
    attributes = _otel_attributes(row) | {
        "input.value": row.get("input"),
        "output.value": row.get("output"),
        "metadata": row.get("metadata"),
        "session.id": row.get("session_id"),
        "user.id": row.get("user_id"),
    }
    kind = str(row.get("type") or "SPAN").strip().upper()
    if kind not in _LANGFUSE_TYPES:
        raise ValueError(f'its type "{kind[:60]}" is not known, and may be a model call')
    if kind == "GENERATION":
        attributes[_KIND] = "LLM"
    elif kind == "AGENT":
        attributes["agent.name"] = row.get("name")
    yield Span(
        trace=str(row.get("trace_id") or row["id"]),
        id=str(row["id"]),
        parent=_parent(row.get("parent_observation_id")),
        start=_nanoseconds(started),
        end=_nanoseconds(row.get("end_time") or started),
        failed=row.get("level") == "ERROR",
        attributes=attributes,
    )


def _otel_attributes(row: dict[str, Any]) -> dict[str, Any]:
    """Langfuse keeps an OpenTelemetry span's attributes in the metadata. There, its messages may be cut short."""
    metadata = decoded(row.get("metadata"))
    if not isinstance(metadata, dict):
        return {}
    flat = {name.removeprefix("attributes."): it for name, it in metadata.items() if name.startswith("attributes.")}
    nested = decoded(metadata.get("attributes"))
    found = flat | (nested if isinstance(nested, dict) else {})
    return {name: value for name, value in found.items() if not (row.get("output") and name.startswith(_CONTENT))}


def _parent(value: Any) -> str | None:
    return str(value) if value else None


def _from_json(value: Any) -> Any:
    """A field that the exporter wrote as JSON text, if it did."""
    with suppress(TypeError, ValueError):
        return parse_json(value, MAX_DEPTH)
    return value


def _nanoseconds(time: str | float | datetime) -> int:
    """A time without a zone is UTC, and a number is milliseconds, which is how pandas writes times as JSON."""
    if isinstance(time, int | float):
        return int(time * 1_000_000)
    moment = datetime.fromisoformat(time) if isinstance(time, str) else time
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000
