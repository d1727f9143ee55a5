"""OTLP, as JSON and as protobuf: spans, and the log records that hold their content."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from typing import IO, Any, cast

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.proto import parse_length_prefixed
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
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


def json_spans(record: dict[str, Any]) -> Iterator[Span]:
    """Protobuf's own JSON parser would misread hexadecimal ids as base64."""
    for item in _items(record, _SPANS):
        span = Span(
            trace=_json_id(item["traceId"]),
            id=_json_id(item["spanId"]),
            parent=_parent(_json_id(item.get("parentSpanId") or "")),
            is_entry=bool(int(item.get("flags") or 0) & _PARENT_IS_REMOTE),
            start=int(item["startTimeUnixNano"]),
            end=int(item["endTimeUnixNano"]),
            failed=(item.get("status") or {}).get("code") in (Status.STATUS_CODE_ERROR, "STATUS_CODE_ERROR"),
            attributes=_json_pairs(item.get("attributes")),
        )
        for event in item.get("events") or ():
            _add_event(span, event.get("name"), _json_pairs(event.get("attributes")))
        yield span
    for item in _items(record, _LOGS):
        span = Span(_json_id(item.get("traceId", "")), _json_id(item.get("spanId", "")))
        if _add_event(span, item.get("eventName"), _json_pairs(item.get("attributes")), _json_value(item.get("body"))):
            yield span


def protobuf_spans(file: IO[bytes]) -> Iterator[Span]:
    """A message is a run of resources, so it is read one resource at a time, as are messages joined end to end."""
    while tag := file.read(1):
        # Nothing says whether a resource holds spans or logs. `Empty` keeps its bytes for both to be tried.
        resource = parse_length_prefixed(Empty, cast(BytesIO, file)) if tag == RESOURCE_TAG else None
        if resource is None:
            raise DecodeError("no resource")
        data = resource.SerializeToString()
        yield from _resource_spans(data) or _resource_logs(data)


def _resource_spans(data: bytes) -> list[Span]:
    spans = []
    with suppress(DecodeError):
        for scope in ResourceSpans.FromString(data).scope_spans:
            for item in scope.spans:
                if len(item.trace_id) != _TRACE_ID_BYTES:
                    return []
                span = Span(
                    trace=item.trace_id.hex(),
                    id=item.span_id.hex(),
                    parent=_parent(item.parent_span_id.hex()),
                    is_entry=bool(item.flags & _PARENT_IS_REMOTE),
                    start=item.start_time_unix_nano,
                    end=item.end_time_unix_nano,
                    failed=item.status.code == Status.STATUS_CODE_ERROR,
                    attributes=_pairs(item.attributes),
                )
                for event in item.events:
                    _add_event(span, event.name, _pairs(event.attributes))
                spans.append(span)
    return spans


def _resource_logs(data: bytes) -> Iterator[Span]:
    for scope in ResourceLogs.FromString(data).scope_logs:
        for item in scope.log_records:
            if not item.time_unix_nano and not item.observed_time_unix_nano:
                raise DecodeError("neither a span nor a log record")
            span = Span(item.trace_id.hex(), item.span_id.hex())
            if _add_event(span, item.event_name, _pairs(item.attributes), _value(item.body)):
                yield span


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


def _json_id(text: str) -> str:
    """Hexadecimal, as the standard has it. Tempo writes base64, which for both kinds of id ends in padding."""
    return base64.b64decode(text, validate=True).hex() if text.endswith("=") else text.lower()


def _parent(id: str) -> str | None:
    return id if id.strip("0") else None


def _json_pairs(pairs: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {str(pair["key"]): _json_value(pair.get("value")) for pair in pairs or ()}


def _json_value(typed: dict[str, Any] | None) -> Any:
    if not typed:
        return None
    if "arrayValue" in typed:
        return [_json_value(item) for item in typed["arrayValue"].get("values") or ()]
    if "kvlistValue" in typed:
        return _json_pairs(typed["kvlistValue"].get("values"))
    return next(iter(typed.values()))


def _pairs(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(typed: AnyValue) -> Any:
    match typed.WhichOneof("value"):
        case "array_value":
            return [_value(item) for item in typed.array_value.values]
        case "kvlist_value":
            return _pairs(typed.kvlist_value.values)
        case None | "bytes_value":
            return None
        case kind:
            return getattr(typed, kind)
