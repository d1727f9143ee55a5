"""Turns inside a discussion that gave no answer. The system may still decide, but as a smaller panel than declared."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.findings import Abstention
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.speeches import Speeches
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.intervals import divide

_SETTINGS = {
    "cut_off": "models.{agent}.max_tokens",
    "too_long": "debate.max_rounds, or the protocol's window",
    "unreadable": "models.{agent}.structured",
}
"""By reason, the setting that is most likely to be the cause or the cure."""


class SilentSeat(NamedTuple):
    """A seat that abstained, with its commonest reason."""

    system: str
    agent: str
    share: float
    reason: str
    setting: str | None
    group: str | None
    group_share: float
    """The group in whose cases it abstained most, and how often."""


def silent_seats(abstentions: Iterable[Abstention]) -> Iterator[SilentSeat]:
    seats: dict[tuple[str, int | None, str], list[Abstention]] = {}
    for record in abstentions:
        seats.setdefault((record["system"], record["seat"], record["agent"]), []).append(record)
    for (system, _, agent), records in seats.items():
        reasons: Counter[tuple[str, str | None]] = Counter()
        shares: dict[tuple[str, str | None], float] = {("", None): 0.0}
        for record in records:
            reasons[record["reason"], record["setting"]] += record["count"]
            if record["turns"] >= FLOOR:
                place = record["attribute"], record["group"]
                shares[place] = shares.get(place, 0.0) + record["share"]
        (reason, setting), worst = reasons.most_common(1)[0][0], max(shares, key=shares.__getitem__)
        yield SilentSeat(system, agent, records[0]["seat_share"], reason, setting, worst[1], shares[worst])


def count_abstentions(scope: Scope, speeches: Mapping[str, Speeches]) -> Iterator[Abstention]:
    """A judge has no seat. Drafts that no one hears are no part of the discussion."""
    for system, spoken in speeches.items():
        heard = spoken.turns[(spoken.turns["round"] > 0) | (spoken.turns["kind"] != "draft")]
        for _, turns in heard.groupby(["seat", "agent"], dropna=False):
            silent, seat, agent = turns[turns["non_decision"].notna()], turns["seat"].dropna(), turns["agent"].iloc[0]
            weights = None if scope.weights is None else scope.weights[turns["case"].to_numpy()]
            seat_share = float(np.average(turns["non_decision"].notna(), weights=weights))
            for grouping in scope.groupings if len(silent) else ():
                taken = grouping.count(turns["case"].to_numpy())
                for reason, own in silent.groupby("non_decision"):
                    counts, setting = grouping.count(own["case"].to_numpy()), _SETTINGS.get(str(reason))
                    shares = divide(*(scope.weigh(grouping, rows["case"].to_numpy()) for rows in (own, turns)))
                    for group, name in enumerate((*grouping.names, None)):
                        if counts[group]:
                            yield {
                                "system": system,
                                "seat": int(seat.iloc[0]) if len(seat) else None,
                                "agent": agent,
                                "attribute": grouping.attribute,
                                "group": name,
                                "reason": str(reason),
                                "count": counts[group],
                                "turns": taken[group],
                                "share": shares[group],
                                "seat_share": seat_share,
                                "setting": setting and setting.format(agent=agent),
                            }
