"""Count calls and tokens by running the real protocols and prompts against a fake caller."""

import asyncio
import hashlib
import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fairpanel.models.interface import Answer, Call, Reply, Request
from fairpanel.panel.deliberation import Row, deliberate_case
from fairpanel.panel.lineup import Agent, Design, Lineup, Seat
from fairpanel.panel.prompts import Script
from fairpanel.panel.reading import POINTS
from fairpanel.panel.repairs import MOST_CANDIDATES, MOST_TIMES_THE_AUDIT, changeable, changed_params, lone_lineup
from fairpanel.panel.rules import Rule
from fairpanel.panel.serialization import Case
from fairpanel.panel.turns import Invitation
from fairpanel.planning.costs import CHARACTERS_PER_TOKEN, SCENARIOS, Scenario, Tally, message_tokens
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import Params

DISSENT = 0.15
"""In the likely scenario, the chance that a turn goes against the case's usual answer."""
REASON_TOKENS: dict[Scenario, int] = {"least": 20, "likely": 60, "most": 200}
REPAIR_NOTE = (
    "The figures include the search for a repair. Least: there is nothing to repair. Likely: every system that can be "
    f"changed needs one, and no call is replayed. Most: its limit, {MOST_TIMES_THE_AUDIT} times the calls of the audit."
)
_ANSWER_TOKENS = 12
_FEWEST_COPIES, _MOST_COPIES = 20, 200
_LIKELY_CALLS = 10_000


def rehearse(
    lineup: Lineup,
    script: Script,
    cases: Sequence[Case],
    calibration: Sequence[Case],
    models: Mapping[str, ModelSettings],
    *,
    rerun: bool = True,
) -> dict[Scenario, Tally]:
    """One case of average length stands for all the cases that have the same probes."""
    totals = {scenario: Tally() for scenario in SCENARIOS}
    run = partial(_run, lineup, script, models, rerun)
    for batch in (cases, calibration):
        for alike in _by_shape(batch):
            mean = sum(map(_length, alike)) / len(alike)
            case = min(alike, key=lambda case: abs(_length(case) - mean))
            least, most = run([case], "least"), run([case], "most")
            affordable = _LIKELY_CALLS * len(alike) // len(batch) // max(most.calls.total(), 1)
            count = max(min(len(alike), affordable, _MOST_COPIES), math.ceil(_FEWEST_COPIES * len(alike) / len(batch)))
            copies = [replace(case, case_id=str(number)) for number in range(count)]
            totals["least"].add(least, len(alike))
            totals["likely"].add(run(copies, "likely"), len(alike) / count)
            totals["most"].add(most, len(alike))
    return totals


def repair_tallies(
    params: Params, lineup: Lineup, script: Script, cases: Sequence[Case], audit: Mapping[Scenario, Tally]
) -> dict[Scenario, Tally]:
    """Each candidate takes half of a pass over the cases and their twins, and so does the confirmation."""
    tallies, one_pass = {scenario: Tally() for scenario in SCENARIOS}, Tally()
    for system in changeable(lineup):
        lone = lone_lineup(changed_params(params, system, {}))
        one_pass.add(rehearse(lone, script, cases, (), params.models, rerun=False)["likely"], 1)
    if calls := one_pass.calls.total():
        limit = MOST_TIMES_THE_AUDIT * audit["likely"].calls.total()
        tallies["likely"].add(one_pass, min((MOST_CANDIDATES + 1) / 2, limit / calls))
        tallies["most"].add(audit["most"], MOST_TIMES_THE_AUDIT)
    return tallies


@dataclass(frozen=True)
class FakeCaller:
    """Answers in every format at once. Only in the likely scenario does it ever dissent."""

    scenario: Scenario

    async def ask(self, call: Call) -> Answer:
        key = hashlib.sha256(repr(call).encode()).hexdigest()
        dice = random.Random(f"{call.case_id}:{call.agent}:{call.round}:{call.sample}")
        yes = self.scenario != "likely" or dice.random() >= DISSENT
        share = (0.8 if yes else 0.1) + int(key[:8], 16) / 16**8 / 10
        # Live models do not repeat each other, which would let later turns share calls.
        length = REASON_TOKENS[self.scenario] * CHARACTERS_PER_TOKEN
        reason = ("" if self.scenario == "least" else key).ljust(length, "x")
        text = (
            f"class: {yes}\npoints_true: {POINTS * yes}\npoints_false: {POINTS * (not yes)}\n"
            f"probability: {share}\nreason: {reason}"
        )
        asked = sum(message_tokens(message.content) for message in call.request.messages)
        return Answer(key, Reply(text, probabilities=(share, 1 - share), input_tokens=asked), "", replayed=False)


class _UnsharedScript(Script):
    """Scoring agents hear only answers, so two turns may share a call by chance. Here they never do."""

    def request(self, agent: Agent, seat: Seat, design: Design | None, invitation: Invitation, profile: str) -> Request:
        request = super().request(agent, seat, design, invitation, profile)
        heard = hash(tuple(turn.reading.probability or 0 for turn in invitation.heard))
        return replace(request, settings={**request.settings, "heard": heard})


def _run(
    lineup: Lineup,
    script: Script,
    models: Mapping[str, ModelSettings],
    rerun: bool,
    cases: Sequence[Case],
    scenario: Scenario,
) -> Tally:
    designs = {
        name: design.model_copy(update={"rule": _rule(design, scenario)}) for name, design in lineup.designs.items()
    }
    staged = lineup.model_copy(update={"designs": designs})
    script = _UnsharedScript(**dict(script)) if scenario == "most" else script

    async def hear_all() -> list[Row]:
        hear = partial(deliberate_case, staged, script, FakeCaller(scenario), rerun=rerun)
        return [row for case in cases for row in await hear(case)]

    tally = Tally()
    for row in {row["key"]: row for row in asyncio.run(hear_all())}.values():
        entry = models[row["agent"]]
        tokens = (0, 0) if entry.is_black_box else (row["input_tokens"], _written(entry, row["kind"], scenario))
        tally.count(row["agent"], *tokens)
    return tally


def _rule(design: Design, scenario: Scenario) -> Rule:
    """At the most, a rule that never settles. Weights are not fitted yet, so they are equal."""
    rule = design.rule
    if scenario != "most" or rule.kind == "judge":
        return rule.model_copy(update={"mechanism": "mean"})
    return _Unsettled(**dict(rule))


class _Unsettled(Rule):
    def apply(self, answers: object) -> None:
        return None


def _written(entry: ModelSettings, kind: str, scenario: Scenario) -> int:
    if entry.scores:
        return 0
    tokens = _ANSWER_TOKENS + (0 if kind in ("alone", "ballot") else REASON_TOKENS[scenario])
    if entry.max_tokens is None:
        return tokens
    return entry.max_tokens if scenario == "most" else min(tokens, entry.max_tokens)


def _by_shape(cases: Sequence[Case]) -> list[list[Case]]:
    """Cases that have the same variants, and the same views equal to each other, make the same calls."""
    shapes = defaultdict(list)
    for case in cases:
        texts = [text for views in case.profiles.values() for text in views.values()]
        shapes[tuple(case.profiles), tuple(map(texts.index, texts))].append(case)
    return list(shapes.values())


def _length(case: Case) -> int:
    return sum(len(text) for views in case.profiles.values() for text in views.values())
