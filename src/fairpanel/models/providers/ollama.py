"""Ollama drops a part of a prompt that leaves no room for the reply, and only its own protocol can tell when."""

import json

from fairpanel.models.failures import NonDecision, Rejected, Stop
from fairpanel.models.interface import Reply, Request
from fairpanel.models.providers.connection import Outgoing
from fairpanel.models.providers.endpoints import ChatEndpoint

_ONE_TOKEN = " a"


class Ollama(ChatEndpoint):
    async def reply(self, request: Request, draw: int) -> Reply:
        """An application's requests pass as they are, since what Ollama makes of them is part of what is audited."""
        reply = await super().reply(request, draw)
        if not request.forwarded:
            await self._check_fit(request, reply.output_tokens or 0)
        return reply

    async def _check_fit(self, request: Request, written: int) -> None:
        """Filler stands in for the reply, whose thoughts took room too."""
        filler = {"role": "assistant", "content": _ONE_TOKEN * written}
        asked = {
            "model": self._entry.model,
            "messages": [*(message._asdict() for message in request.messages), filler],
            "options": {"num_predict": 1},
            "stream": False,
            "truncate": False,
        }
        url = self._entry.endpoint.removesuffix("/v1") + "/api/chat"
        try:
            await self.send(Outgoing(url, json.dumps(asked).encode()))
        except NonDecision:
            raise Rejected(
                f"answered from a part of a prompt of {request.characters:,} characters, since the prompt and the "
                "reply do not fit in OLLAMA_CONTEXT_LENGTH",
                "Start Ollama with a larger one",
            ) from None
        except Stop:
            if self._entry.base_url is None:  # Otherwise it may be a gateway that serves only /v1, and is tested there.
                raise
