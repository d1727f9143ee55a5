"""The processes of one application: finding them, the addresses at which they listen, and ending them."""

import os
import socket
from collections.abc import Iterator
from contextlib import suppress

import psutil

MARK = "FAIRPANEL_WORKER"


def processes_of(keeper: psutil.Process | None, mark: str) -> set[psutil.Process]:
    """Those below the keeper, and those that have left it but still have the mark."""
    found = set(keeper.children(recursive=True)) if keeper else set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == mark:
                found.add(process)
    return found


def end_all(keeper: psutil.Process | None, mark: str) -> None:
    """It looks again until it finds no other, since one may have started a process meanwhile."""
    ended: set[psutil.Process] = set()
    while left := processes_of(keeper, mark) - ended:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        ended |= left


def listening(mark: str) -> Iterator[tuple[str, int | None]]:
    """For a keeper, each address and port at which its application listens, and each socket's path with None."""
    for process in processes_of(psutil.Process(), mark):
        with suppress(psutil.Error):
            for one in process.net_connections("all"):
                if one.laddr and isinstance(one.laddr, str):
                    yield one.laddr if one.laddr[0] in "@/" else os.path.join(process.cwd(), one.laddr), None  # noqa: PTH118
                elif one.laddr and (one.status == psutil.CONN_LISTEN or one.type == socket.SOCK_DGRAM):
                    yield one.laddr.ip, one.laddr.port
