"""A whole reply, as the server-sent events of a stream that brings each of its parts in one piece."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from fairpanel.models.providers.forwarding import CHAT
from fairpanel.models.replies import part

Event = dict[str, Any]
_FIELD_OF_PART = {"output_text": "text", "refusal": "refusal", "reasoning_text": "text"}


def as_events(path: str, body: Mapping[str, Any], options: Any) -> str:
    if path == CHAT:
        chunks = _chunks(body, isinstance(options, dict) and bool(options.get("include_usage")))
        return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    return "".join(
        f"event: {event['type']}\ndata: {json.dumps(event | {'sequence_number': number})}\n\n"
        for number, event in enumerate(_response_events(body))
    )


def _chunks(completion: Mapping[str, Any], with_usage: bool) -> Iterator[Event]:
    head = {**completion, "object": "chat.completion.chunk", "usage": None}
    for index, choice in enumerate(_objects(completion, "choices")):
        delta = {name: value for name, value in part(choice, "message").items() if value is not None}
        if calls := _objects(delta, "tool_calls"):
            delta["tool_calls"] = [call | {"index": number} for number, call in enumerate(calls)]
        said = {"index": index, "delta": delta, "logprobs": choice.get("logprobs"), "finish_reason": None}
        yield head | {"choices": [said]}
        yield head | {"choices": [{"index": index, "delta": {}, "finish_reason": choice.get("finish_reason")}]}
    if with_usage:
        yield head | {"choices": [], "usage": completion.get("usage")}


def _response_events(response: Mapping[str, Any]) -> Iterator[Event]:
    begun: Event = {**response, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(_objects(response, "output")):
        empty: Event = {name: type(item[name])() for name in ("content", "summary", "arguments") if name in item}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        yield from (event | {"item_id": item.get("id"), "output_index": index} for event in _item_events(item))
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    ending = "incomplete" if response.get("status") == "incomplete" else "completed"
    yield {"type": f"response.{ending}", "response": response}


def _item_events(item: Event) -> Iterator[Event]:
    if item.get("type") == "function_call":
        arguments = item.get("arguments")
        yield {"type": "response.function_call_arguments.delta", "delta": arguments}
        yield {"type": "response.function_call_arguments.done", "arguments": arguments, "name": item.get("name")}
    for index, summary in enumerate(_objects(item, "summary")):
        events = _part_events(summary, "reasoning_summary_part", "reasoning_summary_text", "text")
        yield from (event | {"summary_index": index} for event in events)
    for index, content in enumerate(_objects(item, "content")):
        if field := _FIELD_OF_PART.get(kind := str(content.get("type"))):
            events = _part_events(content, "content_part", kind, field)
            yield from (event | {"content_index": index} for event in events)


def _part_events(whole: Event, holder: str, kind: str, field: str) -> Iterator[Event]:
    yield {"type": f"response.{holder}.added", "part": whole | {field: ""}}
    yield {"type": f"response.{kind}.delta", "delta": whole.get(field), "logprobs": []}
    yield {"type": f"response.{kind}.done", field: whole.get(field), "logprobs": []}
    yield {"type": f"response.{holder}.done", "part": whole}


def _objects(whole: Mapping[str, Any], name: str) -> list[Event]:
    found = whole.get(name)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []
