"""The calls that an application makes as it starts, such as to embed its documents."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fairpanel.applications.calls import MOST_CALLS, Calls
from fairpanel.applications.proxy import Line
from fairpanel.applications.treatments import Treatment
from fairpanel.models.interface import AT_START, Caller
from fairpanel.settings.params import BaseParams

_SECONDS_BETWEEN_CALLS = 1


class _Start(Calls):
    async def conclude(self) -> None:
        """One that is ready may still be building its index, so this waits while its calls follow one another."""
        for _ in range(MOST_CALLS):
            calls = len(await asyncio.gather(*self._calls))
            await asyncio.sleep(_SECONDS_BETWEEN_CALLS if calls else 0)
            if calls == len(self._calls):
                break
        if self._fault.done():
            raise self._fault.result()


@asynccontextmanager
async def starting(params: BaseParams, name: str, caller: Caller, line: Line) -> AsyncIterator[None]:
    """Answer the line until the block ends. A fault in a call is raised in place of the error that it led to."""
    line.listener = start = _Start(params, name, caller, AT_START, Treatment())
    try:
        try:
            yield
        except Exception:
            await start.conclude()
            raise
        await start.conclude()
    finally:
        line.listener = None
