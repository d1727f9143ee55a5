"""What every stage shares: how a task is declared, how a flow is started, and how it shows its progress."""

import logging
import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import ParamSpec, TypeVar
from uuid import UUID

from prefect import Flow, Task, get_client, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext, SettingsContext, get_settings_context
from prefect.settings import Settings
from prefect.states import Cancelled

from fairpanel import RunError
from fairpanel.workspace import paths
from fairpanel.workspace.edits import keep_edited_reports
from fairpanel.workspace.files import write_text
from fairpanel.workspace.server import stage_environment
from fairpanel.workspace.stopping import INTERRUPTED, RESUMING, stop_with_run
from fairpanel.workspace.terminal import progress
from fairpanel.workspace.withholding import WithheldError, withholding

P = ParamSpec("P")
R = TypeVar("R")

SECONDS_BETWEEN_UPDATES = 5


def step(function: Callable[P, R]) -> Task[P, R]:
    """A Prefect task that neither retries nor caches: the model client retries, and DVC decides what reruns."""
    name = function.__name__.replace("_", " ")
    declare = task(name=name, task_run_name=name, retries=0, cache_policy=NO_CACHE, persist_result=False)
    return declare(withholding(function))


def run_stage(flow: Flow[..., None], arguments: Sequence[str]) -> None:
    """Run a flow against the shared Prefect server, until it ends or its run is stopped."""
    try:
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        keep_edited_reports()
        _withdraw_orphaned_report()
        stop_with_run()
        os.environ.update(stage_environment())
        _quiet_console()
        with SettingsContext(profile=get_settings_context().profile, settings=Settings()):
            _run(flow, arguments)
    except KeyboardInterrupt:
        raise RunError(INTERRUPTED) from None


@contextmanager
def shown_progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """As `progress`, and as an artifact of the flow run too. A thread sends that, so that no call waits for Prefect."""
    done, ended = 0, threading.Event()

    def publish() -> None:
        artifact = create_progress_artifact(0.0, description=f"{title}: 0 of {total:,}")
        shown, is_last = 0, False
        while not is_last:
            is_last = ended.wait(SECONDS_BETWEEN_UPDATES)
            if (now := done) != shown:
                update_progress_artifact(artifact, 100 * now / total, f"{title}: {now:,} of {total:,}")  # type: ignore[arg-type]
                shown = now

    def publish_quietly() -> None:
        with suppress(Exception):  # A fault of the UI must not end a run that is paid for.
            publish()

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        advance_bar(steps)

    publisher = threading.Thread(target=copy_context().run, args=(publish_quietly,), daemon=True)
    with progress(title, total) as advance_bar:
        if FlowRunContext.get():
            publisher.start()
        try:
            yield advance
        finally:
            ended.set()
            if publisher.is_alive():
                publisher.join(SECONDS_BETWEEN_UPDATES)


def ensure_cases_page() -> None:
    """DVC fails a stage that leaves out one of its outputs, and a redacted report has no page of cases."""
    if not paths.CASES_PAGE.exists():
        write_text("<!doctype html><title>No cases</title><p>This report shows no single case.\n", paths.CASES_PAGE)


def _withdraw_orphaned_report() -> None:
    """DVC deletes a result before it is made again. Should that fail, no report may be left without its figures."""
    if not paths.AUDIT.exists() and not paths.STUDY.exists():
        for form in (*paths.REPORT_FORMS, paths.CASES_PAGE):
            form.unlink(missing_ok=True)
        shutil.rmtree(paths.TABLES, ignore_errors=True)


def _run(flow: Flow[..., None], arguments: Sequence[str]) -> None:
    started: list[UUID] = []
    flow = flow.with_options(flow_run_name=flow.flow_run_name or flow.name)  # or Prefect makes up a name
    flow.fn = withholding(flow.fn)
    flow.on_running_hooks = [*flow.on_running_hooks, lambda flow, flow_run, state: started.append(flow_run.id)]
    try:
        flow(*arguments)
    except WithheldError as withheld:
        raise withheld.error from None
    except KeyboardInterrupt:
        for run in started:
            _mark_stopped(run)
        raise
    except RuntimeError as error:
        if "Failed to reach API" not in str(error):
            raise
        raise RunError(
            "The Prefect server in PREFECT_API_URL does not answer. Start it, or unset the variable."
        ) from None


def _mark_stopped(run: UUID) -> None:
    """Prefect would say that it crashed."""
    with suppress(Exception), get_client(sync_client=True) as client:  # The server may have stopped with the run.
        client.set_flow_run_state(run, Cancelled(name="Stopped", message=f"It was interrupted. {RESUMING}"), force=True)


def _quiet_console() -> None:
    """Prefect's log stays in its UI. In the terminal it would bury the progress bar and the one error message."""
    for logger in (logging.getLogger(), logging.getLogger("prefect")):
        for handler in logger.handlers:
            if handler.name == "console" and "PREFECT_LOGGING_LEVEL" not in os.environ:
                handler.setLevel(logging.CRITICAL)
