"""An application's calls as readers 1 and 2 took them, kept as they were so that their packs can be replayed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fairpanel.panel.thoughts import SECOND, without_thoughts
from fairpanel.traces.records import Call
from fairpanel.traces.values import as_json, decoded

_LISTS = ("generations", "choices", "candidates", "messages", "output", "input", "contents", "prompts", "prompt")
_WRAPPERS = ("message", "kwargs", "message_content", "tool_call", "function_call", "function")
_TEXTS = ("content", "contents", "parts", "text", "result", "response", "output", "message")
_MESSAGE_KEYS = {"role", "content", "parts", "tool_calls", "call_id", "generation_info", "finish_reason"}


@dataclass
class _Message:
    role: str
    texts: list[str] = field(default_factory=list)
    tool_arguments: list[str] = field(default_factory=list)


def read_call(request: dict[str, Any], stored: str) -> Call:
    """The instructions of a request, and the text and the tools' arguments in its stored reply."""
    sent = list(_messages(request, "user"))
    texts = [text for message in sent for text in message.texts]
    system = [text for message in sent if message.role in ("system", "developer") for text in message.texts]
    body = json.loads(stored or "{}")
    said = list(_messages({name: body[name] for name in ("choices", "output") if body.get(name)}, "assistant"))
    return Call(
        instructions="\n".join(system or texts[:1]),
        reply="\n".join(text for message in said for text in message.texts),
        tool_arguments=tuple(text for message in said for text in message.tool_arguments),
    )


def spoken(reply: str) -> str:
    return without_thoughts(reply, SECOND)


def _messages(value: Any, role: str) -> Iterator[_Message]:
    if isinstance(value, list):
        for item in value:
            yield from _messages(item, role)
    elif isinstance(value, dict) and "role" not in value and (key := next(filter(value.get, _LISTS), None)):
        if role == "user":
            yield from _messages(value.get("instructions") or value.get("system"), "system")
        yield from _messages(value[key], role)
    elif isinstance(value, dict) and not _is_message(value):
        yield _Message(role, [as_json(value)] if value else [])
    elif value:
        message = _Message(role)
        _gather(value, message)
        yield message


def _is_message(fields: dict[str, Any]) -> bool:
    return (
        bool(fields.keys() & _MESSAGE_KEYS)
        or any(isinstance(fields.get(key), dict) for key in _WRAPPERS)
        or fields.get("type") in ("text", "tool_use", "reasoning", "thinking", "Generation")
    )


def _gather(value: Any, message: _Message) -> None:
    if isinstance(value, str) and value:
        message.texts.append(value)
    elif isinstance(value, list):
        for item in value:
            _gather(item, message)
    elif isinstance(value, dict) and value.get("type") not in ("reasoning", "thinking") and not value.get("thought"):
        _gather_fields(value, message)


def _gather_fields(fields: dict[str, Any], message: _Message) -> None:
    if fields.get("type") == "system" or fields.get("role"):
        message.role = str(fields.get("role") or "system")
    if wrapper := next((key for key in _WRAPPERS if isinstance(fields.get(key), dict)), None):
        _gather(fields[wrapper], message)
    elif arguments := fields.get("arguments") or fields.get("args") or fields.get("input"):
        message.tool_arguments.append(as_json(decoded(arguments)))
    else:
        content = next(filter(None, map(fields.get, _TEXTS)), None)
        is_data = isinstance(content, dict) and not content.keys() & {"parts", "text"}
        _gather(as_json(content) if is_data else content, message)
        _gather(decoded(fields.get("tool_calls")), message)
