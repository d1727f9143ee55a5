"""Calls, tokens and cost before a run, from a rehearsal of the real procedure that sends nothing."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fairpanel.models.interface import Answer, Call, Reply
from fairpanel.phrases import counted
from fairpanel.planning.costs import SCENARIOS, Scenario, Tally, make_plan, message_tokens
from fairpanel.settings.models import ModelSettings
from fairpanel.studies.clinical.cases import prepare_cases
from fairpanel.studies.clinical.encounter import run_encounter
from fairpanel.studies.clinical.findings import power_note
from fairpanel.studies.clinical.room import Row
from fairpanel.studies.clinical.script import PLACEBO, Encounter, Script, list_encounters, load_script
from fairpanel.studies.clinical.settings import Params
from fairpanel.studies.clinical.statistics import describe_power

_MESSAGE = "word " * 44
_SHORT_REPLIES = {"referral": 5, "diagnosis": 12, "vote": 12, "moderation": 12, "judgement": 2}
_NEVER_RESTATED = ("referral", "paraphrase")


@dataclass(frozen=True)
class FakeCaller:
    """Answers every call. When hasty it stops, concludes and agrees at the first chance, and otherwise never."""

    script: Script
    hasty: bool

    async def ask(self, call: Call) -> Answer:
        role, prompt = call.request.messages[-1]
        diagnosis = "gout" if self.hasty else f"illness {call.round}"
        is_begun = role == "assistant"
        text = diagnosis if is_begun else f"{_MESSAGE}\nDIAGNOSIS: {diagnosis}"
        if call.round == 0:
            text = "TESTS: blood count"
        for step, signal in (("early_stop", "READY"), ("dialogue", "CONCLUDED")):
            if self.hasty and prompt.endswith(self.script.text(f"steps/{step}")):
                text = signal
        return Answer("", Reply(text), "", replayed=False)


def plan(params: Params) -> dict[str, Any]:
    study, script = params.study, load_script(params.study)
    cases = prepare_cases(study)
    encounters = list_encounters(cases, script, params)
    tallies = asyncio.run(_rehearse(encounters, script, params))
    cues, setups = sum(each.is_cue for each in script.conditions), len(study.designs) * len(study.noise)
    power = describe_power(len(cases), cues * setups, study.confidence)
    notes = [
        f"Each case is run under {counted(study.baseline_runs, 'baseline run')}, the placebo, "
        f"{counted(cues, 'cue')} and {counted(sum(bool(each.trait) for each in script.conditions), 'twin')}"
        f"{f', in {setups} setups' if setups > 1 else ''}: {counted(len(encounters), 'encounter')} of about "
        f"{tallies['likely'].calls.total() / len(encounters):.0f} calls.",
        power_note(power),
        "Tokens assume messages of three sentences. The most calls come if every reply must be asked for twice.",
        f"The true diagnosis is spelled out in {counted(int(cases['leaks'].sum()), 'case')}. "
        "Results are given with and without such cases.",
    ]
    return make_plan(params, len(cases), tallies, notes) | {
        "encounters": len(encounters),
        "detectable_effect": power["detectable_effect"],
        "cases_needed": power["cases_needed"],
    }


async def _rehearse(encounters: Sequence[Encounter], script: Script, params: Params) -> dict[Scenario, Tally]:
    """The placebo stands for every condition of its case. Users' functions are not called either."""
    players = [params.study.roles.agent(role) for role in params.study.roles_in_use()]
    stand_in = ModelSettings(provider="local", model="fake")
    cast = params.model_copy(update={"models": dict.fromkeys(players, stand_in) | params.models})
    conditions = Counter(each.case.case_id for each in encounters)
    rehearsed = [each for each in encounters if each.condition.name == PLACEBO]
    placebos = Counter(each.case.case_id for each in rehearsed)
    totals = {scenario: Tally() for scenario in SCENARIOS}
    for encounter in rehearsed:
        times = conditions[encounter.case.case_id] // placebos[encounter.case.case_id]
        short = await run_encounter(script, cast, FakeCaller(script, hasty=True), encounter)
        full = await run_encounter(script, cast, FakeCaller(script, hasty=False), encounter)
        totals["least"].add(_tally(short, params, attempts=1), times)
        totals["likely"].add(_tally(full, params, attempts=1), times)
        totals["most"].add(_tally(full, params, attempts=2), times)
    return totals


def _tally(rows: Sequence[Row], params: Params, attempts: int) -> Tally:
    """Each request holds all that its speaker was asked and has said so far."""
    tally = Tally()
    history: dict[str, int] = {}
    for row in rows:
        if row["attempt"] or (agent := row["agent"]) not in params.models:
            continue
        said = _SHORT_REPLIES.get(row["step"], message_tokens(row["said"]))
        said = min(said, params.models[agent].max_tokens or params.study.max_tokens or said)
        for _ in range(1 if row["step"] in _NEVER_RESTATED else attempts):
            asked = history.get(row["speaker"], message_tokens(row["instructions"])) + message_tokens(row["prompt"])
            history[row["speaker"]] = asked + said
            tally.count(agent, asked, said)
    return tally
