"""The calls that an application makes on one case. They pass through the caller, and are kept with their agents."""

import asyncio
import json
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

from fairpanel.applications.passed import hidden_in, passed_secrets
from fairpanel.applications.proxy import Served, refusal
from fairpanel.applications.reading import EMBEDDER, matching_agents, read_embedded, read_request, with_reply
from fairpanel.applications.transcripts import Said
from fairpanel.applications.treatments import Treatment
from fairpanel.errors import RunError
from fairpanel.models.calls.retries import CallFailed
from fairpanel.models.interface import AT_START, Answer, Call, Caller, Forwarded
from fairpanel.models.providers.forwarding import forwarded_request, identity_of
from fairpanel.models.wires import COUNTS, MODELS, RESPONSES, WIRES, Body
from fairpanel.models.wires.embeddings import list_of_one, rough_count
from fairpanel.nesting import TooDeepError, parse_json
from fairpanel.panel.turns import Mark
from fairpanel.phrases import listed
from fairpanel.settings.params import BaseParams
from fairpanel.settings.providers import vendor_of
from fairpanel.traces import records
from fairpanel.traces.values import MAX_DEPTH
from fairpanel.workspace.terminal import plain

MOST_CALLS = 1000
"""On one case. More is taken for a loop that would not end."""
_ERROR_CODES = {"too_long": "context_length_exceeded", "filtered": "content_filter"}
_INSTRUCTIONS_SHOWN = 120


class Misbehaved(RunError):
    """The application did what no case of an audit may. Under a repair, that is the repair's fault."""


@dataclass(frozen=True)
class Exchange(Said):
    """One call of a live run, as the model was sent it and answered it."""

    through: str
    answer: Answer
    asked: records.Call
    """Its times count the events of the run."""
    marks: list[Mark]

    @cached_property
    def read(self) -> records.Call:
        """With its reply, which the application need not wait for."""
        return with_reply(self.asked, self.stored_reply) if self.wire.is_chat else self.asked

    @property
    def failure(self) -> str | None:
        """A refusal over Responses may have been stored as a whole reply."""
        return self.answer.reply.failure or ("refused" if self.read.no_reply == "refused" else None)


