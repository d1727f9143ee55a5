"""The messages in a request or a reply, as providers and frameworks lay them out.

A reply is read only where each of its parts is known, since any other could be a thought or a quotation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fairpanel.models.replies import NOT_BLOCKED
from fairpanel.phrases import a_few
from fairpanel.traces.values import MAX_DEPTH, as_json, decoded, is_deep_json, leaves, snake_case

_INSTRUCTIONS = ("instructions", "system", "system_instruction")
_SENT = ("messages", "input", "contents", "prompts", "prompt")
_RECEIVED = ("generations", "choices", "candidates", "output", "messages")
_WRAPPERS = ("message", "kwargs", "message_content", "tool_result", "function_response")
_TEXTS = (
    *("content", "contents", "parts", "blocks", "text", "result", "response", "output"),
    *("completion", "generation", "json", "citations_content", "guard_content", "message"),
)
_TOOL_CALLS = ("tool_calls", "tool_call", "tool_use", "function_call", "function")
_ARGUMENTS = ("arguments", "args", "input", "function_call_arguments_json")
_THOUGHTS = ("reasoning_content", "reasoning", "thinking")
_ATTACHMENTS = (
    *("image", "video", "document", "inline_data", "file_data", "cache_point"),
    *("executable_code", "code_execution_result", "thought_signature"),
)
_PART_KEYS = frozenset(
    (
        "text",
        "thought",
        "tool_result",
        "function_response",
        *_TOOL_CALLS,
        *_THOUGHTS,
        *_ATTACHMENTS,
        "citations_content",
    )
)
_MESSAGE_KEYS = frozenset(("role", "content", "parts", "tool_calls", "call_id", "generation_info", "completion"))
_PLAIN_KEYS = frozenset(("role", "content", "parts", "text"))
_FINISHES = ("finish_reason", "stop_reason", "done_reason")
_DETAILS = ("generation_info", "response_metadata", "additional_kwargs", "incomplete_details", "prompt_feedback")
_GEMINI_FINISHES = {0: "", 1: "stop", 2: "max_tokens", 3: "safety", 4: "recitation"}
"""Its older client writes them as numbers."""

_KIND = re.compile(
    r"(?P<thought>(?:redacted_)?(?:reasoning|thinking|thought)(?:_\w+)?)"
    r"|(?P<text>(?:input_|output_)?text|message|refusal|(?:chat_)?generation(?:_chunk)?)"
    r"|(?P<tool_call>(?:\w+_)?tool_(?:call|use)|function(?:_call)?)"
    r"|(?P<tool_result>\w+_(?:result|response|output|call)|mcp_\w+)"
    r"|(?P<attachment>(?:input_|output_)?(?:image(?:_url)?|audio|video|file|blob|uri)|compaction)"
)
"""What a part's `type` makes it. A tool that the provider ran itself counts as a result."""
_ENVELOPE = re.compile(
    r"(?:finish|stop|done|completion)_reasons?|token_(?:count|usage)|(?:input|output|prompt|completion|total)_\w*tokens?"
)
_BOOKKEEPING = re.compile(r"metadata|usage|kwargs|details|info|feedback|name|model|refusal|finish|tool")
_PRINTED_OBJECT = re.compile(
    r"\[\{'(?:type|text)': |\[?(?:\{'role': |\w{0,40}(?:Completion|Message|Response|Block|Part)\(\w+=)|content=['\"\[]"
)


@dataclass(slots=True)
class Message:
    role: str
    is_reply: bool = False
    texts: list[str] = field(default_factory=list)
    tool_arguments: list[str] = field(default_factory=list)
    finishes: list[str] = field(default_factory=list)
    has_other_parts: bool = False
    """Thoughts or attachments, which show that the recorder kept the content."""
    unknown: list[str] = field(default_factory=list)
    """Each layout in it that is not known, in words."""

    @property
    def is_empty(self) -> bool:
        return not (self.texts or self.tool_arguments or self.has_other_parts or self.unknown)


def sent_messages(value: Any, role: str = "user") -> list[Message]:
    return list(_messages(decoded(value), role, is_reply=False))


