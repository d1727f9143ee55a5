"""Linux holds each connection of an application, in any language, until the guard has judged it.

This is seccomp's user notification (`man seccomp_unotify`), which needs no privilege and is inherited by every process.
"""

import ctypes
import errno
import os
import platform
import re
import socket
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fairpanel.applications.keeper.guard import Guard


class _Numbers(NamedTuple):
    """A processor's own number, and those of its system calls."""

    processor: int
    seccomp: int
    connect: int
    sendto: int
    sendmsg: int
    sendmmsg: int


_NUMBERS = {
    "x86_64": _Numbers(0xC000003E, 317, 42, 44, 46, 307),
    "aarch64": _Numbers(0xC00000B7, 277, 203, 206, 211, 269),
}
_OLDEST_KERNEL = [5, 9]
_IO_URING_SETUP, _FIRST_X32_CALL = 425, 0x40000000
_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 36, 38
_SET_MODE_FILTER, _NEW_LISTENER, _CONTINUE, _REPLACE_DESCRIPTOR = 1, 8, 1, 1
_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _ASK, _NO_SUCH_CALL = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS
_NOTICE = struct.Struct("=QIIiIQ6Q")
_MESSAGE_BYTES, _MOST_MESSAGES, _LONGEST_ADDRESS = 64, 1024, 128
_DNS_PORT, _DNS_HEADER = 53, 12


def adopt_orphans() -> None:
    """A process whose parent ends then stays below this one, where it can be found."""
    if sys.platform == "linux":
        _set(_SET_CHILD_SUBREAPER)


def restrict_thread() -> int | None:
    """Put the filter on this thread and on all that it starts. Returns where notices arrive, or None if it cannot."""
    if sys.platform != "linux" or platform.machine() not in _NUMBERS or sys.maxsize < 2**32:
        return None
    version = [int(part) for part in re.findall(r"\d+", platform.release())[:2]]
    if version < _OLDEST_KERNEL or _text_of("/proc/sys/kernel/yama/ptrace_scope").strip() in ("2", "3"):
        return None  # At those scopes, a parent may not read the address in its child's memory.
    numbers = _NUMBERS[platform.machine()]
    steps = _filter(numbers)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    _set(_SET_NO_NEW_PRIVS)
    listener: int = _c_library().syscall(numbers.seccomp, _SET_MODE_FILTER, _NEW_LISTENER, program)
    return listener if listener >= 0 else None


def _filter(numbers: _Numbers) -> list[tuple[int, int, int, int]]:
    """Each step is an operation, the steps to skip if it holds and if it does not, and a value."""
    return [
        (_LOAD, 0, 0, 4),  # the processor: another's calls have other numbers
        (_IF_EQUAL, 0, 11, numbers.processor),
        (_LOAD, 0, 0, 0),  # the call
        (_IF_AT_LEAST, 9, 0, _FIRST_X32_CALL),
        (_IF_EQUAL, 8, 0, _IO_URING_SETUP),  # It would connect with no system call. Its users do without it.
        (_IF_EQUAL, 6, 0, numbers.connect),
        (_IF_EQUAL, 5, 0, numbers.sendmsg),
        (_IF_EQUAL, 4, 0, numbers.sendmmsg),
        (_IF_EQUAL, 0, 2, numbers.sendto),
        (_LOAD, 0, 0, 56),  # the length of its address
        (_IF_EQUAL, 0, 1, 0),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _ASK),
        (_RETURN, 0, 0, _NO_SUCH_CALL),
    ]


