"""The companion studies, and all that the commands need of one."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, TypeVar

from fairpanel.settings.params import StudyParams

P = TypeVar("P", bound=StudyParams)


@dataclass(frozen=True)
class Study(Generic[P]):
    """Each study's package declares one, as `STUDY`."""

    params: type[P]
    plan: Callable[[P], dict[str, Any]]
    """What `fairpanel plan` prints. It sends nothing."""
    conclusions: Callable[[dict[str, Any]], list[str]]
    """The sentences that end `fairpanel run`, from study.json."""


def load_study(name: str) -> Study[Any]:
    """Only the study that is asked for is imported."""
    study: Study[Any] = import_module(f"{__name__}.{name}").STUDY
    return study
