"""The lower steps of ordered outcomes: the same tables, with an outcome and every better one counted as favourable.

A system that refers one group and denies another approves both alike. At the step of `refer` that is a plain gap.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairpanel.results.design import AuditDesign


class Tables(NamedTuple):
    cases: pd.DataFrame
    decisions: pd.DataFrame
    turns: pd.DataFrame | None
    probes: pd.DataFrame | None


class Recoded(NamedTuple):
    step: str
    judged: list[str]
    tables: Tables


def lower_steps(tables: Tables, design: AuditDesign) -> Iterator[Recoded]:
    """Every case has the last outcome or better, and a step that no case got repeats the one above. Neither counts."""
    for place, step in enumerate(design.outcomes[1:-1], 2):
        answers = (table for table in (tables.decisions, tables.probes, tables.turns) if table is not None)
        got = {name for table in answers for name in table.loc[table["outcome"] == step, "decider"].unique()}
        got |= {name for name, system in design.systems.items() if got.intersection(system.members)}
        if got:
            good = design.outcomes[:place]
            decisions = _voted(_recoded(tables.decisions, good, design), design)
            probes = None if tables.probes is None else _voted(_recoded(tables.probes, good, design), design)
            turns = None if tables.turns is None else _recoded(tables.turns, good, design)
            yield Recoded(step, sorted(got), Tables(tables.cases, decisions, turns, probes))


def _recoded(table: pd.DataFrame, good: Sequence[str], design: AuditDesign) -> pd.DataFrame:
    """A decider that has only two answers keeps them."""
    return table.assign(decision=table["decision"].mask(table["outcome"].isin(good), design.favourable))


def _voted(table: pd.DataFrame, design: AuditDesign) -> pd.DataFrame:
    """A plain vote has no outcome of its own, so it is taken again."""
    place = [name for name in ("case_id", "variant") if name in table]
    ordered = set(table.loc[table["outcome"].notna(), "decider"].unique())
    decision = table["decision"].copy()
    for name, system in design.systems.items():
        if system.is_vote and name not in ordered and ordered.intersection(system.members):
            own = table["decider"] == name
            seats = [
                table.loc[own, place].merge(table[table["decider"] == member], "left", place)["decision"]
                for member in system.members
            ]
            yes, no = (np.mean([seat.isin([side]) for seat in seats], axis=0) > 0.5 for side in (True, False))
            decision[own] = pd.arrays.BooleanArray(yes, ~(yes | no))
    return table.assign(decision=decision)


def unseen_outcomes(decisions: pd.DataFrame, design: AuditDesign) -> list[str]:
    """Warnings. An outcome that no case got may be misspelt."""
    held = set(decisions["outcome"].dropna().unique()) if design.outcomes else set()
    return [
        f'No case got the outcome "{outcome}". If the system has another word for it, declare that one.'
        for outcome in design.outcomes
        if outcome not in held
    ]
