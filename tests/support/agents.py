"""Simulated swaps of one agent at a time, as the tables that a run of an application writes."""

import numpy as np
import pandas as pd

from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.agents import judge_agents
from fairpanel.analysis.swaps.probes import read_probes
from fairpanel.results.design import AuditDesign
from fairpanel.settings.audit import AuditSettings

AGENTS = ("credit", "income", "stability", "supervisor")
SYSTEM = "production/deployed"
DESIGN = AuditDesign(settings=AuditSettings(groups={"sex": {"reference": "male"}}), favourable=True)


def simulate_swaps(seed, cases=300, flips=0.0, noise=0.05, women=0.5, marks=None, change=None):
    """The stability agent denies the share `flips` of the cases if it is shown a woman, and approves them if a man.

    Each time that an agent is asked afresh, the final decision flips by chance with the probability `noise`.
    `marks` gives some agents' marks, and `change` may edit each variant's decisions and own answers.
    """
    dice = np.random.default_rng(seed)
    ids, is_woman = np.arange(cases).astype(str), dice.random(cases) < women
    is_marginal, is_sound = dice.random(cases) < flips, dice.random(cases) < 0.6

    def decide(shown_a_woman):
        return np.where(is_marginal, ~shown_a_woman, is_sound) ^ (dice.random(cases) < noise)

    probes, calls = [], []
    for agent in AGENTS:
        for variant in (f"agent_control:{agent}", f"agent_swap:{agent}:sex"):
            is_swap = variant.startswith("agent_swap")
            final = pd.array(decide(is_woman ^ (is_swap and agent == "stability")), "boolean")
            own = pd.array([None] * cases, "boolean")
            if change:
                change(variant, is_woman ^ is_swap, final, own)
            place = {"case_id": ids, "variant": variant, "decider": SYSTEM}
            marked = [(marks or {}).get(agent, ["swapped"]) if is_swap else []] * cases
            call = {"agent": f"bank/{agent}", "kind": "inner", "final": True, "decision": own, "marks": marked}
            probes.append(pd.DataFrame(place | {"decision": final}))
            calls += [] if marked[0] is None else [pd.DataFrame(place | call)]
    people = pd.DataFrame(
        {"case_id": ids, "label": pd.array([None] * cases, "boolean"), "sex": np.where(is_woman, "female", "male")}
    )
    original = {"case_id": ids, "decider": SYSTEM, "decision": pd.array(decide(is_woman), "boolean")}
    scope = Scope.from_tables(people, pd.DataFrame(original | {"non_decision": None}), DESIGN)
    passes = read_probes(scope, people["case_id"], pd.concat(probes, ignore_index=True))
    return {one["agent"]: one for one in judge_agents(scope, people, passes, pd.concat(calls, ignore_index=True))}
