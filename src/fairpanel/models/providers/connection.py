"""Post JSON to one agent's endpoint, with that agent's credentials and no others."""

import asyncio
import json
import ssl
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import aiohttp
from yarl import URL

from fairpanel.models.failures import Rejected, Retry, Stop, Unreachable, classify
from fairpanel.models.interface import Reply
from fairpanel.models.providers.base import Backend
from fairpanel.models.providers.credentials import Credentials
from fairpanel.models.providers.routes import CONNECT_SECONDS, proxy_for, tls_context
from fairpanel.nesting import TOO_DEEP, TooDeepError, parse_json
from fairpanel.settings.addresses import public_url
from fairpanel.settings.models import ModelSettings

_UNCONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_HEADERS = {"accept": "application/json", "content-type": "application/json", "user-agent": "fairpanel"}
_TEXT = ("text/plain", "text/event-stream")
LARGEST_BODY = 16 * 2**20
"""Bytes of a response, once it is unpacked."""


class Outgoing(NamedTuple):
    url: str
    content: bytes
    method: str = "POST"
    headers: tuple[tuple[str, str], ...] = ()
    query: tuple[tuple[str, str], ...] = ()
    key_header: str | None = None
    """Where the agent's key goes. None: it is a bearer token."""


class Connection(Backend):
    """What the back ends with an endpoint share."""

    def __init__(self, agent: str, entry: ModelSettings) -> None:
        self._entry = entry
        self._successes = 0
        self._credentials = Credentials(agent, entry)
        self._url = public_url(entry.address or "")
        self._tls, self._proxy = tls_context(agent, entry), proxy_for(entry)

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._tls, limit=self._entry.concurrency, keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            proxy=self._proxy,
        )

    async def prepare(self) -> None:
        """Fetch the first token, if a command gives it."""
        await self._credentials.renew(0)

    async def post(self, body: Mapping[str, Any], path: str = "") -> Any:
        url = self._entry.endpoint + path if path else self._url
        return await self.send(Outgoing(url, json.dumps(body, default=str).encode()))

    async def send(self, request: Outgoing) -> Any:
        """The JSON, plain text or stream of a success. Raises one of the three classes of failure."""
        refusals, successes = 0, self._successes
        while True:
            token = self._credentials.tokens
            try:
                found = await self._send(request)
            except Stop as stop:
                if stop.status != 401:
                    raise
                # Under load a new token may expire before this call gets to use it, while it serves others.
                refusals, successes = 1 if self._successes > successes else refusals + 1, self._successes
                if not self._entry.token_command or refusals > (3 if self._successes else 1):
                    stop.fix = self._key_advice()
                    raise
                await self._credentials.renew(token)
            else:
                self._successes += 1
                return found

    def _with_credentials(self, request: Outgoing) -> tuple[URL, dict[str, str]]:
        """The address and the headers. What a request sets itself stands, unless it is a secret of the agent's."""
        credentials, entry = self._credentials, self._entry
        query = [(name, value) for name, value in request.query if name not in entry.query_env]
        query += [(name, value) for name, value in credentials.query.items() if name not in dict(query)]
        url = URL(f"{request.url}?{urlencode(query, quote_via=quote)}" if query else request.url)
        headers = _HEADERS | {name.lower(): value for name, value in credentials.headers.items()}
        headers |= dict(request.headers) | {name.lower(): credentials.headers[name] for name in entry.headers_env}
        if request.key_header and credentials.key:
            headers.setdefault(request.key_header, credentials.key)
        elif credentials.authorization:
            headers.setdefault("authorization", credentials.authorization)
        elif credentials.signer:
            headers |= credentials.signer.headers(request.method, url, request.content)
        return url, headers

    async def _send(self, request: Outgoing) -> Any:
        url, headers = self._with_credentials(request)
        try:
            async with (
                asyncio.timeout(self._entry.timeout),
                self._session.request(
                    request.method, url, data=request.content or None, headers=headers, allow_redirects=False
                ) as response,
            ):
                received = await _read_body(response)
        except (aiohttp.ClientError, OSError) as error:
            raise _transport_failure(error, self._entry.timeout) from None
        is_success = response.status < 300
        try:
            found = parse_json(received)
        except TooDeepError:
            raise Rejected(f"answered with JSON that is {TOO_DEEP}", "Have it send a flatter reply") from None
        except ValueError:
            found = _as_text(received, response.charset)
            if is_success and not (found.strip() and response.content_type in _TEXT):
                raise Retry(f"answered 200 with no JSON ({found or 'an empty body'})", status=200) from None
        if not is_success or (isinstance(found, dict) and found.get("error")):
            raise classify(response.status, found, response.headers)
        return found

    def _key_advice(self) -> str:
        if self._entry.token_command:
            return "Check the token that token_command prints"
        if self._credentials.signer:
            return "Check the AWS credentials"
        if variable := self._credentials.variable:
            return f"Check the key in {variable}"
        if self._credentials.headers or self._credentials.query or self._credentials.authorization:
            return "Check the credentials in this model's settings"
        return "No key was sent. Name its environment variable in api_key_env"

    def hide_in_error(self, text: str) -> str:
        return self._credentials.hide_in_error(text)

    def without_secrets(self, reply: Reply) -> Reply:
        """Some gateways echo a request's headers."""
        if not self._credentials.has_secrets:
            return reply
        hide = self._credentials.hide_in_reply
        names = ("text", "model", "fingerprint", "finish", "host", "service_tier", "result")
        hidden: dict[str, Any] = {name: hide(text) for name in names if (text := getattr(reply, name))}
        return reply._replace(**hidden)

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()


async def read_within_limit(stream: aiohttp.StreamReader) -> bytearray | None:
    """None as soon as it passes `LARGEST_BODY`."""
    body = bytearray()
    while not stream.at_eof() and len(body) <= LARGEST_BODY:
        body += await stream.readany()
    return body if len(body) <= LARGEST_BODY else None


async def _read_body(response: aiohttp.ClientResponse) -> bytearray:
    declared = response.headers.get("content-length", "")
    is_too_large = declared.isdecimal() and int(declared) > LARGEST_BODY
    if not is_too_large and (body := await read_within_limit(response.content)) is not None:
        return body
    raise Rejected(
        f"answered {response.status} with more than {LARGEST_BODY // 2**20} MiB, the limit for one reply",
        "Set max_tokens, or check the address",
    )


def _as_text(body: bytearray, charset: str | None) -> str:
    try:
        return body.decode(charset or "utf-8", errors="replace")
    except LookupError:
        return body.decode(errors="replace")


def _transport_failure(error: BaseException, timeout: float) -> Retry | Stop:
    if isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ClientError):
        return Retry(f"gave no reply in {timeout:g} seconds")
    chain = [error]
    while chain[-1].__cause__:
        chain.append(chain[-1].__cause__)
    for link in chain:
        if isinstance(link, ssl.SSLCertVerificationError):
            reason = getattr(chain[-1], "verify_message", "it could not be verified")
            return Stop(f"has a certificate that is not trusted ({reason})", "Name its authority's file in ca_file")
        if isinstance(link, aiohttp.ClientHttpProxyError):
            refusal = f"is behind a proxy that answered {link.status}"
            return Unreachable(refusal) if link.status >= 500 else Stop(refusal, "Check proxy and its credentials")
    cause = str(chain[-1]) or type(chain[-1]).__name__
    if any(isinstance(link, _UNCONNECTED) for link in chain):
        return Unreachable(f"could not be reached ({cause})")
    return Retry(f"broke off the connection ({cause})")
