"""Bedrock's Converse. Amazon's own models take the same form when they are invoked."""

import json
from collections.abc import Iterator

from fairpanel.models.interface import Reply
from fairpanel.models.replies import part
from fairpanel.models.wires.streams import Event
from fairpanel.models.wires.texts import Body
from fairpanel.models.wires.wire import Wire, ended, objects, total, with_paragraph

_READ = ("cacheReadInputTokens", "cacheReadInputTokenCount")
_WRITTEN = ("cacheWriteInputTokens", "cacheWriteInputTokenCount")
"""Each as Converse names it, and as an invoked model does."""


def _read(body: Body) -> Reply:
    usage = part(body, "usage")
    read, written = (total(usage, name) or total(usage, other) for name, other in (_READ, _WRITTEN))
    fresh = total(usage, "inputTokens")
    return ended(
        body.get("stopReason"),
        has_reply=bool(part(part(body, "output"), "message")),
        input_tokens=None if fresh is None else fresh + (read or 0) + (written or 0),
        output_tokens=total(usage, "outputTokens"),
        cache_read_tokens=read,
        cache_write_tokens=written,
    )


def _events(reply: Body, asked: Body) -> Iterator[Event]:
    yield Event({"role": "assistant"}, "messageStart")
    for index, block in enumerate(objects(part(part(reply, "output"), "message"), "content")):
        place = {"contentBlockIndex": index}
        if call := part(block, "toolUse"):
            start = {"toolUse": {name: value for name, value in call.items() if name != "input"}}
            yield Event(place | {"start": start}, "contentBlockStart")
        yield from (Event(place | {"delta": delta}, "contentBlockDelta") for delta in _deltas(block))
        yield Event(place, "contentBlockStop")
    yield Event(
        {name: reply[name] for name in ("stopReason", "additionalModelResponseFields") if name in reply}, "messageStop"
    )
    yield Event({name: reply[name] for name in ("usage", "metrics", "trace") if name in reply}, "metadata")


def _deltas(block: Body) -> list[Body]:
    if call := part(block, "toolUse"):
        return [{"toolUse": {"input": json.dumps(call.get("input"))}}]
    if thought := part(block, "reasoningContent"):
        return [
            {"reasoningContent": {name: value}} for name, value in (part(thought, "reasoningText") or thought).items()
        ]
    if cited := part(block, "citationsContent"):
        return [*objects(cited, "content"), *({"citation": citation} for citation in objects(cited, "citations"))]
    return [block]


def _with_instruction(body: Body, paragraph: str) -> Body:
    return body | {"system": with_paragraph(body.get("system") or [], paragraph)}


CONVERSE = Wire("converse", ("system", "messages", "promptVariables"), ("output",), _read, _events, _with_instruction)
