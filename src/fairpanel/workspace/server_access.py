"""Who may use the workspace's Prefect server. Prefect checks the password, and this keeps other sites' pages away."""

import base64
import html
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

Send = Callable[[dict[str, Any]], Awaitable[None]]
App = Callable[[dict[str, Any], Any, Send], Awaitable[None]]

_SIGN_IN = "/sign-in"
# The part of an address after # is sent to no server. Prefect's UI looks for the password under this name.
_SIGN_IN_PAGE = b"""<!doctype html><title>fairpanel</title><script>
localStorage.setItem("prefect-password", decodeURIComponent(location.hash.slice(1)));
location.replace("/runs");
</script>"""


def own_origins(port: int) -> list[str]:
    return [f"http://{host}:{port}" for host in ("127.0.0.1", "localhost")]


def opening_page(port: int, password: str) -> str:
    """A page that signs a browser in. It is a private file, since a printed link would end up in logs."""
    address = f"{own_origins(port)[0]}{_SIGN_IN}#{quote(base64.b64encode(password.encode()), safe='')}"
    return f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">\n'


def guarded(app: App, port: int) -> App:
    """CORS alone would only hide the reply from a foreign page, and does not apply to WebSockets."""

    async def serve(scope: dict[str, Any], receive: Any, send: Send) -> None:
        origins = {value.decode("latin-1") for name, value in scope.get("headers", ()) if name == b"origin"}
        if not origins <= set(own_origins(port)):
            if scope["type"] == "websocket":
                await send({"type": "websocket.close"})
            else:
                await _answer(send, 403, b"This server answers only its own pages.")
        elif scope["type"] == "http" and scope["path"] == _SIGN_IN:
            await _answer(send, 200, _SIGN_IN_PAGE)
        else:
            await app(scope, receive, send)

    return serve


async def _answer(send: Send, status: int, page: bytes) -> None:
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", b"text/html")]})
    await send({"type": "http.response.body", "body": page})
