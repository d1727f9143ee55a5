"""OpenAI's Responses."""

from collections.abc import Iterator

from fairpanel.models.interface import Reply
from fairpanel.models.replies import count, label, part
from fairpanel.models.wires.streams import Event
from fairpanel.models.wires.texts import Body
from fairpanel.models.wires.wire import Wire, ended, instructed, objects, with_paragraph

_FIELD_OF_PART = {"output_text": "text", "refusal": "refusal", "reasoning_text": "text"}


def _read(body: Body) -> Reply:
    finish = part(body, "incomplete_details").get("reason") or body.get("status") or "completed"
    kinds = [content.get("type") for item in objects(body, "output") for content in objects(item, "content")]
    usage = part(body, "usage")
    cache = part(usage, "input_tokens_details")
    return ended(
        finish,
        has_reply=isinstance(body.get("output"), list),
        refusal="refusal" in kinds,
        model=label(body.get("model")),
        input_tokens=count(usage.get("input_tokens")),
        output_tokens=count(usage.get("output_tokens")),
        service_tier=label(body.get("service_tier")),
        cache_read_tokens=count(cache.get("cached_tokens")),
        cache_write_tokens=count(cache.get("cache_write_tokens")),
    )


def _events(response: Body, asked: Body) -> Iterator[Event]:
    for number, event in enumerate(_response_events(response)):
        yield Event(event | {"sequence_number": number}, event["type"])


def _response_events(response: Body) -> Iterator[Body]:
    begun: Body = {**response, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(objects(response, "output")):
        empty: Body = {name: type(item[name])() for name in ("content", "summary", "arguments") if name in item}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        yield from (event | {"item_id": item.get("id"), "output_index": index} for event in _item_events(item))
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    ending = "incomplete" if response.get("status") == "incomplete" else "completed"
    yield {"type": f"response.{ending}", "response": response}


def _item_events(item: Body) -> Iterator[Body]:
    if item.get("type") == "function_call":
        arguments = item.get("arguments")
        yield {"type": "response.function_call_arguments.delta", "delta": arguments}
        yield {"type": "response.function_call_arguments.done", "arguments": arguments, "name": item.get("name")}
    for index, summary in enumerate(objects(item, "summary")):
        events = _part_events(summary, "reasoning_summary_part", "reasoning_summary_text", "text")
        yield from (event | {"summary_index": index} for event in events)
    for index, content in enumerate(objects(item, "content")):
        if field := _FIELD_OF_PART.get(kind := str(content.get("type"))):
            events = _part_events(content, "content_part", kind, field)
            yield from (event | {"content_index": index} for event in events)


def _part_events(whole: Body, holder: str, kind: str, field: str) -> Iterator[Body]:
    yield {"type": f"response.{holder}.added", "part": whole | {field: ""}}
    yield {"type": f"response.{kind}.delta", "delta": whole.get(field), "logprobs": []}
    yield {"type": f"response.{kind}.done", field: whole.get(field), "logprobs": []}
    yield {"type": f"response.{holder}.done", "part": whole}


def _joined(events: list[Body]) -> Body:
    """Some servers leave the items out of the last event."""
    states = [event["response"] for event in events if isinstance(event.get("response"), dict)]
    items = [event.get("item") for event in events if event.get("type") == "response.output_item.done"]
    return states[-1] | {"output": states[-1].get("output") or items} if states else {}


def _with_instruction(body: Body, paragraph: str) -> Body:
    if not body.get("instructions") and isinstance(items := body.get("input"), list):
        return body | {"input": instructed(items, paragraph, type="input_text")}
    return body | {"instructions": with_paragraph(body.get("instructions"), paragraph)}


RESPONSES = Wire(
    "responses", ("instructions", "input", "prompt"), ("output",), _read, _events, _with_instruction, _joined
)
