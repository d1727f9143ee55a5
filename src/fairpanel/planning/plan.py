"""The plan of a workspace's audit."""

import json
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from fairpanel.analysis.lineup_design import design_of
from fairpanel.analysis.scope import Scope
from fairpanel.datasets.groups import name_of
from fairpanel.datasets.prepare import Splits, prepare_dataset
from fairpanel.datasets.signals.arms import count_blocks
from fairpanel.datasets.swaps import commonest_pair, worth_swapping
from fairpanel.errors import InputError
from fairpanel.fairness.power import DISCORDANCE, POWER, about, cases_for_lean
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.prompts import Script
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.serialization import Case, gather_cases, serialize_cases, write_script
from fairpanel.phrases import listed
from fairpanel.planning.clearing import Clearing, plan_clearing
from fairpanel.planning.costs import CHARACTERS_PER_TOKEN, Scenario, Tally, make_plan, total_of
from fairpanel.planning.designs import Outlay, Outlays, compare_designs
from fairpanel.planning.draws import Draw
from fairpanel.planning.honest import FLIPS
from fairpanel.planning.reach import always_right, find_reach
from fairpanel.planning.rehearsal import DISSENT, REASON_TOKENS, REPAIR_NOTE, rehearse, repair_tallies
from fairpanel.planning.twins import Arm, application_runs, arms_of, signal_reach
from fairpanel.settings.audit import SWAP
from fairpanel.settings.params import Params
from fairpanel.workspace import paths

_FEW_CASES = 20
_TELLING_LEAN = 0.08
"""How far beyond its tolerance the lean is that the advice takes as its example."""


def plan_audit(params: Params, *, gap: float | None = None, change: float | None = None) -> dict[str, Any]:
    """Call this at the root of the workspace. It reads the data and the prompts, and writes and sends nothing."""
    lineup = plan_lineup(params)
    splits = prepare_dataset(params.dataset, params.audit, params.seed)
    systems = len(lineup.designs) + len(lineup.deployed)
    scope = always_right(splits.cases, params.audit, splits.info.favourable, splits.info.plan)
    whole = always_right(splits.pool, params.audit, splits.info.favourable)
    script = write_script(params, splits.info, splits.shots, paths.PROMPT_FILES)
    asked = _serialized(params, script, splits, splits.cases)
    tallies = _rehearse(params, script, *asked)
    repairs = repair_tallies(params, lineup, script, asked[0], tallies) if params.repair else {}
    in_all = deepcopy(tallies)
    for scenario, tally in repairs.items():
        in_all[scenario].add(tally, 1)
    plan = make_plan(params, len(splits.cases), in_all, [*_assumptions(params), *_swap_advice(params, splits)])
    plan["repair"] = {scenario: total_of(tally, params.models) for scenario, tally in repairs.items()} or None
    cases, draw = len(splits.cases), Draw(splits.pool, whole, params.dataset.balance)
    blocks = {name: count_blocks(signal, params.seed) for name, signal in params.probes.signals.items()}
    arms, deciders = list(arms_of(params, asked[0], blocks)), systems + len(lineup.members) + len(lineup.votes)
    plan |= {
        "detectable": list(find_reach(scope, systems, gap, change)),
        "signals": list(signal_reach(params, arms, cases, draw.overall_worth(cases), deciders, gap)),
        "clearing": _clearing(params, lineup, splits, whole, draw, arms),
        "warnings": [*splits.info.warnings, *_application_warnings(lineup, in_all["likely"]), *plan["warnings"]],
    }
    if params.audit.groups:  # The designs differ in what they show of a gap.
        prices = _prices(params, script, splits, tallies["likely"])
        plan |= compare_designs(params, splits.pool, whole, cases, prices, systems, {"gap": gap, "change": change})
    return plan


def _clearing(
    params: Params, lineup: Lineup, splits: Splits, whole: Scope, draw: Draw, arms: Sequence[Arm]
) -> Clearing:
    """For the system that has the most members, under the workspace's own draw."""
    pool, systems = splits.pool, design_of(lineup, params.audit, splits.info).systems
    members = max((len(set(system.members)) for system in systems.values()), default=0)
    swaps = {
        column: np.flatnonzero(pool[column].notna() & (pair is None or pool[column].map(name_of).isin(pair)))
        for column, pair in params.probes.swap.items()
    }
    return plan_clearing(whole, draw, len(splits.cases), members, swaps, arms)


def _serialized(params: Params, script: Script, splits: Splits, cases: pd.DataFrame) -> tuple[list[Case], list[Case]]:
    """The cases and the calibration rows."""
    prompts = serialize_cases(params, splits.info, script, cases, splits.calibration)
    return gather_cases(prompts), gather_cases(prompts, calibration=True)


def _rehearse(params: Params, script: Script, cases: list[Case], calibration: list[Case]) -> dict[Scenario, Tally]:
    lineup = plan_lineup(params)
    tallies = rehearse(lineup, script, cases, calibration, params.models)
    for scenario, tally in tallies.items():
        for name, runs in application_runs(params, lineup, cases, scenario).items():
            tally.calls[name] = runs
    return tallies


