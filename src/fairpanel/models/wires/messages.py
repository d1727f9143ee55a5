"""Anthropic's Messages, which Bedrock and Vertex serve too."""

import json
from collections.abc import Iterator

from fairpanel.models.interface import Reply
from fairpanel.models.replies import label, part
from fairpanel.models.wires.streams import Event
from fairpanel.models.wires.texts import Body
from fairpanel.models.wires.wire import Wire, ended, objects, total, with_paragraph

_ENDING = ("stop_reason", "stop_sequence", "stop_details")


def _read(body: Body) -> Reply:
    usage = part(body, "usage")
    return ended(
        body.get("stop_reason"),
        has_reply=isinstance(body.get("content"), list),
        model=label(body.get("model")),
        input_tokens=total(usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
        output_tokens=total(usage, "output_tokens"),
        cache_read_tokens=total(usage, "cache_read_input_tokens"),
        cache_write_tokens=total(usage, "cache_creation_input_tokens"),
    )


def _events(message: Body, asked: Body) -> Iterator[Event]:
    def event(name: str, **fields: object) -> Event:
        return Event({"type": name, **fields}, name)

    usage = {"input_tokens": 0, "output_tokens": 0, **part(message, "usage")}
    begun: Body = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 0}}
    yield event("message_start", message=message | begun)
    for index, block in enumerate(objects(message, "content")):
        empty, deltas = _in_pieces(block)
        yield event("content_block_start", index=index, content_block=block | empty)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta={name: message.get(name) for name in _ENDING}, usage=usage)
    yield event("message_stop")


def _in_pieces(block: Body) -> tuple[Body, list[Body]]:
    """The fields that a block begins without, and the deltas that bring them."""
    if "input" in block:
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    names = [name for name in ("text", "thinking", "signature") if name in block]
    return dict.fromkeys(names, ""), [{"type": f"{name}_delta", name: block[name]} for name in names]


def _with_instruction(body: Body, paragraph: str) -> Body:
    return body | {"system": with_paragraph(body.get("system"), paragraph, type="text")}


MESSAGES = Wire("messages", ("system", "messages"), ("content",), _read, _events, _with_instruction)
