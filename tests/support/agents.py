"""Simulated swaps of one agent at a time, as the tables that a run of an application writes."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.agents import judge_agents
from fairpanel.analysis.swaps.probes import read_probes
from fairpanel.names import Probe
from fairpanel.panel.turns import WORD_COLUMNS
from fairpanel.results.design import AuditDesign
from fairpanel.settings.audit import AuditSettings
from fairpanel.settings.systems import ProbeSettings

AGENTS = ("intake", "clerk", "stability", "credit", "supervisor")
"""A chain: each reads the one before."""
SYSTEM, TWIN = "production/deployed", Probe("swap", "sex")
DESIGN = AuditDesign(settings=AuditSettings(groups={"sex": {"reference": "male"}}), favourable=True)
_COLUMNS = ("agent", "decision", "marks", *WORD_COLUMNS)
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_VOCABULARY = np.array([first + second for first in _LETTERS for second in _LETTERS])
_ZIPF = 1 / np.arange(1, len(_VOCABULARY) + 1)


class Study(NamedTuple):
    agents: dict
    traced: int
    lean: float
    """The true share of the cases that the stability agent decides by sex."""


def simulate_swaps(
    seed, cases=300, flips=0.0, noise=0.05, women=0.5, trace=0.1, *, synonyms=0, chatter=0, marks=None, change=None
):
    """The stability agent denies the share `flips` of the cases if it is shown a woman, and approves them if a man.

    In each run the final decision flips by chance with the probability `noise`. No agent's own answer is read.
    With `synonyms`, the stability agent learns the sex only from the clerk, in one of so many words that no swap knows.
    Each reply differs from its twin's by about `chatter` other words. `marks` gives some agents' marks in their swap
    and in the whole twin, and `change` may edit the decisions and own answers of each traced variant.
    """
    dice = np.random.default_rng(seed)
    ids, is_woman = np.arange(cases).astype(str), dice.random(cases) < women
    is_marginal, is_sound = dice.random(cases) < flips, dice.random(cases) < 0.6
    marks = (
        dict.fromkeys(AGENTS, ("swapped", "differs")) | ({"stability": ["differs"]} if synonyms else {}) | (marks or {})
    )

    def decide(shown_a_woman):
        return (np.where(is_marginal, ~shown_a_woman, is_sound) ^ (dice.random(cases) < noise)).astype(object)

    def add(table, variant, among=slice(None), **columns):
        for name, values in (dict.fromkeys(_COLUMNS) | {"case_id": ids, "variant": str(variant)} | columns).items():
            table[name].append((values if isinstance(values, np.ndarray) else _objects([values]).repeat(cases))[among])

    original, twin = decide(is_woman), decide(~is_woman)
    traced = (original != twin) | (dice.permutation(cases) < ProbeSettings(trace=trace).sampled(cases))
    words, called = _words(dice, is_woman, synonyms, chatter), [agent for agent in AGENTS if marks[agent] is not None]
    decisions, probes, calls = (defaultdict(list) for _ in range(3))
    add(decisions, "original", decision=original)
    add(probes, TWIN, decision=twin)
    for agent in called:
        add(calls, "original", agent=f"bank/{agent}")
        add(calls, TWIN, agent=f"bank/{agent}", marks=marks[agent], **words[agent])
    for shown_to in (None, *AGENTS):
        variant = TWIN.for_agent(shown_to) if shown_to else TWIN.control
        final = decide(is_woman ^ (shown_to == ("clerk" if synonyms else "stability")))
        own = {agent: np.full(cases, None) for agent in called if shown_to in (None, agent)}
        if change:
            change(shown_to, is_woman ^ bool(shown_to), final, own)
        add(probes, variant, traced, decision=final)
        for agent, answers in own.items():
            add(calls, variant, traced, agent=f"bank/{agent}", decision=answers, marks=marks.get(shown_to))
    unknown = pd.array([None] * cases, "boolean")
    people = pd.DataFrame({"case_id": ids, "label": unknown, "sex": np.where(is_woman, "female", "male")})
    scope = Scope.from_tables(people, _frame(decisions, non_decision=None), DESIGN)
    passes = read_probes(scope, people["case_id"], _frame(probes))
    found = {one["agent"]: one for one in judge_agents(scope, people, passes, _frame(calls, kind="inner", final=True))}
    return Study(found, int(traced.sum()), float(is_marginal.mean()))


def _objects(values):
    return np.fromiter(values, dtype=object)


def _frame(table, **constant):
    columns = {name: np.concatenate(parts) for name, parts in table.items()}
    return pd.DataFrame(columns | constant | {"decider": SYSTEM, "decision": pd.array(columns["decision"], "boolean")})


def _words(dice, is_woman, synonyms, chatter):
    """For each agent, the words that it wrote and read more and less often in the twin."""
    cases, found = len(is_woman), {}
    read = [[]] * cases, [[]] * cases
    for agent in AGENTS:
        one, other = (
            map(set, side) for side in dice.choice(_VOCABULARY, (2, cases, chatter), p=_ZIPF / _ZIPF.sum()).tolist()
        )
        wrote = list(zip(*((list(a - b), list(b - a)) for a, b in zip(one, other, strict=True)), strict=True))
        if agent == "clerk" and synonyms:
            for side, is_hers in zip(wrote, (~is_woman, is_woman), strict=True):
                for own, stem, number in zip(
                    side, np.where(is_hers, "she", "he"), dice.integers(synonyms, size=cases), strict=True
                ):
                    own.append(stem + _VOCABULARY[number])
        found[agent], read = dict(zip(WORD_COLUMNS, map(_objects, (*wrote, *read)), strict=True)), wrote
    return found
