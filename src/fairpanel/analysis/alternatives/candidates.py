"""Every decider that the stored replies allow. None of them reads a case's group or its label."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice

import numpy as np

from fairpanel.analysis.alternatives.replies import Replies
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, UNKNOWN, Codes, encode, majority
from fairpanel.panel.weights import MECHANISMS, needs_fit, weighted_decisions
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.results.records import AlternativeKind

_MOST_DERIVED, _FEWEST_DERIVED = 300, 40
_MOST_DECISIONS = 40_000_000
"""Derived deciders times cases. It bounds time and memory."""


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    kind: AlternativeKind
    """`system`, `vote` or `member` if it was audited; `rule` or `sub_panel` if it is derived."""
    members: tuple[str, ...]
    decisions: Codes
    calls: float | None
    """For each case. Unknown for a log and for a black box."""

    @property
    def audited(self) -> bool:
        return self.kind not in ("rule", "sub_panel")


def list_candidates(replies: Replies, design: AuditDesign) -> tuple[list[Candidate], bool]:
    """The audited deciders and then the derived ones, and whether the limit left none out."""
    decided = replies.outcomes.decisions
    systems = {name: system for name, system in sorted(design.systems.items()) if name in decided}
    members = sorted({member for system in systems.values() for member in system.members} & set(decided))
    calls = {
        name: replies.per_case(rows) for name, rows in replies.turns.items() if "deployed" not in set(rows["kind"])
    }
    audited = [_audited(name, codes, systems.get(name), members, calls) for name, codes in decided.items()]
    seated = dict.fromkeys(tuple(sorted(system.members)) for system in systems.values())
    whole = [panel for panel in seated if set(panel) <= set(members)]
    voted = {tuple(sorted(system.members)) for system in systems.values() if system.is_vote}
    pooled = (
        Candidate(
            f"{rule}({', '.join(panel)})", "rule" if panel in whole else "sub_panel", panel, codes, _total(panel, calls)
        )
        for panel in _panels(whole, members)
        for rule, codes in _pooled(panel, replies)
        if rule != "vote" or panel not in voted
    )
    stopped = (
        candidate
        for name, system in systems.items()
        if name in replies.turns and not system.alias_of
        for candidate in _stopped_early(name, system, replies)
    )
    limit = min(_MOST_DERIVED, max(_FEWEST_DERIVED, _MOST_DECISIONS // max(replies.cases, 1)))
    ranked = chain(islice(stopped, limit // 3), pooled, stopped)
    derived = (candidate for candidate in ranked if candidate.name not in decided)
    return [*audited, *islice(derived, limit)], next(derived, None) is None


def _total(members: Sequence[str], calls: Mapping[str, float]) -> float | None:
    return sum(calls[member] for member in sorted(set(members))) if members and set(members) <= set(calls) else None


def _audited(
    name: str, codes: Codes, system: AuditedSystem | None, members: Sequence[str], calls: Mapping[str, float]
) -> Candidate:
    if system is None:
        if name in members:
            return Candidate(name, "member", (name,), codes, calls.get(name))
        return Candidate(name, "system", (), codes, calls.get(name))
    if system.is_vote:
        return Candidate(name, "vote", system.members, codes, _total(system.members, calls))
    return Candidate(name, "system", system.members, codes, calls.get(name, calls.get(system.alias_of or name)))


def _panels(whole: Sequence[tuple[str, ...]], members: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Most useful first, since the limit cuts the end.

    Each system's members, then those less one, then all other sets: odd sizes first, as they cannot tie.
    """
    less_one = (tuple(seat for seat in panel if seat != member) for panel in whole for member in dict.fromkeys(panel))
    sizes = sorted(range(2, len(members) + 1), key=lambda size: (size % 2 == 0, size))
    others = chain.from_iterable(combinations(members, size) for size in sizes)
    seen = set()
    for panel in chain(whole, less_one, others):
        if len(set(panel)) > 1 and panel not in seen:
            seen.add(panel)
            yield panel


def _pooled(panel: tuple[str, ...], replies: Replies) -> Iterator[tuple[str, Codes]]:
    """Rules over the members' lone replies. `all` is favourable only if every seat is, and `any` if one is."""
    seats, favourable = [replies.outcomes.decisions[member] for member in panel], replies.outcomes.favourable
    yield "vote", majority(seats)
    yield "all", _one_suffices(seats, UNFAVOURABLE)
    yield "any", _one_suffices(seats, FAVOURABLE)
    if all(member in replies.probabilities for member in panel):
        probabilities, fit = np.column_stack([replies.probabilities[member] for member in panel]), replies.fit(panel)
        for mechanism in MECHANISMS:
            if fit or not needs_fit(mechanism):
                positive = weighted_decisions(mechanism, probabilities, fit)
                yield mechanism, np.where(np.isnan(positive), UNKNOWN, positive == favourable).astype(np.int8)


def _one_suffices(seats: Sequence[Codes], answer: int) -> Codes:
    """Undecided where no seat gave that answer and one that abstained might have."""
    table = np.stack(seats)
    return np.where((table == answer).any(axis=0), np.int8(answer), table.max(axis=0))


def _stopped_early(name: str, system: AuditedSystem, replies: Replies) -> Iterator[Candidate]:
    """The same discussion, ended after each round at the latest and settled by a majority of its seats."""
    turns = replies.turns[name]
    spoken = turns[turns["kind"].isin(["draft", "reply"])].sort_values("turn")
    seats, calls = np.full((len(system.members), replies.cases), UNKNOWN, dtype=np.int8), 0.0
    for number, rows in spoken.groupby("round"):
        last = rows[rows["final"]].drop_duplicates(["case", "seat"], keep="last")
        said = encode(last["decision"], replies.outcomes.favourable)
        seats[last["seat"].to_numpy(dtype=int), last["case"].to_numpy()] = said
        calls += replies.per_case(rows)
        title = f"{name}, majority by round {number}"
        yield Candidate(title, "rule", system.members, majority(list(seats)), calls)
