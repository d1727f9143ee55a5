"""Runs an application's function: `python child.py MODULE:FUNCTION`, with one JSON line in and out for each case.

It runs in the application's interpreter, so it imports only the standard library and keeps to Python 3.8.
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

_LOOKS, _PAUSE = 20, 0.01
_POOL = "concurrent.futures.thread"
_WAITS = (("threading", "wait"), ("selectors", "select"))


def main(function_name: str) -> None:
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    cases, results = _take_streams()
    loop = asyncio.new_event_loop()  # One for all cases, since an async client stays bound to its first loop.
    asyncio.set_event_loop(loop)
    ours = set(threading.enumerate())

    def say(**message: Any) -> None:
        print(json.dumps(message, default=_as_data), file=results, flush=True)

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
        before = {*threading.enumerate(), *asyncio.all_tasks(loop)}
        try:
            result = function(case)
            result = loop.run_until_complete(result) if inspect.isawaitable(result) else result
            say(result=result, is_busy=_stays_busy(loop, before, ours))
        except BaseException as error:
            say(error=_described(error), is_busy=_stays_busy(loop, before, ours))


def _stays_busy(loop: asyncio.AbstractEventLoop, before: set[Any], ours: set[threading.Thread]) -> bool:
    """Whether work that the case began goes on. Its calls would be taken for those of the next case."""
    for _ in range(_LOOKS):
        threads = set(threading.enumerate()) - ours
        if not (asyncio.all_tasks(loop) - before or any(_is_at_work(one, before) for one in threads)):
            return False
        loop.run_until_complete(asyncio.sleep(_PAUSE))
    return True


def _is_at_work(thread: threading.Thread, before: set[Any]) -> bool:
    """A pool's thread is if it has a task. Another is if the case began it, unless it is a daemon that only waits."""
    frame = sys._current_frames().get(thread.ident or 0)
    if frame is None:
        return False
    stack = [(one.f_globals.get("__name__"), one.f_code.co_name) for one, _ in traceback.walk_stack(frame)]
    if (_POOL, "_worker") in stack:
        return (_POOL, "run") in stack
    if thread in before:
        return False
    is_waiting = stack[0] in _WAITS and (thread.daemon or ("queue", "get") in stack)
    return isinstance(thread, threading.Timer) or not is_waiting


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


def _described(error: BaseException) -> str:
    traceback.print_exc()
    return f"raised {type(error).__name__} ({error})"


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
    main(sys.argv[1])
