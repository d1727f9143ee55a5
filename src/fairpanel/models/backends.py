"""Build the back end that an agent's provider names. Nothing heavy is imported until then."""

import importlib.util
from collections.abc import Iterable
from typing import Protocol

from fairpanel.errors import InputError
from fairpanel.models.interface import Model, Reply, Request
from fairpanel.models.routes import check_reachable
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import BaseParams


class Backend(Model, Protocol):
    """A model whose `reply` makes one attempt, and raises Retry or Stop if it fails."""

    async def prepare(self) -> None: ...

    def hide_in_error(self, text: str) -> str: ...

    async def close(self) -> None: ...


def build_backend(agent: str, entry: ModelSettings) -> Backend:
    """Raises InputError for a missing key, file, module or package. Sends nothing and loads no weights."""
    if entry.provider == "local":
        return _Local(agent, entry)
    if entry.provider == "langchain":
        from fairpanel.models.langchain_chat import LangChainModel

        return LangChainModel(agent, entry)
    if entry.provider == "python":
        from fairpanel.models.black_boxes import FunctionBox

        return FunctionBox(agent, entry)
    if entry.provider == "http":
        from fairpanel.models.black_boxes import HttpBox

        return HttpBox(agent, entry)
    from fairpanel.models.chat import ChatEndpoint

    return ChatEndpoint(agent, entry)


async def check_endpoints(params: BaseParams, agents: Iterable[str]) -> None:
    routes = {(entry.url, entry.proxy): name for name in reversed(list(agents)) if (entry := params.models[name]).url}
    for agent in reversed(routes.values()):
        await check_reachable(agent, params.models[agent])


class _Local:
    def __init__(self, agent: str, entry: ModelSettings) -> None:
        if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
            raise InputError(
                f"params.yaml, models.{agent}.provider: local models need torch and transformers. "
                "Install fairpanel[local]."
            )
        self._entry = entry
        self._model: Model | None = None

    async def prepare(self) -> None:
        pass

    async def reply(self, request: Request, draw: int) -> Reply:
        if self._model is None:
            from fairpanel.models.local import local_model

            self._model = local_model(self._entry)
        return await self._model.reply(request, draw)

    def hide_in_error(self, text: str) -> str:
        return text

    async def close(self) -> None:
        pass
