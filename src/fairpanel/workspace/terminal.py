"""Terminal output in which text from data and models stays text."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from fairpanel.errors import FairpanelError

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BETWEEN_LINES = 15
STATUS_FILE = "FAIRPANEL_STATUS_FILE"
"""Names a file through which a failed stage tells `fairpanel run` its status, since DVC does not pass it on."""


def plain(text: object) -> str:
    """The text with control and direction codes spelled out, so that nothing obeys them."""
    return _CONTROL.sub(lambda found: ascii(found.group())[1:-1], str(text))


def say(text: str) -> None:
    """A line on standard error, so that it stays out of any JSON that the command prints."""
    print(plain(text), file=sys.stderr, flush=True)


def warn(warning: str) -> None:
    say(f"Warning: {warning}")


def report_error(error: FairpanelError) -> int:
    """Print the error's one message, and return the exit status that goes with it."""
    say(f"error: {error}")
    if note := os.environ.get(STATUS_FILE):
        with suppress(OSError):
            Path(note).write_text(str(error.exit_status))
    return error.exit_status


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup. Pass untrusted text through `plain` as well."""
    return Console(markup=False, highlight=False, emoji=False, stderr=stderr)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """A progress bar on a terminal, and an occasional line in a log. Call the result to advance."""
    if sys.stderr.isatty():
        columns = TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
        with Progress(*columns, console=console(stderr=True), refresh_per_second=4) as bar:
            task = bar.add_task(title, total=total)
            yield lambda steps: bar.advance(task, steps)
        return
    done, shown = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, shown
        done += steps
        if done == total or time.monotonic() - shown > _SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            say(f"{title}: {done}/{total}")

    yield advance
