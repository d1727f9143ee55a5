"""One run of an application on one case."""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairpanel.applications.calls import Calls
from fairpanel.applications.workers import Report, Worker
from fairpanel.models.interface import Reply
from fairpanel.models.providers.black_boxes import read_result

_BYPASS = (
    "Have its clients read their addresses from the usual variables or, if this is intended, set allow_bypass: true"
)


class Run(Calls):
    async def decide(self, worker: Worker, record: Mapping[str, Any], log: Path) -> Reply:
        """Raises CallFailed if the fault may lie in this case alone, and RunError if no case could get past it."""
        worker.line.listener, self._last_reply = self, time.monotonic()
        try:
            report = await self._watch(worker, record)
            worker.line.listener = None
            if unfinished := [call for call in self._calls if not call.done()]:
                worker.line.has_strayed = True
                await asyncio.gather(*unfinished)
        finally:
            worker.line.listener = None
            for call in self._calls:
                call.cancel()
        self.exchanges.sort(key=lambda exchange: exchange.asked.start)
        if not (self.exchanges or report.error or self._entry.allow_bypass):
            self.refuse("made no call through the proxy", _BYPASS)
        if self._fault.done():
            raise self._fault.result()
        failures = [failure for exchange in self.exchanges if (failure := exchange.failure)]
        if "failed" in failures:  # Whatever the application then fell back on is no decision of its own.
            return Reply("", "failed")
        if report.error and failures:
            return Reply("", failures[-1])
        if report.error:
            raise self._failed(f"{report.error}; {log} has its output")
        return read_result(report.result, self._entry)

    async def _watch(self, worker: Worker, record: Mapping[str, Any]) -> Report:
        """The application's time does not run while it waits for a model, which has a timeout of its own."""
        reporting, timeout = asyncio.ensure_future(worker.decide(record)), self._entry.timeout
        try:
            while not reporting.done():
                is_waiting = not all(call.done() for call in self._calls)
                left = timeout if is_waiting else self._last_reply + timeout - time.monotonic()
                if self._fault.done():
                    raise self._fault.result()
                if left <= 0:
                    raise self._failed(f"neither returned nor called a model for {timeout:g} seconds, its timeout")
                awaited: list[asyncio.Future[Any]] = [reporting, self._fault]
                await asyncio.wait(awaited, timeout=left, return_when=asyncio.FIRST_COMPLETED)
            return reporting.result()
        finally:
            reporting.cancel()
