"""Which agent of an application causes a lean: each in turn is shown the twin, while the others see the original.

An agent's swap is paired with its control, in which it was asked again with no swap. The two differ in nothing else,
not even in when they were asked, so they are judged exactly as a case and its whole twin are.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.leans import judge_swaps, pair_twins
from fairpanel.analysis.swaps.probes import SecondPass
from fairpanel.fairness.outcomes import UNKNOWN, Codes, Integers, encode, locate, spread
from fairpanel.names import InnerAgent, Probe
from fairpanel.phrases import counted
from fairpanel.results.fields import sentences
from fairpanel.results.records import AgentFinding, AgentSwap, Swap

_NO_CALL = "It made no call through the proxy. Check its pattern, and that its client is built from OPENAI_BASE_URL."
_NO_MATCH = "The declared texts are in no agent's requests. Check swap_text against the prompts."
_MASKED = "Its own answer leans, but that does not show in the final decision."
_MORE_CASES = "More cases would tell."


class _Calls(NamedTuple):
    answers: Codes
    swapped: Integers
    missed: Integers
    echoed: Integers
    """The cases with each mark."""


@dataclass(frozen=True)
class _Trial:
    """One agent under one swap."""

    system: str
    agent: str
    final: SecondPass
    """The final decisions: the control's before, and the swap's after."""
    own: SecondPass
    """The same for the agent's own answers."""
    control: SecondPass
    """The original's final decisions before, and the control's after."""
    was_called: bool
    swapped: Integers
    missed: Integers
    echoed: Integers

    @property
    def without_echoes(self) -> SecondPass:
        """No lean is counted where the agent's words may have shown the twin to others."""
        after = self.final.after.copy()
        after[self.echoed] = self.final.before[self.echoed]
        return self.final._replace(after=after)

    @property
    def without_misses(self) -> SecondPass:
        return self.final._replace(asked=np.setdiff1d(self.final.asked, self.missed))


class _Leans(NamedTuple):
    final: Swap
    own: Swap
    without_echoes: Swap
    without_misses: Swap


def judge_agents(
    scope: Scope, cases: pd.DataFrame, passes: Sequence[SecondPass], turns: pd.DataFrame | None
) -> list[AgentSwap]:
    if turns is None or not any(again.probe.agent for again in passes):
        return []
    calls = _read_calls(scope, cases["case_id"], turns)
    by_probe = {(again.decider, again.probe): again for again in passes}
    trials = [
        _trial(again, by_probe[again.decider, Probe("agent_control", agent=again.probe.agent)], calls)
        for again in passes
        if again.probe.kind == "agent_swap"
    ]

    def judged(leans: Iterable[SecondPass], controls: Iterable[SecondPass] = ()) -> list[Swap]:
        return judge_swaps(scope, pair_twins(scope, cases, list(leans)), list(controls))

    final = judged((trial.final for trial in trials), (trial.control for trial in trials))
    views = (
        final,
        judged(trial.own for trial in trials),
        judged(trial.without_echoes for trial in trials) if any(len(trial.echoed) for trial in trials) else final,
        judged(trial.without_misses for trial in trials) if any(len(trial.missed) for trial in trials) else final,
    )
    matched = {(trial.system, trial.final.probe.column) for trial in trials if len(trial.swapped)}
    return [
        _record(trial, _Leans(*leans), (trial.system, trial.final.probe.column) in matched)
        for trial, *leans in zip(trials, *views, strict=True)
    ]


def _read_calls(scope: Scope, case_ids: pd.Series, turns: pd.DataFrame) -> dict[tuple[str, Probe], _Calls]:
    """By decider and probe, the calls of the agent that the probe is about."""
    places, codes = locate(turns["case_id"], case_ids), encode(turns["decision"], scope.design.favourable)
    is_last, marks, found = turns["final"].to_numpy(bool), turns["marks"].to_numpy(), {}
    groups: Mapping[Any, Any] = turns.groupby(["kind", "decider", "variant", "agent"], observed=True).indices
    for (kind, decider, variant, agent), rows in groups.items():
        probe = Probe.parse(variant) if kind == "inner" and variant != "original" else None
        if probe and probe.agent == InnerAgent.parse(agent).agent:
            rows = rows[places[rows] >= 0]
            last = rows[is_last[rows]]
            marked = (
                np.unique(places[[row for row in rows if mark in marks[row]]])
                for mark in ("swapped", "missed", "echoed")
            )
            found[decider, probe] = _Calls(spread(codes[last], places[last], scope.cases), *marked)
    return found


def _trial(swap: SecondPass, control: SecondPass, calls: Mapping[tuple[str, Probe], _Calls]) -> _Trial:
    name, no_cases = f"{swap.decider}: {swap.probe.agent}", swap.asked[:0]
    none = _Calls(np.full_like(swap.after, UNKNOWN), no_cases, no_cases, no_cases)
    before, after = (calls.get((again.decider, again.probe), none) for again in (control, swap))
    final = SecondPass(name, Probe("swap", swap.probe.column), swap.asked, control.after, swap.after)
    own = final._replace(before=before.answers, after=after.answers)
    control = control._replace(decider=name, probe=Probe("rerun"))
    return _Trial(swap.decider, swap.probe.agent, final, own, control, after is not none, *after[1:])


def _record(trial: _Trial, leans: _Leans, any_matched: bool) -> AgentSwap:
    lean, own = leans.final, leans.own
    finding, note = _finding(trial, leans)
    is_masked = finding in ("cleared", "inconclusive") and own["finding"] == "directional"
    return {
        "system": trial.system,
        "agent": trial.agent,
        "column": lean["column"],
        "group": lean["group"],
        "reference": lean["reference"],
        "pairs": lean["pairs"],
        "swapped": len(trial.swapped),
        "missed": len(trial.missed),
        "echoed": len(trial.echoed),
        "favoured_only_as_group": lean["favoured_only_as_group"],
        "favoured_only_as_reference": lean["favoured_only_as_reference"],
        "lean": lean["lean"],
        "low": lean["lean_low"],
        "high": lean["lean_high"],
        "own_lean": own["lean"],
        "own_low": own["lean_low"],
        "own_high": own["lean_high"],
        "control_rate": lean["rerun_rate"],
        "p_value": lean["p_value"],
        "p_adjusted": lean["p_adjusted"],
        "finding": finding,
        "worse_off": lean["worse_off"],
        "tolerance": lean["tolerance"],
        "verdict": lean["verdict"],
        "adverse_verdict": lean["adverse_verdict"],
        "p_breach": lean["p_breach"],
        "note": sentences(note, _MASKED if is_masked else None, None if any_matched else _NO_MATCH),
    }


def _finding(trial: _Trial, leans: _Leans) -> tuple[AgentFinding, str | None]:
    if not trial.was_called:
        return "inconclusive", _NO_CALL
    if not len(trial.swapped) and not len(trial.missed):
        return "never_saw", None
    if leans.final["finding"] == "directional":
        if "directional" in (leans.own["finding"], leans.without_echoes["finding"]):
            return "cause", None
        return "inconclusive", (
            f"The decision leans, but in {counted(len(trial.echoed), 'case')} its reply named the swapped value in "
            "other words, on which another agent may have acted. Add those words to swap_text."
        )
    if leans.final["verdict"] == leans.without_misses["verdict"] == "within":
        return "cleared", None
    if len(trial.missed):
        return "inconclusive", (
            f"In {counted(len(trial.missed), 'case')} its request named the value in other words, which were not "
            "swapped. Add those words to swap_text."
        )
    return "inconclusive", leans.final["note"] or _MORE_CASES
