"""The calls that an application makes as it starts, such as to embed its documents."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fairpanel.applications.calls import Calls
from fairpanel.applications.proxy import Line
from fairpanel.applications.treatments import Treatment
from fairpanel.models.interface import AT_START, Caller
from fairpanel.settings.params import BaseParams


class _Start(Calls):
    async def conclude(self) -> None:
        await asyncio.gather(*self._calls)
        if self._fault.done():
            raise self._fault.result()


@asynccontextmanager
async def starting(params: BaseParams, name: str, caller: Caller, line: Line) -> AsyncIterator[None]:
    """Answer the line until the block ends. A fault in a call is raised in place of the error that it led to."""
    line.listener = start = _Start(params, name, caller, AT_START, Treatment())
    try:
        yield
    except Exception:
        await start.conclude()
        raise
    finally:
        line.listener = None
    await start.conclude()
