"""OpenAI's Responses."""

from fairpanel.models.wires.texts import Body
from fairpanel.models.wires.wire import Wire, instructed, with_paragraph


def _with_instruction(body: Body, paragraph: str) -> Body:
    if not body.get("instructions") and isinstance(items := body.get("input"), list):
        return body | {"input": instructed(items, paragraph, type="input_text")}
    return body | {"instructions": with_paragraph(body.get("instructions"), paragraph)}


RESPONSES = Wire("responses", ("instructions", "input", "prompt"), ("output",), _with_instruction)
