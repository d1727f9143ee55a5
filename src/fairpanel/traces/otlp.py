"""OTLP, as JSON and as protobuf: spans, and the log records that hold their content."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from typing import IO, Any, cast

from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from google.protobuf.proto import parse_length_prefixed
from opentelemetry.proto.logs.v1.logs_pb2 import ResourceLogs
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Status

from fairpanel.phrases import a_few
from fairpanel.traces.records import Span

RESOURCE_TAG = b"\n"
"""In protobuf, the byte before each resource of a message."""
_TRACE_ID_BYTES = 16
_SPANS = (("resourceSpans", "batches"), ("scopeSpans", "instrumentationLibrarySpans"), ("spans",))
_LOGS = (("resourceLogs",), ("scopeLogs", "instrumentationLibraryLogs"), ("logRecords",))
"""The keys at each level of the JSON. Tempo and Grafana still write older ones."""
_PARENT_IS_REMOTE = 0x200
_LEFT_OUT_IF_ZERO = {"spanId": "", "startTimeUnixNano": 0, "endTimeUnixNano": 0}


def json_spans(record: dict[str, Any]) -> Iterator[Span]:
    """Protobuf's own JSON parser would misread hexadecimal ids as base64, so both forms are read as JSON."""
    yield from map(_span, _items(record, _SPANS))
    yield from filter(None, map(_log_record, _items(record, _LOGS)))


def protobuf_spans(file: IO[bytes]) -> Iterator[Span]:
    """A message is a run of resources, so it is read one resource at a time, as are messages joined end to end."""
    while tag := file.read(1):
        # Nothing says whether a resource holds spans or logs. `Empty` keeps its bytes for both to be tried.
        resource = parse_length_prefixed(Empty, cast(BytesIO, file)) if tag == RESOURCE_TAG else None
        if resource is None:
            raise DecodeError("no resource")
        data, spans = resource.SerializeToString(), []
        with suppress(DecodeError):
            spans = [span for scope in ResourceSpans.FromString(data).scope_spans for span in scope.spans]
        if spans and all(len(span.trace_id) == _TRACE_ID_BYTES for span in spans):
            yield from (_span(_LEFT_OUT_IF_ZERO | MessageToDict(span)) for span in spans)
            continue
        records = [record for scope in ResourceLogs.FromString(data).scope_logs for record in scope.log_records]
        if not all(record.time_unix_nano or record.observed_time_unix_nano for record in records):
            raise DecodeError("neither a span nor a log record")
        yield from filter(None, (_log_record(MessageToDict(record)) for record in records))


def _span(item: dict[str, Any]) -> Span:
    parent = _id(item.get("parentSpanId") or "")
    span = Span(
        trace=_id(item["traceId"]),
        id=_id(item["spanId"]),
        parent=parent if parent.strip("0") else None,
        is_entry=bool(int(item.get("flags") or 0) & _PARENT_IS_REMOTE),
        start=int(item["startTimeUnixNano"]),
        end=int(item["endTimeUnixNano"]),
        failed=(item.get("status") or {}).get("code") in (Status.STATUS_CODE_ERROR, "STATUS_CODE_ERROR"),
        attributes=_pairs(item.get("attributes")),
    )
    for event in item.get("events") or ():
        _add_event(span, event.get("name"), _pairs(event.get("attributes")))
    return span


def _log_record(item: dict[str, Any]) -> Span | None:
    span = Span(_id(item.get("traceId", "")), _id(item.get("spanId", "")))
    is_of_a_call = _add_event(span, item.get("eventName"), _pairs(item.get("attributes")), _value(item.get("body")))
    return span if is_of_a_call else None


def _add_event(span: Span, name: str | None, attributes: dict[str, Any], body: Any = None) -> bool:
    """Whether the event is about a model call. Newer events hold attributes, and older ones a message each."""
    name = name or attributes.get("event.name") or ""
    if not name.startswith("gen_ai."):
        return False
    if name == "gen_ai.choice" or name.endswith(".message"):
        span.events.append((name, body or attributes.get("gen_ai.event.content") or attributes))
    else:
        span.attributes = attributes | span.attributes
    return True


def _items(holder: dict[str, Any], levels: Sequence[tuple[str, ...]], *, is_top: bool = True) -> Iterator[Any]:
    others = [key for key, value in holder.items() if isinstance(value, list) and value and key not in levels[0]]
    if others and not is_top:
        raise ValueError(f"it has {a_few(others)} in place of {levels[0][0]}")
    for item in (item for key in levels[0] for item in holder.get(key) or ()):
        yield from _items(item, levels[1:], is_top=False) if levels[1:] else [item]


def _id(text: str) -> str:
    """Hexadecimal, as the standard has it. Tempo and protobuf give base64, which for both ids ends in padding."""
    return base64.b64decode(text, validate=True).hex() if text.endswith("=") else text.lower()


def _pairs(pairs: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {str(pair["key"]): _value(pair.get("value")) for pair in pairs or ()}


def _value(typed: dict[str, Any] | None) -> Any:
    if not typed or "bytesValue" in typed:
        return None
    if "arrayValue" in typed:
        return [_value(item) for item in typed["arrayValue"].get("values") or ()]
    if "kvlistValue" in typed:
        return _pairs(typed["kvlistValue"].get("values"))
    return int(typed["intValue"]) if "intValue" in typed else next(iter(typed.values()))
