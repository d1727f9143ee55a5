"""The processes that run an application, each on one case at a time and with an address of its own at the proxy."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from fairpanel.applications.jobs import job_of, model_addresses
from fairpanel.applications.keeper.job import Job
from fairpanel.applications.keeper.processes import end_all
from fairpanel.applications.output import Output
from fairpanel.applications.passed import hidden_in, passed_secrets, passed_variables
from fairpanel.applications.proxy import Line, Proxy, open_proxy
from fairpanel.applications.startup import starting
from fairpanel.errors import InputError, RunError
from fairpanel.models.interface import Caller
from fairpanel.models.providers.credentials import hide, hide_environment
from fairpanel.nesting import TOO_DEEP, TooDeepError, parse_json
from fairpanel.settings.params import BaseParams
from fairpanel.workspace import paths
from fairpanel.workspace.identity.written import noting_writes
from fairpanel.workspace.terminal import STATUS_FILE, plain

SECONDS_TO_IMPORT = 300
_SECONDS_TO_END = 10
_LONGEST_ERROR = 400
_FIRST_REST, _REST = 0.5, 0.02
"""The seconds for which a reused service is watched for late calls, after its first case and after each other."""


class Report(NamedTuple):
    """What a worker says when it has started, and after each case."""

    result: Any = None
    error: str | None = None
    """What the application did, such as `raised KeyError ('income')`."""


class Worker:
    """This end of one keeper. Whatever hears that the guard refused an address raises RunError."""

    def __init__(self, params: BaseParams, name: str, keeper: asyncio.subprocess.Process, job: Job, line: Line) -> None:
        assert keeper.stdin and keeper.stdout
        self._params, self._name, self._mark = params, name, job.mark
        self._keeper, self._cases, self._reports = keeper, keeper.stdin, keeper.stdout
        self._when = "as it started"
        self._cases.write(json.dumps(job._asdict()).encode() + b"\n")
        self.line = line
        self.is_alive = True
        self.cases = 0
        self.containment: str | None = None
        """`kernel` or `hooks`: what holds the application to the addresses that it may reach."""

    async def decide(self, case: Mapping[str, Any]) -> Report:
        self._when = f'on case "{case.get("case_id")}"'
        self.cases += 1
        self._cases.write(json.dumps(case).encode() + b"\n")
        return await self.report()

    async def report(self) -> Report:
        try:
            said = self._read(await self._reports.readline())
        except TooDeepError:
            await self.kill()
            return Report(error=f"returned a result that is {TOO_DEEP}")
        except ValueError:
            said = {"has_ended": True, "error": "ended its worker's process, or returned too much"}
        if "containment" in said:
            self.containment = said["containment"]
            return await self.report()
        if said.get("has_ended") or said.get("is_busy"):
            await self.kill()
        if (error := said.get("error")) is None:
            return Report(hidden_in(said.get("result"), passed_secrets(self._params, self._name)))
        secrets = [self.line.token, *passed_variables(self._params, self._name).values()]
        return Report(error=plain(" ".join(hide(hide_environment(error), secrets).split())[:_LONGEST_ERROR]))

    async def kill(self) -> None:
        """With whatever the application started. The keeper does that when its input closes."""
        if not self.is_alive:
            await self._keeper.wait()
            return
        self.is_alive = False
        self._cases.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._keeper.wait(), _SECONDS_TO_END)
        if self._keeper.returncode != 0:
            with suppress(ProcessLookupError):
                self._keeper.kill()
            await asyncio.to_thread(end_all, None, self._mark)
        for last in (await self._reports.read()).splitlines()[-1:]:
            with suppress(ValueError):
                self._read(last)

    def _read(self, line: bytes) -> dict[str, Any]:
        said: dict[str, Any] = parse_json(line)
        if said.get("refused"):
            raise self._refusal(*said["refused"])
        return said

    def _refusal(self, host: str, port: int | None) -> RunError:
        address = host if port is None else f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        if (host, port) in model_addresses(self._params, self._name):
            cause = f"called the model's own address, {address}, and not the proxy"
            fix = 'Give its client the address "{proxy}" in env or, for a tool there, set allow_bypass and allow_hosts'
        else:
            cause = f"tried to reach {address}, which is not in allow_hosts"
            fix = (
                'If that is a model, give its client the address "{proxy}" in env. Otherwise point the application '
                "at a test system and name that in allow_hosts"
            )
        place = f"params.yaml, models.{self._name}: {self._when}, {self._params.models[self._name].program}"
        return RunError(plain(f"{place} {cause}. {fix}, then run again: saved replies are kept."))


class Workers:
    """Up to `concurrency` of them, each started when it is first needed."""

    def __init__(self, params: BaseParams, name: str, proxy: Proxy, caller: Caller) -> None:
        self._params, self._name, self._proxy, self._caller = params, name, proxy, caller
        self._entry = params.models[name]
        self.place = asyncio.Semaphore(self._entry.concurrency)
        """The right to one worker at a time. A case keeps it for all its runs, so that cases finish in turn."""
        self._started: set[Worker] = set()
        self._idle: list[Worker] = []
        self.log = paths.state_folder() / "applications" / f"{name}.log"
        """What the application prints, and its tracebacks."""
        self._output = Output(self.log, passed_secrets(params, name), is_shared=bool(params.calls.dask))
        self.containment: str | None = None
        """That of its workers, once one has started."""

    @asynccontextmanager
    async def one(self) -> AsyncIterator[Worker]:
        """A worker whose block fails is killed, since it may still be at work."""
        worker = await self._take()
        try:
            yield worker
        except BaseException:
            await worker.kill()
            self._started.discard(worker)
            raise
        is_used_service = self._entry.command and worker.cases
        if is_used_service and self._entry.reuse:
            await asyncio.sleep(_FIRST_REST if worker.cases == 1 else _REST)
        # A service cannot say what it left running, and no watch outlasts every timer.
        if worker.line.has_strayed or not worker.is_alive or (is_used_service and not self._entry.reuse):
            await self._retire(worker)
        else:
            self._idle.append(worker)

    async def _take(self) -> Worker:
        while self._idle and self._idle[-1].line.has_strayed:
            await self._retire(self._idle.pop())
        if self._idle:
            return self._idle.pop()
        if self._entry.command and self.containment:
            with suppress(InputError):  # Over thousands of starts, another program may once take the free port first.
                return await self._start()
        return await self._start()

    async def _retire(self, worker: Worker) -> None:
        await worker.kill()
        self._started.discard(worker)
        if self._entry.reuse and self._entry.command and worker.cases and worker.line.has_strayed:
            raise RunError(
                f"params.yaml, models.{self._name}.reuse: {plain(self._entry.program)} went on calling a model after "
                "it had answered, so one case's calls could be taken for another's. Remove reuse, then run again: "
                "saved replies are kept."
            )

    async def _start(self) -> Worker:
        entry, line = self._entry, self._proxy.new_line()
        async with starting(self._params, self._name, self._caller, line):
            worker = await self._spawn(line)
            try:
                error = (await asyncio.wait_for(worker.report(), None if entry.command else SECONDS_TO_IMPORT)).error
            except TimeoutError:
                await worker.kill()
                error = f"took over {SECONDS_TO_IMPORT} seconds"
            if error:
                raise InputError(
                    f"params.yaml, models.{self._name}.{self._start_failure(error)} {self.log} has its output."
                )
        self.containment = worker.containment
        return worker

    def _start_failure(self, error: str) -> str:
        variables = "A variable that it needs must be in env or pass_env."
        if self._entry.command:
            fix = "Check that it starts in its folder and listens on {port}."
            return f'command: "{self._entry.program}" {error}. {fix} {variables}'
        fix = "Check the name, and that python and folder are the application's own."
        return f'model: importing "{self._entry.model}" {error}. {fix} {variables}'

    async def _spawn(self, line: Line) -> Worker:
        """The keeper is hidden from what stops a run, which would otherwise kill it before it had cleared up."""
        job = job_of(self._params, self._name, line)
        keeper = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "fairpanel.applications.keeper"),
            env={variable: value for variable, value in os.environ.items() if variable != STATUS_FILE},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=self._output.pipe,
            limit=job.largest_result,
            start_new_session=True,
        )
        self._started.add(worker := Worker(self._params, self._name, keeper, job, line))
        return worker

    async def close(self) -> None:
        """Raises RunError if an address was refused, or a reused service called, after a worker's last case."""
        endings = await asyncio.gather(*map(self._retire, self._started), return_exceptions=True)
        self._output.close()
        if error := next(filter(None, endings), None):
            raise error


@asynccontextmanager
async def open_workers(params: BaseParams, name: str, caller: Caller) -> AsyncIterator[Workers]:
    """One worker starts at once, so that an application that cannot start is found before any case."""
    with noting_writes(params, name):
        async with open_proxy() as proxy:
            workers = Workers(params, name, proxy, caller)
            try:
                async with workers.one():
                    pass
                yield workers
            finally:
                await workers.close()
