"""Put one case to the panels and to each application, and keep every call as a row of the turns table."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from fairpanel.applications.calls import Exchange
from fairpanel.applications.reading import own_answer
from fairpanel.applications.runs import Run
from fairpanel.applications.swapping import TextSwap
from fairpanel.applications.treatments import Treatment
from fairpanel.applications.workers import Workers, open_workers
from fairpanel.models.calls.pool import Work
from fairpanel.models.interface import Answer, Call, Caller, Host, Reply, Request
from fairpanel.names import InnerAgent, Probe
from fairpanel.panel.deliberation import RERUN_SAMPLES, Row, deliberate_case
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.prompts import Script
from fairpanel.panel.serialization import Case, record_view
from fairpanel.panel.turns import ORIGINAL, RERUN
from fairpanel.settings.params import Params
from fairpanel.traces.answers import who_was_heard
from fairpanel.workspace.terminal import console

_AFRESH = 1
"""The sample of an agent's swap and of its control, which so share each call that the swap leaves as it was."""


def case_work(params: Params, lineup: Lineup, script: Script) -> Work[Case]:
    """As `deliberate_case`, for a lineup with applications. Call it once, since it gives the warning about tools."""
    for name in lineup.applications:
        warning = (
            f"Warning: {params.models[name].program} runs for real on every case, and again on every replay and twin. "
            "Only its calls to the model are replayed, so give its tools nothing that they can change in production."
        )
        console(stderr=True).print(warning, soft_wrap=True)
    return partial(_hear_case, params, lineup, script)


async def _hear_case(params: Params, lineup: Lineup, script: Script, caller: Caller, case: Case) -> list[Row]:
    host, hearings = cast(Host, caller), []
    for name in lineup.applications:
        workers = await host.keep(name, partial(open_workers, params, name, host))
        hearings.append(_Hearing(params, lineup, host, workers, name, case))
    others = lineup.model_copy(
        update={
            "members": tuple(member for member in lineup.members if member not in lineup.applications),
            "deployed": {decider: name for decider, name in lineup.deployed.items() if name not in lineup.applications},
        }
    )
    parts = await asyncio.gather(deliberate_case(others, script, caller, case), *(one.rows() for one in hearings))
    return [row for rows in parts for row in rows]


@dataclass(frozen=True)
class _Outcome:
    answer: Answer
    exchanges: Sequence[Exchange]

    def requests_of(self, agent: str) -> list[dict[str, Any]]:
        return [exchange.request for exchange in self.exchanges if exchange.agent == agent]


@dataclass(frozen=True)
class _Hearing:
    """One application on one case, and on each of its probes."""

    params: Params
    lineup: Lineup
    host: Host
    workers: Workers
    name: str
    case: Case

    async def rows(self) -> list[Row]:
        outcomes: dict[str, _Outcome] = {}
        async with self.workers.place():
            for variant, shown, treatment in self._runs(outcomes):
                has_failed = ORIGINAL in outcomes and outcomes[ORIGINAL].answer.reply.failure == "failed"
                outcomes[variant] = (
                    _Outcome(outcomes[ORIGINAL].answer, ())
                    if has_failed
                    else await self._run(variant, shown, treatment)
                )
        return [
            {"case_id": self.case.case_id, "variant": variant, "decider": decider, "round": 0, "attempt": 0, **row}
            for variant, outcome in outcomes.items()
            for decider, name in self.lineup.black_boxes(variant).items()
            if name == self.name
            for row in (self._result_row(outcome.answer), *self._call_rows(outcome.exchanges, variant))
        ]

    def _runs(self, done: dict[str, _Outcome]) -> Iterator[tuple[str, str, Treatment]]:
        """Each variant, the variant whose record the application is given, and how its calls are treated."""
        yield from ((variant, variant, Treatment()) for variant in self.case.profiles)
        twins = [variant for variant in self.case.profiles if variant != ORIGINAL]
        if not twins:
            return
        yield RERUN, ORIGINAL, Treatment(RERUN_SAMPLES)
        for agent in self.lineup.applications[self.name]:
            yield str(Probe("agent_control", agent=agent)), ORIGINAL, Treatment(_AFRESH, agent)
            for twin in twins:
                column, record, swapped = Probe.parse(twin).column, self._record(ORIGINAL), self._record(twin)
                changes = {str(value): str(swapped[name]) for name, value in record.items() if value != swapped[name]}
                pairs = self.params.models[self.name].swap_text[column]
                swap = TextSwap(pairs, changes, done[ORIGINAL].requests_of(agent), done[twin].requests_of(agent))
                yield str(Probe("agent_swap", column, agent=agent)), ORIGINAL, Treatment(_AFRESH, agent, swap)

    def _record(self, variant: str) -> dict[str, Any]:
        view = record_view(self.lineup.agents[self.name].view)
        return {**json.loads(self.case.profiles[variant][view]), "case_id": self.case.case_id}

    async def _run(self, variant: str, shown: str, treatment: Treatment) -> _Outcome:
        run = Run(self.params, self.name, self.host, self.case.case_id, treatment)
        record = self._record(shown)

        async def attempt() -> Reply:
            async with self.workers.one() as worker:
                return await run.decide(worker, record, self.workers.log)

        call = Call(self.name, Request((), (variant,), case=record), self.case.case_id)
        return _Outcome(await self.host.ask_unstored(call, attempt), run.exchanges)

    def _result_row(self, answer: Answer) -> Row:
        """It has no key: the result is not a stored call, and costs nothing beyond the calls behind it."""
        reply = answer.reply
        reading = self.lineup.agents[self.name].read(self.lineup.reader, "deployed", reply.text, reply.failure, None)
        place = {"turn": 0, "agent": self.name, "kind": "deployed", "final": True, "heard": []}
        return place | reading._asdict() | answer.columns() | {"key": None, "containment": self.workers.containment}

    def _call_rows(self, exchanges: Sequence[Exchange], variant: str) -> Iterator[Row]:
        last = {exchange.agent: exchange for exchange in sorted(exchanges, key=lambda exchange: exchange.read.end)}
        entry, best = self.params.models[self.name], self.lineup.agents[self.name].best_is_positive
        for turn, exchange in enumerate(exchanges, 1):
            failure = exchange.answer.reply.failure
            yield {
                "turn": turn,
                "agent": str(InnerAgent(self.name, exchange.agent)),
                "kind": "inner",
                "final": exchange is last[exchange.agent],
                "heard": _heard(exchange, exchanges) if variant == ORIGINAL else None,
                **own_answer(exchange.read, failure, exchange.agent, entry, best_is_positive=best)._asdict(),
                **exchange.answer.columns(),
                "request": json.dumps(exchange.request),
                "through": exchange.through,
                "wire": exchange.wire.name,
                "marks": exchange.marks,
            }


def _heard(listener: Exchange, exchanges: Sequence[Exchange]) -> list[int] | None:
    """The turns of other agents whose replies are in this call's prompt."""
    found = [who_was_heard([listener.read], [other.read]) for other in exchanges]
    return None if None in found else [turn for turn, agents in enumerate(found, 1) if agents]
