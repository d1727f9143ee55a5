"""Keep an error that quotes a case or a cell out of Prefect's records, which may be on a server that others read."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

from fairpanel.errors import FairpanelError

F = TypeVar("F", bound=Callable[..., Any])


class WithheldError(Exception):
    """Carries the error past Prefect, to the terminal."""

    def __init__(self, error: FairpanelError) -> None:
        super().__init__(error)
        self.error = error

    def __repr__(self) -> str:
        return "The message may quote a case, so only the terminal shows it."

    __str__ = __repr__


def withholding(function: F) -> F:
    @wraps(function)
    def plain(*arguments: Any, **keywords: Any) -> Any:
        with _withheld():
            return function(*arguments, **keywords)

    @wraps(function)
    async def awaited(*arguments: Any, **keywords: Any) -> Any:
        with _withheld():
            return await function(*arguments, **keywords)

    return cast(F, awaited if inspect.iscoroutinefunction(function) else plain)


@contextmanager
def _withheld() -> Iterator[None]:
    try:
        yield
    except FairpanelError as error:
        if '"' in str(error):  # Our messages put an id or a value in these quotes.
            raise WithheldError(error) from None
        raise
