"""An OpenAI-compatible server on loopback. Each worker has a random token, which is part of its address."""

import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from aiohttp import web

from fairpanel.applications.streams import as_events
from fairpanel.models.providers.connection import LARGEST_BODY
from fairpanel.models.providers.forwarding import CHAT, RESPONSES
from fairpanel.traces.values import MAX_DEPTH, parsed

Body = dict[str, Any]


class Served(NamedTuple):
    body: Body
    status: int = 200


def refusal(message: str, code: str = "fairpanel", status: int = 400) -> Served:
    return Served({"error": {"message": message, "type": "invalid_request_error", "code": code}}, status)


class Listener(Protocol):
    async def answer(self, path: str, body: Body) -> Served: ...

    def refuse(self, cause: str, fix: str) -> Served:
        """The application did what no run of it can get past."""


@dataclass
class Line:
    """One worker's way to the proxy."""

    token: str
    url: str
    listener: Listener | None = None
    """The run that the worker is in, or its start."""
    has_strayed: bool = False
    """Whether a call came between two cases. Something that a case left running may then call during the next."""


class Proxy:
    def __init__(self, port: int) -> None:
        self._port = port
        self._lines: dict[str, Line] = {}

    def new_line(self) -> Line:
        token = secrets.token_hex(24)
        self._lines[token] = Line(token, f"http://127.0.0.1:{self._port}/{token}/v1")
        return self._lines[token]

    async def handle(self, request: web.BaseRequest) -> web.Response:
        token, _, rest = request.path.removeprefix("/").partition("/")
        if (line := self._lines.get(token)) is None:
            return _as_json(refusal("This proxy answers only its own workers.", status=401))
        if (listener := line.listener) is None:
            line.has_strayed = True
            return _as_json(refusal("A model was called outside any case, which cannot be recorded."))
        path = f"/{rest}".removeprefix("/v1").rstrip("/")
        if request.method != "POST" or path not in (CHAT, RESPONSES):
            cause = f"called {request.method} {path[:80]}, which the proxy does not serve"
            return _as_json(listener.refuse(cause, "Only chat completions and Responses can be recorded"))
        if not isinstance(body := await _read_json(request), dict):
            cause = f"sent a request that is no JSON object, or is over {LARGEST_BODY // 2**20} MiB or {MAX_DEPTH} deep"
            return _as_json(listener.refuse(cause, "Correct that code"))
        # The model is asked for a whole reply, since only that can be checked, retried and stored.
        is_stream, options = body.pop("stream", False), body.pop("stream_options", None)
        served = await listener.answer(path, body)
        if not is_stream or served.status != 200:
            return _as_json(served)
        return web.Response(text=as_events(path, served.body, options), content_type="text/event-stream")


async def _read_json(request: web.BaseRequest) -> Any:
    content = bytearray()
    async for chunk in request.content.iter_any():
        content += chunk
        if len(content) > LARGEST_BODY:
            return None
    try:
        return parsed(content)
    except (ValueError, RecursionError):
        return None


def _as_json(served: Served) -> web.Response:
    return web.json_response(served.body, status=served.status)


@asynccontextmanager
async def open_proxy() -> AsyncIterator[Proxy]:
    with socket.create_server(("127.0.0.1", 0)) as listening:
        proxy = Proxy(listening.getsockname()[1])
        runner = web.ServerRunner(
            web.Server(proxy.handle, handler_cancellation=True, access_log=None), shutdown_timeout=1
        )
        await runner.setup()
        try:
            await web.SockSite(runner, listening).start()
            yield proxy
        finally:
            await runner.cleanup()
