"""Tell which format a record is in, and find the records that it holds. One that is not known is refused."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fairpanel.errors import InputError
from fairpanel.phrases import a_few
from fairpanel.traces import exports, otlp
from fairpanel.traces.pages import Page, page_of
from fairpanel.traces.records import Span

FORMATS = "OTLP (JSON or protobuf), or a JSON or Parquet export of Phoenix, MLflow, LangSmith or Langfuse"
Found = Span | Page
MISSHAPEN = (KeyError, TypeError, ValueError, AttributeError, OverflowError)
"""What a format's reader raises on a record of another shape."""


class _Format(NamedTuple):
    keys: set[str]
    name: str
    read: Callable[[dict[str, Any]], Iterator[Span]]


_KNOWN = (
    _Format({"resourceSpans"}, "OTLP", otlp.json_spans),
    _Format({"resourceLogs"}, "OTLP", otlp.json_spans),
    _Format({"resourceMetrics"}, "OTLP", otlp.json_spans),
    _Format({"batches"}, "Tempo", otlp.json_spans),
    _Format({"context.span_id"}, "Phoenix", exports.phoenix_spans),
    _Format({"info", "data"}, "MLflow 3", exports.mlflow_spans),
    _Format({"run_type"}, "LangSmith", exports.langsmith_spans),
    _Format({"trace_id", "type"}, "Langfuse", exports.langfuse_spans),
    _Format({"traceId", "type"}, "Langfuse", exports.langfuse_spans),
    _Format({"id", "timestamp", "session_id"}, "Langfuse", exports.langfuse_spans),
    _Format({"id", "timestamp", "sessionId"}, "Langfuse", exports.langfuse_spans),
    _Format({"id", "timestamp", "metadata"}, "Langfuse", exports.langfuse_spans),
)
_LISTINGS = ("data", "runs", "traces")
"""Where an API's reply has its records."""
_NESTED = ("trace", "observations", "child_runs", "children")
_NO_STEPS = ("scores", "corrections", "input", "inputs", "output", "outputs")


def read_record(record: Any, place: str) -> Iterator[Found]:
    match record:
        case list(records):
            for one in records:
                yield from read_record(one, place)
        case {"object": "trace" | "trace.span"}:
            raise InputError(
                f"{place}: this is the OpenAI Agents SDK's own export, which leaves out the replies of the Responses "
                "API. Record the application as OTLP, with openinference-instrumentation-openai-agents."
            )
        case {"context.span_id": dict()}:
            raise InputError(f'{place}: this data frame is saved by column. Use to_json(orient="records", lines=True).')
        case {"traceID": _, "spans": _}:
            raise InputError(f"{place}: this is Jaeger's own layout. Fetch the traces as OTLP, from /api/v3/traces.")
        case {"trace": dict(), "status": "PARTIAL"}:
            raise InputError(f"{place}: Tempo gave only a part of this trace. Raise its max_bytes_per_trace.")
        case dict():
            yield from _read_object(record, place)
        case _:
            raise InputError(f"{place}: this is no span, run or trace. Give {FORMATS}.")


def _read_object(record: dict[str, Any], place: str) -> Iterator[Found]:
    holders = [key for key in _NESTED if isinstance(record.get(key), list | dict)]
    if known := _format_of(record):
        try:
            yield from known.read(record)
        except KeyError as error:
            raise InputError(f"{place}: this {known.name} record lacks {error}. Export all of its fields.") from None
        except MISSHAPEN as error:
            raise InputError(f"{place}: this is not as {known.name} writes it ({error}). Export it again.") from None
    elif listing := next((key for key in _LISTINGS if isinstance(record.get(key), list)), None):
        holders.append(listing)
        yield page_of(record, listing, place)
    elif record and not holders:
        raise InputError(f"{place}: a record with {a_few(list(record))} is no span, run or trace. Give {FORMATS}.")
    for key, value in record.items():
        if key in holders:
            # A list of traces names its observations by their ids.
            items = value if isinstance(value, list) else [value]
            yield from read_record([item for item in items if not isinstance(item, str)], place)
        elif key not in _NO_STEPS and isinstance(value, list) and value and _format_of(value[0]):
            raise InputError(
                f'{place}: "{key}" holds more spans, in a layout that is not known. Write one span on each line.'
            )


def _format_of(record: Any) -> _Format | None:
    if not isinstance(record, dict):
        return None
    return next((known for known in _KNOWN if known.keys <= record.keys()), None)
