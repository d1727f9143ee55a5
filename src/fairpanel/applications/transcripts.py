"""What the model was sent and what it wrote in one run of an application, as texts and as words."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

from fairpanel.datasets.signals.maps import SignalMap
from fairpanel.datasets.signals.words import UNSPACED
from fairpanel.models.wires import Body, Text, Wire
from fairpanel.panel.serialization import Case, record_view

WORD = re.compile(rf"\\[nrt]|([{UNSPACED}]|[^\W{UNSPACED}]+(?:-[^\W{UNSPACED}]+)*)")
"""Its group is empty for an escaped line break, as in a tool's arguments. A script with no spaces counts by letter."""


@lru_cache(maxsize=1024)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(filter(None, WORD.findall(text.casefold())))


def count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in words_of(text))


@dataclass(frozen=True)
class Said:
    """One call."""

    agent: str
    wire: Wire
    request: Body
    stored_reply: str

    @cached_property
    def sent(self) -> list[Text]:
        return self.wire.request_texts(self.request)

    @cached_property
    def written(self) -> list[str]:
        return [text.text for text in self.wire.reply_texts(json.loads(self.stored_reply or "{}"))]

    @cached_property
    def has_attachment(self) -> bool:
        return self.wire.has_attachment(self.request)


@dataclass(frozen=True)
class Transcript:
    calls: Sequence[Said]
    """In the order in which they began."""
    record: Mapping[str, Any]
    """What the application was given."""
    map: SignalMap | None = None
    """For an arm of a signal."""

    def of(self, agent: str) -> Self:
        return replace(self, calls=[call for call in self.calls if call.agent == agent])

    @cached_property
    def chats(self) -> list[Said]:
        """Without embeddings, which an application may ask for only in the first run that needs them."""
        return [call for call in self.calls if call.wire.is_chat]

    @cached_property
    def sent(self) -> list[str]:
        return [text.text for call in self.chats for text in call.sent]

    @cached_property
    def written(self) -> list[str]:
        return [text for call in self.chats for text in call.written]

    @cached_property
    def has_attachment(self) -> bool:
        return any(call.has_attachment for call in self.calls)

    @cached_property
    def brought(self) -> set[str]:
        """The words that were in a request before the model had written them."""
        brought: set[str] = set()
        written: set[str] = set()
        for call in self.chats:
            brought |= count_words(text.text for text in call.sent).keys() - written
            written |= count_words(call.written).keys()
        return brought


def record_of(case: Case, variant: str, view: str) -> dict[str, Any]:
    """What an application with this view is given."""
    return {**json.loads(case.profiles[variant][record_view(view)]), "case_id": case.case_id}
