import click

from fairpanel.cli.pipelines import workspace_params
from fairpanel.settings.params import BaseParams
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_text
from fairpanel.workspace.fingerprints import fingerprints


@click.command("fingerprint", hidden=True)
def command() -> None:
    """Check params.yaml, and write the hashes by which DVC notices changed code and settings."""
    params = workspace_params()
    weights = _weights(params)
    if params.calls.skip_failing_cases:
        # This alone of `calls` changes results, and every release's stages that send calls watch `weights`.
        weights += " skip_failing_cases"
    for name, digest in (fingerprints(params) | {"weights": weights}).items():
        write_text(f"{digest}\n", paths.FINGERPRINTS / name)


def _weights(params: BaseParams) -> str:
    """The hashes of the local models that are folders."""
    local = [entry for entry in params.models.values() if entry.provider == "local"]
    if not any(paths.user_file(entry.model).is_dir() for entry in local):
        return ""
    from fairpanel.models.calls.keys import weights_digest

    return " ".join(filter(None, map(weights_digest, local)))
