"""Work through many items at once: enough to keep every endpoint busy, and few enough to keep memory flat."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, TypeVar

import pyarrow as pa

from fairpanel.models.interface import Caller
from fairpanel.settings.params import BaseParams

Item = TypeVar("Item")
Work = Callable[[Caller, Item], Awaitable[list[dict[str, Any]]]]

_ITEMS_FOR_EACH_CALL = 4
_FEWEST_REMOTE_ITEMS = 256
_LOCAL_ITEMS = 64


class Pool(Generic[Item]):
    """Batches share one window of open items, so the next batch fills the gaps that the last one leaves."""

    def __init__(
        self, work: Work[Item], caller: Caller, params: BaseParams, advance: Callable[[int], None] | None = None
    ) -> None:
        self._work, self._caller, self._advance = work, caller, advance
        self._window = asyncio.Semaphore(_window(params))
        self._open: set[asyncio.Task[list[dict[str, Any]]]] = set()
        self.failure: BaseException | None = None

    async def run(self, items: Sequence[Item], schema: pa.Schema, started: asyncio.Event | None = None) -> pa.Table:
        """The items' rows, in order. `started` is set once the last item has begun. One failure ends all batches."""
        tasks = []
        try:
            for item in items:
                await self._window.acquire()
                if self.failure:
                    self._window.release()
                    break
                tasks.append(task := asyncio.ensure_future(self._work(self._caller, item)))
                self._open.add(task)
                task.add_done_callback(self._close)
                await asyncio.sleep(0)  # Replies that have come in go before further items.
            if started:
                started.set()
            if tasks:
                await asyncio.wait(tasks)
        finally:
            for task in tasks:
                task.cancel()
        if self.failure:
            raise self.failure
        return pa.Table.from_pylist([row for task in tasks for row in task.result()], schema)

    def _close(self, task: asyncio.Task[list[dict[str, Any]]]) -> None:
        self._open.discard(task)
        self._window.release()
        if task.cancelled():
            return
        if (error := task.exception()) is None:
            if self._advance:
                self._advance(1)
        elif self.failure is None:
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            self.failure = error
            for other in self._open:
                other.cancel()


def _window(params: BaseParams) -> int:
    entries = [params.models[agent] for agent in params.agents()]
    remote = {e.endpoint: e.concurrency for e in sorted(entries, key=lambda e: e.concurrency) if e.provider != "local"}
    return max(_FEWEST_REMOTE_ITEMS, _ITEMS_FOR_EACH_CALL * sum(remote.values())) if remote else _LOCAL_ITEMS
