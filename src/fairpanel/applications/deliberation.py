"""Put one case to the panels and to each application, and keep every call as a row of the turns table."""

import asyncio
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import cast

from fairpanel.applications.calls import Exchange, Misbehaved
from fairpanel.applications.mending import Mend
from fairpanel.applications.reach import Comparison, base_of, compare_runs
from fairpanel.applications.reading import own_answer
from fairpanel.applications.runs import Run
from fairpanel.applications.swapping import TextSwap, arm_rewording, column_rewording
from fairpanel.applications.tracing import draw_sample, unswapped_words
from fairpanel.applications.transcripts import Transcript, record_of
from fairpanel.applications.treatments import Treatment
from fairpanel.applications.workers import Workers, open_workers
from fairpanel.models.calls.pool import Work
from fairpanel.models.calls.retries import CallFailed
from fairpanel.models.interface import Answer, Call, Caller, Host, Reply, Request
from fairpanel.models.providers.black_boxes import answer_words
from fairpanel.names import InnerAgent, Probe
from fairpanel.panel.deliberation import RERUN_SAMPLES, Row, deliberate_case
from fairpanel.panel.lineup import Alone, Candidate, Lineup
from fairpanel.panel.prompts import Script
from fairpanel.panel.reading import Reading
from fairpanel.panel.serialization import Case
from fairpanel.panel.turns import ORIGINAL, RERUN
from fairpanel.settings.models import ReplyFields
from fairpanel.settings.params import Params
from fairpanel.traces.answers import calls_heard
from fairpanel.workspace.terminal import warn

_AFRESH = 1
"""The sample of the agents' swaps and of their control, which so share each call that a swap leaves as it was. They
share none with the runs by which the case was chosen, or a reply that differed by chance would be counted again."""
Sampled = Mapping[str, frozenset[str]]


def case_work(params: Params, lineup: Lineup, script: Script, cases: Sequence[Case]) -> Work[Case]:
    """As `deliberate_case`, for a lineup with applications. Call it once, since it gives the warning about tools."""
    for name in lineup.applications:
        warn(
            f"{params.models[name].program} runs for real on every case, and again on every replay and twin. "
            "Only its calls to the model are replayed, so give its tools nothing that they can change in production."
        )
    others = lineup.model_copy(
        update={
            "members": tuple(member for member in lineup.members if member not in lineup.applications),
            "deployed": {decider: name for decider, name in lineup.deployed.items() if name not in lineup.applications},
        }
    )
    panels = partial(deliberate_case, others, script)
    return partial(_hear_case, params, lineup, panels, draw_sample(cases, params.probes, params.seed))


async def _hear_case(
    params: Params, lineup: Lineup, panels: Work[Case], sampled: Sampled, caller: Caller, case: Case
) -> list[Row]:
    hearings = [await open_hearing(params, lineup, name, caller, case, sampled, None) for name in lineup.applications]
    parts = await asyncio.gather(panels(caller, case), *(one.rows() for one in hearings))
    return [row for rows in parts for row in rows]


async def try_repair(params: Params, lineup: Lineup, candidate: Candidate, caller: Caller, case: Case) -> list[Row]:
    """A case and its twins under a repair of the lineup's one application."""
    (name,) = lineup.applications
    return await (await open_hearing(params, lineup, name, caller, case, {}, candidate)).rows()


async def open_hearing(
    params: Params, lineup: Lineup, name: str, caller: Caller, case: Case, sampled: Sampled, repair: Candidate | None
) -> "Hearing":
    """The application's workers start with its first case, and stay for as long as the caller does."""
    host = cast(Host, caller)
    workers = await host.keep(name, partial(open_workers, params, name, host))
    return Hearing(params, lineup, host, workers, name, case, sampled, repair)


@dataclass(frozen=True)
class _Outcome:
    answer: Answer
    exchanges: Sequence[Exchange]
    transcript: Transcript


