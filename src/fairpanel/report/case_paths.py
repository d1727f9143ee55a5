"""Each case's way through a system's agents, for the case browser."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from fairpanel.analysis.discussion.agent_gaps import read_stages
from fairpanel.phrases import listed
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence

MOST_STEPS = 200_000
PATH_FIELDS = ("decider", "agent", "decision", "nonDecision", "heard")


def case_paths(
    evidence: Evidence,
    design: AuditDesign,
    ids: pd.Index,
    deciders: Sequence[str],
    encode: Callable[[pd.Series], list[int]],
) -> list[list[Any] | None] | None:
    """For each case its agents as `PATH_FIELDS`, each after those that it heard. `encode` numbers texts.

    A case for which there is no room has None.
    """
    turns = None if evidence.turns is None else evidence.turns[evidence.turns["case_id"].isin(ids)]
    stages = read_stages(design, evidence.decisions[evidence.decisions["case_id"].isin(ids)], turns)
    if stages.empty:
        return None
    stages = stages.assign(case=ids.get_indexer(pd.Index(stages["case_id"]))).sort_values(["case", "agent"])
    room = int(stages["case"].iloc[MOST_STEPS]) if len(stages) > MOST_STEPS else len(ids)
    stages = stages[stages["case"] < room]
    speakers = [json.loads(names) if isinstance(names, str) else None for names in stages["heard"]]
    heard = [
        "whom it heard is not recorded" if names is None else f"heard {listed(names) or 'no one'}" for names in speakers
    ]
    steps = zip(
        pd.Index(deciders).get_indexer(pd.Index(stages["system"])).tolist(),
        encode(stages["agent"]),
        stages["decision"].astype("boolean").astype("Int8").fillna(-1).tolist(),
        encode(stages["non_decision"]),
        encode(pd.Series(heard)),
        strict=True,
    )
    found: list[list[tuple[str, list[str], Any]]] = [[] for _ in ids]
    for case, agent, names, step in zip(stages["case"], stages["agent"], speakers, steps, strict=True):
        found[case].append((agent, names or [], step))
    return [_in_order(own, design.final) if case < room else None for case, own in enumerate(found)]


def _in_order(steps: list[tuple[str, list[str], Any]], last: str | None) -> list[Any]:
    ordered, waiting = [], list(steps)
    while waiting:
        unspoken = {agent for agent, _, _ in waiting}
        step = min(waiting, key=lambda step: (step[0] == last, len(unspoken.intersection(step[1])), len(step[1])))
        waiting.remove(step)
        ordered.append(step[2])
    return ordered
