"""Google's generateContent, on the Gemini API and on Vertex. One event that holds the whole reply is a stream."""

from fairpanel.models.interface import Reply
from fairpanel.models.replies import label, part
from fairpanel.models.wires.texts import Body
from fairpanel.models.wires.wire import Wire, ended, objects, total, with_paragraph

_SYSTEM = ("systemInstruction", "system_instruction")


def _read(body: Body) -> Reply:
    candidates, usage = objects(body, "candidates"), part(body, "usageMetadata")
    blocked = "content_filter" if part(body, "promptFeedback").get("blockReason") else None
    read = total(usage, "promptTokenCount", "toolUsePromptTokenCount")
    return ended(
        candidates[0].get("finishReason") if candidates else blocked,
        has_reply=bool(candidates),
        model=label(body.get("modelVersion")),
        input_tokens=read,
        output_tokens=None if read is None else total(usage, "candidatesTokenCount", "thoughtsTokenCount") or 0,
        cache_read_tokens=total(usage, "cachedContentTokenCount"),
    )


def _with_instruction(body: Body, paragraph: str) -> Body:
    name = next(filter(body.get, _SYSTEM), _SYSTEM[0])
    system = part(body, name)
    parts = objects(system, "parts") or ([dict(only)] if (only := part(system, "parts")) else [])
    return body | {name: {**system, "parts": with_paragraph(parts, paragraph)}}


GEMINI = Wire("gemini", (*_SYSTEM, "contents"), ("candidates",), _read, with_instruction=_with_instruction)
