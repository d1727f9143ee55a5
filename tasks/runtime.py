"""What every stage shares: how a task is declared, and how a flow is started."""

import logging
import os
import shutil
import signal
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, Task, task
from prefect.cache_policies import NO_CACHE
from prefect.context import SettingsContext, get_settings_context
from prefect.settings import Settings

from fairpanel import FairpanelError, RunError
from fairpanel.workspace import paths, report_error, stage_environment

P = ParamSpec("P")
R = TypeVar("R")


def step(function: Callable[P, R]) -> Task[P, R]:
    """A Prefect task that neither retries nor caches: the model client retries, and DVC decides what reruns."""
    name = function.__name__.replace("_", " ")
    return task(name=name, task_run_name=name, retries=0, cache_policy=NO_CACHE, persist_result=False)(function)


def run_stage(flow: Callable[[], Any]) -> None:
    """Run a flow against the shared Prefect server. A known error ends it with one message."""
    try:
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        _withdraw_orphaned_report()
        os.environ.update(stage_environment())
        _quiet_console()
        with SettingsContext(profile=get_settings_context().profile, settings=Settings()):
            _run(flow)
    except FairpanelError as error:
        sys.exit(report_error(error))
    except KeyboardInterrupt:
        sys.exit(report_error(RunError("Interrupted. Saved replies are kept: run again to resume.")))


def _withdraw_orphaned_report() -> None:
    """DVC deletes a result before it is made again. Should that fail, no report may be left without its figures."""
    if not paths.AUDIT.exists() and not paths.STUDY.exists():
        for form in paths.REPORT_FORMS:
            form.unlink(missing_ok=True)
        shutil.rmtree(paths.TABLES, ignore_errors=True)


def _run(flow: Callable[[], Any]) -> None:
    if isinstance(flow, Flow) and flow.flow_run_name is None:  # or Prefect makes up a name
        flow = flow.with_options(flow_run_name=flow.name)
    try:
        flow()
    except RuntimeError as error:
        if "Failed to reach API" not in str(error):
            raise
        raise RunError(
            "The Prefect server in PREFECT_API_URL does not answer. Start it, or unset the variable."
        ) from None


def _quiet_console() -> None:
    """Prefect's log stays in its UI. In the terminal it would bury the progress bar and the one error message."""
    for logger in (logging.getLogger(), logging.getLogger("prefect")):
        for handler in logger.handlers:
            if handler.name == "console" and "PREFECT_LOGGING_LEVEL" not in os.environ:
                handler.setLevel(logging.CRITICAL)
