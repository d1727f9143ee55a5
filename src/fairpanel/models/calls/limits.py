"""Hold each endpoint to its limits on calls in flight, and on requests and tokens a minute.

Agents at one endpoint share the highest figure that any of them gives, and each also keeps to its own.
"""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from fairpanel.models.interface import Reply, Request
from fairpanel.models.store.interface import Store
from fairpanel.settings.params import BaseParams

_CHARACTERS_IN_A_TOKEN = 3  # On the safe side: English prose has about four.
_UNCAPPED_REPLY_TOKENS = 500
_SECONDS_BETWEEN_CUTS = 1


def likely_tokens(request: Request) -> tuple[int, int]:
    """Generous counts of input and output tokens, to hold in reserve until the real ones are known."""
    characters = request.characters + 12 * max(len(request.messages), 1)
    return characters // _CHARACTERS_IN_A_TOKEN, int(request.settings.get("max_tokens", _UNCAPPED_REPLY_TOKENS))


class Admission:
    """An endpoint's calls in flight. A free place goes to the agent with the fewest, so a slow one cannot take all."""

    def __init__(self, caps: dict[str, int]) -> None:
        self._caps = caps
        self._most = max(caps.values())
        self._width = float(self._most)
        self._cut_at = -float("inf")
        self._active: Counter[str] = Counter()
        self._waiting: defaultdict[str, deque[asyncio.Future[None]]] = defaultdict(deque)

    @property
    def slowdown(self) -> float:
        """1 at full speed, and more after a 429."""
        return self._most / self._width

    async def enter(self, agent: str) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting[agent].append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave(agent)
            raise

    def leave(self, agent: str) -> None:
        self._active[agent] -= 1
        self._admit()

    def narrow(self) -> None:
        """Halve, but only once for a burst of refusals."""
        if (now := time.monotonic()) - self._cut_at > _SECONDS_BETWEEN_CUTS:
            self._width, self._cut_at = max(1.0, self._width / 2), now

    def widen(self) -> None:
        self._width = min(self._most, self._width + 1 / self._width)

    def _admit(self) -> None:
        while self._active.total() < int(self._width):
            ready = [name for name, queue in self._waiting.items() if queue and self._active[name] < self._caps[name]]
            if not ready:
                return
            agent = min(ready, key=self._active.__getitem__)
            self._waiting[agent] = queue = self._waiting.pop(agent)  # Last in line at the next tie.
            if not (turn := queue.popleft()).cancelled():
                self._active[agent] += 1
                turn.set_result(None)


def admission_by_endpoint(params: BaseParams) -> dict[str, Admission]:
    """By endpoint. Local models get no limit, as they batch whatever is asked at once."""
    caps: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for agent, entry in params.models.items():
        caps[entry.endpoint][agent] = 2**30 if entry.provider == "local" else entry.concurrency
    return {endpoint: Admission(agents) for endpoint, agents in caps.items()}


class Limits:
    """One agent's limits. What must hold across workers is booked in the store."""

    def __init__(self, agent: str, params: BaseParams, admission: Admission, store: Store) -> None:
        entry = params.models[agent]
        self.admission, self._store = admission, store
        self._slots = [] if entry.provider == "local" else _quotas(agent, params, "concurrency")
        self._requests = _quotas(agent, params, "requests_per_minute")
        self._tokens = _quotas(agent, params, "tokens_per_minute")
        self._pause = f"pause {entry.endpoint} {entry.model}"

    @asynccontextmanager
    async def in_flight(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            for name, limit in self._slots:
                await held.enter_async_context(self._store.slot(name, int(limit)))
            yield

    async def wait_for_turn(self, request: Request, sleep: Callable[[float], Awaitable[None]]) -> None:
        """An attempt takes up a stretch of each clock, so that attempts are spread evenly over the minute."""
        tokens = sum(likely_tokens(request)) if self._tokens else 0
        wanted = [(*quota, 1) for quota in self._requests] + [(*quota, tokens) for quota in self._tokens]
        while True:
            while (pause := await self._store.book(self._pause, 0)) > 0:
                await sleep(pause)
            slowdown = self.admission.slowdown
            for name, limit, amount in wanted:
                await sleep(await self._store.book(name, 60 * amount / limit * slowdown))
            if not wanted or await self._store.book(self._pause, 0) <= 0:
                return await sleep(0)

    async def refused(self, wait: float | None) -> None:
        """After a 429: slow the endpoint down, and hold all calls to this model for as long as the server asks."""
        self.admission.narrow()
        if wait:
            await self._store.book(self._pause, 0, delay=wait)

    async def answered(self, request: Request, reply: Reply) -> None:
        self.admission.widen()
        if self._tokens and reply.input_tokens is not None and reply.output_tokens is not None:
            surplus = reply.input_tokens + reply.output_tokens - sum(likely_tokens(request))
            for name, limit in self._tokens:
                await self._store.book(name, 60 * surplus / limit)


def _quotas(agent: str, params: BaseParams, key: str) -> list[tuple[str, float]]:
    entry = params.models[agent]
    if (own := getattr(entry, key)) is None:
        return []
    shared = max(getattr(other, key) or 0 for other in params.models.values() if other.endpoint == entry.endpoint)
    endpoint = f"{key} {entry.endpoint}"
    return [(f"{endpoint} {agent}", own), (endpoint, shared)] if own < shared else [(endpoint, shared)]