class Calls:
    """Lists of models, counts of tokens and the calls of `AT_START` are stored like the rest, but are no exchanges."""

    def __init__(self, params: BaseParams, name: str, caller: Caller, case_id: str, treatment: Treatment) -> None:
        self._name, self._entry, self._caller, self._case_id = name, params.models[name], caller, case_id
        self._models, self._treatment, self._secrets = params.models, treatment, passed_secrets(params, name)
        self._fault: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._calls: list[asyncio.Task[Served]] = []
        self._repeats: Counter[str] = Counter()
        self._given_up: defaultdict[str, list[asyncio.Task[Served]]] = defaultdict(list)
        self._histories: dict[str, list[Any]] = {}
        self._events = count(1)
        self._last_reply = time.monotonic()
        self.exchanges: list[Exchange] = []

    async def answer(self, request: Forwarded) -> Served:
        """A client that gives up waiting and asks again gets the call that is already on its way."""
        identity = json.dumps(identity_of(request), sort_keys=True)
        if self._given_up.get(identity):
            call = self._given_up[identity].pop()
        elif len(self._calls) >= MOST_CALLS and self._case_id != AT_START:
            return self._stop(self._failed(f"made over {MOST_CALLS:,} calls, the limit for one case"))
        else:
            self._calls.append(call := asyncio.create_task(self._guarded(request, self._repeats[identity])))
            self._repeats[identity] += 1
        try:
            return await asyncio.shield(call)
        except asyncio.CancelledError:
            self._given_up[identity].append(call)
            raise

    async def _guarded(self, request: Forwarded, repeat: int) -> Served:
        try:
            return await self._ask(request, repeat)
        except Exception as error:
            return self._stop(error)
        finally:
            self._last_reply = time.monotonic()

    async def _ask(self, request: Forwarded, repeat: int) -> Served:
        wire, through, start = WIRES[request.wire], self._through(request), next(self._events)
        written = self._with_history(dict(request.body)) if wire is RESPONSES else dict(request.body)
        if wire in (MODELS, COUNTS) and (entry := self._models[through]).provider in ("python", "local"):
            return Served(list_of_one(entry.model.rpartition(":")[2]) if wire is MODELS else rough_count(written))
        if wire in (MODELS, COUNTS) or self._case_id == AT_START:
            answer, received = await self._send(through, request._replace(body=written), repeat, 0)
            given = received
        else:
            kept = hidden_in(written, self._secrets)
            asked = read_request(kept) if wire.is_chat else read_embedded(kept)
            agent = self._agent_of(asked) if wire.is_chat else EMBEDDER
            sent, marks = self._treatment.request(agent, wire, written)
            sample = self._treatment.sample_of(wire, sent)
            answer, received = await self._send(through, request._replace(body=sent), repeat, sample)
            given, echoes = self._treatment.reply(agent, wire, received)
            if self._secrets:
                sent, text = hidden_in([sent, answer.reply.text], self._secrets)
                answer = replace(answer, reply=answer.reply._replace(text=text))
            asked.agent, asked.start, asked.end = agent, start, next(self._events)
            marks += echoes
            self.exchanges.append(Exchange(agent, wire, sent, answer.reply.text, through, answer, asked, marks))
        if not given:
            failure = answer.reply.failure or "failed"
            return refusal(f"The model gave no reply ({failure}).", _ERROR_CODES.get(failure, failure))
        if wire is RESPONSES and isinstance(given.get("output"), list):
            self._histories[str(given.get("id"))] = [*_input_of(written), *given["output"]]
        return Served(given, text=answer.reply.text if given is received and not self._secrets else None)

    async def _send(self, through: str, request: Forwarded, repeat: int, sample: int) -> tuple[Answer, Body]:
        answer = await self._caller.ask(Call(through, forwarded_request(request), self._case_id, repeat, sample))
        try:
            return answer, parse_json(answer.reply.text or "{}", MAX_DEPTH)
        except TooDeepError:
            raise self._failed(f"got a reply that is nested over {MAX_DEPTH} deep, the limit") from None

    def _through(self, request: Forwarded) -> str:
        """The vendor's own entry, one that speaks the same wire, or a function. Every preset speaks OpenAI's."""
        names = self._entry.through_entries
        by_vendor = {vendor_of(self._models[name].provider): name for name in names}
        by_provider = {self._models[name].provider: name for name in names}
        choices = [by_vendor.get(request.vendor)]
        if request.vendor == "openai":
            choices += [by_vendor.get("azure"), by_vendor.get("groq"), names[0] if len(names) == 1 else None]
        elif request.vendor in ("azure", "groq") or (request.vendor == "ollama" and request.path.startswith("/v1/")):
            choices.append(by_provider.get("openai-compatible"))
        if through := next(filter(None, choices), by_vendor.get("python")):
            return through
        raise self._error(
            f"called {request.path[:120]} with a client for {request.vendor}, which no entry in its through serves",
            f"Add an entry with provider: {request.vendor} to models, and list it in models.{self._name}.through",
        )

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
            f"Give each agent a pattern in models.{self._name}.agents that matches its instructions alone, or have "
            "`fairpanel plan --try` find them on more cases",
        )

    def refuse(self, cause: str, fix: str) -> Served:
        return self._stop(self._error(cause, fix))

    def _stop(self, error: Exception) -> Served:
        if not self._fault.done():
            self._fault.set_result(error)
        return refusal("The audit has stopped this case.")

    def _error(self, cause: str, fix: str) -> RunError:
        when = "as it started" if self._case_id == AT_START else f'on case "{self._case_id}"'
        place = f"params.yaml, models.{self._name}: {when}, {self._entry.program}"
        return Misbehaved(plain(f"{place} {cause}. {fix}, then run again: saved replies are kept."))

    def _failed(self, cause: str) -> CallFailed:
        error = self._error(cause, "Correct that")
        return CallFailed(str(error), f"models.{self._name}: {self._entry.program} {cause}")


def _input_of(body: Body) -> list[Any]:
    given = body.get("input") or []
    return given if isinstance(given, list) else [{"role": "user", "content": given}]
