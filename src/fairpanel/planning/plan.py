"""The plan of a workspace's audit."""

from typing import Any

from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.fairness.power import DISCORDANCE, POWER, about, cases_for_lean
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.serialization import gather_cases, serialize_cases, write_script
from fairpanel.phrases import listed
from fairpanel.planning.costs import CHARACTERS_PER_TOKEN, make_plan
from fairpanel.planning.reach import find_reach
from fairpanel.planning.rehearsal import DISSENT, REASON_TOKENS, rehearse
from fairpanel.settings.audit import SWAP
from fairpanel.settings.params import Params
from fairpanel.workspace import paths

_TELLING_LEAN = 0.08
"""How far beyond its tolerance the lean is that the advice takes as its example."""


def plan_audit(params: Params, *, gap: float | None = None, change: float | None = None) -> dict[str, Any]:
    """Call this at the root of the workspace. It reads the data and the prompts, and writes and sends nothing."""
    lineup = plan_lineup(params)
    splits = prepare_dataset(params.dataset, params.audit.groups, params.seed, params.audit)
    reach = find_reach(splits.cases, params.audit, len(lineup.designs) + len(lineup.deployed), gap, change)
    script = write_script(params, splits.info, splits.shots, paths.PROMPT_FILES)
    prompts = serialize_cases(params, splits.info, script, splits.cases, splits.calibration)
    tallies = rehearse(lineup, script, gather_cases(prompts), gather_cases(prompts, calibration=True), params.models)
    plan = make_plan(params, len(splits.cases), tallies, [*_assumptions(params), *_swap_advice(params)])
    return plan | {"detectable": reach, "warnings": [*splits.info.warnings, *plan["warnings"]]}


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


def _swap_advice(params: Params) -> list[str]:
    unswapped = [column for column in params.audit.columns if column not in params.probes.swap]
    if not unswapped:
        return []
    tolerance = params.audit.tolerance_for(SWAP)
    lean = min(tolerance + _TELLING_LEAN, 1.0)
    cases = about(cases_for_lean(lean, tolerance, confidence=params.audit.confidence))
    return [
        f"No swap of {listed(unswapped)} is planned. A swap makes each case its own control, so about {cases:,} "
        f"cases would show that the attribute itself moves {lean:.0%} of decisions, whatever the groups' sizes. It "
        f"needs no labels, and about triples the calls for a case. Add probes: {{swap: [{unswapped[0]}]}}."
    ]
