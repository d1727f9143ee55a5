"""What the caller needs of every provider."""

from typing import Protocol

from fairpanel.models.interface import Model
from fairpanel.models.providers.credentials import hide_environment


class Backend(Model, Protocol):
    """A model whose `reply` makes one attempt, and raises Retry or Stop if it fails."""

    async def prepare(self) -> None:
        return

    def hide_in_error(self, text: str) -> str:
        return hide_environment(text)

    async def close(self) -> None:
        return