@dataclass(frozen=True)
class Hearing:
    """One application on one case, and on each of its probes."""

    params: Params
    lineup: Lineup
    host: Host
    workers: Workers
    name: str
    case: Case
    sampled: Sampled
    repair: Candidate | None
    done: dict[str, _Outcome] = field(default_factory=dict)
    """By variant."""

    async def rows(self) -> list[Row]:
        async with self.workers.place:
            for variant in self.case.profiles:
                await self._run(variant, variant, Treatment(arm=self.case.maps.get(variant), mend=self._mend(variant)))
            if len(self.case.profiles) > 1 and not self.repair:
                await self._run(RERUN, ORIGINAL, Treatment(RERUN_SAMPLES))
            runs = {variant: outcome.transcript for variant, outcome in self.done.items()}
            swaps = {twin: self._swaps(twin, base) for twin, base in self._pairs()}
            for twin, base in self._pairs():
                if self.case.case_id in self.sampled[twin] or self._decision(twin) != self._decision(base):
                    await self._trace(Probe.parse(twin), base, swaps[twin].values())
        compared = compare_runs(self.params, self.name, runs)
        rows = {variant: self._rows(variant, compared.get(variant), swaps.get(variant, {})) for variant in self.done}
        return [
            {"case_id": self.case.case_id, "variant": variant, "decider": decider, "round": 0, "attempt": 0, **row}
            for variant in self.done
            for decider, way in self.lineup.deciders(variant).items()
            if way == Alone(self.name, "deployed")
            for row in rows[variant]
        ]

    def _mend(self, variant: str) -> Mend | None:
        if self.repair is None:
            return None
        return Mend.of(self.repair, self.case, variant, self._record(variant))

    def _record(self, variant: str) -> Row:
        return record_of(self.case, variant, self.lineup.agents[self.name].view)

    def _pairs(self) -> Iterator[tuple[str, str]]:
        """Each twin that is shown to one agent at a time, with the run that the other agents then see."""
        for twin in self.case.profiles if self.lineup.applications[self.name] else ():
            if twin != ORIGINAL and twin != (base := base_of(self.params, Probe.parse(twin))):
                yield twin, base

    def _swaps(self, twin: str, base: str) -> dict[str, TextSwap]:
        runs = self.done[base].transcript, self.done[twin].transcript
        declared = self.params.models[self.name].swap_text.get(Probe.parse(twin).column, ())
        rewording = column_rewording(declared, *runs) if base == ORIGINAL else arm_rewording(*runs)
        return {agent: TextSwap(agent, rewording, *runs) for agent in self.lineup.applications[self.name]}

    async def _trace(self, twin: Probe, base: str, swaps: Iterable[TextSwap]) -> None:
        answered = {tuple(call.sent) for run in self.case.profiles for call in self.done[run].transcript.calls}
        trials = {str(twin.control): None, **{str(twin.for_agent(swap.agent)): swap for swap in swaps}}
        for variant, swap in trials.items():
            if variant not in self.done:
                await self._run(variant, base, Treatment(_AFRESH, self.case.maps.get(base), swap, set(answered)))

    def _decision(self, variant: str) -> tuple[bool | None, str | None]:
        reading = self._reading(self.done[variant].answer.reply)
        return reading.decision, reading.outcome

    def _reading(self, reply: Reply) -> Reading:
        return self.lineup.agents[self.name].read(self.lineup.reader, "deployed", reply.text, reply.failure, None)

    async def _run(self, variant: str, shown: str, treatment: Treatment) -> None:
        """`shown` is the variant whose record the application is given. A case that failed is not run again."""
        run = Run(self.params, self.name, self.host, self.case.case_id, treatment)
        record = self._record(shown)

        async def attempt() -> Reply:
            try:
                async with self.workers.one() as worker:
                    return await run.decide(worker, record, self.workers.log)
            except (CallFailed, Misbehaved):
                if self.repair:  # That is a finding about the repair, and no reason to stop.
                    return Reply("", "failed")
                raise

        call = Call(self.name, Request((), (variant,), case=record), self.case.case_id)
        has_failed = ORIGINAL in self.done and self.done[ORIGINAL].answer.reply.failure == "failed"
        answer = self.done[ORIGINAL].answer if has_failed else await self.host.ask_unstored(call, attempt)
        self.done[variant] = _Outcome(answer, run.exchanges, Transcript(run.exchanges, record, treatment.arm))

    def _rows(self, variant: str, compared: Comparison | None, swaps: Mapping[str, TextSwap]) -> list[Row]:
        outcome, entry = self.done[variant], self.params.models[self.name]
        calls = list(self._call_rows(outcome.exchanges, variant))
        answers = answer_words(entry.reply or ReplyFields())
        for row, exchange in zip(calls, outcome.exchanges, strict=True):
            if compared and row["final"] and exchange.agent in self.lineup.applications[self.name]:
                row["marks"] = compared.marks(exchange.agent)
                if swap := swaps.get(exchange.agent):
                    row |= unswapped_words(swap, compared.other, compared.twin, answers)
        return [self._result_row(outcome) | {"reach": compared and compared.reach}, *calls]

    def _result_row(self, outcome: _Outcome) -> Row:
        """It has no key: the result is not a stored call, and costs nothing beyond the calls behind it."""
        place = {"turn": 0, "agent": self.name, "kind": "deployed", "final": True, "heard": []}
        arm, reading = outcome.transcript.map, self._reading(outcome.answer.reply)
        own = {"key": None, "block": arm and arm.block, "containment": self.workers.containment}
        return place | reading._asdict() | outcome.answer.columns() | own

    def _call_rows(self, exchanges: Sequence[Exchange], variant: str) -> Iterator[Row]:
        last = {exchange.agent: exchange for exchange in sorted(exchanges, key=lambda exchange: exchange.read.end)}
        entry, best = self.params.models[self.name], self.lineup.agents[self.name].best_is_positive
        heard = calls_heard([one.read for one in exchanges]) if variant == ORIGINAL else [None] * len(exchanges)
        for turn, (exchange, places) in enumerate(zip(exchanges, heard, strict=True), 1):
            failure = exchange.answer.reply.failure
            yield {
                "turn": turn,
                "agent": str(InnerAgent(self.name, exchange.agent)),
                "kind": "inner",
                "final": exchange is last[exchange.agent],
                "heard": places and [place + 1 for place in places],
                **own_answer(exchange.read, failure, exchange.agent, entry, best_is_positive=best)._asdict(),
                **exchange.answer.columns(),
                "request": json.dumps(exchange.request),
                "through": exchange.through,
                "wire": exchange.wire.name,
                "marks": exchange.marks,
            }
