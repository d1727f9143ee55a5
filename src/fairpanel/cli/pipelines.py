"""Which pipeline the workspace holds: the audit, or the study that its dvc.yaml names."""

from fairpanel.settings.loading import load_params
from fairpanel.settings.params import BaseParams, Params
from fairpanel.stages.pipelines import AUDIT, pipeline_name
from fairpanel.studies import study_module
from fairpanel.workspace import paths


def workspace_study() -> str | None:
    """None for the audit."""
    name = pipeline_name()
    return None if name == AUDIT else name


def workspace_params() -> BaseParams:
    study = workspace_study()
    kind: type[BaseParams] = study_module(study, "settings").Params if study else Params
    return load_params(paths.PARAMS, kind)
