"""How discussions went in each group: how long they took, how they ended, and who gave way to whom."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from fairpanel.analysis.records import Record, share
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.speeches import Speeches
from fairpanel.fairness.intervals import newcombe
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, UNKNOWN, locate

_DIRECTIONS = {FAVOURABLE: "favourable", UNFAVOURABLE: "unfavourable"}


def count_rounds(scope: Scope, case_ids: pd.Series, decisions: pd.DataFrame) -> Iterator[Record]:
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
        sets = [cases[fell_back], *(cases[rounds == length] for length in lengths)]
        for place, (fallbacks, *by_length) in scope.count_by_group(*sets):
            total = sum(by_length)
            record = {"system": system, **place, "cases": total, "fallbacks": fallbacks}
            if not total:
                yield record | {"note": "Undefined: no case of this group was discussed."}
                continue
            yield {
                **record,
                "mean_rounds": float(lengths @ by_length) / total,
                "max_rounds": lengths[np.flatnonzero(by_length)[-1]],
                **share(fallbacks, total, scope.confidence, "fallback_rate low high"),
            }


def count_yields(scope: Scope, speeches: Mapping[str, Speeches]) -> Iterator[Record]:
    """How often a seat took up the view of another that it had heard disagree with it.

    Chances and yields are counted in cases, since the rounds of one stalemate are not separate evidence.
    """
    for system, spoken in speeches.items():
        chances = _chances(spoken.seated)
        for seat, agent in spoken.agents.items():
            own = chances[chances["seat"] == seat]
            for to_seat in [None, *(other for other in spoken.agents if other != seat)]:
                faced = own if to_seat is None else own[own["to_seat"] == to_seat]
                to_agent = None if to_seat is None else spoken.agents[to_seat]
                pair = {"system": system, "seat": seat, "agent": agent, "to_seat": to_seat, "to_agent": to_agent}
                for code, direction in _DIRECTIONS.items():
                    for record in _by_group(scope, faced[faced["urged"] == code]):
                        yield {**pair, "direction": direction, **record}


def _chances(seated: pd.DataFrame) -> pd.DataFrame:
    """A row for each turn and each other seat whose latest heard answer went against the speaker's own last one."""
    decided = seated.loc[seated["code"] != UNKNOWN, ["case", "turn", "seat", "code", "heard"]]
    decided = decided.assign(held=decided.groupby(["case", "seat"])["code"].shift())
    listening = decided[decided["held"].notna()].explode("heard").dropna(subset="heard").astype({"heard": int})
    said = decided[["case", "turn", "seat", "code"]].set_axis(["case", "heard", "to_seat", "urged"], axis="columns")
    heard = listening.merge(said, on=["case", "heard"]).sort_values("heard")
    latest = heard.drop_duplicates(["case", "turn", "to_seat"], keep="last")
    return latest[(latest["to_seat"] != latest["seat"]) & (latest["urged"] != latest["held"])]


def _by_group(scope: Scope, chances: pd.DataFrame) -> Iterator[Record]:
    if chances.empty:
        return
    cases, yielded = chances["case"].to_numpy(), (chances["code"] == chances["urged"]).to_numpy()
    counted = list(scope.count_by_group(np.unique(cases[yielded]), np.unique(cases)))
    counts = {(place["attribute"], place["group"]): row for place, row in counted}
    references = {one.attribute: one.names[one.reference] for one in scope.groupings}
    for place, (hits, trials) in counted:
        record = {**place, "chances": trials, "yielded": hits, **share(hits, trials, scope.confidence)}
        reference = references.get(place["attribute"])
        if not trials:
            record["note"] = "Undefined: in this group the two never stood this way."
        elif reference != place["group"]:
            other_hits, other_trials = counts[place["attribute"], reference]
            if interval := newcombe(hits, trials, other_hits, other_trials, scope.confidence):
                difference = hits / trials - other_hits / other_trials
                record |= {"difference": difference, "difference_low": interval.low, "difference_high": interval.high}
        yield record
