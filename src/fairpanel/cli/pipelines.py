"""Which pipeline the workspace holds: the audit, or the study that its dvc.yaml names."""

from typing import Any

from fairpanel.errors import InputError, suggest
from fairpanel.settings.loading import load_params, read_yaml
from fairpanel.settings.params import BaseParams, Params
from fairpanel.studies import STUDIES, Study, load_study
from fairpanel.workspace import paths
from fairpanel.workspace.needs import refuse_ignored_settings


def workspace_study() -> Study[Any] | None:
    """None for the audit."""
    variables = read_yaml(paths.PIPELINE).get("vars", ()) if paths.PIPELINE.exists() else ()
    name = next((entry["pipeline"] for entry in variables if isinstance(entry, dict) and "pipeline" in entry), None)
    if name is None:
        return None
    if name not in STUDIES:
        raise InputError(f'dvc.yaml, vars: "{name}" is not a pipeline. {suggest(str(name), STUDIES)}')
    return load_study(name)


def workspace_params() -> BaseParams:
    study = workspace_study()
    params: BaseParams = load_params(paths.PARAMS, study.params if study else Params)
    if isinstance(params, Params):
        refuse_ignored_settings(params)
    return params
