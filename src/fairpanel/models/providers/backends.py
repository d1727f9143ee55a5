"""Build the back end that an agent's provider names. Nothing heavy is imported until then."""

import asyncio
from collections.abc import Sequence

from fairpanel.models.interface import Reply, Request
from fairpanel.models.local.model import LocalModel, check_local_model
from fairpanel.models.providers.base import Backend
from fairpanel.models.providers.black_boxes import FunctionBox
from fairpanel.models.providers.local_completions import complete
from fairpanel.models.providers.routes import check_reachable
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import BaseParams


def build_backend(agent: str, entry: ModelSettings) -> Backend:
    """Raises InputError for a missing key, file or module. Sends nothing and loads no weights."""
    if entry.provider == "local":
        return _Local(entry)
    if entry.provider == "langchain":
        from fairpanel.models.providers.langchain_chat import LangChainModel

        return LangChainModel(agent, entry)
    if entry.provider == "python":
        return FunctionBox(agent, entry)
    from fairpanel.models.providers.endpoints import ChatEndpoint, HttpBox

    return HttpBox(agent, entry) if entry.provider == "http" else ChatEndpoint(agent, entry)


async def check_present(params: BaseParams, agents: Sequence[str]) -> None:
    """Connect to each endpoint and load each local model. Nothing is asked of them."""
    routes = {(entry.address, entry.proxy): name for name in reversed(agents) if (entry := params.models[name]).address}
    for agent in reversed(routes.values()):
        await check_reachable(agent, params.models[agent])
    for agent in agents:
        if params.models[agent].provider == "local":
            await asyncio.to_thread(check_local_model, params.models[agent])


class _Local(Backend):
    def __init__(self, entry: ModelSettings) -> None:
        self._model = LocalModel(entry)

    async def reply(self, request: Request, draw: int) -> Reply:
        if request.forwarded:
            return await complete(self._model, request.forwarded, draw)
        return await self._model.reply(request, draw)
