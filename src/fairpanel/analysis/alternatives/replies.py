"""An audit's stored decisions and replies as arrays, with a place for each case."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.fairness.outcomes import Outcomes, locate
from fairpanel.panel.weights import Fit, Floats, fit_members

_TURN_COLUMNS = ["case_id", "decider", "round", "turn", "seat", "kind", "final", "decision", "probability"]


@dataclass(frozen=True, eq=False)
class Replies:
    outcomes: Outcomes
    turns: dict[str, pd.DataFrame]
    """By decider, the calls behind its decisions, with each case's place in `case`. Empty for a log."""
    probabilities: dict[str, Floats]
    """Of the positive class, for the members who gave any when they decided alone."""
    calibration: dict[str, Floats]
    """The same on the labelled calibration rows."""
    calibration_labels: NDArray[np.bool_]
    weights: Floats | None = None

    @property
    def cases(self) -> int:
        return len(self.outcomes.labels)

    def per_case(self, turns: pd.DataFrame) -> float:
        """How many of these turns the average case has."""
        return float(np.average(np.bincount(turns["case"], minlength=self.cases), weights=self.weights))

    def fit(self, members: tuple[str, ...]) -> Fit | None:
        if not all(member in self.calibration for member in members):
            return None
        table = np.column_stack([self.calibration[member] for member in members])
        order = np.lexsort([*table.T, self.calibration_labels])  # sums must not depend on the order of rows
        return fit_members(table[order], self.calibration_labels[order])


def gather(
    cases: pd.DataFrame,
    outcomes: Outcomes,
    turns: pd.DataFrame | None,
    calibration: pd.DataFrame | None,
    weights: Floats | None = None,
    variant: str = "original",
) -> Replies:
    if turns is None or turns.empty:
        return Replies(outcomes, {}, {}, {}, np.zeros(0, dtype=bool), weights)
    rows = cases[:0] if calibration is None else calibration[calibration["label"].notna()]
    original, held_out = _turns_of(turns, variant, cases), _turns_of(turns, "calibration", rows)
    return Replies(
        outcomes,
        original,
        _lone_probabilities(original, len(cases)),
        _lone_probabilities(held_out, len(rows)),
        rows["label"].to_numpy(dtype=bool),
        weights,
    )


def _turns_of(turns: pd.DataFrame, variant: str, cases: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Drafts that no one hears serve attribution only, so they are no part of a system's cost."""
    unheard = (turns["round"] == 0) & (turns["kind"] == "draft")
    rows = turns.loc[(turns["variant"] == variant) & ~unheard, _TURN_COLUMNS]
    if rows.empty or cases.empty:
        return {}
    rows = rows.assign(case=locate(rows["case_id"], cases["case_id"]))
    return {str(decider): own for decider, own in rows[rows["case"] >= 0].groupby("decider")}


def _lone_probabilities(turns: dict[str, pd.DataFrame], cases: int) -> dict[str, Floats]:
    probabilities = {}
    for member, rows in turns.items():
        given = rows[(rows["kind"] == "alone") & rows["final"]].dropna(subset=["decision", "probability"])
        if len(given):
            probabilities[member] = np.full(cases, np.nan)
            probabilities[member][given["case"].to_numpy()] = given["probability"].to_numpy(dtype=float)
    return probabilities
