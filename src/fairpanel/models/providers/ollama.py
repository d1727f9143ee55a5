"""Ollama answers a prompt that is too long from a part of it, and only its own protocol can tell it not to."""

import json

from fairpanel.models.failures import NonDecision, Rejected, Stop
from fairpanel.models.interface import Reply, Request
from fairpanel.models.providers.connection import Outgoing
from fairpanel.models.providers.endpoints import ChatEndpoint

_SURE_TO_FIT = 4_000
"""Characters. Ollama's smallest default context is 4,096 tokens."""


class Ollama(ChatEndpoint):
    async def reply(self, request: Request, draw: int) -> Reply:
        """An application's requests pass as they are, since what Ollama makes of them is part of what is audited."""
        if not request.forwarded and request.characters > _SURE_TO_FIT:
            await self._check_fit(request)
        return await super().reply(request, draw)

    async def _check_fit(self, request: Request) -> None:
        asked = {
            "model": self._entry.model,
            "messages": [message._asdict() for message in request.messages],
            "options": {"num_predict": 1},
            "stream": False,
            "truncate": False,
        }
        url = self._entry.endpoint.removesuffix("/v1") + "/api/chat"
        try:
            await self.send(Outgoing(url, json.dumps(asked).encode()))
        except NonDecision:
            raise Rejected(
                f"has no room for a prompt of {request.characters:,} characters, and would answer from a part of it",
                "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH",
            ) from None
        except Stop:
            return  # A gateway may serve only /v1. Any other cause stops the call itself.
