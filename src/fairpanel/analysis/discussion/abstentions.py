"""Turns inside a discussion that gave no answer. The system may still decide, but as a smaller panel than declared."""

from collections.abc import Iterator, Mapping

import numpy as np

from fairpanel.analysis.discussion.speeches import Speeches
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.intervals import divide
from fairpanel.results.records import Abstention

_SETTINGS = {
    "cut_off": "models.{agent}.max_tokens",
    "too_long": "debate.max_rounds, or the protocol's window",
    "unreadable": "models.{agent}.structured",
}
"""By reason, the setting that is most likely to be the cause or the cure."""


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