def received_messages(value: Any) -> list[Message]:
    """What the model wrote. Some recorders put the whole conversation before it."""
    value = decoded(value)
    if is_deep_json(value):
        return [Message("assistant", unknown=[f"JSON nested over {MAX_DEPTH} deep, the limit"])]
    replies: list[Message] = []
    for message in _messages(value, "assistant", is_reply=True):
        if message.role in ("user", "human", "system", "developer"):
            replies.clear()
        elif message.role != "tool":
            replies.append(message)
    return replies


def _messages(value: Any, role: str, *, is_reply: bool) -> Iterator[Message]:
    if isinstance(value, list):
        has_parts = any(map(_is_part, value))
        for item in value:
            if has_parts and isinstance(item, dict) and not _is_message(_fields(item)):
                message = Message(role, is_reply)
                _gather_part(item, message)
                yield message
            else:
                yield from _messages(item, role, is_reply=is_reply)
        return
    message = Message(role, is_reply)
    fields = _fields(value)
    key = next(filter(fields.get, _RECEIVED if is_reply else _SENT), None)
    if key and "role" not in fields:
        if not is_reply:
            instructions = _first(fields | _fields(fields.get("config")), _INSTRUCTIONS)
            yield from _messages(instructions, "system", is_reply=False)
        yield from _messages(fields[key], role, is_reply=is_reply)
        message.finishes = _finishes(fields)
    elif is_reply and (fields.get("output") == [] or fields.get("choices") == [] or "prompt_feedback" in fields):
        message.finishes = _finishes(fields)
    elif fields and not _is_message(fields):
        _gather_data(value, message)
    else:
        _gather(value, message)
        if message.is_empty and (others := _keys_with_prose(fields)):
            message.unknown.append(f"a message with {a_few(others)}")
    yield message


def _is_message(fields: dict[str, Any]) -> bool:
    """Some recorders keep a structured reply as the object that it spells, and not as a message."""
    return (
        not _MESSAGE_KEYS.isdisjoint(fields)
        or any(key in fields for key in _FINISHES)
        or any(isinstance(fields.get(key), dict) for key in (*_WRAPPERS, *_TOOL_CALLS))
        or _kind(fields) in ("text", "thought", "tool_call")
    )


def _is_part(value: Any) -> bool:
    fields = _fields(value)
    return bool(fields) and ("role" in fields or fields.keys() <= _PART_KEYS or _kind(fields) is not None)


def _gather(value: Any, message: Message) -> None:
    """Add content to a message. A list of parts may be written as JSON in a string."""
    if isinstance(value, str) and value.startswith("[") and isinstance(parts := decoded(value), list):
        value = parts if any(map(_is_part, parts)) else value
    if isinstance(value, str) and value:
        message.texts.append(value)
        if _PRINTED_OBJECT.match(value):
            message.unknown.append("a Python object printed as text")
    elif isinstance(value, list):
        for item in value:
            _gather_part(item, message)
    elif isinstance(value, dict):
        _gather_fields(_fields(value), message)


def _gather_part(part: Any, message: Message) -> None:
    fields = _fields(part)
    fields = _fields(fields.get("message_content")) or fields
    if fields and not _kind(fields) and "role" not in fields:
        if name := _type(fields):
            message.unknown.append(f'a part of type "{name}"')
        elif _PART_KEYS.isdisjoint(fields) and not _is_message(fields):
            message.unknown.append(f"a part with {a_few(list(fields))}")
    _gather(part, message)


