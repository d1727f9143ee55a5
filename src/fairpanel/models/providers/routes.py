"""The way to an endpoint: its proxy, whom it trusts, and whether anything listens there."""

import asyncio
import ipaddress
import os
import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from fairpanel.errors import InputError, RunError
from fairpanel.settings.addresses import public_url
from fairpanel.settings.models import ModelSettings
from fairpanel.workspace import paths

CONNECT_SECONDS = 10


def proxy_for(entry: ModelSettings) -> str | None:
    """The agent's own proxy, or else the environment's, which never serves this machine's own addresses."""
    parts = urlsplit(entry.endpoint)
    if entry.proxy or _is_loopback(parts.hostname or "") or proxy_bypass(parts.netloc):
        return entry.proxy
    proxy = getproxies().get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def tls_context(agent: str, entry: ModelSettings) -> ssl.SSLContext:
    import httpx2

    key = "ca_file"
    try:
        if entry.ca_file:
            context = ssl.create_default_context(cafile=paths.user_file(entry.ca_file))
        elif entry.endpoint.startswith("https:"):
            context = httpx2.create_ssl_context()
        else:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if entry.client_cert:
            key = "client_cert"
            private = paths.user_file(entry.client_key) if entry.client_key else None
            context.load_cert_chain(paths.user_file(entry.client_cert), private, password="")
    except OSError as error:
        files = [entry.ca_file] if key == "ca_file" else [entry.client_cert, entry.client_key]
        raise InputError(
            f"params.yaml, models.{agent}.{key}: {' and '.join(filter(None, files))} could not be loaded "
            f"({error.strerror}). Check the path; files must be PEM, and a private key must have no password."
        ) from None
    return context


async def check_reachable(agent: str, entry: ModelSettings) -> None:
    """Open a connection to the endpoint, or to its proxy, and send nothing."""
    proxy = proxy_for(entry)
    parts = urlsplit(proxy or entry.endpoint)
    for tries_left in (1, 0):
        try:
            async with asyncio.timeout(CONNECT_SECONDS / 2):
                port = parts.port or (443 if parts.scheme == "https" else 80)
                _, writer = await asyncio.open_connection(parts.hostname, port)
            writer.close()
            return
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error) or "it timed out"
        await asyncio.sleep(0.3 * tries_left)
    key, target = ("proxy", f"the proxy {public_url(proxy)}") if proxy else ("base_url", entry.endpoint)
    raise RunError(
        f"params.yaml, models.{agent}.{key}: {target} could not be reached ({cause}). "
        "Start the server or correct the address. No call was sent."
    )
