"""The one retry layer. The SDK, LangChain and Prefect all have theirs turned off."""

import asyncio
import random
import time
from contextlib import suppress

from fairpanel.errors import RunError
from fairpanel.models.calls.limits import Limits
from fairpanel.models.failures import BUSY, OnlyThoughts, Rejected, Retry, Stop, Unreachable
from fairpanel.models.interface import Reply, Request
from fairpanel.models.providers.base import Backend
from fairpanel.settings.models import ModelSettings
from fairpanel.workspace.terminal import plain, say

FIRST_WAIT = 0.25
LONGEST_WAIT = 30.0
_LONGEST_ASKED_WAIT = 600
_SECONDS_BETWEEN_NOTICES = 30
# Until an agent has had one reply, a failure is more likely a wrong setting than an outage.
_UNPROVEN_WAIT = 1.0
_UNPROVEN_SECONDS = 60
_UNPROVEN_CONNECTIONS = 3


class Abandoned(Exception):
    """The run is stopping, so this call was not sent."""


class CallFailed(RunError):
    """This call has no reply, but other cases may get theirs. The message is for a run in which they do not."""

    def __init__(self, message: str, cause: str, reply: Reply | None = None) -> None:
        super().__init__(message)
        self.cause = cause
        self.reply = reply
        """A reply with no text, which stands if the agent answers other cases."""


class Sender:
    """Sends one agent's calls within its limits, until each has a reply, has failed, or the run must stop."""

    def __init__(self, agent: str, entry: ModelSettings, backend: Backend, limits: Limits, stopping: asyncio.Event):
        self._agent, self._entry, self._backend, self.limits, self._stopping = agent, entry, backend, limits, stopping
        self._proven = False
        self._noticed_at = -float("inf")

    async def send(self, request: Request, draw: int, attempts: int, *, only_count: bool = False) -> Reply:
        """`only_count` is for an answered prompt that was made longer: a refusal is then `too_long`, and no fault."""
        attempt, failing_for = 0, 0.0
        while True:
            attempt += 1
            await self.limits.wait_for_turn(request, self._sleep)
            started = time.monotonic()
            try:
                reply = await self._backend.reply(request, draw)
            except Stop as stop:
                if only_count and isinstance(stop, OnlyThoughts):
                    return stop.reply
                if only_count and stop.status in (400, 413, 422):
                    return Reply("", "too_long")
                raise (self.failed if isinstance(stop, Rejected) else self._error)(stop, f". {stop.fix}") from None
            except Retry as retry:
                failing_for += time.monotonic() - started
                wait = self._wait_after(retry, attempt, attempts, failing_for)
                if retry.status == 429:
                    await self.limits.refused(retry.wait)
                self._notice(retry, wait)
            else:
                self._proven = True
                return reply
            await self._sleep(wait)

    async def _sleep(self, seconds: float) -> None:
        if seconds > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), seconds)
        if self._stopping.is_set():
            raise Abandoned

    def _wait_after(self, retry: Retry, attempt: int, attempts: int, failing_for: float) -> float:
        """Seconds until the next attempt. Raises RunError if there is to be none."""
        patient = self._proven or retry.status in BUSY
        is_general = retry.status in BUSY or isinstance(retry, Unreachable) or not (self._proven or retry.status)
        if is_general:
            attempts = self._entry.attempts
        if not patient and isinstance(retry, Unreachable) and attempt >= _UNPROVEN_CONNECTIONS:
            raise self._error(retry, ". Start the server or correct the address") from None
        if attempt >= attempts or (not patient and attempt > 1 and failing_for > _UNPROVEN_SECONDS):
            fix = "Wait for the service to recover" if patient else "Check the address, timeout and certificates"
            advice = f" on the last of {attempt} attempts. {fix}"
            raise (self._error(retry, advice) if is_general else self.failed(retry, advice)) from None
        if retry.wait is not None and retry.wait > _LONGEST_ASKED_WAIT:
            raise self._error(retry, f" and asks for a pause of {retry.wait / 60:.0f} minutes. Wait") from None
        backoff = min(FIRST_WAIT * 2 ** min(attempt - 1, 20), LONGEST_WAIT if patient else _UNPROVEN_WAIT)
        return max(retry.wait or 0, backoff * random.uniform(0.5, 1))

    def _describe(self, failure: Exception) -> str:
        cause = " ".join(self._backend.hide_in_error(str(failure)).split())
        cause = cause if len(cause) <= 400 else f"{cause[:400]}...)"
        return plain(f"models.{self._agent}: {self._entry.endpoint} {cause}")

    def _error(self, failure: Exception, advice: str) -> RunError:
        return RunError(f"params.yaml, {self._describe(failure)}{advice}, then run again: saved replies are kept.")

    def failed(self, failure: Exception, advice: str) -> CallFailed:
        reply = failure.reply if isinstance(failure, OnlyThoughts) else None
        return CallFailed(str(self._error(failure, advice)), self._describe(failure), reply)

    def _notice(self, retry: Retry, wait: float) -> None:
        if wait >= 5 and time.monotonic() - self._noticed_at > _SECONDS_BETWEEN_NOTICES:
            self._noticed_at = time.monotonic()
            say(f"{self._describe(retry)}. Trying again in {wait:.0f} s.")