def _gather_fields(fields: dict[str, Any], message: Message) -> None:
    if role := fields.get("role") or (fields.get("type") in ("system", "human", "tool") and fields["type"]):
        message.role = str(role).lower()
    content = _first(fields, _TEXTS)
    if fields.keys() <= _PLAIN_KEYS and message.role not in _THOUGHTS and not isinstance(content, dict):
        _gather(content, message)  # Most messages and parts, which have nothing else to look for.
        return
    message.finishes += _finishes(fields)
    kind = _kind(fields)
    is_thought = kind == "thought" or fields.get("thought") or message.role in _THOUGHTS
    if is_thought or kind == "attachment" or (kind == "tool_result" and message.is_reply):
        message.has_other_parts = True
    elif wrapper := next((key for key in _WRAPPERS if isinstance(fields.get(key), dict)), None):
        _gather(fields[wrapper], message)
    else:
        if isinstance(content, dict) and not content.keys() & {"parts", "text", "content"}:
            _gather_data(content, message)
        else:
            _gather(content, message)
        extras = _fields(fields.get("additional_kwargs"))
        is_call = kind == "tool_call" or _first(fields, _ARGUMENTS)
        calls = fields if is_call else _first(fields, _TOOL_CALLS) or _first(extras, _TOOL_CALLS)
        message.tool_arguments += _arguments(calls)
        message.has_other_parts |= bool(_first(extras | fields, (*_THOUGHTS, *_ATTACHMENTS, "invalid_tool_calls")))


def _gather_data(data: dict[str, Any], message: Message) -> None:
    """An object that a model wrote, unless it holds what only a provider or a recorder writes."""
    message.texts.append(as_json(data))
    for path, leaf in leaves(data):
        key = snake_case(path.rpartition(".")[2])
        if _ENVELOPE.fullmatch(key) or (key == "role" and leaf in ("assistant", "model")):
            message.unknown.append(f"an object with {a_few(list(map(str, data)))}")
            return


def _arguments(calls: Any) -> Iterator[str]:
    """As JSON, for each call of a tool. One that takes none has `{}`."""
    calls = decoded(calls)
    if isinstance(calls, list):
        for call in calls:
            yield from _arguments(call)
    elif fields := _fields(calls):
        if inner := _first(fields, _TOOL_CALLS):
            yield from _arguments(inner)
        else:
            yield as_json(decoded(_first(fields, _ARGUMENTS) or {}))


def _finishes(fields: dict[str, Any]) -> list[str]:
    """Every word for how the reply ended, wherever the provider or the framework put it."""
    found: list[Any] = [_fields(fields.get("incomplete_details")).get("reason")]
    for place in (fields, *(_fields(fields[key]) for key in _DETAILS if key in fields)):
        found += [place.get(key) for key in _FINISHES]
        if place.get("object") == "response":
            found += [place.get("status"), _fields(place.get("incomplete_details")).get("reason")]
        if place.get("type") == "message" and place.get("status") == "incomplete":
            found.append("incomplete")  # Some recorders keep a response's items, and not its reason for ending.
        if place.get("refusal") or place.get("type") == "refusal":
            found.append("refusal")
        is_blocked = place.get("block_reason") not in NOT_BLOCKED
        if is_blocked or place.get("amazon_bedrock_guardrail_action") == "INTERVENED":
            found.append("content_filter")
        if isinstance(place.get("stop_reason"), int | str) and "finish_reason" in place:
            found.remove(place["stop_reason"])  # vLLM keeps the token that stopped the reply there.
    return [_GEMINI_FINISHES.get(word, str(word)) if isinstance(word, int) else str(word) for word in found if word]


def _keys_with_prose(fields: dict[str, Any]) -> list[str]:
    return [
        key
        for key, value in fields.items()
        if not _BOOKKEEPING.search(key) and any(" " in leaf for _, leaf in leaves(value) if isinstance(leaf, str))
    ]


def _fields(value: Any) -> dict[str, Any]:
    """The fields of an object that have a value, with `toolUse` and `tool_use` spelt alike."""
    if not isinstance(value, dict):
        return {}
    return {snake_case(str(key)): item for key, item in value.items() if item is not None}


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next(filter(None, map(fields.get, keys)), None)


def _type(fields: dict[str, Any]) -> str:
    name = fields.get("type") or fields.get("block_type") or fields.get("part_kind")
    return name[:60] if isinstance(name, str) else ""


def _kind(fields: dict[str, Any]) -> str | None:
    found = _KIND.fullmatch(snake_case(_type(fields)))
    return found.lastgroup if found else None
