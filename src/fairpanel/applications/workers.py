"""The processes that run an application, each on one case at a time and with an address of its own at the proxy."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from fairpanel.applications.environment import worker_environment
from fairpanel.applications.output import Output
from fairpanel.applications.proxy import Line, Proxy, open_proxy
from fairpanel.errors import InputError
from fairpanel.models.providers.connection import LARGEST_BODY
from fairpanel.models.providers.credentials import hide, hide_environment
from fairpanel.nesting import TOO_DEEP, TooDeepError, parse_json
from fairpanel.settings.params import BaseParams
from fairpanel.workspace import paths
from fairpanel.workspace.terminal import plain

SECONDS_TO_START = 300
_CHILD = Path(__file__).with_name("child.py")
_LONGEST_ERROR = 400


class Report(NamedTuple):
    """What a worker says when it has started, and after each case."""

    result: Any = None
    error: str | None = None
    """What the application did, such as `raised KeyError ('income')`."""
    bypassed: bool = False


class Worker:
    def __init__(self, process: asyncio.subprocess.Process, line: Line) -> None:
        assert process.stdin and process.stdout
        self._process, self._cases, self._reports = process, process.stdin, process.stdout
        self.line = line
        self.is_alive = True

    async def decide(self, case: Mapping[str, Any]) -> Report:
        self._cases.write(json.dumps(case).encode() + b"\n")
        return await self.report()

    async def report(self) -> Report:
        try:
            said = await self._reports.readline()
        except ValueError:
            await self.kill()
            return Report(error=f"returned more than {LARGEST_BODY // 2**20} MiB, the limit for one result")
        if not said.endswith(b"\n"):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), 5)
            await self.kill()
            return Report(error=f"ended its process, with status {self._process.returncode}")
        try:
            report = Report(**parse_json(said))
        except TooDeepError:
            return Report(error=f"returned a result that is {TOO_DEEP}")
        if report.error is None:
            return report
        cause = " ".join(hide(hide_environment(report.error), [self.line.token]).split())
        return report._replace(error=plain(f"raised {cause[:_LONGEST_ERROR]}"))

    async def kill(self) -> None:
        """With whatever the application started."""
        if self.is_alive:
            self.is_alive = False
            self._cases.close()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        await self._process.wait()


class Workers:
    """Up to `concurrency` of them, each started when it is first needed."""

    def __init__(self, params: BaseParams, name: str, proxy: Proxy) -> None:
        self._params, self._name, self._proxy = params, name, proxy
        self._entry = params.models[name]
        self._places = asyncio.Semaphore(self._entry.concurrency)
        self._started: list[Worker] = []
        self._idle: list[Worker] = []
        self.log = paths.state_folder() / "applications" / f"{name}.log"
        """What the application prints, and its tracebacks."""
        self._output = Output(self.log, is_shared=bool(params.calls.dask))

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        """The right to one worker at a time. A case keeps it for all its runs, so that cases finish in turn."""
        async with self._places:
            yield

    @asynccontextmanager
    async def one(self) -> AsyncIterator[Worker]:
        """A worker whose block fails is killed, since it may still be at work."""
        worker = self._idle.pop() if self._idle else await self._start()
        try:
            yield worker
        except BaseException:
            await worker.kill()
            raise
        if worker.is_alive:
            self._idle.append(worker)

    async def _start(self) -> Worker:
        worker = await self._spawn(self._proxy.new_line())
        self._started.append(worker)
        try:
            error = (await asyncio.wait_for(worker.report(), SECONDS_TO_START)).error
        except TimeoutError:
            error = f"took over {SECONDS_TO_START} seconds"
        if error:
            raise InputError(
                f'params.yaml, models.{self._name}.model: importing "{self._entry.model}" {error}. Check the name, '
                f"and that python and folder are the application's own. {self.log} has its output."
            )
        return worker

    async def _spawn(self, line: Line) -> Worker:
        entry = self._entry
        folder = paths.user_file(entry.folder or ".")
        if not folder.is_dir():
            raise InputError(f"params.yaml, models.{self._name}.folder: there is no folder {folder}. Correct the path.")
        # Not resolved: a virtual environment's interpreter is a link, and finds its packages by where the link lies.
        python = paths.user_file(entry.python).absolute() if entry.python else sys.executable
        try:
            process = await asyncio.create_subprocess_exec(
                *(python, _CHILD, entry.model, *self._forbidden_address()),
                cwd=folder,
                env=worker_environment(self._params, self._name, line.url, line.token),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=self._output.pipe,
                limit=LARGEST_BODY,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(
                f"params.yaml, models.{self._name}.python: {python} could not be run ({error.strerror}). "
                "Give the path of the application's interpreter."
            ) from None
        return Worker(process, line)

    def _forbidden_address(self) -> tuple[str, ...]:
        through = self._params.models[self._entry.through or ""]
        if self._entry.allow_bypass or through.url is None:
            return ()
        parts = urlsplit(through.endpoint)
        return parts.hostname or "", str(parts.port or (443 if parts.scheme == "https" else 80))

    async def close(self) -> None:
        await asyncio.gather(*(worker.kill() for worker in self._started))
        self._output.close()


@asynccontextmanager
async def open_workers(params: BaseParams, name: str) -> AsyncIterator[Workers]:
    """One worker starts at once, so that an application that cannot be imported is found before any call."""
    async with open_proxy() as proxy:
        workers = Workers(params, name, proxy)
        try:
            async with workers.one():
                pass
            yield workers
        finally:
            await workers.close()
