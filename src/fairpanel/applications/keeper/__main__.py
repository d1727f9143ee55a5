"""Reads a `Job` and then the cases, and writes a report for each, all as lines of JSON.

When its input closes, also because the stage was killed, it ends the application.
"""

import json
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import psutil

from fairpanel.applications.keeper import kernel
from fairpanel.applications.keeper.guard import Guard
from fairpanel.applications.keeper.home import furnish
from fairpanel.applications.keeper.job import Job
from fairpanel.applications.keeper.processes import MARK, end_all
from fairpanel.applications.keeper.runners import Ended, Function, Service, as_line


class Keeper:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._acting = threading.RLock()
        """Held to start, to report and to end, which any thread may do."""
        self._home = Path(tempfile.mkdtemp(prefix="fairpanel-home-"))
        self._guard = Guard(job, lambda address: self._end(refused=address))
        self._cases: queue.Queue[bytes] = queue.Queue()

    def run(self) -> NoReturn:
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            with self._acting:
                process = self._start()
            runner = Service(process, self._job) if self._job.url else Function(process, self._job)
            self._report(runner.start())
            while True:
                self._report(runner.decide(self._cases.get()))
                _reap_orphans(process)
        except Ended as ended:
            self._end(error=str(ended))
        except Exception as error:
            self._end(error=f"could not be kept ({error!r})")

    def _start(self) -> subprocess.Popen[bytes]:
        """The kernel's filter is put on one thread, so that this process's own connections are not held."""
        job = self._job
        environment = furnish(self._home) | job.environment | self._guard.hooked(job.environment) | {MARK: job.mark}
        kernel.adopt_orphans()
        with ThreadPoolExecutor(1) as thread:
            listener = thread.submit(kernel.restrict_thread).result() if job.asks_kernel else None
            if listener is not None:
                threading.Thread(target=kernel.answer_notices, args=(listener, self._guard), daemon=True).start()
            self._write(as_line(containment="hooks" if listener is None else "kernel"))
            return thread.submit(_spawn, job, environment).result()

    def _listen(self) -> None:
        for case in sys.stdin.buffer:
            self._cases.put(case)
        self._end()

    def _report(self, line: bytes) -> None:
        with self._acting:
            if refused := self._guard.unanswered():
                self._end(refused=refused)
            self._write(line)

    def _write(self, line: bytes) -> None:
        with suppress(OSError):  # The stage may have gone.
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()

    def _end(self, **report: Any) -> NoReturn:
        with self._acting:
            report["refused"] = report.get("refused") or self._guard.unanswered()
            end_all(psutil.Process(), self._job.mark)
            shutil.rmtree(self._home, ignore_errors=True)
            self._write(as_line(**report, has_ended=True))
            os._exit(0)


def _spawn(job: Job, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    cases, reports = (subprocess.DEVNULL, sys.stderr.fileno()) if job.url else (subprocess.PIPE, subprocess.PIPE)
    try:
        return subprocess.Popen(job.command, cwd=job.folder, env=environment, stdin=cases, stdout=reports)
    except OSError as error:
        raise Ended(f"could not be run ({error.strerror})") from None


def _reap_orphans(application: subprocess.Popen[bytes]) -> None:
    """Adopted processes that have ended would fill the system's table of processes."""
    if sys.platform == "linux":
        with suppress(ChildProcessError):
            while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) is not None:
                if ended.si_pid == application.pid:
                    return
                os.waitpid(ended.si_pid, 0)


if __name__ == "__main__" and (first := sys.stdin.buffer.readline()):
    Keeper(Job(**json.loads(first))).run()
