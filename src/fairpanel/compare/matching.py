"""Each check of one audit beside the same check of another."""

from collections.abc import Container, Iterator, Mapping
from typing import TypedDict, cast

from fairpanel.fairness.metrics import METRICS
from fairpanel.results import kinds
from fairpanel.results.check import Check, Kind, Subject
from fairpanel.results.kinds import Checks

Place = tuple[Kind[object], Subject]
_FIRST = kinds.GAPS, kinds.EMERGENCE, kinds.SWAPS, kinds.SWAP_EMERGENCE, kinds.AGENT_SWAPS
_UNMATCHED = kinds.WIDEST, kinds.SEATS, kinds.ONE_ANSWER, kinds.CONTROLLED_CROSSED
"""The data pick the groups of a widest pair and of a silent seat, so those have no match in another audit."""
_COMPARED = [kind for kind in dict.fromkeys((*_FIRST, *kinds.KINDS)) if kind not in _UNMATCHED]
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
    segment = " ".join(subject.segment) if subject.segment else None
    return cast(Named, {"list": kind.source, **subject._asdict(), "segment": segment})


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
