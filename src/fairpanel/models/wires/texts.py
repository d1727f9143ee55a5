"""Find and rewrite the texts in a request or a reply, on any wire. A string is text unless it is known not to be."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Body = dict[str, Any]
Change = Callable[[str], str]

_NOT_TEXT = re.compile(
    r"role|type|name|id|\w+_id|toolUseId|status|format|phase|namespace|tool_name|media_?type|mime_?type|cache_?(control|point)"
    r"|(thought_?)?signature|encrypted_\w+|extra_content|(finish|stop|done)_?reason|logprobs(_?result)?|safety_?ratings"
    r"|content_filter_results|model|task_?type",
    re.IGNORECASE,
)
_DATA = ("input", "args", "arguments", "json", "response", "variables")
"""An object under one of these holds a tool's own fields, which are text whatever they are called."""
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning.text", "reasoning.encrypted")
_SEALS = ("signature", "encrypted_content", "data", "thoughtSignature", "thought_signature")
_ATTACHED_TYPE = re.compile(r"(input_)?(image(_url)?|audio|video(_url)?|file)|container_upload|item_reference")
_ATTACHED_FIELD = re.compile(r"images?|video|audio|(inline|file)_?data|input_?image", re.IGNORECASE)
_INSTRUCTIONS = re.compile(r"instructions|system(_?instruction)?", re.IGNORECASE)
_RESULT_FIELDS = ("toolResult", "functionResponse", "function_response")


class Text(NamedTuple):
    text: str
    is_from_a_tool: bool = False
    is_instruction: bool = False


_MESSAGE, _RESULT, _INSTRUCTION = Text(""), Text("", is_from_a_tool=True), Text("", is_instruction=True)


@dataclass
class Walk:
    """One pass over a body, which notes each text and attachment."""

    change: Change = str
    texts: list[Text] = field(default_factory=list)
    has_attachment: bool = False

    def over(self, body: Body, fields: Sequence[str]) -> Body:
        """A copy in which the texts under these fields are changed."""
        edited = dict(body)
        for name in filter(body.get, fields):
            if _ATTACHED_FIELD.fullmatch(name):
                self.has_attachment = True
            else:
                edited[name] = self._value(
                    body[name], _INSTRUCTION if _INSTRUCTIONS.fullmatch(name) else _MESSAGE, False
                )
        return edited

    def _value(self, value: Any, source: Text, is_data: bool) -> Any:
        if isinstance(value, str):
            self.texts.append(source._replace(text=value))
            return self.change(value)
        if isinstance(value, list):
            self.has_attachment |= not is_data and any(type(item) is int for item in value)  # The ids of tokens.
            return [self._value(item, source, is_data) for item in value]
        if isinstance(value, dict) and is_data:
            return {name: self._value(item, source, True) for name, item in value.items()}
        return self._part(value, source) if isinstance(value, dict) else value

    def _part(self, part: Body, source: Text) -> Body:
        if _is_signed_thought(part):
            return part
        if _is_attachment(part):
            self.has_attachment = True
            return part
        if _is_result(part):
            source = _RESULT
        elif part.get("role") in ("system", "developer"):
            source = _INSTRUCTION
        edited = dict(part)
        for name, item in part.items():
            if _ATTACHED_FIELD.fullmatch(name):
                self.has_attachment |= bool(item)
            elif not _NOT_TEXT.fullmatch(name):
                edited[name] = self._value(item, source, name in _DATA)
        return edited


def _is_signed_thought(part: Body) -> bool:
    is_thought = part.get("type") in _THOUGHTS or part.get("thought")
    return "reasoningContent" in part or bool(is_thought and any(map(part.get, _SEALS)))


def _is_attachment(part: Body) -> bool:
    """A document that is given as text can be read."""
    document = part if part.get("type") == "document" else part.get("document")
    if isinstance(document, dict) and isinstance(source := document.get("source"), dict):
        return not (source.get("type") in ("text", "content") or source.keys() & {"text", "content"})
    return bool(_ATTACHED_TYPE.fullmatch(str(part.get("type"))))


def _is_result(part: Body) -> bool:
    is_typed = str(part.get("type")).endswith(("_call_output", "tool_result"))
    return is_typed or part.get("role") in ("tool", "function") or any(name in part for name in _RESULT_FIELDS)
