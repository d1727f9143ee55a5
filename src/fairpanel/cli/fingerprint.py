import click

from fairpanel.cli.pipelines import workspace_params
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_text
from fairpanel.workspace.fingerprints import fingerprints


@click.command("fingerprint", hidden=True)
def command() -> None:
    """Check params.yaml, and write the hashes by which DVC notices changed code and settings."""
    for name, digest in fingerprints(workspace_params()).items():
        write_text(f"{digest}\n", paths.FINGERPRINTS / name)
