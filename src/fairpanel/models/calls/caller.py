"""Answer each call from the store, or send it once and save the reply before anyone sees it."""

import asyncio
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, cast

from fairpanel.errors import RunError
from fairpanel.models.calls.budget import Account, check_prices
from fairpanel.models.calls.cautions import Watch
from fairpanel.models.calls.context import Context, Send, may_cut
from fairpanel.models.calls.failing_cases import FailingCases
from fairpanel.models.calls.former_keys import adopt_reply
from fairpanel.models.calls.keys import Keys
from fairpanel.models.calls.limits import Limits, admission_by_endpoint
from fairpanel.models.calls.prices import priced_as
from fairpanel.models.calls.retries import Abandoned, CallFailed, Sender
from fairpanel.models.failures import Rejected
from fairpanel.models.interface import AT_START, Answer, Call, Host, Reply, Request, T
from fairpanel.models.providers.backends import build_backend, check_present
from fairpanel.models.providers.other_answers import OtherAnswers
from fairpanel.models.store.interface import Store, decode, encode, is_no_answer
from fairpanel.models.store.opening import open_store
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import BaseParams
from fairpanel.workspace.terminal import plain


@asynccontextmanager
async def open_caller(params: BaseParams, *, run: str | None = None) -> AsyncIterator[Host]:
    """A caller for the agents in `params`. It reads no key and loads no model until a reply is missing.

    Callers that share a `run` name do not count each other's replies as replayed. If the block fails, replies that
    are on their way are still awaited and saved; if it is interrupted, they are dropped. A call that fails for one
    case is answered as `failed`, so that the others can finish: leaving the block then raises RunError, unless
    `calls.skip_failing_cases` allows it.
    """
    async with open_store(params.calls) as store, AsyncExitStack() as backends:
        failing = FailingCases(params.calls, store, run)
        caller = _StoreCaller(params, store, backends, failing, run or uuid.uuid4().hex)
        await failing.begin()
        try:
            yield caller
        except Exception:
            await caller.finish_calls_in_flight()
            raise
        else:
            await caller.finish_calls_in_flight()
            await failing.conclude()
        finally:
            await caller.drop_calls()


def _received(key: str, reply: Reply) -> Answer:
    return Answer(key, reply, datetime.now(UTC).isoformat(timespec="seconds"), replayed=False)


