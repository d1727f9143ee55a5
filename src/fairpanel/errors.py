"""The errors that users see. Each message names the place, the cause and the fix."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class FairpanelError(Exception):
    """A failure that is shown as one message, without a traceback."""

    exit_status = 1


class RunError(FairpanelError):
    """The run could not finish. Whatever was saved is kept, and the run can be resumed."""


class InputError(FairpanelError):
    """A file, an argument or a setting is wrong."""

    exit_status = 2


class CheckError(FairpanelError):
    """A gate or a verification did not pass."""

    exit_status = 3


class NotClearedError(FairpanelError):
    """The gate stopped no system, and did not clear them all."""

    exit_status = 4


@contextmanager
def file_errors(kind: type[FairpanelError], fix: str, place: object = None) -> Iterator[None]:
    """Gives a failure of the file system as one of our messages, which names `place` or else the file."""
    try:
        yield
    except OSError as error:
        raise kind(f"{place or error.filename}: {error.strerror or error}. {fix}") from None


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = list(known)
    by_case = {name.casefold(): name for name in names}
    if near := get_close_matches(wrong.strip().casefold(), list(by_case), n=1):
        return f'Did you mean "{by_case[near[0]]}"?'
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


def check_known(name: str, known: Collection[str], cause: str) -> None:
    """Stop with this cause and a suggestion, unless the name is known."""
    if name not in known:
        raise InputError(f"{cause} {suggest(name, known)}")
