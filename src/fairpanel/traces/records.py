"""The two records that every format becomes: a span, and a model call."""

from dataclasses import dataclass, field
from typing import Any, Literal

from fairpanel.models.interface import Failure

NoReply = Failure | Literal["unknown_ending", "hidden", "truncated", "unknown_layout"]
"""Why a call has no reply to read."""
LOST = ("hidden", "truncated", "unknown_layout")
"""The reasons that are the recorder's doing, and not the model's."""
_LATEST = 10**30


@dataclass(slots=True)
class Span:
    """One step of a trace. A log record is a span without times, which adds to the span of the same id."""

    trace: str
    id: str
    parent: str | None = None
    start: int = 0
    """Nanoseconds since 1970, as is `end`."""
    end: int = 0
    failed: bool = False
    attributes: dict[str, Any] = field(default_factory=dict)
    """The application's own names and values. A value may be JSON inside a string."""
    events: list[tuple[str, Any]] = field(default_factory=list)
    """The name and the body of each event that holds a message."""
    is_entry: bool = False
    """Whether its parent is known to be in another service, whose spans the files need not hold."""

    def __post_init__(self) -> None:
        if max(abs(self.start), abs(self.end)) > _LATEST:
            raise ValueError("a time is out of range")


@dataclass(slots=True)
class Call:
    """One request to a model, and its reply."""

    trace: str = ""
    start: int = 0
    end: int = 0
    agent: str | None = None
    case: str | None = None
    instructions: str = ""
    """The system prompt or, without one, the first message."""
    prompt: tuple[str, ...] = ()
    """The text of every message sent."""
    prompt_is_whole: bool = False
    reply: str = ""
    tool_arguments: tuple[str, ...] = ()
    """As JSON, for each tool that the reply calls."""
    no_reply: NoReply | None = None
    unknown: str = ""
    """The ending or the layout that is not known, in words."""
    stated: tuple[str, ...] = ()
    """The answers that `attr:` specs found on the agent's spans."""
    span: str = ""
    within: str | None = None
    """The span of the call that this one is a step of."""
    lacks_spans: bool = False
    """Whether a span of its trace names a parent that the files do not hold."""