class _StoreCaller:
    def __init__(
        self, params: BaseParams, store: Store, backends: AsyncExitStack, failing: FailingCases, run: str
    ) -> None:
        self._params, self._store, self._backends, self._run = params, store, backends, run
        self._admissions = admission_by_endpoint(params)
        self._account = Account(params, store)
        self._keys: dict[str, Keys] = {}
        self._senders: dict[str, Sender] = {}
        self._contexts: defaultdict[str, Context] = defaultdict(partial(Context, store, run))
        self._connecting = asyncio.Lock()
        self._kept: dict[str, Any] = {}
        self._keeping = asyncio.Lock()
        self._fetches: dict[str, asyncio.Task[Answer | None]] = {}
        self._on_the_wire: set[str] = set()
        self._failing = failing
        self._watch = Watch(params.models)
        self._other_answers = OtherAnswers()
        self._replayed_any = False
        self._stopping = asyncio.Event()
        self._failure: Exception = RunError("The caller is closed.")

    async def ask(self, call: Call) -> Answer:
        key, entry = self._key(call), self._params.models[call.agent]
        if key not in self._fetches and (answer := await self._stored(key, call)):
            self._replayed_any |= answer.replayed
        else:
            answer = await self._join_fetch(key, call)
        if call.case_id != AT_START:
            self._failing.note(call, answer)
        elif self._failing.held(key):
            raise self._failure
        if call.request.forwarded:  # An application may ask for several models, and its prompts are not plain text.
            return answer
        if entry.is_remote_chat:
            answer = replace(answer, prompt_characters=call.request.characters)
            self._contexts[call.agent].note(answer.reply)
        elif entry.is_black_box:
            answer = replace(answer, reply=self._other_answers.named(call, entry, answer.reply))
        self._watch.answered(call.agent, answer)
        return answer

    async def ask_unstored(self, call: Call, attempt: Callable[[], Awaitable[Reply]]) -> Answer:
        if self._stopping.is_set():
            raise self._failure
        key = self._key(call)
        try:
            answer = _received(key, await attempt())
        except CallFailed as failed:
            answer = _received(key, Reply("", "failed"))
            if general := self._failing.add(call, answer, encode(answer, self._run), failed):
                self._stop(general)
                raise general from None
        except Exception as error:
            self._stop(error)
            raise
        if answer.reply.failure == "failed":
            return answer
        self._failing.note(call, answer)
        await self._failing.recovered(call.agent)
        return replace(answer, reply=self._other_answers.named(call, self._params.models[call.agent], answer.reply))

    async def keep(self, name: str, opener: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        async with self._keeping:
            if self._stopping.is_set():
                raise self._failure
            if name not in self._kept:
                try:
                    self._kept[name] = await self._backends.enter_async_context(opener())
                except Exception as error:
                    self._stop(error)
                    raise
            return cast(T, self._kept[name])

    def _key(self, call: Call) -> str:
        if (keys := self._keys.get(call.agent)) is None:
            keys = self._keys[call.agent] = Keys(call.agent, self._params.models[call.agent], self._params.replicate)
        return keys.key(call)

    async def _join_fetch(self, key: str, call: Call) -> Answer:
        if self._stopping.is_set():
            raise self._failure
        if key not in self._fetches:
            # The call is a task of its own, so that it is saved even if whoever asked for it is cancelled.
            self._fetches[key] = asyncio.create_task(self._fetch(key, call))
        if (answer := await asyncio.shield(self._fetches[key])) is None:
            raise self._failure
        return answer

    async def _stored(self, key: str, call: Call) -> Answer | None:
        """Offline, a reply that would be asked for again stands as the non-decision that it is."""
        if answer := self._failing.held(key):
            return answer
        entry = self._params.models[call.agent]
        record = await self._store.get(key) or await adopt_reply(self._store, self._keys[call.agent], entry, call)
        answer = decode(record, self._run)
        if answer is None or self._params.calls.offline:
            return answer
        if is_no_answer(answer.reply, self._request(call), entry):
            self._failing.asked_again(key)
            return None
        return answer

    def _request(self, call: Call) -> Request:
        settings = self._keys[call.agent].settings(call)
        return call.request if settings is call.request.settings else replace(call.request, settings=settings)

    async def _fetch(self, key: str, call: Call) -> Answer | None:
        """None if the run must stop, which is known before the next call is let through."""
        try:
            sender = self._senders.get(call.agent) or await self._connect(call)
            await sender.limits.admission.enter(call.agent)
            try:
                async with self._store.claim(key):
                    return await self._stored(key, call) or await self._send(key, call, sender)
            finally:
                sender.limits.admission.leave(call.agent)
        except Exception as error:
            self._stop(error)
            return None
        finally:
            self._on_the_wire.discard(key)
            del self._fetches[key]

    async def _send(self, key: str, call: Call, sender: Sender) -> Answer:
        entry = self._params.models[call.agent]
        request = self._request(call)
        if request.forwarded and self._params.calls.budget.usd is not None:
            entry = priced_as(entry, request.forwarded.model)
        if self._stopping.is_set():
            raise Abandoned
        async with sender.limits.in_flight():
            send = partial(self._send_within_budget, key, entry, sender, self._failing.attempts(call, entry))
            try:
                if may_cut(entry):
                    reply = await self._send_whole(key, call.agent, request, send)
                else:
                    reply = await send(request)
                answer = _received(key, reply)
                await self._store.put(encode(answer, self._run))
                await self._failing.recovered(call.agent)
            except CallFailed as failed:
                answer = _received(key, failed.reply or Reply("", "failed"))
                if general := self._failing.add(call, answer, encode(answer, self._run), failed):
                    self._stop(general)
            except Exception as error:
                self._stop(error)
                raise
        return answer

    async def _send_whole(self, key: str, agent: str, request: Request, send: Send) -> Reply:
        try:
            return await self._contexts[agent].whole_reply(key, request, send)
        except Rejected as cut:
            raise self._senders[agent].failed(cut, f". {cut.fix}") from None

    async def _send_within_budget(
        self, key: str, entry: ModelSettings, sender: Sender, attempts: int, request: Request, only_count: bool = False
    ) -> Reply:
        async def settle(billed: Reply | None) -> None:
            if reserved:
                await self._account.settle(entry, reserved, billed)
            if billed:
                await sender.limits.answered(request, billed)

        reserved = await self._account.reserve(entry, request)
        if entry.provider != "local":
            self._on_the_wire.add(key)
        try:
            reply = await sender.send(request, int(key[:15], 16), attempts, only_count=only_count)
        except CallFailed as failed:
            await settle(failed.reply)
            raise
        except Exception as error:
            self._stop(error)
            await settle(None)
            raise
        await settle(reply)
        return reply

    async def _connect(self, call: Call) -> Sender:
        """Before the first paid call, set up every agent, so that no mistake in one is found after paying another."""
        params = self._params
        if params.calls.offline:
            raise RunError(
                f"params.yaml, calls.offline: the call store has no reply of {call.agent} to case "
                f'"{plain(call.case_id)}" in round {call.round}. '
                "Fetch the earlier run with `dvc pull`, or turn offline off to send the call."
            )
        async with self._connecting:
            if self._stopping.is_set():
                raise Abandoned
            if call.agent not in self._senders:
                free = params.models[call.agent].provider == "local"
                called = [name for agent in params.agents() for name in params.models[agent].through_entries or [agent]]
                wanted = dict.fromkeys([call.agent] if free else [*called, call.agent])
                await self._set_up([agent for agent in wanted if agent not in self._senders])
            return self._senders[call.agent]

    async def _set_up(self, agents: list[str]) -> None:
        params, backends = self._params, {}
        check_prices(params, agents)
        for agent in agents:
            backends[agent] = build_backend(agent, params.models[agent])
            self._backends.push_async_callback(backends[agent].close)
        if not self._replayed_any:  # Otherwise a model that is gone may have nothing left to answer.
            await check_present(params, agents)
        for backend in backends.values():
            await backend.prepare()
        for agent, backend in backends.items():
            entry = params.models[agent]
            self._watch.connected(agent)
            limits = Limits(agent, params, self._admissions[entry.endpoint], self._store)
            self._senders[agent] = Sender(agent, entry, backend, limits, self._stopping)

    def _stop(self, error: Exception) -> None:
        """The first failure is the one that every waiting call reports."""
        if not self._stopping.is_set():
            self._failure = error
            self._stopping.set()

    async def finish_calls_in_flight(self) -> None:
        self._stopping.set()
        if paid := [self._fetches[key] for key in self._on_the_wire]:
            await asyncio.wait(paid)

    async def drop_calls(self) -> None:
        self._stopping.set()
        for fetch in self._fetches.values():
            fetch.cancel()
        await asyncio.gather(*self._fetches.values(), return_exceptions=True)
