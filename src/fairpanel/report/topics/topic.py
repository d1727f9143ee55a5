"""A topic: all the words for some kinds of check. Each is one module in `topics`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from fairpanel.document.blocks import Anchor, Section
from fairpanel.report.view import AuditView, ResultView
from fairpanel.results.check import Check, Kind

R = TypeVar("R")


class Conclusion(NamedTuple):
    evidence: str
    """The name of the anchor at which the report has the figures."""
    sentences: Sequence[str]
    """The first is the gist. There are none where there is nothing to say."""


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Topic(Generic[R]):
    name: str
    """The anchor of its section."""
    kinds: Sequence[Kind[R]]
    ground: Callable[[Check[R]], str]
    """What kind of fault a check has found, as a clause that needs no glossary."""
    sentence: Callable[[ResultView, Check[R]], str]
    """What one check means, in plain words."""
    anchor: Callable[[Check[R]], Anchor] = lambda check: Anchor(check.kind.source)
    """The table that holds a check's record."""
    conclusions: Callable[[ResultView], Iterable[Conclusion]] = _nothing
    unchecked: Callable[[ResultView], Iterable[str]] = _nothing
    """What the gate's opinion does not cover."""
    section: Callable[[AuditView], Section | None] = lambda view: None
