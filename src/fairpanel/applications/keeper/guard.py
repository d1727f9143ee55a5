"""Which addresses an application may reach. The kernel and the hooks in its interpreters both ask here."""

import ipaddress
import json
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from fairpanel.applications.keeper.job import Job
from fairpanel.applications.keeper.processes import listening

Address = tuple[str, int | None]
"""A host and a port, or the path of a socket and None."""

_HOOKS = Path(__file__).with_name("hooks")
_LOOPBACK = {"127.0.0.1", "::1"}
_ANYWHERE = {"0.0.0.0", "::"}
_SYSTEM_SOCKETS = ("/dev/log", "/run/systemd/journal/", "/run/systemd/userdb/", "/var/lib/sss/pipes/nss")
"""The system's log, and its lists of users."""
_RESOLVER_SOCKETS = ("/run/nscd/", "/var/run/nscd/", "/run/systemd/resolve/", "/run/avahi-daemon/")
"""The C library tries these by itself. Refused, it goes on to ask a name server."""


class Guard:
    def __init__(self, job: Job, stop: Callable[[Address], None]) -> None:
        self._job, self._stop = job, stop
        self._server = socket.create_server(("127.0.0.1", 0))
        self._ours = {job.proxy_port, self._server.getsockname()[1]}
        self._own_names = {"", "localhost", socket.gethostname().lower()}
        interfaces = [address for addresses in psutil.net_if_addrs().values() for address in addresses]
        self._own_addresses = {_canonical(one.address) for one in interfaces} | _ANYWHERE
        self._found: set[tuple[str, str]] = set()
        """Names in `allowed` and `forbidden`, each with an address that it has had."""
        self._waiting: set[tuple[str, int]] = set()
        """Refused ports of this machine, at which a process of its own may be about to listen."""
        self.needs_lookups = any(
            not (_is_number(host) or _is_path(host) or host in self._own_names) for host, _ in job.allowed
        )
        threading.Thread(target=self._serve_hooks, daemon=True).start()

    def hooked(self, environment: Mapping[str, str]) -> dict[str, str]:
        """The variables that make every Python and Node.js process ask before it connects."""
        asking = {"port": self._server.getsockname()[1], "proxy": self._job.proxy_port, "python": sys.executable}
        asking |= {"roots": self._job.roots, "writes": self._job.list_of_writes}
        require = f"--require {json.dumps(str(_HOOKS / 'guard.cjs'), ensure_ascii=False)}"
        return {
            "FAIRPANEL_GUARD": json.dumps(asking),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(_HOOKS), environment.get("PYTHONPATH")])),
            "NODE_OPTIONS": f"{require} {environment.get('NODE_OPTIONS', '')}",
        }

    def permits_lookup(self, host: str, port: int | None = None) -> bool:
        """The port only helps to word a refusal."""
        host = _canonical(host)
        if _is_number(host) or self._is_local(host) or any(host == name for name, _ in self._job.allowed):
            return True
        self._stop((host, port))
        return False

    def permits(self, host: str, port: int, *, is_attempt: bool = True) -> bool:
        """A refusal stops the run, unless this is no attempt to send anything."""
        host = _canonical(host)
        if port == 0 or (port in self._ours and host in ("localhost", *_LOOPBACK)):  # Nothing listens on port 0.
            return True
        if self._is_local(host) and self._is_own(host, port):
            self._waiting.difference_update([address for address in list(self._waiting) if address[1] == port])
            return True
        if self._is_allowed(host, port):
            return True
        if not is_attempt or (host in _LOOPBACK and self._is_allowed("localhost", port)):
            return False  # A client tries both addresses of localhost, of which allow_hosts may name one.
        if self._is_local(host):
            self._waiting.add((host, port))
        else:
            self._stop((host, port))
        return False

    def permits_socket(self, path: str) -> bool:
        """The name of a socket that has no file begins with @."""
        if path.startswith(_RESOLVER_SOCKETS):
            return self.needs_lookups
        if path.startswith(_SYSTEM_SOCKETS) or not (path.startswith("@") or Path(path).exists()):
            return True
        known = [name for name, _ in (*self._job.allowed, *listening(self._job.mark)) if _is_path(name)]
        if os.path.realpath(path) in map(os.path.realpath, known):
            return True
        self._stop((path, None))
        return False

    def note_lookup(self, name: str) -> None:
        """A question that was kept from a name server. Libraries ask for this machine's name by themselves."""
        first = name.lower().partition(".")[0]
        if not name.endswith(".arpa") and first not in {own.partition(".")[0] for own in self._own_names}:
            self._stop((name, None))

    def unanswered(self) -> Address | None:
        """A refused port of this machine that has not turned out to be the application's own."""
        waiting = sorted(self._waiting)
        own = {port for _, port in listening(self._job.mark)} if waiting else set()
        self._waiting.difference_update(waiting)
        return next((address for address in waiting if address[1] not in own), None)

    def _is_allowed(self, host: str, port: int) -> bool:
        return self._is_among(self._job.allowed, host, port) and not self._is_among(self._job.forbidden, host, port)

    def _is_local(self, host: str) -> bool:
        is_loopback = _is_number(host) and ipaddress.ip_address(host).is_loopback
        return is_loopback or host in self._own_names or host in self._own_addresses

    def _is_own(self, host: str, port: int) -> bool:
        held = {_canonical(address) for address, own_port in listening(self._job.mark) if own_port == port}
        return bool(held & (self._same_as(host) | _ANYWHERE))

    def _same_as(self, host: str) -> set[str]:
        return {host, *_LOOPBACK} if host in self._own_names or host in _ANYWHERE else {host}

    def _is_among(self, addresses: Iterable[Address], host: str, port: int) -> bool:
        names = [name for name, own_port in addresses if own_port in (None, port) and not _is_path(name)]
        if any(self._same_as(host) & self._same_as(_canonical(name)) or (name, host) in self._found for name in names):
            return True
        for name in names:
            if _is_number(host) and not self._is_local(host) and not _is_number(name):
                with suppress(OSError, UnicodeError):
                    self._found |= {(name, _canonical(str(one[4][0]))) for one in socket.getaddrinfo(name, None)}
        return any((name, host) in self._found for name in names)

    def _serve_hooks(self) -> None:
        while True:
            connection, _ = self._server.accept()
            threading.Thread(target=self._answer_hook, args=(connection,), daemon=True).start()

    def _answer_hook(self, connection: socket.socket) -> None:
        with connection, suppress(OSError, ValueError, TypeError):
            kind, host, detail = json.loads(connection.makefile("rb").readline(2**16))
            if kind == "found":  # A second lookup of the same name may give other addresses.
                self._found |= {(_canonical(host), _canonical(address)) for address in detail}
            elif kind == "lookup":
                connection.sendall(b"y" if self.permits_lookup(host, detail) else b"n")
            else:
                is_permitted = self.permits_socket(host) if kind == "socket" else self.permits(host, detail)
                connection.sendall(b"y" if is_permitted else b"n")


def _canonical(host: str) -> str:
    if not _is_number(host):
        return host.lower().rstrip(".")
    address = ipaddress.ip_address(host.partition("%")[0])
    return str(getattr(address, "ipv4_mapped", None) or address)


def _is_number(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _is_path(name: str) -> bool:
    return name.startswith(("/", "@"))
