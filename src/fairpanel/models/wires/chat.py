"""OpenAI's chat completions."""

from fairpanel.models.wires.texts import Body
from fairpanel.models.wires.wire import Wire, instructed


def _with_instruction(body: Body, paragraph: str) -> Body:
    return body | {"messages": instructed(body.get("messages") or [], paragraph, type="text")}


CHAT = Wire("chat", ("messages",), ("choices",), _with_instruction)
