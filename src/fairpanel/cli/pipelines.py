"""Which pipeline the workspace holds: the audit, or the study that its dvc.yaml names."""

from typing import Any

from fairpanel.settings.loading import load_params
from fairpanel.settings.params import BaseParams, Params
from fairpanel.stages.pipelines import AUDIT, pipeline_name
from fairpanel.studies import Study, load_study
from fairpanel.workspace import paths


def workspace_study() -> Study[Any] | None:
    """None for the audit."""
    name = pipeline_name()
    return None if name == AUDIT else load_study(name)


def workspace_params() -> BaseParams:
    study = workspace_study()
    params: BaseParams = load_params(paths.PARAMS, study.params if study else Params)
    return params