def answer_notices(listener: int, guard: Guard) -> None:
    """If this process ends, every call that would have been asked about fails."""
    numbers = _NUMBERS[platform.machine()]
    name_servers = re.findall(r"^nameserver\s+(\S+)", _text_of("/etc/resolv.conf"), re.MULTILINE)
    while True:
        notice = ctypes.create_string_buffer(_NOTICE.size)
        if _control(listener, _RECEIVE, notice) < 0:  # The caller was interrupted, or has ended.
            continue
        serial, thread, _, call, _, _, *arguments = _NOTICE.unpack(notice.raw)
        error, flags = -errno.ECONNREFUSED, 0
        with suppress(OSError, OverflowError, ValueError, struct.error):  # What cannot be read is refused.
            targets = [_target(address, thread) for address in _addresses(numbers, thread, call, arguments)]
            is_lookup = bool(targets) and all(isinstance(one, tuple) and one[1] == _DNS_PORT for one in targets)
            is_attempt = call != numbers.connect or not _is_for_datagrams(thread, arguments[0])
            if is_lookup and call == numbers.connect and not guard.needs_lookups:
                _overhear(listener, serial, arguments[0], guard)
                error = 0
            elif all(_permits(guard, target, name_servers, is_attempt) for target in targets):
                error, flags = 0, _CONTINUE
        _control(listener, _SEND, struct.pack("=QqiI", serial, 0, error, flags))


def _permits(guard: Guard, target: tuple[str, int] | str | None, name_servers: list[str], is_attempt: bool) -> bool:
    if not isinstance(target, tuple):
        return target is None or guard.permits_socket(target)
    host, port = target
    is_name_server = port == _DNS_PORT and host in name_servers
    return (is_name_server and guard.needs_lookups) or guard.permits(host, port, is_attempt=is_attempt)


def _is_for_datagrams(thread: int, descriptor: int) -> bool:
    """To connect such a socket sends nothing. A lookup does that with each address that it finds, to rank them."""
    try:
        return os.getxattr(f"/proc/{thread}/fd/{descriptor}", "system.sockprotoname").startswith(b"UDP")
    except OSError:
        return False


def _addresses(numbers: _Numbers, thread: int, call: int, arguments: list[int]) -> Iterator[bytes]:
    with Path(f"/proc/{thread}/mem").open("rb", buffering=0) as memory:
        if call == numbers.connect:
            places = [(arguments[1], arguments[2])]
        elif call == numbers.sendto:
            places = [(arguments[4], arguments[5])]
        else:
            count = 1 if call == numbers.sendmsg else min(arguments[2], _MOST_MESSAGES)
            starts = [arguments[1] + _MESSAGE_BYTES * number for number in range(count)]
            places = [struct.unpack("=QI", os.pread(memory.fileno(), 12, start)) for start in starts]
        for place, length in places:
            if place and length:
                yield os.pread(memory.fileno(), min(length, _LONGEST_ADDRESS), place)


def _target(address: bytes, thread: int) -> tuple[str, int] | str | None:
    """A host and port, a socket's path, or None for the kernel itself."""
    family, port = int.from_bytes(address[:2], sys.byteorder), int.from_bytes(address[2:4], "big")
    if family == socket.AF_INET:
        return socket.inet_ntop(family, address[4:8]), port
    if family == socket.AF_INET6:
        return socket.inet_ntop(family, address[8:24]), port
    if family == socket.AF_UNIX and address[2:3] == b"\0":
        return "@" + os.fsdecode(address[3:].rstrip(b"\0"))
    if family == socket.AF_UNIX:
        return str(Path(f"/proc/{thread}/cwd").readlink() / os.fsdecode(address[2:].partition(b"\0")[0]))
    if family in (socket.AF_UNSPEC, socket.AF_NETLINK):
        return None
    raise ValueError("no other family of addresses is let through")


def _overhear(listener: int, serial: int, descriptor: int, guard: Guard) -> None:
    """Put a socket of ours in the place of one that was to reach a name server, so as to learn the name."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    def read_question() -> None:
        with ours, suppress(OSError):
            rest, labels = ours.recv(512)[_DNS_HEADER:], []
            while rest and rest[0]:
                labels.append(rest[1 : 1 + rest[0]].decode(errors="replace"))
                rest = rest[1 + rest[0] :]
            guard.note_lookup(".".join(labels))

    with theirs:
        request = struct.pack("=QIIII", serial, _REPLACE_DESCRIPTOR, theirs.fileno(), descriptor, os.O_CLOEXEC)
        _control(listener, _ADD_DESCRIPTOR, request)
    threading.Thread(target=read_question, daemon=True).start()


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _control(listener: int, request: int, data: object) -> int:
    return int(_c_library().ioctl(listener, ctypes.c_ulong(request), data))


def _set(option: int) -> None:
    _c_library().prctl(option, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def _text_of(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""