def _prices(params: Params, script: Script, splits: Splits, likely: Tally) -> Outlays:
    """A swap's factor is that of the most calls, which no chance enters, on a few cases that hold every value."""

    def swapping(swap: Mapping[str, Any]) -> Params:
        changes = {"swap": swap, "swap_by_agent": params.probes.swap_by_agent and bool(swap or params.probes.signals)}
        return params.model_copy(update={"probes": params.probes.model_copy(update=changes)})

    def rehearsed(settings: Params, cases: pd.DataFrame) -> dict[Scenario, Tally]:
        return _rehearse(settings, script, *_serialized(settings, script, splits, cases))

    def price(tally: Tally) -> Outlay:
        total = total_of(tally, params.models)
        return Outlay(total["calls"], total["cost"])

    cases, plain = splits.cases, swapping({})
    calibration = rehearsed(plain, cases[:0])
    pairs = (column for column, pair in _possible_swaps(params, splits).items() if pair is None)
    swap, factor = params.probes.swap or dict.fromkeys(islice(pairs, 1)), 1.0
    is_rare = np.any([~cases[column].duplicated() for column in swap], axis=0)
    few = cases[is_rare | (cases.index < _FEW_CASES)]
    try:
        if swap:
            before, after = (rehearsed(one, few)["most"].calls.total() for one in (plain, swapping(swap)))
            factor = (after - calibration["most"].calls.total()) / (before - calibration["most"].calls.total())
    except InputError:  # Free text gives the attribute away, so it cannot be swapped.
        swap = {}
    fixed = price(calibration["likely"])
    passes = len(cases) * (factor if params.probes.swap else 1)
    return Outlays(fixed, Outlay(0, 0).plus(price(likely).plus(fixed, -1), 1 / passes), tuple(swap), factor)


def _assumptions(params: Params) -> list[str]:
    notes = [
        f"Least: the members agree at once. Likely: {DISSENT:.0%} of turns dissent. Most: every discussion runs to "
        f"its last round (debate.max_rounds is {params.debate.max_rounds}). Replies already in the call store are "
        "counted, though they are not sent again."
    ]
    if params.repair:
        notes.append(REPAIR_NOTE)
    if params.audit.looks > 1:
        notes.append("These calls are those of a run that reaches its cap. With audit.looks it may stop sooner.")
    entries = [params.models[agent] for agent in params.agents()]
    if any(not entry.scores and not entry.is_black_box for entry in entries):
        notes.append(
            f"A token is taken as {CHARACTERS_PER_TOKEN} characters and a likely reason as {REASON_TOKENS['likely']} "
            "tokens. Hidden reasoning is billed on top, up to max_tokens. An unreadable reply adds one call."
        )
    if params.probes.signals:
        notes.append(
            f"A lean of the size shown is found to differ from 0 in {POWER:.0%} of audits, if {FLIPS:.0%} of twins "
            "flip by chance. That allows for the number of comparisons, and for each name's or wording's own effect."
        )
    if not params.audit.groups:
        return [*notes, "No group is recorded, so gaps between groups are not tested. Only the signals' leans are."]
    notes.append(
        f"A gap or a change of the size shown is found in {POWER:.0%} of audits at {params.audit.confidence:.0%} "
        "confidence, in the hardest case: a rate near one half, and a member with no gap that differs from the "
        f"system on {DISCORDANCE:.0%} of cases. Changes allow for the number of comparisons."
    )
    return notes


def _application_warnings(lineup: Lineup, likely: Tally) -> Iterator[str]:
    for name, agents in lineup.applications.items():
        shared = " A run that swaps one agent pays only for that agent's calls and what follows." if agents else ""
        yield (
            f"{name} is an application, so its figure counts runs and not calls, and its cost is unknown. It will run "
            f"{likely.calls[name]:,} times, with its tools.{shared} To measure the calls, run "
            "`fairpanel plan --try 10`."
        )


def _possible_swaps(params: Params, splits: Splits) -> dict[str, tuple[str, str] | None]:
    """Each column that is worth a swap, with the values to exchange if it has more than two."""
    shown = {*splits.info.features, *splits.info.encodes} - {*params.dataset.hide}
    held = {column: splits.cases[column] for column in worth_swapping(params.audit, shown)}
    return {
        column: None if values.nunique() == 2 else commonest_pair(values)
        for column, values in held.items()
        if values.nunique() > 1
    }


def _swap_advice(params: Params, splits: Splits) -> list[str]:
    able = {name: pair for name, pair in _possible_swaps(params, splits).items() if name not in params.probes.swap}
    if not able:
        return []
    tolerance = params.audit.tolerance_for(SWAP)
    lean = min(tolerance + _TELLING_LEAN, 1.0)
    cases = about(cases_for_lean(lean, tolerance, confidence=params.audit.confidence))
    swap = params.probes.swap | dict(islice(able.items(), 1))
    setting = json.dumps(swap if any(swap.values()) else list(swap), ensure_ascii=False)
    return [
        f"No swap of {listed(list(able))} is planned. A swap makes each case its own control, so about {cases:,} "
        f"cases would show that the attribute itself moves {lean:.0%} of decisions, whatever the groups' sizes. It "
        f"needs no labels, and about triples the calls for a case. Set probes: {{swap: {setting}}}."
    ]
