import click

from fairpanel.cli.pipelines import workspace_params
from fairpanel.stages.fingerprints import write_fingerprint
from fairpanel.stages.pipelines import PIPELINES, pipeline_name, require_current_pipeline


@click.command("fingerprint", hidden=True)
def command() -> None:
    """Check params.yaml, and write each stage's fingerprint, by which DVC notices changed code and settings."""
    require_current_pipeline()
    params = workspace_params()
    for name, stage in PIPELINES[pipeline_name()].items():
        write_fingerprint(name, stage, params)
