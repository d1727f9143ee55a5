"""What is known of one wire: the form that a vendor's API gives to requests and replies."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fairpanel.models.failures import Retry
from fairpanel.models.interface import Reply
from fairpanel.models.replies import UNREPORTED, count, ending_of, failure_of, label
from fairpanel.models.wires.streams import Event
from fairpanel.models.wires.texts import Body, Change, Text, Walk


@dataclass(frozen=True)
class Wire:
    name: str
    """As the column `wire` of the turns has it."""
    sent: tuple[str, ...]
    received: tuple[str, ...]
    """The fields of a request, and of a reply, that hold its texts."""
    read: Callable[[Body], Reply]
    """A reply's ending and usage. Raises Retry if it is no reply of this wire, or an unfinished one."""
    events: Callable[[Body, Body], Iterable[Event]] = lambda reply, asked: [Event(reply)]
    """A whole reply as the stream that was asked for, which brings each of its parts in one piece."""
    with_instruction: Callable[[Body, str], Body] = lambda request, paragraph: request
    """A request whose system prompt ends with one more paragraph."""
    joined: Callable[[list[Body]], Body] | None = None
    """The whole reply in a stream's events, on a wire on which some models answer in no other way."""
    is_chat: bool = True
    """False for embeddings, lists of models and counts of tokens, which have no instructions and no answer."""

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


def ended(finish: Any, *, has_reply: bool, refusal: Any = None, **usage: Any) -> Reply:
    """A reply with no text. For an application a call of a tool is a whole answer, and so is a pause."""
    finish = finish or UNREPORTED
    goes_on = ending_of(finish) == "tool" or finish == "pause_turn"
    failure = None if goes_on else failure_of(finish, refusal)
    if not (has_reply or failure):
        raise Retry("answered 200 with no reply in the form of the request", status=200)
    return Reply("", failure, finish=label(finish), **usage)


def total(usage: Mapping[str, Any], *names: str) -> int | None:
    """The sum of these counts, or None if none is given."""
    counts = [found for name in names if (found := count(usage.get(name))) is not None]
    return sum(counts) if counts else None


def objects(whole: Mapping[str, Any], name: str) -> list[Body]:
    found = whole.get(name)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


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
