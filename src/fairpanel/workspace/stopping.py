"""How a run is stopped: `fairpanel run` tells its stage, and a stage stops itself when what started it is gone.

The signal is neither SIGINT, which a run in the background ignores, nor SIGTERM, which Prefect turns into an exception
that an event loop may swallow. It ends a stage that is still importing without a word, and interrupts one that works.
"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

STOP = getattr(signal, "SIGUSR1", signal.SIGTERM)  # Windows can only end a process
RESUMING = "Saved replies are kept: run again to resume."
INTERRUPTED = f"Interrupted. {RESUMING}"
RUNNER = "FAIRPANEL_RUNNER"
"""Holds the process id of the `fairpanel run` above a stage."""
_FIRST_PARENT = os.getppid()  # read before a stage's long imports, during which its parent may end


def is_dvc(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return any(Path(word).stem == "dvc" for word in process.cmdline()[:3])
    return False


def dvc_above() -> psutil.Process | None:
    return next(filter(is_dvc, psutil.Process().parents()[:2]), None)  # DVC starts a stage through a shell


def is_alive(pid: int) -> bool:
    with suppress(psutil.Error):
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return False


def stop_with_run() -> None:
    """In a stage of DVC, raise KeyboardInterrupt once the run is stopped or killed. Elsewhere, do nothing."""
    if "DVC_STAGE" not in os.environ or threading.current_thread() is not threading.main_thread():
        return
    signal.signal(STOP, _interrupt)
    sys.unraisablehook = _interrupt_again
    above = [_FIRST_PARENT]
    if dvc := dvc_above():
        above.append(dvc.pid)
    if runner := os.environ.get(RUNNER):
        above.append(int(runner))
    threading.Thread(target=_watch, args=(above,), daemon=True).start()


def _watch(above: list[int]) -> None:
    while all(map(is_alive, above)):
        time.sleep(0.2)
    os.kill(os.getpid(), STOP)


def _interrupt(*_: object) -> None:
    """Only once, so that the stage can clean up. An event loop is interrupted between its callbacks."""
    signal.signal(STOP, signal.SIG_IGN)
    if asyncio := sys.modules.get("asyncio"):
        with suppress(RuntimeError):  # no loop is running
            asyncio.get_running_loop().call_soon_threadsafe(signal.default_int_handler, STOP, None)
            return
    raise KeyboardInterrupt


def _interrupt_again(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finaliser, or in some calls from compiled code."""
    if dropped.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(dropped)
        return
    signal.signal(STOP, _interrupt)
    later = threading.Timer(0.1, os.kill, (os.getpid(), STOP))  # At once, it would be dropped here too.
    later.daemon = True
    later.start()
