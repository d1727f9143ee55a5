"""Send an application's request to a `through` entry, at the address and with the key that its wire needs."""

import json
import re

from fairpanel.models.failures import NonDecision, Retry, Stop, classify
from fairpanel.models.interface import Forwarded, Reply
from fairpanel.models.providers.connection import Connection, Outgoing
from fairpanel.models.providers.forwarding import read_forwarded, sent_settings
from fairpanel.models.replies import without_answer
from fairpanel.models.wires import WIRES, Body
from fairpanel.models.wires.streams import read_server_sent
from fairpanel.settings.models import ModelSettings

_OPENAIS_PART = re.compile(r"(?<!/)(/openai)?(/v1\w*(/openai|/projects/.*)?)?$")
"""How an entry's address ends if it is that of the vendor's chat completions."""
_KEY_HEADERS = {"azure": "api-key", "gemini": "x-goog-api-key"}


class Relay:
    def __init__(self, connection: Connection, entry: ModelSettings) -> None:
        self._connection, self._entry, self._endpoint = connection, entry, entry.endpoint
        self._root = _OPENAIS_PART.sub("", entry.endpoint, count=1)
        self._only_streams: set[str | None] = set()

    async def reply(self, request: Forwarded) -> Reply:
        try:
            return self._connection.without_secrets(read_forwarded(request, await self._whole(request)))
        except NonDecision as outcome:
            return without_answer(outcome, sent_settings(request))

    async def _whole(self, request: Forwarded) -> object:
        """A model that refuses to give a whole reply is asked for the stream that the application wanted."""
        if not (request.streaming and request.model in self._only_streams):
            streams_unasked = request.vendor == "ollama" and request.path in ("/api/chat", "/api/generate")
            try:
                return await self._send(request, {"stream": False} if streams_unasked else {})
            except Stop as stop:
                if not request.streaming or stop.status not in (400, 422):
                    raise
        whole = await self._send(request, dict(request.streaming))
        self._only_streams.add(request.model)
        return whole

    async def _send(self, request: Forwarded, fields: Body) -> object:
        content = json.dumps({**request.body, **fields}, default=str).encode() if request.method == "POST" else b""
        address = (self._endpoint if request.vendor in ("openai", "groq") else self._root) + request.path
        outgoing = Outgoing(address, content, request.method, request.headers, request.query, self._key_header(request))
        found = await self._connection.send(outgoing)
        if not isinstance(found, str) or (joined := WIRES[request.wire].joined) is None:
            return found
        try:
            events = [event for event in read_server_sent(found) if isinstance(event, dict)]
        except (ValueError, RecursionError):
            raise Retry("answered 200 with a stream that breaks off", status=200) from None
        for event in events:
            if event.get("error") or event.get("type") == "error":
                raise classify(200, event, {})
        return joined(events)

    def _key_header(self, request: Forwarded) -> str | None:
        """Anthropic's clients differ by version, and each version of its API takes what its clients send."""
        if request.vendor != self._entry.provider:
            return None
        return (
            "x-api-key" if request.vendor == "anthropic" and request.has_api_key else _KEY_HEADERS.get(request.vendor)
        )
