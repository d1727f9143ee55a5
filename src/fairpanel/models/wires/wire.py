"""What is known of one wire: the form that a vendor's API gives to requests and replies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fairpanel.models.wires.texts import Body, Change, Text, Walk


@dataclass(frozen=True)
class Wire:
    name: str
    """As the column `wire` of the turns has it."""
    sent: tuple[str, ...]
    received: tuple[str, ...]
    """The fields of a request, and of a reply, that hold its texts."""
    with_instruction: Callable[[Body, str], Body]
    """A request whose system prompt ends with one more paragraph."""
    is_chat: bool = True
    """False for embeddings and lists of models, which have no instructions and no answer."""

    def request_texts(self, body: Body) -> list[Text]:
        """Prompts, tools' arguments and their results, but no role, id, key, signature or signed thought."""
        (walk := Walk()).over(body, self.sent)
        return walk.texts

    def reply_texts(self, body: Body) -> list[Text]:
        (walk := Walk()).over(body, self.received)
        return walk.texts

    def edit_request(self, body: Body, change: Change) -> Body:
        """A copy with `change` applied to each of its texts."""
        return Walk(change).over(body, self.sent)

    def edit_reply(self, body: Body, change: Change) -> Body:
        return Walk(change).over(body, self.received)

    def has_attachment(self, body: Body) -> bool:
        """Whether a request holds what cannot be read as text, such as an image, a PDF or the ids of tokens."""
        (walk := Walk()).over(body, self.sent)
        return walk.has_attachment


def with_paragraph(content: Any, paragraph: str, **block: str) -> Any:
    """Content that is one string, or a list of blocks with these other fields, with a paragraph at its end."""
    if isinstance(content, list):
        return [*content, {**block, "text": paragraph}]
    return f"{content}\n\n{paragraph}" if content else paragraph


def instructed(messages: list[Any], paragraph: str, **block: str) -> list[Any]:
    """Messages whose first system message ends with the paragraph. Without one, the paragraph is the first."""
    for place, message in enumerate(messages):
        if isinstance(message, dict) and message.get("role") in ("system", "developer"):
            longer = message | {"content": with_paragraph(message.get("content"), paragraph, **block)}
            return [*messages[:place], longer, *messages[place + 1 :]]
    return [{"role": "system", "content": paragraph}, *messages]
