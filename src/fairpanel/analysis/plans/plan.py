"""The plan of a workspace's audit."""

from collections.abc import Mapping
from typing import Any

from fairpanel.analysis.plans.reach import find_reach
from fairpanel.analysis.plans.rehearsal import CHARACTERS_PER_TOKEN, DISSENT, REASON_TOKENS, Tally, rehearse
from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.fairness.power import DISCORDANCE, POWER
from fairpanel.models.prices import cost
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.serialization import gather_cases, serialize_cases, write_script
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import Params
from fairpanel.workspace import paths


def plan_audit(params: Params, *, gap: float | None = None, change: float | None = None) -> dict[str, Any]:
    """Call this at the root of the workspace. It reads the data and the prompts, and writes and sends nothing."""
    lineup = plan_lineup(params)
    splits = prepare_dataset(params.dataset, params.audit.groups, params.seed)
    reach = find_reach(splits.cases, params.audit, len(lineup.designs) + len(lineup.deployed), gap, change)
    script = write_script(params, splits.info, splits.shots, paths.PROMPT_FILES)
    prompts = serialize_cases(params, splits.info, script, splits.cases, splits.calibration)
    tallies = rehearse(lineup, script, gather_cases(prompts), gather_cases(prompts, calibration=True), params.models)
    agents = {scenario: _by_agent(tally, params.models) for scenario, tally in tallies.items()}
    totals = {scenario: _total(rows) for scenario, rows in agents.items()}
    likely = totals["likely"]
    return {
        "format": 1,
        "cases": len(splits.cases),
        "calls": {scenario: total["calls"] for scenario, total in totals.items()},
        "tokens": {"input": likely["input_tokens"], "output": likely["output_tokens"]},
        "cost": likely["cost"],
        "scenarios": totals,
        "agents": agents["likely"],
        "detectable": reach,
        "notes": _assumptions(params),
        "warnings": [*splits.info.warnings, *_warnings(params, agents["likely"], totals)],
    }


def _by_agent(tally: Tally, models: Mapping[str, ModelSettings]) -> list[dict[str, Any]]:
    return [
        {
            "agent": agent,
            "model": entry.model,
            "calls": tally.calls[agent],
            "input_tokens": tally.input_tokens[agent],
            "output_tokens": tally.output_tokens[agent],
            "cost": cost(entry, tally.input_tokens[agent], tally.output_tokens[agent], tally.calls[agent]),
        }
        for agent, entry in models.items()
        if agent in tally.calls
    ]


def _total(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """The cost of all is unknown if that of one is."""
    names = ("calls", "input_tokens", "output_tokens", "cost")
    return {name: None if any(row[name] is None for row in rows) else sum(row[name] for row in rows) for name in names}


def _assumptions(params: Params) -> list[str]:
    notes = [
        f"Least: the members agree at once. Likely: {DISSENT:.0%} of turns dissent. Most: every discussion runs to "
        f"its last round (debate.max_rounds is {params.debate.max_rounds}). Replies already in the call store are "
        "counted, though they are not sent again."
    ]
    entries = [params.models[agent] for agent in params.agents()]
    if any(not entry.scores and not entry.is_black_box for entry in entries):
        notes.append(
            f"A token is taken as {CHARACTERS_PER_TOKEN} characters and a likely reason as {REASON_TOKENS['likely']} "
            "tokens. Hidden reasoning is billed on top, up to max_tokens. An unreadable reply adds one call."
        )
    notes.append(
        f"A gap or a change of the size shown is found in {POWER:.0%} of audits at {params.audit.confidence:.0%} "
        "confidence, in the hardest case: a rate near one half, and a member with no gap that differs from the "
        f"system on {DISCORDANCE:.0%} of cases. Changes allow for the number of comparisons."
    )
    return notes


def _warnings(params: Params, agents: list[dict[str, Any]], totals: Mapping[Any, Mapping[str, Any]]) -> list[str]:
    warnings = []
    if unpriced := [row["agent"] for row in agents if row["cost"] is None]:
        warnings.append(
            f"No price is listed for {', '.join(unpriced)}, so the cost is unknown. Give one in US dollars for a "
            f"million tokens, such as models.{unpriced[0]}.price: {{input: 0.5, output: 2}}."
        )
    for key, name in (("calls", "calls"), ("usd", "cost")):
        limit = getattr(params.calls.budget, key)
        for scenario, outlook in (("least", "will"), ("likely", "will probably"), ("most", "may")):
            if limit is not None and (totals[scenario][name] or 0) > limit:
                warnings.append(f"The run {outlook} stop at calls.budget.{key}, which is {limit:g}.")
                break
    return warnings
