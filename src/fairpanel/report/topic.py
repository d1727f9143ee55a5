"""A topic: all the words for some kinds of check. Each is one module in `topics`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Generic, NamedTuple, TypeVar

from fairpanel.document.blocks import Anchor, Section
from fairpanel.report.shortfalls import Shortfall
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import Answer
from fairpanel.results.check import Check, Kind
from fairpanel.results.opinions import Opinion

R = TypeVar("R")


class Conclusion(NamedTuple):
    evidence: str
    """The name of the anchor at which the report has the figures."""
    sentences: Sequence[str]
    """The first is the gist. There are none where there is nothing to say."""


class Focus(NamedTuple):
    """What page one is about, for one system."""

    opinion: Opinion
    check: Check[object] | None
    """The gap that is to be explained."""
    lead: Shortfall | None
    """The same gap in people, where it is one in an overall rate."""

    @property
    def system(self) -> str:
        return self.opinion.system


class Urgency(IntEnum):
    """The order of page one's next steps."""

    MEND = auto()
    CORRECT = auto()
    REPLACE = auto()
    WITHHOLD = auto()
    REVIEW = auto()
    SUPPLY = auto()
    EXTEND = auto()


class Step(NamedTuple):
    urgency: Urgency
    answer: Answer


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Topic(Generic[R]):
    name: str
    """The anchor of its section."""
    kinds: Sequence[Kind[R]]
    ground: Callable[[Check[R]], str]
    """What kind of fault a check has found, as a clause."""
    sentence: Callable[[ResultView, Check[R]], str]
    """What one check means, in plain words."""
    anchor: Callable[[Check[R]], Anchor] = lambda check: Anchor(check.kind.source)
    """The table that holds a check's record."""
    harm: Callable[[AuditView, Check[R]], str] | None = None
    """How far behind the worse-off group is, for page one."""
    conclusions: Callable[[ResultView], Iterable[Conclusion]] = _nothing
    unchecked: Callable[[ResultView], Iterable[str]] = _nothing
    """What the gate's opinion does not cover."""
    causes: Callable[[AuditView, Focus], Iterable[Answer]] = _nothing
    steps: Callable[[AuditView, Focus], Iterable[Step]] = _nothing
    section: Callable[[AuditView], Section | None] = lambda view: None
