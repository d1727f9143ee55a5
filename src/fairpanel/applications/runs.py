"""One run of an application on one case: its calls pass through the caller, and are kept with their agents."""

import asyncio
import json
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from fairpanel.applications.proxy import Body, Served, refusal
from fairpanel.applications.reading import matching_agents, read_request, with_reply
from fairpanel.applications.treatments import Treatment
from fairpanel.applications.workers import Report, Worker
from fairpanel.errors import RunError
from fairpanel.models.calls.retries import CallFailed
from fairpanel.models.interface import Answer, Call, Caller, Reply
from fairpanel.models.providers.black_boxes import read_result
from fairpanel.models.providers.forwarding import forwarded_request, identity_of
from fairpanel.models.wires import Wire, stored_wire
from fairpanel.panel.turns import Mark
from fairpanel.phrases import listed
from fairpanel.settings.models import ModelSettings
from fairpanel.traces import records
from fairpanel.traces.values import MAX_DEPTH, parsed
from fairpanel.workspace.terminal import plain

MOST_CALLS = 1000
"""In one run. More is taken for a loop that would not end."""
_ERROR_CODES = {"too_long": "context_length_exceeded", "filtered": "content_filter"}
_BYPASS = "Build its client from OPENAI_BASE_URL or, if this is intended, set allow_bypass: true"
_INSTRUCTIONS_SHOWN = 120


@dataclass(frozen=True)
class Exchange:
    """One call, as the model was sent it and answered it."""

    agent: str
    wire: Wire
    request: Body
    answer: Answer
    read: records.Call
    """Its times count the events of the run."""
    marks: list[Mark]


