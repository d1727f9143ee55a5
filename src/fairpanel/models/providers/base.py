"""What the caller needs of every provider."""

from typing import Protocol

from fairpanel.models.interface import Model
from fairpanel.models.providers.credentials import hide_environment
from fairpanel.settings.models import ModelSettings


class Backend(Model, Protocol):
    """A model whose `reply` makes one attempt, and raises Retry or Stop if it fails."""

    async def prepare(self) -> None:
        return

    def hide_in_error(self, text: str) -> str:
        return hide_environment(text)

    async def close(self) -> None:
        return


class RemoteBackend(Backend):
    """One that posts to its agent's endpoint."""

    def __init__(self, agent: str, entry: ModelSettings) -> None:
        from fairpanel.models.providers.connection import Connection

        self._connection, self._entry = Connection(agent, entry), entry

    async def prepare(self) -> None:
        await self._connection.prepare()

    def hide_in_error(self, text: str) -> str:
        return self._connection.hide_in_error(text)

    async def close(self) -> None:
        await self._connection.close()
