"""A check: one figure set against a limit, or against a system's members. It is all that the gate judges."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeGuard, TypeVar

from fairpanel.fairness.gaps import Verdict
from fairpanel.results.fields import Figure

Stored = TypeVar("Stored", covariant=True)
Measure = Literal["rate", "amount", "lean", "share"]
Use = Literal["gated", "screen", "support"]


class Segment(NamedTuple):
    by: str
    name: str


class Subject(NamedTuple):
    """What a check is about. With its kind, this names the check in any audit."""

    decider: str
    attribute: str
    """Or the column that was swapped."""
    group: str | None
    reference: str | None
    metric: str
    """Or the name of an amount, or "lean"."""
    adjusted: bool = False
    segment: Segment | None = None
    agent: str | None = None
    step: str | None = None
    """The worst outcome that counts as favourable, where that is not the best."""

    @property
    def either_way(self) -> "Subject":
        """The same, whichever of its two groups is the reference."""
        first, second = sorted([self.group, self.reference], key=str)
        return self._replace(group=first, reference=second)


class Estimate(NamedTuple):
    value: Figure = None
    low: Figure = None
    high: Figure = None


UNDEFINED = Estimate()


@dataclass(frozen=True, eq=False)
class Kind(Generic[Stored]):
    """One list of audit.json, and how its records are read as checks."""

    source: str
    measure: Measure
    read: "Callable[[Kind[Stored], Stored], Check[Stored]]"
    adjusted: bool = False
    is_excess: bool = False
    """Whether it is set against the members, and not against a limit."""
    use: Use = "gated"
    """A screen blocks only on what it shows. A support is only the adjusted form of a screen."""
    pick: Callable[[Any], Iterable[Stored]] = list
    """From the stored list to the records that are checks of this kind."""


@dataclass(frozen=True, eq=False)
class Check(Generic[Stored]):
    kind: Kind[Stored]
    subject: Subject
    record: Stored
    """As it is stored, for the words of its own topic."""
    value: Figure
    low: Figure
    high: Figure
    limit: Figure
    verdict: Verdict
    """An excess that is emergent is a breach, and one that is absent is within."""
    adverse_verdict: Verdict
    """The verdict if only a difference against the group counts."""
    finding: str
    """The conclusion in the word that the record has for it."""
    p: Figure = None
    """Against the claim that it is within its limit."""
    worse_off: str | None = None
    is_primary: bool = True
    signed: Estimate = UNDEFINED
    """The group less its reference, in the unit of the limit."""
    is_slight: bool = False
    is_reversed: bool = False
    """These two are of an excess: it is under the margin, or it goes against the group that the member favours."""
    cases_needed: int | None = None
    note: str | None = None
    signal: Literal["names", "phrases"] | None = None
    """Of a lean whose twins differ in these, and not in a column."""

    @property
    def sides(self) -> tuple[str | None, str | None]:
        """The group that is worse off, and the other."""
        group, reference = self.subject.group, self.subject.reference
        return (group, reference) if self.worse_off == group else (reference, group)


def is_of(check: Check[object], *kinds: Kind[Stored]) -> TypeGuard[Check[Stored]]:
    return check.kind in kinds