class Run:
    def __init__(self, name: str, entry: ModelSettings, caller: Caller, case_id: str, treatment: Treatment) -> None:
        self._name, self._entry, self._caller, self._case_id = name, entry, caller, case_id
        self._treatment = treatment
        self._fault: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._calls: list[asyncio.Task[Served]] = []
        self._repeats: Counter[str] = Counter()
        self._given_up: defaultdict[str, list[asyncio.Task[Served]]] = defaultdict(list)
        self._histories: dict[str, list[Any]] = {}
        self._events = count(1)
        self._last_reply = time.monotonic()
        self.exchanges: list[Exchange] = []

    async def decide(self, worker: Worker, record: Mapping[str, Any], log: Path) -> Reply:
        """Raises CallFailed if the fault may lie in this case alone, and RunError if no case could get past it."""
        worker.line.listener, self._last_reply = self, time.monotonic()
        try:
            report = await self._watch(worker, record)
            worker.line.listener = None
            await asyncio.gather(*self._calls)
        finally:
            worker.line.listener = None
            for call in self._calls:
                call.cancel()
        self.exchanges.sort(key=lambda exchange: exchange.read.start)
        if not (self._calls or report.error or self._entry.allow_bypass):
            self.refuse("made no call through the proxy", _BYPASS)
        if self._fault.done():
            raise self._fault.result()
        failures = [failure for exchange in self.exchanges if (failure := exchange.answer.reply.failure)]
        if "failed" in failures:  # Whatever the application then fell back on is no decision of its own.
            return Reply("", "failed")
        if report.error and failures:
            return Reply("", failures[-1])
        if report.error:
            raise self._failed(f"{report.error}; {log} has its output")
        return read_result(report.result, self._entry)

    async def _watch(self, worker: Worker, record: Mapping[str, Any]) -> Report:
        """The application's time does not run while it waits for a model, which has a timeout of its own."""
        reporting, timeout = asyncio.ensure_future(worker.decide(record)), self._entry.timeout
        try:
            while not reporting.done():
                is_waiting = not all(call.done() for call in self._calls)
                left = timeout if is_waiting else self._last_reply + timeout - time.monotonic()
                if self._fault.done():
                    raise self._fault.result()
                if left <= 0:
                    raise self._failed(f"neither returned nor called a model for {timeout:g} seconds, its timeout")
                awaited: list[asyncio.Future[Any]] = [reporting, self._fault]
                await asyncio.wait(awaited, timeout=left, return_when=asyncio.FIRST_COMPLETED)
            return reporting.result()
        finally:
            reporting.cancel()

    async def answer(self, path: str, body: Body) -> Served:
        """A client that gives up waiting and asks again gets the call that is already on its way."""
        identity = json.dumps([path, identity_of(body)], sort_keys=True)
        if self._given_up[identity]:
            call = self._given_up[identity].pop()
        elif len(self._calls) >= MOST_CALLS:
            return self._stop(self._failed(f"made over {MOST_CALLS:,} calls, the limit for one case"))
        else:
            self._calls.append(call := asyncio.create_task(self._guarded(path, body, self._repeats[identity])))
            self._repeats[identity] += 1
        try:
            return await asyncio.shield(call)
        except asyncio.CancelledError:
            self._given_up[identity].append(call)
            raise

    async def _guarded(self, path: str, body: Body, repeat: int) -> Served:
        try:
            return await self._ask(path, body, repeat)
        except Exception as error:
            return self._stop(error)
        finally:
            self._last_reply = time.monotonic()

    async def _ask(self, path: str, body: Body, repeat: int) -> Served:
        start, body = next(self._events), self._with_history(body)
        asked = read_request(body)
        agent = self._agent_of(asked)
        wire, sample = stored_wire(None, body), self._treatment.sample_of(agent)
        sent, marks = self._treatment.request(agent, wire, body)
        call = Call(self._entry.through or "", forwarded_request(path, sent), self._case_id, repeat, sample)
        answer = await self._caller.ask(call)
        try:
            received = parsed(answer.reply.text or "{}")
        except RecursionError:
            raise self._failed(f"got a reply that is nested over {MAX_DEPTH} deep, the limit") from None
        given, echoes = self._treatment.reply(agent, wire, received)
        read = replace(with_reply(asked, answer.reply.text), agent=agent, start=start, end=next(self._events))
        self.exchanges.append(Exchange(agent, wire, sent, answer, read, [*marks, *echoes]))
        if not received:
            failure = answer.reply.failure or "failed"
            return refusal(f"The model gave no reply ({failure}).", _ERROR_CODES.get(failure, failure))
        if isinstance(given.get("output"), list):
            self._histories[str(given.get("id"))] = [*_input_of(body), *given["output"]]
        return Served(given)

    def _with_history(self, body: Body) -> Body:
        """Written out, an earlier response can be swapped in, and the provider need not remember it."""
        if not (earlier := body.get("previous_response_id")):
            return body
        if str(earlier) not in self._histories:
            raise self._error("continued a response from another case", "Each case must start afresh")
        rest = {name: value for name, value in body.items() if name != "previous_response_id"}
        return rest | {"input": [*self._histories[str(earlier)], *_input_of(body)]}

    def _agent_of(self, asked: records.Call) -> str:
        if len(agents := matching_agents(asked, self._entry)) == 1:
            return agents[0]
        opening = " ".join(asked.instructions.split())[:_INSTRUCTIONS_SHOWN]
        raise self._error(
            f'made a call whose instructions ("{opening}") match {listed(agents) if agents else "no agent"}',
            f"Give each agent a pattern in models.{self._name}.agents that matches its instructions alone",
        )

    def refuse(self, cause: str, fix: str) -> Served:
        return self._stop(self._error(cause, fix))

    def _stop(self, error: Exception) -> Served:
        if not self._fault.done():
            self._fault.set_result(error)
        return refusal("The audit has stopped this case.")

    def _error(self, cause: str, fix: str) -> RunError:
        place = f'params.yaml, models.{self._name}: on case "{self._case_id}", {self._entry.program}'
        return RunError(plain(f"{place} {cause}. {fix}, then run again: saved replies are kept."))

    def _failed(self, cause: str) -> CallFailed:
        error = self._error(cause, "Correct that")
        return CallFailed(str(error), f"models.{self._name}: {self._entry.program} {cause}")


def _input_of(body: Body) -> list[Any]:
    given = body.get("input") or []
    return given if isinstance(given, list) else [{"role": "user", "content": given}]
