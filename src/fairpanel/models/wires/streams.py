"""The four ways in which the events of a stream are written."""

import base64
import json
import struct
import zlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from fairpanel.models.wires.texts import Body
from fairpanel.nesting import parse_json

_TEXT_HEADER = 7


class Event(NamedTuple):
    data: Body | str
    name: str | None = None


class Framing(NamedTuple):
    content_type: str
    write: Callable[[Iterable[Event]], bytes]


def _server_sent(events: Iterable[Event]) -> bytes:
    lines = []
    for data, name in events:
        lines += [f"event: {name}\n"] if name else []
        lines.append(f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n")
    return "".join(lines).encode()


def read_server_sent(stream: str) -> list[Any]:
    """The JSON of each event. Raises ValueError if one holds none."""
    data = (line.removeprefix("data:").strip() for line in stream.split("\n") if line.startswith("data:"))
    return [parse_json(text) for text in data if text != "[DONE]"]


def _json_lines(events: Iterable[Event]) -> bytes:
    return "".join(f"{json.dumps(event.data)}\n" for event in events).encode()


def _aws_frame(data: Body | str, name: str | None) -> bytes:
    fields = {":event-type": str(name), ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", _TEXT_HEADER, len(value)) + value.encode()
        for key, value in fields.items()
    )
    payload = json.dumps(data).encode()
    lengths = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    return _with_checksum(_with_checksum(lengths) + headers + payload)


def _with_checksum(content: bytes) -> bytes:
    return content + struct.pack(">I", zlib.crc32(content))


def _aws_chunks(events: Iterable[Event]) -> bytes:
    """Each holds an event of the model's own maker. One that does not say its own name is put under it."""
    named = (data if not name or "type" in data else {name: data} for data, name in events if isinstance(data, dict))
    return b"".join(
        _aws_frame({"bytes": base64.b64encode(json.dumps(one).encode()).decode()}, "chunk") for one in named
    )


SERVER_SENT = Framing("text/event-stream", _server_sent)
JSON_LINES = Framing("application/x-ndjson", _json_lines)
AWS_EVENTS = Framing("application/vnd.amazon.eventstream", lambda events: b"".join(_aws_frame(*one) for one in events))
AWS_CHUNKS = Framing("application/vnd.amazon.eventstream", _aws_chunks)
