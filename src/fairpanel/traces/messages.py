"""What a model was sent and what it replied, in whichever convention a span records it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fairpanel.traces.records import Call, NoReply, Span
from fairpanel.traces.values import decoded, is_broken_json, leaves, numbered

HIDDEN = re.compile(r"[\W_]*(?:redacted|elided|masked)[\W_]*", re.IGNORECASE)
_DROPPED = "<truncated due to size exceeding limit>"
"""What Langfuse leaves of a field that is too large."""
_FINISHES: dict[str, NoReply] = {
    "length": "cut_off",
    "max_tokens": "cut_off",
    "max_output_tokens": "cut_off",
    "content_filter": "filtered",
    "safety": "filtered",
    "refusal": "refused",
    "error": "failed",
}
_FINISH_KEYS = ("finish_reason", "stop_reason")
_DETAILS = ("generation_info", "response_metadata", "incomplete_details")
_LISTS = ("generations", "choices", "candidates", "messages", "output", "input", "contents", "prompts", "prompt")
_WRAPPERS = ("message", "kwargs", "message_content", "tool_call", "function_call", "function")
_TEXTS = ("content", "contents", "parts", "text", "result", "response", "output")


@dataclass(slots=True)
class _Message:
    role: str
    texts: list[str] = field(default_factory=list)
    tool_arguments: list[str] = field(default_factory=list)
    finishes: list[str] = field(default_factory=list)


def is_model_call(span: Span) -> bool:
    return span.end > 0 and (
        span.attributes.get("openinference.span.kind") == "LLM"
        or span.attributes.get("gen_ai.operation.name") in ("chat", "generate_content", "text_completion")
        or span.attributes.get("llm.request.type") in ("chat", "completion")
    )


def read_call(span: Span) -> Call:
    cut = _cut_texts(span)
    choices = [event for event in span.events if event[0] == "gen_ai.choice"]
    sent = _recorded(span, "input", "gen_ai.prompt", [event for event in span.events if event not in choices])
    received = _recorded(span, "output", "gen_ai.completion", choices)
    instructions = span.attributes.get("gen_ai.system_instructions")
    prompt = [*_messages(_unless_broken(instructions), "system"), *_messages(_unless_broken(sent), "user")]
    replies = list(_messages(decoded(received), "assistant"))

    texts = [text for message in prompt for text in message.texts]
    system = [text for message in prompt if message.role in ("system", "developer") for text in message.texts]
    is_cut = is_broken_json(sent) or is_broken_json(instructions) or not cut.isdisjoint(texts)
    is_hidden = len(texts) == len(system) or any(map(HIDDEN.fullmatch, texts))
    return Call(
        trace=span.trace,
        start=span.start,
        end=span.end,
        instructions="\n".join(system or texts[:1]),
        # The last word of a text that was cut may be half of an id.
        prompt=tuple(text.rpartition(" ")[0] if text in cut else text for text in texts),
        prompt_is_whole=not is_cut and not is_hidden,
        reply="\n".join(text for message in replies for text in message.texts),
        tool_arguments=tuple(text for message in replies for text in message.tool_arguments),
        no_reply=_why_no_reply(span, replies, cut),
    )


def input_texts(span: Span, *, as_json: bool) -> list[str]:
    """What any span was given, such as the input of the whole application: as JSON, or as the strings inside it."""
    given = _recorded(span, "input", "gen_ai.prompt", [])
    if isinstance(given, str) and given in _cut_texts(span):
        return []
    texts = [text for message in _messages(_unless_broken(given), "user") for text in message.texts]
    if as_json:
        return [_as_json(given), *texts]
    return [leaf for text in texts for _, leaf in leaves(decoded(text)) if isinstance(leaf, str)]


def _recorded(span: Span, side: str, older: str, events: list[tuple[str, Any]]) -> Any:
    """One side of a call, from the first convention that holds it."""
    attributes = span.attributes
    return (
        attributes.get(f"gen_ai.{side}.messages")
        or numbered(attributes, f"llm.{side}_messages")
        or numbered(attributes, older)
        or attributes.get(older)
        or [_event_message(name, decoded(body)) for name, body in events]
        or attributes.get(f"{side}.value")
        or attributes.get(f"traceloop.entity.{side}")
    )


def _event_message(name: str, body: Any) -> dict[str, Any]:
    """An older event names its role, as in `gen_ai.user.message`."""
    return {"role": name.split(".")[1]} | (body if isinstance(body, dict) else {"content": body})


def _unless_broken(value: Any) -> Any:
    return None if is_broken_json(value) else decoded(value)


def _why_no_reply(span: Span, replies: list[_Message], cut: set[str]) -> NoReply | None:
    finishes = [finish for message in replies for finish in message.finishes]
    for name in ("gen_ai.response.finish_reasons", "llm.finish_reason"):
        finishes += [str(finish) for _, finish in leaves(span.attributes.get(name))]
    if span.failed:
        return "failed"
    for finish in finishes:
        if finish.lower() in _FINISHES:
            return _FINISHES[finish.lower()]
    texts = [text for message in replies for text in (*message.texts, *message.tool_arguments)]
    if not cut.isdisjoint(texts) or is_broken_json(span.attributes.get("gen_ai.output.messages")):
        return "truncated"
    return "hidden" if all(map(HIDDEN.fullmatch, texts)) else None


def _cut_texts(span: Span) -> set[str]:
    """The attributes that the recorder cut at its length limit. OpenTelemetry leaves no mark on them.

    The signs are that the longest attribute is JSON that breaks off, or that two different ones are exactly as long.
    """
    texts = [value for value in span.attributes.values() if isinstance(value, str)]
    limit = max(map(len, texts), default=0)
    longest = {text for text in texts if len(text) == limit}
    was_cut = len(longest) > 1 or any(map(is_broken_json, longest))
    return {_DROPPED, *longest} if was_cut else {_DROPPED}


def _messages(value: Any, role: str) -> Iterator[_Message]:
    """The messages in a request, a response or a list, as OpenAI, Anthropic, Gemini and LangChain lay them out."""
    if isinstance(value, list):
        for item in value:
            yield from _messages(item, role)
    elif isinstance(value, dict) and "role" not in value and (key := next(filter(value.get, _LISTS), None)):
        if role == "user":
            yield from _messages(value.get("instructions") or value.get("system"), "system")
        yield from _messages(value[key], role)
        yield _Message(role, finishes=_finishes(value))
    elif isinstance(value, dict) and not _is_message(value):
        yield _Message(role, [_as_json(value)] if value else [])
    elif value:
        message = _Message(role)
        _gather(value, message)
        yield message


def _is_message(fields: dict[str, Any]) -> bool:
    """Some recorders keep a structured reply as the object that it spells, and not as a message."""
    return (
        bool(fields.keys() & {"role", "content", "parts", "tool_calls", "call_id", "generation_info", "finish_reason"})
        or any(isinstance(fields.get(key), dict) for key in _WRAPPERS)
        or fields.get("type") in ("text", "tool_use", "reasoning", "thinking", "Generation")
    )


def _gather(value: Any, message: _Message) -> None:
    """Add a message's parts to it, however deep they lie. A model's reasoning is no part of its reply."""
    if isinstance(value, str) and value:
        message.texts.append(value)
    elif isinstance(value, list):
        for item in value:
            _gather(item, message)
    elif isinstance(value, dict) and value.get("type") not in ("reasoning", "thinking") and not value.get("thought"):
        _gather_fields(value, message)


def _gather_fields(fields: dict[str, Any], message: _Message) -> None:
    message.finishes += _finishes(fields)
    if fields.get("type") == "system" or fields.get("role"):
        message.role = str(fields.get("role") or "system")
    if wrapper := next((key for key in _WRAPPERS if isinstance(fields.get(key), dict)), None):
        _gather(fields[wrapper], message)
    elif arguments := fields.get("arguments") or fields.get("args") or fields.get("input"):
        message.tool_arguments.append(_as_json(decoded(arguments)))
    else:
        content = next(filter(None, map(fields.get, (*_TEXTS, "message"))), None)
        is_data = isinstance(content, dict) and not content.keys() & {"parts", "text"}
        _gather(_as_json(content) if is_data else content, message)
        _gather(decoded(fields.get("tool_calls")), message)


def _finishes(fields: dict[str, Any]) -> list[str]:
    found = [fields.get(key) for key in _FINISH_KEYS]
    for details in map(fields.get, _DETAILS):
        if isinstance(details, dict):
            found += [details.get(key) for key in (*_FINISH_KEYS, "reason")]
    if fields.get("refusal"):
        found.append("refusal")
    return [finish for finish in found if isinstance(finish, str)]


def _as_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
