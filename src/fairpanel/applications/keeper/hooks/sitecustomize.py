"""Makes a Python process ask the guard before it looks up a name or connects, and name the files that it writes.

Python imports it as it starts. It runs in the application's interpreter, so it imports only the standard
library and keeps to Python 3.8. As a script, it asks the question that is its argument, for `guard.cjs`.
"""

from __future__ import annotations

import contextlib
import errno
import importlib.machinery
import importlib.util
import json
import os
import socket
import sys
from typing import Any

_GUARD = json.loads(os.environ.get("FAIRPANEL_GUARD", "{}"))
_OURS = [("127.0.0.1", _GUARD.get("port")), ("127.0.0.1", _GUARD.get("proxy"))]
_Socket = socket.socket
_written: set[str] = set()


def _ask(*question: Any) -> bool:
    with _Socket() as guard:
        guard.settimeout(None)
        guard.connect(_OURS[0])
        guard.sendall(json.dumps(question).encode() + b"\n")
        return guard.recv(1) == b"y"


def _require(kind: str, host: Any, port: Any = None) -> None:
    host = os.fsdecode(host or "")
    is_known = (host, port) in _OURS or (kind, host) == ("lookup", "127.0.0.1")
    if not is_known and not _ask(kind, host, port if isinstance(port, int) else None):
        raise ConnectionRefusedError(errno.ECONNREFUSED, f"{host} is not in allow_hosts")


def _watch(event: str, arguments: tuple[Any, ...]) -> None:
    """Python raises an event even for `id()`, so all others must cost next to nothing."""
    if event in _WATCHERS:
        _WATCHERS[event](event, arguments)


def _watch_sockets(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        _require("lookup", *arguments[:2])
    elif arguments[1]:
        if arguments[0].family in (socket.AF_INET, socket.AF_INET6):
            _require("connect", *arguments[1][:2])
        elif isinstance(arguments[1], (str, bytes)):
            path = os.fsdecode(arguments[1])
            _require("socket", "@" + path[1:] if path[0] == "\0" else os.path.abspath(path))  # noqa: PTH100


def _watch_files(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "os.rename":
        _note_write(arguments[1])
    elif event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
        _note_write(arguments[0])


_WATCHERS = {
    **{f"socket.{name}": _watch_sockets for name in ("getaddrinfo", "gethostbyname", "connect", "sendto", "sendmsg")},
    **dict.fromkeys(("open", "os.rename", "os.remove", "sqlite3.connect"), _watch_files),
}


def _note_write(file: Any) -> None:
    path = "" if isinstance(file, int) else os.path.realpath(os.fsdecode(file))
    if path.startswith(tuple(_GUARD["roots"])) and path not in _written:
        _written.add(path)
        with contextlib.suppress(OSError), open(_GUARD["writes"], "ab") as writes:  # noqa: PTH123
            writes.write(os.fsencode(path) + b"\n")


def _checking_name(connect: Any) -> Any:
    """A socket looks a name up before it raises its event."""

    def checked(self: socket.socket, address: Any) -> Any:
        if self.family in (socket.AF_INET, socket.AF_INET6):
            _require("lookup", *address[:2])
        return connect(self, address)

    return checked


def _telling_addresses(look_up: Any) -> Any:
    def telling(host: Any, *rest: Any, **options: Any) -> Any:
        found = look_up(host, *rest, **options)
        if host and (name := os.fsdecode(host)) not in (addresses := [one[4][0] for one in found]):
            _ask("found", name, addresses)
        return found

    return telling


def _run_hidden_module() -> None:
    """The interpreter may have a `sitecustomize` of its own."""
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]  # noqa: PTH120
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "__main__":
    sys.exit(not _ask(*json.loads(sys.argv[1])))
elif _GUARD:
    sys.addaudithook(_watch)
    for method in ("connect", "connect_ex"):
        setattr(_Socket, method, _checking_name(getattr(_Socket, method)))
    socket.getaddrinfo = _telling_addresses(socket.getaddrinfo)
    _run_hidden_module()
