"""Run the pipeline: one run at a time in a workspace, and none of it left working once it is told to stop."""

import os
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from fairpanel.errors import RunError, file_errors
from fairpanel.workspace import paths
from fairpanel.workspace.server import server_processes
from fairpanel.workspace.stopping import INTERRUPTED, RUNNER, STOP, is_dvc
from fairpanel.workspace.telemetry import NO_TELEMETRY
from fairpanel.workspace.terminal import STATUS_FILE, say

_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_SECONDS_TO_STOP = 10
_PAUSE = 0.05


@contextmanager
def sole_run() -> Iterator[None]:
    """Wait for any other `fairpanel run` or bare `dvc repro` in this workspace, and keep later runs waiting."""
    lock = FileLock(paths.state_folder() / "run.lock")
    with file_errors(RunError, "Check that you may write to the workspace."):
        is_first = _take(lock) and not _bare_runs()
    try:
        if not is_first:
            say("Another run is working in this workspace. Waiting for it.")
            while not _take(lock) or _bare_runs():
                time.sleep(0.5)
        yield
    finally:
        lock.release(force=True)


def _take(lock: FileLock) -> bool:
    with suppress(Timeout):
        lock.acquire(blocking=False)
    return lock.is_locked


def _bare_runs() -> list[psutil.Process]:
    """DVC holds no lock for the whole of a run, so its processes are looked for."""
    found = []
    for process in set(filter(is_dvc, psutil.process_iter())) - set(psutil.Process().parents()):
        with suppress(psutil.Error):
            if {"repro", "run"} & set(process.cmdline()) and Path(process.cwd()) == Path.cwd():
                found.append(process)
    return found


def reproduce() -> int:
    """Run `dvc repro`, and give the exit status of the stage that failed, or 0."""
    # Stages call `fairpanel`, or `python`, by name, and must get those of this installation.
    folders = [str(Path(sys.executable).parent), sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]
    with tempfile.TemporaryDirectory() as scratch, _noting_stops() as stops:
        note = Path(scratch) / "status"
        ours = {"PATH": os.pathsep.join(folders), STATUS_FILE: str(note), RUNNER: str(os.getpid())}
        dvc = _start_deaf([sys.executable, "-m", "dvc", "--wait-for-lock", "repro"], os.environ | NO_TELEMETRY | ours)
        while dvc.poll() is None and not stops:
            time.sleep(_PAUSE)
        if stops:
            _stop(dvc, note, stops)
        if dvc.wait() == 0:
            return 0
        if note.exists():
            return int(note.read_text())
        if stops:
            raise RunError(INTERRUPTED)
        return 1


@contextmanager
def _noting_stops() -> Iterator[list[int]]:
    """Gives the signals that have asked for a stop so far. One that is ignored, as under nohup, stays ignored."""
    stops: list[int] = []
    with ExitStack() as restore:
        for number in _STOP_SIGNALS:
            if (before := signal.getsignal(number)) != signal.SIG_IGN:
                signal.signal(number, lambda received, _: stops.append(received))
                restore.callback(signal.signal, number, before)
        yield stops


def _start_deaf(command: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    """It and all below it ignore Ctrl-C, to which a program that is still importing answers with a traceback."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return subprocess.Popen(command, env=environment, umask=0o077)  # DVC copies each result anew.
    finally:
        signal.signal(signal.SIGINT, before)


def _stop(dvc: subprocess.Popen[bytes], note: Path, stops: list[int]) -> None:
    """Stop each stage that DVC starts, so that DVC ends by itself and frees its locks. A second Ctrl-C kills."""
    deadline = time.monotonic() + _SECONDS_TO_STOP
    told: set[psutil.Process] = set()
    while time.monotonic() < deadline and stops.count(signal.SIGINT) < 2:
        has_ended = dvc.poll() is not None
        left = _started_by(dvc, note)
        if has_ended and not left:
            return
        for process in left - told:
            with suppress(psutil.Error):
                if process.parent() not in left:  # A stage closes its own workers.
                    process.send_signal(STOP)
                    told.add(process)
        time.sleep(_PAUSE)
    dvc.kill()
    for process in _started_by(dvc, note):
        with suppress(psutil.Error):
            process.kill()


def _started_by(dvc: subprocess.Popen[bytes], note: Path) -> set[psutil.Process]:
    """Known by this run's note, since DVC may have ended. The Prefect server is shared, and stops by itself."""
    below = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != dvc.pid and process.environ().get(STATUS_FILE) == str(note):
                below.add(process)
    return below - server_processes()
