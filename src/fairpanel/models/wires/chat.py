"""OpenAI's chat completions."""

from collections.abc import Iterator
from typing import Any

from fairpanel.models.failures import Retry, classify
from fairpanel.models.interface import Reply
from fairpanel.models.replies import UNREPORTED, class_probabilities, count, ending_of, failure_of, label, part, text_of
from fairpanel.models.wires.streams import Event
from fairpanel.models.wires.texts import Body
from fairpanel.models.wires.wire import Wire, instructed, objects

_SAID_ONCE = ("role", "type", "id", "name", "finish_reason")


def read_completion(body: Any, sent: str) -> Reply:
    """Anything may arrive in a 200."""
    choices = body.get("choices") if isinstance(body, dict) else None
    if not isinstance(choices, list) or not choices or not isinstance(choice := choices[0], dict):
        if isinstance(body, list) and body and isinstance(body[0], dict) and body[0].get("error"):
            raise classify(200, body, {})
        raise Retry("answered 200 with no completion", status=200)
    if choice.get("error"):
        raise classify(200, choice, {})
    finish, message = choice.get("finish_reason", UNREPORTED), part(choice, "message")
    failure = failure_of(finish, message.get("refusal"))
    if not (message or failure):
        raise Retry("answered 200 with no message", status=200)
    usage = part(body, "usage")
    read, written, total = (count(usage.get(f"{name}_tokens")) for name in ("prompt", "completion", "total"))
    if read is not None and written is not None and total is not None:
        written = max(written, total - read)  # Some providers bill thoughts but leave them out of the completion.
    cache = part(usage, "prompt_tokens_details")
    return Reply(
        text=text_of(message.get("content")) or text_of(message.get("refusal")),
        failure=failure,
        probabilities=class_probabilities(choice.get("logprobs")),
        model=label(body.get("model")),
        fingerprint=label(body.get("system_fingerprint")),
        input_tokens=read,
        output_tokens=written,
        sent=sent,
        finish=label(finish) or UNREPORTED,
        host=label(body.get("provider")),
        service_tier=label(body.get("service_tier")),
        cache_read_tokens=count(cache.get("cached_tokens")),
        cache_write_tokens=count(cache.get("cache_write_tokens")),
    )


def thoughts_in(completion: Body) -> Any:
    """Of one that `read_completion` has read."""
    message = part(completion["choices"][0], "message")
    return message.get("reasoning_content") or message.get("reasoning")


def _read(body: Body) -> Reply:
    """For an application a call of a tool is a whole answer, and what to make of thoughts alone is its own affair."""
    if (choices := objects(body, "choices")) and ending_of(choices[0].get("finish_reason")) == "tool":
        body = body | {"choices": [choices[0] | {"finish_reason": "stop"}]}
    return read_completion(body, "{}")


def _events(completion: Body, asked: Body) -> Iterator[Event]:
    head = {**completion, "object": "chat.completion.chunk", "usage": None}
    for index, choice in enumerate(objects(completion, "choices")):
        delta = {name: value for name, value in part(choice, "message").items() if value is not None}
        if calls := objects(delta, "tool_calls"):
            delta["tool_calls"] = [call | {"index": number} for number, call in enumerate(calls)]
        said = {"index": index, "delta": delta, "logprobs": choice.get("logprobs"), "finish_reason": None}
        yield Event(head | {"choices": [said]})
        yield Event(head | {"choices": [{"index": index, "delta": {}, "finish_reason": choice.get("finish_reason")}]})
    if part(asked, "stream_options").get("include_usage"):
        yield Event(head | {"choices": [], "usage": completion.get("usage")})
    yield Event("[DONE]")


def _joined(chunks: list[Body]) -> Body:
    """A stream that breaks off has a finish of None, and so is asked for again."""
    head = {name: value for chunk in chunks for name, value in chunk.items() if value is not None}
    choices = _added([], [choice for chunk in chunks for choice in objects(chunk, "choices")])
    for choice in choices:
        choice["message"] = {"role": "assistant", **part(choice, "delta")}
        choice.pop("delta", None)
        choice.setdefault("finish_reason", None)
    return head | {"object": "chat.completion", "choices": choices}


def _added(whole: Any, piece: Any) -> Any:
    """Texts are joined, and so are the items of a list that have the same `index`."""
    if isinstance(piece, dict):
        whole = whole if isinstance(whole, dict) else {}
        for name, value in piece.items():
            whole[name] = (whole.get(name) or value) if name in _SAID_ONCE else _added(whole.get(name), value)
        return whole
    if isinstance(piece, list):
        whole = whole if isinstance(whole, list) else []
        for item in piece:
            index = item.get("index") if isinstance(item, dict) else None
            begun = [one for one in whole if index is not None and isinstance(one, dict) and one.get("index") == index]
            if begun:
                _added(begun[0], item)
            else:
                whole.append(_added(None, item))
        return whole
    if isinstance(piece, str) and isinstance(whole, str):
        return whole + piece
    return whole if piece is None else piece


def with_instruction(body: Body, paragraph: str) -> Body:
    return body | {"messages": instructed(body.get("messages") or [], paragraph, type="text")}


CHAT = Wire("chat", ("messages",), ("choices",), _read, _events, with_instruction, _joined)
