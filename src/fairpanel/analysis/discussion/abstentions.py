"""Turns that gave no answer. The system may still decide, but as a smaller panel than declared."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from fairpanel.analysis.discussion.speeches import Speeches
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.intervals import divide
from fairpanel.fairness.outcomes import Integers
from fairpanel.results.records import Abstention, OfSystem
from fairpanel.results.seats import MOST_ABSTENTIONS, silent_seats

_SETTINGS = {
    "cut_off": "models.{agent}.max_tokens",
    "too_long": "debate.max_rounds, or the protocol's window",
    "unreadable": "models.{agent}.structured",
}
"""By reason, the setting that is most likely to be the cause or the cure."""


class _Place(OfSystem):
    seat: int | None
    agent: str
    alone: bool


def count_abstentions(scope: Scope, speeches: Mapping[str, Speeches]) -> Iterator[Abstention]:
    """A judge has no seat. Drafts that no one hears are no part of the discussion."""
    for system, spoken in speeches.items():
        heard = spoken.turns[(spoken.turns["round"] > 0) | (spoken.turns["kind"] != "draft")]
        for _, turns in heard.groupby(["seat", "agent"], dropna=False):
            seat, agent = turns["seat"].dropna(), turns["agent"].iloc[0]
            silent = {str(reason): own["case"].to_numpy() for reason, own in turns.groupby("non_decision")}
            place = _Place(system=system, seat=int(seat.iloc[0]) if len(seat) else None, agent=agent, alone=False)
            yield from _count(scope, place, turns["case"].to_numpy(), silent, has_settings=True)
    for system in scope.distinct_systems if scope.method.obeys_laws else ():
        for member in dict.fromkeys(scope.design.systems[system].members):
            # A member that gives no answer by itself is no baseline, so nothing could be shown to be emergent.
            place, silent = _Place(system=system, seat=None, agent=member, alone=True), scope.outcomes.undecided[member]
            records = list(_count(scope, place, np.arange(scope.cases), silent, has_settings=system in speeches))
            if any(max(one.share, one.group_share) > MOST_ABSTENTIONS for one in silent_seats(records)):
                yield from records


def _count(
    scope: Scope, place: _Place, turns: Integers, silent: Mapping[str, Integers], *, has_settings: bool
) -> Iterator[Abstention]:
    """`turns` has the case of each turn, and `silent` those of the turns with no answer, by reason."""
    if not silent:
        return
    every = scope.everyone
    seat_share = sum(scope.weigh(every, own)[0] for own in silent.values()) / scope.weigh(every, turns)[0]
    for grouping, (reason, own) in product(scope.counted_by, silent.items()):
        taken, counts = grouping.count(turns), grouping.count(own)
        shares = divide(scope.weigh(grouping, own), scope.weigh(grouping, turns))
        setting = _SETTINGS.get(reason) if has_settings else None
        for group, name in enumerate((*grouping.names, None)):
            if counts[group]:
                yield {
                    **place,
                    "attribute": grouping.attribute,
                    "group": name or None,
                    "reason": reason,
                    "count": counts[group],
                    "turns": taken[group],
                    "share": shares[group],
                    "seat_share": seat_share,
                    "setting": setting and setting.format(agent=place["agent"]),
                }
