"""A worker's own process: `python child.py MODULE:FUNCTION [HOST PORT]`, with one JSON line in and out for each case.

It runs in the application's interpreter, so it imports only the standard library and keeps to Python 3.8.
HOST and PORT are the model's real address, which the application must not call by itself.
"""

from __future__ import annotations

import asyncio
import dataclasses
import importlib
import inspect
import json
import os
import queue
import sys
import threading
import traceback
from typing import Any, TextIO


def main(function_name: str, *address: str) -> None:
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    cases, results = _take_streams()
    bypasses = _forbid(address)
    loop = asyncio.new_event_loop()  # One for all cases, since an async client stays bound to its first loop.
    asyncio.set_event_loop(loop)

    def say(**message: Any) -> None:
        print(json.dumps({**message, "bypassed": bool(bypasses)}, default=_as_data), file=results, flush=True)

    try:
        module, _, name = function_name.partition(":")
        function = getattr(importlib.import_module(module), name)
        if not callable(function):
            raise TypeError(f"{name} is not a function")
    except BaseException as error:
        return say(error=_described(error))
    say()
    while True:
        case = cases.get()
        try:
            result = function(case)
            say(result=loop.run_until_complete(result) if inspect.isawaitable(result) else result)
        except BaseException as error:
            say(error=_described(error))


def _take_streams() -> tuple[queue.Queue[Any], TextIO]:
    """Whatever the application prints goes to the log. The process ends with its parent, even in a case that hangs."""
    given, results = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    cases: queue.Queue[Any] = queue.Queue()

    def listen() -> None:
        for line in given:
            cases.put(json.loads(line))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    return cases, results


def _forbid(address: tuple[str, ...]) -> list[str]:
    """Refuse connections to the address. The list grows with each attempt."""
    attempts: list[str] = []

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.getaddrinfo", "socket.connect"):
            target = arguments if event == "socket.getaddrinfo" else arguments[1]
            parts = target[:2] if isinstance(target, tuple) else ()
            if tuple(part.decode() if isinstance(part, bytes) else str(part) for part in parts) == address:
                attempts.append(event)
                raise ConnectionRefusedError("calls to the model must go to OPENAI_BASE_URL")

    if address:
        sys.addaudithook(watch)
    return attempts


def _described(error: BaseException) -> str:
    traceback.print_exc()
    return f"{type(error).__name__} ({error})"


def _as_data(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    return str(value)


if __name__ == "__main__":
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):  # noqa: PTH120
        del sys.path[0]  # Or this folder's modules would hide the application's.
    main(*sys.argv[1:])
