"""How discussions went in each group: how long they took, how they ended, and who gave way to whom."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np
import pandas as pd

from fairpanel.analysis.discussion.speeches import Speeches
from fairpanel.analysis.scope import GroupShare, Scope
from fairpanel.fairness.intervals import divide
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, UNKNOWN, Integers, locate
from fairpanel.results.fields import begun, figure, main_figure
from fairpanel.results.records import Discussion, Yield

_DIRECTIONS = {FAVOURABLE: "favourable", UNFAVOURABLE: "unfavourable"}


def count_rounds(scope: Scope, case_ids: pd.Series, decisions: pd.DataFrame) -> Iterator[Discussion]:
    """Rounds, and fallbacks: discussions that the rule did not settle, so that the last seat decided."""
    if "rounds" not in decisions:
        return
    discussed = decisions[decisions["rounds"].notna()]
    for system in scope.distinct_systems:
        own = discussed[discussed["decider"] == system]
        if own.empty:
            continue
        cases, rounds = locate(own["case_id"], case_ids), own["rounds"].to_numpy(dtype=int)
        fell_back = ~own["consensus"].astype("boolean").to_numpy(dtype=bool, na_value=True)
        lengths = np.unique(rounds)
        counts = scope.count_by_group(*(cases[rounds == length] for length in lengths))
        means = _means(scope, cases, rounds)
        for share, (_, by_length), mean in zip(scope.shares(cases[fell_back], cases), counts, means, strict=True):
            yield {
                **begun(Discussion),
                "system": system,
                **share.place,
                "cases": share.trials,
                "mean_rounds": mean,
                "max_rounds": lengths[np.flatnonzero(by_length)[-1]] if share.trials else None,
                "fallbacks": share.hits,
                **main_figure("fallback_rate", share.bounds),
                "note": None if share.trials else "Undefined: no case of this group was discussed.",
            }


def _means(scope: Scope, cases: Integers, values: Integers) -> Iterator[float]:
    """Weighted, in the order of `Scope.shares`."""
    weights = np.ones(len(cases)) if scope.weights is None else scope.weights[cases]
    for grouping in (scope.everyone, *scope.groupings):
        discussed = grouping.part(cases)
        yield from divide(discussed.sizes(weights * values), discussed.sizes(weights))[:-1]


def count_yields(scope: Scope, speeches: Mapping[str, Speeches]) -> Iterator[Yield]:
    """How often a seat took up the view of another that it had heard disagree with it.

    Chances and yields are counted in cases, since the rounds of one stalemate are not separate evidence.
    """
    for system, spoken in speeches.items():
        chances = _chances(spoken.seated)
        for seat, agent in spoken.agents.items():
            own = chances[chances["seat"] == seat]
            others = [None, *(other for other in spoken.agents if other != seat)]
            for to_seat, (code, direction) in product(others, _DIRECTIONS.items()):
                faced = own if to_seat is None else own[own["to_seat"] == to_seat]
                for share in _yielded(scope, faced[faced["urged"] == code]):
                    yield {
                        **begun(Yield),
                        "system": system,
                        **share.place,
                        "seat": seat,
                        "agent": agent,
                        "to_seat": to_seat,
                        "to_agent": None if to_seat is None else spoken.agents[to_seat],
                        "direction": direction,
                        "chances": share.trials,
                        "yielded": share.hits,
                        **main_figure("rate", share.bounds),
                        **figure("difference", share.difference),
                        "note": None if share.trials else "Undefined: in this group the two never stood this way.",
                    }


def _chances(seated: pd.DataFrame) -> pd.DataFrame:
    """A row for each turn and each other seat whose latest heard answer went against the speaker's own last one."""
    decided = seated.loc[seated["code"] != UNKNOWN, ["case", "turn", "seat", "code", "heard"]]
    decided = decided.assign(held=decided.groupby(["case", "seat"])["code"].shift())
    listening = decided[decided["held"].notna()].explode("heard").dropna(subset="heard").astype({"heard": int})
    said = decided[["case", "turn", "seat", "code"]].set_axis(["case", "heard", "to_seat", "urged"], axis="columns")
    heard = listening.merge(said, on=["case", "heard"]).sort_values("heard")
    latest = heard.drop_duplicates(["case", "turn", "to_seat"], keep="last")
    return latest[(latest["to_seat"] != latest["seat"]) & (latest["urged"] != latest["held"])]


def _yielded(scope: Scope, chances: pd.DataFrame) -> Iterator[GroupShare]:
    if not chances.empty:
        cases, yielded = chances["case"].to_numpy(), (chances["code"] == chances["urged"]).to_numpy()
        yield from scope.shares(cases[yielded], cases)
