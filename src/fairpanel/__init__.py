"""Test language-model agents that decide credit for bias, find its cause, and confirm a fix."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairpanel.errors import FairpanelError, InputError, RunError

if TYPE_CHECKING:
    from fairpanel.logs.function import audit
    from fairpanel.logs.result import AuditResult

__all__ = ["AuditResult", "FairpanelError", "InputError", "RunError", "audit"]

# These load pandas, which most commands never need.
_LOADED_WHEN_USED = {"audit": "fairpanel.logs.function", "AuditResult": "fairpanel.logs.result"}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_WHEN_USED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LOADED_WHEN_USED[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
