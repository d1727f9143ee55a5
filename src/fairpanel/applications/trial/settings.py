"""params.yaml as it is before a trial, which may lack all that a trial finds out."""

from typing import Any, Self

from pydantic import model_validator

from fairpanel.errors import InputError
from fairpanel.settings.params import Params
from fairpanel.settings.systems import SystemSettings

SYSTEM = "production"


class TrialParams(Params):
    systems: dict[str, SystemSettings] = {}

    @model_validator(mode="before")
    @classmethod
    def _swaps_no_agent(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(probes := data.get("probes"), dict):
            return data | {"probes": probes | {"swap_by_agent": False}}
        return data

    @model_validator(mode="after")
    def _has_something_to_compare(self) -> Self:
        return self


def application_of(params: Params) -> str:
    """Of several, the first that has no agents yet."""
    names = [name for name, entry in params.models.items() if entry.through]
    if not names:
        raise InputError(
            "params.yaml, models: --try runs an application, and no entry is one. Add one like "
            'bank: {provider: application, model: "loan_app:decide", through: llm}, or leave --try out.'
        )
    return min(names, key=lambda name: bool(params.models[name].agents))


def alone(params: Params, name: str) -> Params:
    """With this application as the only system, no agents to tell its calls apart by, and no probes."""
    entry = params.models[name].model_copy(update={"agents": {}, "answers": {}, "reply": None})
    changes = {"models": params.models | {name: entry}, "systems": {SYSTEM: SystemSettings(deployed=name)}}
    return params.model_copy(update=changes | {"probes": type(params.probes)()})
