"""Which pipeline the workspace holds: the audit, or the study that its dvc.yaml names."""

import importlib
from types import ModuleType

from fairpanel.errors import InputError, suggest
from fairpanel.settings.loading import load_params, read_yaml
from fairpanel.settings.params import BaseParams, Params
from fairpanel.workspace import paths

_STUDIES = ("aggregation", "peer_pressure", "clinical")


def workspace_study() -> ModuleType | None:
    """The study's package, which has `Params`, `plan` and `conclusions`. None for the audit."""
    variables = read_yaml(paths.PIPELINE).get("vars", ()) if paths.PIPELINE.exists() else ()
    name = next((entry["pipeline"] for entry in variables if isinstance(entry, dict) and "pipeline" in entry), None)
    if name is None:
        return None
    if name not in _STUDIES:
        raise InputError(f'dvc.yaml, vars: "{name}" is not a pipeline. {suggest(str(name), _STUDIES)}')
    return importlib.import_module(f"fairpanel.studies.{name}")


def workspace_params() -> BaseParams:
    study = workspace_study()
    params: BaseParams = load_params(paths.PARAMS, study.Params if study else Params)
    return params
