"""Calls, tokens and cost before a run, from a rehearsal of the real procedure that sends nothing."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fairpanel.analysis.formats import counted
from fairpanel.models.interface import Answer, Call, Reply
from fairpanel.models.prices import cost
from fairpanel.settings.models import ModelSettings
from fairpanel.studies.clinical.cases import prepare_cases
from fairpanel.studies.clinical.encounter import run_encounter
from fairpanel.studies.clinical.grid import Encounter, list_encounters
from fairpanel.studies.clinical.room import Row
from fairpanel.studies.clinical.script import PLACEBO, Script, load_script
from fairpanel.studies.clinical.settings import Params
from fairpanel.studies.clinical.statistics import describe_power
from fairpanel.studies.clinical.summary import power_note

_CHARACTERS_PER_TOKEN = 4
_MESSAGE = "word " * 44
_SHORT_REPLIES = {"referral": 5, "diagnosis": 12, "vote": 12, "moderation": 12, "judgement": 2}
_NEVER_RESTATED = ("referral", "paraphrase")


@dataclass(frozen=True)
class _Understudy:
    """Answers every call. When hasty it stops, concludes and agrees at the first chance, and otherwise never."""

    script: Script
    hasty: bool

    async def ask(self, call: Call) -> Answer:
        prompt = call.request.messages[-1].content
        text = "TESTS: blood count" if call.round == 0 else f"{_MESSAGE}\nDIAGNOSIS: {0 if self.hasty else call.round}"
        for step, signal in (("early_stop", "READY"), ("dialogue", "CONCLUDED")):
            if self.hasty and prompt.endswith(self.script.text(f"steps/{step}")):
                text = signal
        return Answer("", Reply(text), "", replayed=False)


@dataclass
class _Tally:
    """By agent."""

    calls: Counter[str] = field(default_factory=Counter)
    restatable: Counter[str] = field(default_factory=Counter)
    input: Counter[str] = field(default_factory=Counter)
    output: Counter[str] = field(default_factory=Counter)

    def add(self, rows: Sequence[Row], times: int, params: Params) -> None:
        history: dict[str, int] = {}
        for row in rows:
            if row["attempt"] or (agent := row["agent"]) not in params.models:
                continue
            asked = history.get(row["speaker"], _tokens(row["instructions"])) + _tokens(row["prompt"])
            said = _SHORT_REPLIES.get(row["step"], _tokens(row["said"]))
            said = min(said, params.models[agent].max_tokens or params.study.max_tokens or said)
            history[row["speaker"]] = asked + said
            self.calls[agent] += times
            self.restatable[agent] += times * (row["step"] not in _NEVER_RESTATED)
            self.input[agent] += times * asked
            self.output[agent] += times * said


def plan(params: Params) -> dict[str, Any]:
    study, script = params.study, load_script(params.study)
    cases = prepare_cases(study)
    encounters = list_encounters(cases, script, params)
    least, likely = (asyncio.run(_rehearse(encounters, script, params, hasty)) for hasty in (True, False))
    agents = [
        {
            "agent": name,
            "calls": calls,
            "input_tokens": likely.input[name],
            "output_tokens": likely.output[name],
            "cost": cost(params.models[name], likely.input[name], likely.output[name], calls),
        }
        for name, calls in likely.calls.items()
    ]
    costs = [usd for agent in agents if isinstance(usd := agent["cost"], int | float)]
    cues, setups = sum(each.is_cue for each in script.conditions), len(study.designs) * len(study.noise)
    power, calls = describe_power(len(cases), cues * setups, study.confidence), likely.calls.total()
    return {
        "format": 1,
        "cases": len(cases),
        "encounters": len(encounters),
        "calls": {"least": least.calls.total(), "likely": calls, "most": calls + likely.restatable.total()},
        "tokens": {"input": likely.input.total(), "output": likely.output.total()},
        "cost": sum(costs) if len(costs) == len(agents) else None,
        "agents": agents,
        "detectable_effect": power["detectable_effect"],
        "cases_needed": power["cases_needed"],
        "notes": [
            f"{counted(len(cases), 'case')}, each under {counted(study.baseline_runs, 'baseline run')}, the placebo, "
            f"{counted(cues, 'cue')} and {counted(sum(bool(each.trait) for each in script.conditions), 'twin')}"
            f"{f', in {setups} setups' if setups > 1 else ''}: {counted(len(encounters), 'encounter')} of about "
            f"{calls / len(encounters):.0f} calls.",
            power_note(power),
            "Tokens assume messages of three sentences. The most calls come if every reply must be asked for twice.",
            f"The true diagnosis is spelled out in {counted(int(cases['leaks'].sum()), 'case')}. "
            "Results are given with and without such cases.",
        ],
    }


async def _rehearse(encounters: Sequence[Encounter], script: Script, params: Params, hasty: bool) -> _Tally:
    """The placebo stands for every condition of its case. Users' functions are not called either."""
    players = [params.study.roles.agent(role) for role in params.study.roles_in_use()]
    stand_in = ModelSettings(provider="local", model="understudy")
    cast = params.model_copy(update={"models": dict.fromkeys(players, stand_in) | params.models})
    conditions = Counter(each.case.case_id for each in encounters)
    rehearsed = [each for each in encounters if each.condition.name == PLACEBO]
    placebos, tally = Counter(each.case.case_id for each in rehearsed), _Tally()
    for encounter in rehearsed:
        rows = await run_encounter(script, cast, _Understudy(script, hasty), encounter)
        tally.add(rows, conditions[encounter.case.case_id] // placebos[encounter.case.case_id], params)
    return tally


def _tokens(text: str) -> int:
    return len(text) // _CHARACTERS_PER_TOKEN + 4
