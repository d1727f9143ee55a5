"""A server on loopback for every vendor's clients. Each worker has a random token, which is part of its address."""

import json
import re
import secrets
import socket
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import pyarrow as pa
from aiohttp import web

from fairpanel.applications.endpoints import NO_PROJECT, Endpoint, find_endpoint
from fairpanel.models.interface import Forwarded
from fairpanel.models.providers.connection import LARGEST_BODY, read_within_limit
from fairpanel.models.wires import Body
from fairpanel.models.wires.streams import SERVER_SENT
from fairpanel.nesting import parse_json
from fairpanel.settings.literal_secrets import is_secret
from fairpanel.traces.values import MAX_DEPTH

_CODECS = {"gzip": "gzip", "deflate": "gzip", "zstd": "zstd", "br": "brotli"}
_NOT_PASSED_ON = re.compile(
    r"host|connection|keep-alive|te|trailer|upgrade|expect|transfer-encoding|proxy-.*|content-.*|accept(-.*)?|sec-fetch-.*"
    r"|x-amz-.*|x-amzn-bedrock-accept|alt|key"
)
"""Headers and parts of a query that belong to one connection, to a signature or to a stream."""
_STREAM_FIELDS = ("stream", "stream_options")
_is_secret = lru_cache(maxsize=1024)(is_secret)
_DAY = 86_400
_SERVED = "Only chats, embeddings, lists of models and counts of tokens can be recorded"


class Served(NamedTuple):
    body: Body
    status: int = 200
    text: str | None = None
    """The body as JSON, if that is at hand."""


def refusal(message: str, code: str = "fairpanel", status: int = 400) -> Served:
    """In a form that every vendor's client reads."""
    error = {"message": message, "type": "invalid_request_error", "code": code}
    return Served({"type": "error", "error": error, "message": message, "code": "ValidationException"}, status)


class Listener(Protocol):
    async def answer(self, request: Forwarded) -> Served: ...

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
    """Whether a call outlasted its case or came after it. What the case left running may then call in the next."""


class Proxy:
    def __init__(self, port: int) -> None:
        self._port = port
        self._lines: dict[str, Line] = {}

    def new_line(self) -> Line:
        token = secrets.token_hex(24)
        self._lines[token] = Line(token, f"http://127.0.0.1:{self._port}/{token}/v1")
        return self._lines[token]

    async def handle(self, request: web.BaseRequest) -> web.Response:
        token, _, path = request.rel_url.raw_path.removeprefix("/").partition("/")
        if (line := self._lines.get(token)) is None:
            return _as_json(refusal("This proxy answers only its own workers.", status=401))
        if path.partition("/")[0] == "metadata":
            return _cloud_credentials(path, token)
        listener, body = line.listener, await _read_json(request)
        if listener is None or listener is not line.listener:
            line.has_strayed |= request.method == "POST"
            return _as_json(refusal("A model was called outside any case, which cannot be recorded."))
        if (endpoint := find_endpoint(request.method, path, body if isinstance(body, dict) else {})) is None:
            cause = f"called {request.method} /{path.partition('/')[2][:120]}, which the proxy does not serve"
            return _as_json(listener.refuse(cause, f"{_SERVED}. Have it do without that call"))
        if not isinstance(body, dict):
            cause = f"sent a request that is no JSON object, or is over {LARGEST_BODY // 2**20} MiB or {MAX_DEPTH} deep"
            return _as_json(listener.refuse(cause, "Correct that code"))
        served = await listener.answer(_forwarded(request, endpoint, body, token))
        if endpoint.framing is None or served.status != 200:
            return _as_json(served)
        if ":streamGenerateContent" in request.path and request.query.get("alt") != "sse":
            return web.json_response([served.body])
        stream = endpoint.framing.write(endpoint.wire.events(served.body, body))
        return web.Response(body=stream, content_type=endpoint.framing.content_type)


def _forwarded(request: web.BaseRequest, endpoint: Endpoint, body: Body, token: str) -> Forwarded:
    """The model is asked for a whole reply, since only that can be checked, retried and stored."""
    streaming = {name: body[name] for name in _STREAM_FIELDS if name in body}
    named = body.get("model")
    return Forwarded(
        endpoint.path,
        {name: value for name, value in body.items() if name not in _STREAM_FIELDS},
        endpoint.wire.name,
        endpoint.vendor,
        named if isinstance(named, str) and named else endpoint.model,
        request.method,
        _headers(request, token),
        _passed_on(request.query, token),
        streaming if endpoint.framing is SERVER_SENT and endpoint.wire.joined else {},
        "x-api-key" in request.headers,
    )


def _headers(request: web.BaseRequest, token: str) -> tuple[tuple[str, str], ...]:
    """Each name once, in lower case."""
    headers = request.headers
    given = {name.lower(): ", ".join(headers.getall(name)) for name in filter(_may_be_passed_on, headers)}
    return tuple(header for header in _passed_on(given, token) if header[1].isprintable())


def _passed_on(given: Mapping[str, str], token: str) -> tuple[tuple[str, str], ...]:
    pairs = ((name, value) for name, value in given.items() if _may_be_passed_on(name))
    return tuple((name, value) for name, value in pairs if token not in value and not _is_secret(name, value))


@lru_cache(maxsize=1024)
def _may_be_passed_on(name: str) -> bool:
    return not _NOT_PASSED_ON.fullmatch(name.lower())


async def _read_json(request: web.BaseRequest) -> Any:
    """None if it is none, or too large once it is unpacked."""
    if (content := await read_within_limit(request.content)) is None:
        return None
    try:
        if codec := _CODECS.get(request.headers.get("content-encoding", "").lower()):
            content = pa.CompressedInputStream(pa.BufferReader(content), codec).read(LARGEST_BODY + 1)
        if request.method == "GET":
            return {}
        return parse_json(content, MAX_DEPTH) if len(content) <= LARGEST_BODY else None
    except (ValueError, OSError):
        return None


def _cloud_credentials(path: str, token: str) -> web.Response:
    """What a machine in Google's cloud or in Azure tells a client, with the worker's token for a credential."""
    headers = {"Metadata-Flavor": "Google"}
    if path.endswith("/token"):
        life = {"expires_in": _DAY, "expires_on": str(int(time.time()) + _DAY)}
        return web.json_response({"access_token": token, "token_type": "Bearer", **life}, headers=headers)
    if "/service-accounts/" in path:
        return web.json_response({"email": "default", "scopes": []}, headers=headers)
    return web.Response(text=NO_PROJECT, status=404 if "/universe" in path else 200, headers=headers)


def _as_json(served: Served) -> web.Response:
    return web.Response(
        text=served.text or json.dumps(served.body), status=served.status, content_type="application/json"
    )


@asynccontextmanager
async def open_proxy() -> AsyncIterator[Proxy]:
    with socket.create_server(("127.0.0.1", 0)) as listening:
        proxy = Proxy(listening.getsockname()[1])
        server = web.Server(proxy.handle, handler_cancellation=True, access_log=None, auto_decompress=False)
        runner = web.ServerRunner(server, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.SockSite(runner, listening).start()
            yield proxy
        finally:
            await runner.cleanup()
