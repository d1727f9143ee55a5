import click

from fairpanel.cli.pipelines import workspace_params
from fairpanel.stages.fingerprints import write_fingerprint
from fairpanel.stages.pipelines import PIPELINES, pipeline_name, require_current_pipeline
from fairpanel.workspace import paths
from fairpanel.workspace.edits import keep_edited_reports
from fairpanel.workspace.privacy import protect_workspace


@click.command("fingerprint", hidden=True)
def command() -> None:
    """Check params.yaml, and write each stage's fingerprint, by which DVC notices changed code and settings."""
    require_current_pipeline()
    params = workspace_params()
    protect_workspace(paths.home(), params.input_files())
    keep_edited_reports()
    for name, stage in PIPELINES[pipeline_name()].items():
        write_fingerprint(name, stage, params)
