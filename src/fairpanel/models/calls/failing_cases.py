"""Tell a case that alone keeps failing from a fault that every case would meet.

A failed call is held as a non-decision so that the other cases can go on. It is saved only once the agent is known to
answer others, and only so that the next run, which asks it again, does not take such calls for an outage.
"""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from fairpanel.errors import RunError
from fairpanel.models.calls.retries import CallFailed
from fairpanel.models.interface import AT_START, Answer, Call
from fairpanel.models.store.interface import Store, StoredCall
from fairpanel.phrases import counted, listed
from fairpanel.settings.models import CallSettings, ModelSettings
from fairpanel.workspace.terminal import plain, warn

MOST_IN_A_ROW = 8
"""This many cases failing with no reply between them is an outage or a wrong setting."""
QUIET_SECONDS = 15.0
"""With no batch at work for this long, the cluster is taken to have no more to start."""
_POLL_SECONDS = 0.2
_ATTEMPTS_IN_A_FAILED_CASE = 3
_CASES_NAMED = 10
_STORED_CAUSE = "it failed in an earlier run, and calls.offline is on"


@dataclass
class _Agent:
    """What became of one agent's cases."""

    answered: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)
    """The cause, by case."""
    in_a_row: set[str] = field(default_factory=set)
    """Cases that have failed for the first time since the last new reply."""
    has_new_reply: bool = False
    unsaved: list[StoredCall] = field(default_factory=list)
    error: RunError | None = None
    """The first failure, worded for a run in which it is the rule."""


class _Totals(NamedTuple):
    """Of one agent's cases, over all the batches of a run that have ended."""

    answered: int
    failed: int
    in_a_row: int

    @property
    def are_isolated(self) -> bool:
        return self.answered >= max(1, self.failed) and self.in_a_row < MOST_IN_A_ROW


class FailingCases:
    """`run` is the name that Dask's batches share, each of which has a caller of its own."""

    def __init__(self, settings: CallSettings, store: Store, run: str | None) -> None:
        self._skip = settings.skip_failing_cases
        self._store = store
        self._shared_run = run if settings.dask else None
        self._agents: defaultdict[str, _Agent] = defaultdict(_Agent)
        self._held: dict[str, Answer] = {}
        self._asked_again: set[str] = set()

    async def begin(self) -> None:
        if self._shared_run:
            await self._store.set_working(self._shared_run, True)

    def held(self, key: str) -> Answer | None:
        """A call fails once in a run, however many systems share it."""
        return self._held.get(key)

    def asked_again(self, key: str) -> None:
        self._asked_again.add(key)

    def attempts(self, call: Call, entry: ModelSettings) -> int:
        """A case has many calls, and each would wait through all its attempts."""
        has_failed = call.case_id in self._agents[call.agent].failed
        return min(entry.attempts, _ATTEMPTS_IN_A_FAILED_CASE) if has_failed else entry.attempts

    def note(self, call: Call, answer: Answer) -> None:
        """Every answer that is given out, whether new or stored."""
        if answer.key in self._held:
            return
        agent = self._agents[call.agent]
        if answer.reply.failure == "failed":
            agent.failed.setdefault(call.case_id, f"models.{call.agent}: {_STORED_CAUSE}")
        else:
            agent.answered.add(call.case_id)

    async def recovered(self, name: str) -> None:
        """The agent has just given a new reply, so what failed before it was no outage."""
        agent = self._agents[name]
        agent.has_new_reply = True
        agent.in_a_row.clear()
        await self._save(agent)

    def add(self, call: Call, answer: Answer, record: StoredCall, failure: CallFailed) -> RunError | None:
        """Hold a failed call. Gives the error that stops the run, if too many cases have failed."""
        agent = self._agents[call.agent]
        self._held[answer.key] = answer
        agent.unsaved.append(record)
        agent.error = agent.error or RunError(str(failure))
        if failure.reply is None:
            agent.failed.setdefault(call.case_id, failure.cause)
        if answer.key not in self._asked_again or not agent.answered:
            agent.in_a_row.add(call.case_id)
        are_most = len(agent.failed) >= MOST_IN_A_ROW and len(agent.failed) > _unharmed(agent)
        if are_most or len(agent.in_a_row) >= MOST_IN_A_ROW or call.case_id == AT_START:
            agent.unsaved.clear()
            return RunError(str(failure))
        return None

    async def conclude(self) -> None:
        """Raises RunError if a case has failed, unless it is one of a few and the settings allow that."""
        totals = {name: await self._add_to_totals(name, agent) for name, agent in self._agents.items()}
        troubled = {name: agent for name, agent in self._agents.items() if agent.error or agent.failed}
        failed = {case: cause for agent in troubled.values() for case, cause in agent.failed.items()}
        must_stop = bool(failed) and not self._skip
        if self._shared_run:
            await self._store.set_working(self._shared_run, False)
            if troubled:
                totals = await self._wait_for_other_batches(self._shared_run, list(troubled), to_the_end=must_stop)
        for name, agent in troubled.items():
            if not totals[name].are_isolated:
                raise agent.error or RunError(f"params.yaml, {next(iter(agent.failed.values()))}. Turn that off.")
        for agent in troubled.values():
            await self._save(agent)
        if must_stop:
            raise RunError(
                f"{_describe(failed)} The other cases were answered, and their replies are kept. Correct the cause "
                "and run again, or set calls.skip_failing_cases: true in params.yaml to record a non-decision."
            )
        if failed:
            warn(f'{_describe(failed)} Each such call is recorded as the non-decision "failed".')

    async def _save(self, agent: _Agent) -> None:
        while agent.unsaved:
            await self._store.put(agent.unsaved.pop())

    async def _add_to_totals(self, name: str, agent: _Agent) -> _Totals:
        if not self._shared_run:
            return _Totals(_unharmed(agent), len(agent.failed), len(agent.in_a_row))
        tally, prefix = self._store.tally, f"{self._shared_run} {name}"
        return _Totals(
            await tally(f"{prefix} answered", _unharmed(agent)),
            await tally(f"{prefix} failed", len(agent.failed)),
            await tally(f"{prefix} in a row", len(agent.in_a_row), afresh=agent.has_new_reply),
        )

    async def _wait_for_other_batches(self, run: str, names: list[str], *, to_the_end: bool) -> dict[str, _Totals]:
        """Other batches show whether the failures are few. An error ends them all, so it waits for their end."""
        _free_this_workers_thread()
        last_seen = time.monotonic()
        while True:
            if await self._store.is_working(run):
                last_seen = time.monotonic()
            totals = {name: await self._add_to_totals(name, _Agent()) for name in names}
            can_go_on = not to_the_end and all(each.are_isolated for each in totals.values())
            is_outage = any(each.in_a_row >= MOST_IN_A_ROW for each in totals.values())
            if can_go_on or is_outage or time.monotonic() - last_seen > QUIET_SECONDS:
                return totals
            await asyncio.sleep(_POLL_SECONDS)


def _unharmed(agent: _Agent) -> int:
    return len(agent.answered) - sum(case in agent.answered for case in agent.failed)


def _describe(failed: dict[str, str]) -> str:
    cases = sorted(failed)
    names = listed([f'"{case}"' for case in cases], _CASES_NAMED)
    subject = f"Case {names}" if len(cases) == 1 else f"{counted(len(cases), 'case')} ({names})"
    return plain(f"{subject} kept failing: {failed[cases[0]]}.")


def _free_this_workers_thread() -> None:
    """Dask may then start another batch on this worker. Anywhere else, nothing happens."""
    with suppress(ImportError, ValueError):
        from distributed import secede

        secede()
