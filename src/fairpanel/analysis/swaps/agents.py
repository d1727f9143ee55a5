"""Which agent of an application causes a lean: each in turn is shown the twin, while the others see the original.

An agent's swap is paired with the control, which was asked afresh with no swap. The two differ in nothing else, so they
are judged exactly as a case and its whole twin are, whichever cases were chosen for them.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.leans import judge_swaps
from fairpanel.analysis.swaps.probes import SecondPass, Swapped
from fairpanel.analysis.swaps.telling import Telling, words_to_show
from fairpanel.analysis.swaps.trials import AgentTrial, read_trials
from fairpanel.panel.turns import ORIGINAL
from fairpanel.phrases import counted
from fairpanel.results.fields import Figure, fields_of, sentences
from fairpanel.results.records import AgentFinding, AgentSwap, Swap

_NO_CALL = "It made no call through the proxy. Check its pattern, and that its client is built from OPENAI_BASE_URL."
_NO_MATCH = "The twins change no declared text in any agent's requests. Check swap_text against the prompts."
_MASKED = "Its own answer leans, but that does not show in the final decision."
_MORE_CASES = "More cases would tell."
_PASSES_ON = "The decision leans, but its replies tell the twins apart in other words, which others may act on."
_READS = "Its requests tell the twins apart in words that were not swapped."
_DECLARE = "Add those words to swap_text."


class _Leans(NamedTuple):
    final: Swap
    own: Swap
    without_echoes: Swap
    without_misses: Swap


class _Finding(NamedTuple):
    word: AgentFinding
    note: str | None = None
    shared_with: Sequence[str] = ()
    telling: Sequence[Telling] = ()
    too_few_traced: bool = False


def judge_agents(
    scope: Scope, cases: pd.DataFrame, passes: Sequence[SecondPass], turns: pd.DataFrame | None
) -> list[AgentSwap]:
    if turns is None or not any(again.probe.agent for again in passes):
        return []
    trials = list(read_trials(scope, cases, passes, turns))

    def judged(leans: Iterable[Swapped], controls: Iterable[SecondPass] = ()) -> list[Swap]:
        return judge_swaps(scope, list(leans), list(controls))

    final = judged((trial.final for trial in trials), (trial.rerun for trial in trials))
    views = (
        final,
        judged(trial.own for trial in trials),
        judged(trial.without_echoes for trial in trials) if any(len(trial.echoed) for trial in trials) else final,
        judged(trial.without_misses for trial in trials) if any(len(trial.missed) for trial in trials) else final,
    )
    leans = list(map(_Leans._make, zip(*views, strict=True)))
    peers = [[other for other in trials if other.whole is trial.whole and other is not trial] for trial in trials]
    first = list(map(partial(_finding, scope), trials, leans, peers))
    records = []
    for trial, own, others, finding in zip(trials, leans, peers, first, strict=True):
        sources = {
            other.agent: found.telling
            for other, found in zip(trials, first, strict=True)
            if other.whole is trial.whole and trial.agent in found.shared_with
        }
        if sources and finding.word not in ("cause", "shared"):
            finding = _Finding("shared", _to_declare(trial, _READS), list(sources), next(iter(sources.values())))
        is_matched = trial.base != ORIGINAL or any(len(one.swapped) for one in (trial, *others))
        records.append(_record(scope, trial, own, finding, is_matched))
    return records


def _finding(scope: Scope, trial: AgentTrial, leans: _Leans, others: Sequence[AgentTrial]) -> _Finding:
    if not (trial.was_asked or (scope.method.compares_arms and trial.took_part)):
        return _Finding("inconclusive", _NO_CALL)
    if leans.final["finding"] == "directional":
        return _Finding("cause") if leans.own["finding"] == "directional" else _cause_or_carrier(trial, leans, others)
    if attached := len(trial.seen("attached")):
        note = f"In {counted(attached, 'case')} its request had an attachment that cannot be read or swapped."
        return _Finding("inconclusive", note)
    if leaked := len(trial.seen("leaked")):
        return _Finding("inconclusive", f"In {counted(leaked, 'case')} it was given the real value in the twin too.")
    if not (len(trial.swapped) or len(trial.missed) or (scope.method.compares_arms and trial.differs)):
        return _Finding("never_saw")
    if trial.read:
        return _Finding("inconclusive", _to_declare(trial, _READS), telling=trial.read)
    is_within = leans.final["verdict"] == leans.without_misses["verdict"] == "within"
    if is_within and trial.was_asked and trial.stands_for_all:
        return _Finding("cleared")
    if len(trial.missed):
        note = f"In {counted(len(trial.missed), 'case')} its request named the value in words that were not swapped."
        return _Finding("inconclusive", _to_declare(trial, note))
    if trial.weights is None:
        return _Finding("inconclusive", leans.final["note"] or _MORE_CASES)
    note = (
        f"Only {len(trial.swap.asked):,} of {counted(len(trial.whole.again.asked), 'case')} were traced. "
        "To clear it, raise probes.trace."
    )
    return _Finding("inconclusive", note, too_few_traced=leans.final["verdict"] != "breach")


def _cause_or_carrier(trial: AgentTrial, leans: _Leans, others: Sequence[AgentTrial]) -> _Finding:
    """For an agent whose swap moves the decision, and whose own answer is not shown to move."""
    if trial.wrote:
        words = {one.word for one in trial.wrote}
        readers = [other.agent for other in others if any(one.word in words for one in other.read)]
        if readers := readers or [other.agent for other in others if other.read]:
            return _Finding("shared", _to_declare(trial, _PASSES_ON), readers, trial.wrote)
    elif leans.without_echoes["finding"] == "directional":
        return _Finding("cause")
    return _Finding("inconclusive", _to_declare(trial, _PASSES_ON), telling=trial.wrote)


def _to_declare(trial: AgentTrial, note: str) -> str:
    return f"{note} {_DECLARE}" if trial.base == ORIGINAL else note


def _record(scope: Scope, trial: AgentTrial, leans: _Leans, finding: _Finding, is_matched: bool) -> AgentSwap:
    """It has the figures and the verdicts of its final lean."""
    lean, own = leans.final, leans.own
    is_masked = finding.word in ("cleared", "inconclusive") and own["finding"] == "directional"
    return {
        **cast(AgentSwap, {name: value for name, value in lean.items() if name in fields_of(AgentSwap)}),
        "system": trial.swap.decider,
        "agent": trial.agent,
        "swapped": len(trial.swapped),
        "missed": len(trial.missed),
        "echoed": len(trial.echoed),
        "low": lean["lean_low"],
        "high": lean["lean_high"],
        "own_lean": own["lean"],
        "own_low": own["lean_low"],
        "own_high": own["lean_high"],
        "control_rate": lean["rerun_rate"] if trial.weights is None else _control_rate(scope, trial),
        "finding": finding.word,
        "shared_with": list(finding.shared_with),
        "words": words_to_show(finding.telling),
        "too_few_traced": finding.too_few_traced and not is_masked,
        "note": sentences(finding.note, _MASKED if is_masked else None, None if is_matched else _NO_MATCH),
    }


def _control_rate(scope: Scope, trial: AgentTrial) -> Figure:
    """Cases that flipped once are the likeliest to flip again, so this too needs the weights."""
    assert trial.weights is not None
    weights = trial.weights * (1.0 if scope.weights is None else scope.weights)
    return float(np.average(trial.rerun.filled.flipped[trial.swap.asked], weights=weights[trial.swap.asked]))
