"""Each case's way through a system's agents, for the case browser."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from fairpanel.analysis.discussion.agent_gaps import read_stages
from fairpanel.phrases import listed
from fairpanel.report.view import AuditView, Record, grouped

MOST_STEPS = 200_000


def case_paths(
    view: AuditView, ids: pd.Index, deciders: Sequence[str], number: Callable[[object], int]
) -> list[list[Any] | None] | None:
    """For each case its agents, as browser.js reads them, or None if there is no room. `number` numbers a text."""
    decisions, turns = view.evidence.decisions, view.evidence.turns
    turns = None if turns is None else turns[turns["case_id"].isin(ids)]
    stages = read_stages(view.design, decisions[decisions["case_id"].isin(ids)], turns)
    if stages.empty:
        return None
    kept = ids[stages["case_id"].value_counts().reindex(ids, fill_value=0).cumsum() <= MOST_STEPS]
    rows = pa.Table.from_pandas(stages[stages["case_id"].isin(kept)].sort_values("agent")).to_pylist()
    by_case = grouped(rows, lambda row: row["case_id"])

    def step(row: Record) -> list[int]:
        heard = f"heard {listed(_heard(row)) or 'no one'}" if row["heard"] else "whom it heard is not recorded"
        decision = -1 if row["decision"] is None else int(row["decision"])
        return [deciders.index(row["system"]), decision, *map(number, (row["agent"], row["non_decision"], heard))]

    paths = {case: list(map(step, in_order(by_case.get(case, ()), view.design.final))) for case in kept}
    return [paths.get(case) for case in ids]


def in_order(agents: Iterable[Record], last: str | None) -> list[Record]:
    """Each after those that it heard."""
    ordered, waiting = [], [(row, _heard(row)) for row in agents]
    while waiting:
        unspoken = {row["agent"] for row, _ in waiting}
        first = min(waiting, key=lambda one: (one[0]["agent"] == last, len(unspoken.intersection(one[1])), len(one[1])))
        waiting.remove(first)
        ordered.append(first[0])
    return ordered


def _heard(row: Record) -> list[str]:
    return list(json.loads(row.get("heard") or "[]"))
