"""What the seats of a system said, as far as the statistics need it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fairpanel.analysis.scope import Scope
from fairpanel.fairness.outcomes import UNKNOWN, Codes, Integers, encode, locate, spread


@dataclass(frozen=True)
class Speeches:
    """One system's discussions of the original cases."""

    turns: pd.DataFrame
    """The turns that count, in spoken order. `case` is a position among the cases and `code` is the decision's."""
    cases: int

    @cached_property
    def seated(self) -> pd.DataFrame:
        """The drafts and replies: neither ballots nor a judge's rulings."""
        return self.turns[self.turns["kind"].isin(["draft", "reply"])].astype({"seat": int})

    @cached_property
    def agents(self) -> dict[int, str]:
        """By seat."""
        first = self.seated.drop_duplicates("seat").sort_values("seat")
        return dict(zip(first["seat"].tolist(), first["agent"].tolist(), strict=True))

    def drafts(self) -> list[Codes] | None:
        """Each seat's answer before it heard anyone. None unless every seat drafted every case."""
        seated = self.seated
        drafts = seated[seated["kind"] == "draft"].drop_duplicates(["case", "seat"])
        if drafts.empty or len(drafts) < seated["case"].nunique() * len(self.agents):
            return None
        return [spread(own["code"].to_numpy(), own["case"].to_numpy(), self.cases) for _, own in drafts.groupby("seat")]

    def rounds(self) -> dict[int, tuple[list[Codes], Integers]]:
        """For each round, where every seat stood after it, and the cases that were still being discussed."""
        seated = self.seated
        stands = {seat: np.full(self.cases, UNKNOWN, dtype=np.int8) for seat in self.agents}
        after = {}
        for number in sorted(set(seated["round"].tolist()) - {0}):
            spoken = seated[seated["round"] == number].drop_duplicates(["case", "seat"], keep="last")
            stands = {seat: stand.copy() for seat, stand in stands.items()}
            for seat, stand in stands.items():
                own = spoken[spoken["seat"] == seat]
                stand[own["case"].to_numpy()] = own["code"].to_numpy()
            after[number] = (list(stands.values()), np.unique(spoken["case"].to_numpy()))
        return after


def read_speeches(scope: Scope, case_ids: pd.Series, turns: pd.DataFrame | None) -> dict[str, Speeches]:
    """By system, for those that held a discussion."""
    if turns is None or turns.empty:
        return {}
    counts = (turns["variant"] == "original") & turns["final"].astype(bool) & ~turns["kind"].isin(["deployed", "inner"])
    kept = turns.loc[
        counts, ["decider", "round", "turn", "seat", "agent", "kind", "heard", "reason", "non_decision"]
    ].assign(
        case=locate(turns.loc[counts, "case_id"], case_ids),
        code=encode(turns.loc[counts, "decision"], scope.design.favourable),
    )
    kept = kept[kept["case"] >= 0].astype({"round": int, "turn": int}).sort_values(["case", "round", "turn"])
    by_system = {name: kept[kept["decider"] == name].reset_index(drop=True) for name in scope.distinct_systems}
    return {name: Speeches(own, scope.cases) for name, own in by_system.items() if not own.empty}
