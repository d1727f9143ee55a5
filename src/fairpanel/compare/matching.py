"""Each check of one audit beside the same check of another."""

from collections.abc import Container, Iterator, Mapping
from typing import TypedDict

from fairpanel.fairness.metrics import METRICS
from fairpanel.results.check import Check, Kind, Subject
from fairpanel.results.kinds import (
    AGENT_SWAPS,
    CONTROLLED_CROSSED,
    EMERGENCE,
    GAPS,
    KINDS,
    ONE_ANSWER,
    SEATS,
    SWAP_EMERGENCE,
    SWAPS,
    WIDEST,
    Checks,
)

Place = tuple[Kind[object], Subject]
_FIRST = GAPS, EMERGENCE, SWAPS, SWAP_EMERGENCE, AGENT_SWAPS
_COMPARED = [*_FIRST, *(kind for kind in KINDS if kind not in (*_FIRST, WIDEST, SEATS, ONE_ANSWER, CONTROLLED_CROSSED))]
"""The data pick the groups of a widest pair and of a silent seat, so those have no match in another audit."""
Match = tuple[Check[object] | None, Check[object] | None]


class Named(TypedDict):
    """A check's place, as `compare --json` gives it."""

    list: str
    decider: str
    attribute: str
    group: str | None
    reference: str | None
    metric: str
    """Or the name of an amount."""
    adjusted: bool
    segment: str | None
    agent: str | None
    step: str | None
    """Of ordered outcomes, the lowest that counts as favourable. None for the best."""


def named(kind: Kind[object], subject: Subject) -> Named:
    return {
        "list": kind.source,
        "decider": subject.decider,
        "attribute": subject.attribute,
        "group": subject.group,
        "reference": subject.reference,
        "metric": subject.metric,
        "adjusted": subject.adjusted,
        "segment": " ".join(subject.segment) if subject.segment else None,
        "agent": subject.agent,
        "step": subject.step,
    }


def matched(old: Checks, new: Checks, deciders: Mapping[str, str]) -> Iterator[tuple[Place, Match]]:
    """The old check and the new. `deciders` gives, for each name in the new audit, its name in the old one."""
    now = dict(_stated(new, {name: name for name in deciders}))
    then = {_as_in(now, place): check for place, check in _stated(old, deciders)}
    return ((place, (then.get(place), now.get(place))) for place in now | then)


def _stated(checks: Checks, names: Mapping[str, str]) -> Iterator[tuple[Place, Check[object]]]:
    """The checks of these deciders, under their new names. Several new ones may be set beside one old one."""
    for check in checks.at_every_step(*_COMPARED):
        for name in (name for name, own in names.items() if own == check.subject.decider):
            yield (check.kind, check.subject._replace(decider=name)), check


def _as_in(now: Container[Place], place: Place) -> Place:
    """Where another group has become the reference, a difference keeps its verdict. A ratio does not."""
    kind, subject = place
    turned = kind, subject._replace(group=subject.reference, reference=subject.group)
    is_ratio = kind.measure == "rate" and METRICS[subject.metric].is_ratio
    return turned if place not in now and turned in now and not is_ratio else place
