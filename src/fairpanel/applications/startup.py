"""The calls that an application makes as it starts, such as to embed its documents."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fairpanel.applications.proxy import Line
from fairpanel.models.interface import Caller
from fairpanel.settings.params import BaseParams


@asynccontextmanager
async def starting(params: BaseParams, name: str, caller: Caller, line: Line) -> AsyncIterator[None]:
    yield
