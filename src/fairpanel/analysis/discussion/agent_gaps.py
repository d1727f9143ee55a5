"""The agents inside a system, whether a log or a run recorded them: who heard whom, and each one's own gap.

This describes. An agent that answers another question, or that has heard others, has no decision "alone" to test.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairpanel.analysis.scope import Scope, on_metric, worse_off
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.fairness.outcomes import ABSENT, UNKNOWN, Codes, Grouping, encode, locate
from fairpanel.names import NOT_LOGGED, InnerAgent
from fairpanel.phrases import counted
from fairpanel.results.design import AuditDesign
from fairpanel.results.fields import begun, figure, main_figure
from fairpanel.results.records import AgentGap, Hearing, Stages

_COLUMNS = ["case_id", "system", "agent", "decision", "non_decision", "heard"]
_UNDEFINED = "Undefined: no answer of this agent was read in one of the groups."


def read_stages(design: AuditDesign, decisions: pd.DataFrame, turns: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each case, system and agent that took part. `heard` is a list of agents as JSON, or null if unknown."""
    if design.final:
        votes = [name for name, system in design.systems.items() if system.is_vote]
        logged = decisions[~decisions["decider"].isin(votes) & ~decisions["non_decision"].isin([NOT_LOGGED])]
        return logged.assign(system=design.final, agent=logged["decider"]).reindex(columns=_COLUMNS)
    if turns is None or not (inner := (turns["kind"] == "inner") & (turns["variant"] == "original")).any():
        return pd.DataFrame(columns=_COLUMNS)
    runs = defaultdict(list)
    columns = ["case_id", "decider", "turn", "agent", "final", "decision", "non_decision", "heard"]
    for call in pa.Table.from_pandas(turns.loc[inner, columns]).to_pylist():
        runs[call["case_id"], call["decider"]].append(call | {"agent": InnerAgent.parse(call["agent"]).agent})
    rows = [row for calls in runs.values() for row in _agents_in(calls)]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"decision": "boolean"})


def _agents_in(calls: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    speakers = {call["turn"]: call["agent"] for call in calls}
    for last in (call for call in calls if call["final"]):
        lists = [call["heard"] for call in calls if call["agent"] == last["agent"]]
        heard = None if None in lists else json.dumps(sorted({speakers[turn] for turns in lists for turn in turns}))
        yield last | {"system": last["decider"], "heard": heard}


def describe_stages(scope: Scope, case_ids: pd.Series, stages: pd.DataFrame) -> Stages:
    found: Stages = {"hearings": [], "agent_gaps": []}
    stages = stages.assign(case=locate(stages["case_id"], case_ids)) if len(stages) else stages.assign(case=0)
    for system, own in stages[stages["case"] >= 0].groupby("system"):
        agents = {str(agent): rows for agent, rows in own.groupby("agent")}
        hearings = [record for agent, rows in agents.items() for record in _hearings(str(system), agent, rows["heard"])]
        answers = {agent: _answers(scope, rows) for agent, rows in agents.items()}
        found["hearings"] += hearings
        for grouping in scope.groupings:
            found["agent_gaps"] += _gaps(scope, str(system), answers, hearings, grouping)
    return found


def _hearings(system: str, agent: str, heard: pd.Series) -> Iterator[Hearing]:
    counts: Counter[str | None] = Counter()
    for names, cases in heard.value_counts().items():
        counts.update(dict.fromkeys(json.loads(str(names)) or [None], int(cases)))
    known = int(heard.notna().sum())
    for speaker in sorted(counts, key=lambda name: name or ""):
        yield {"system": system, "agent": agent, "speaker": speaker, "cases": counts[speaker], "known": known}


def _answers(scope: Scope, rows: pd.DataFrame) -> Codes:
    codes = np.full(scope.cases, ABSENT, dtype=np.int8)
    codes[rows["case"].to_numpy()] = encode(rows["decision"], scope.design.favourable)
    return codes


def _left_out(answers: Codes) -> str | None:
    cases = int((answers == UNKNOWN).sum())
    return f"It gave no decision in {counted(cases, 'case')}, which its rates leave out." if cases else None


def _gaps(
    scope: Scope, system: str, answers: Mapping[str, Codes], hearings: list[Hearing], grouping: Grouping
) -> Iterator[AgentGap]:
    sample, places = scope.sample.measuring(FAVOURABLE_RATE), {agent: place for place, agent in enumerate(answers)}
    between = sample.rates(list(answers.values()), grouping).against(FAVOURABLE_RATE)
    difference = between.difference(scope.confidence)
    for agent, place in places.items():
        heard = [one["speaker"] for one in hearings if one["agent"] == agent]
        pairs = [(agent, str(speaker)) for speaker in heard if speaker in places]
        changes = sample.compare(answers, pairs, grouping).d.bounds(scope.confidence) if pairs else None
        for group in grouping.others:
            at, names = (place, group), (grouping.names[group], grouping.reference_name)
            own, widths = difference.value[at], np.abs([difference.value[places[name], group] for _, name in pairs])
            widest = None if np.isnan(widths).all() else int(np.nanargmax(widths))
            change = [np.nan] * 3 if changes is None or widest is None else [end[0, widest, group] for end in changes]
            if widest is None:  # With no answer before it, any gap is one that starts here.
                widens = bool(heard) and own * difference.low[at] > 0 and own * difference.high[at] > 0
            else:
                widens = abs(own) > widths[widest] and own * change[1] > 0 and own * change[2] > 0
            yield {
                **begun(AgentGap),
                "system": system,
                "agent": agent,
                **on_metric(grouping, group, FAVOURABLE_RATE),
                "cases": int((answers[agent] != ABSENT).sum()),
                "decided": int(between.group.trials[at] + between.reference.trials[at]),
                "rate": between.group.value[at],
                "reference_rate": between.reference.value[at],
                **main_figure("difference", difference.at(*at)),
                "worse_off": worse_off(-own, *names),
                "widest_heard": None if widest is None else pairs[widest][1],
                **figure("change", change),
                "widens": bool(widens),
                "note": _UNDEFINED if np.isnan(own) else _left_out(answers[agent]),
            }
