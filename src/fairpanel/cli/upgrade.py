import click

from fairpanel.cli.pipelines import workspace_params
from fairpanel.errors import InputError
from fairpanel.stages.upgrade import upgrade_workspace
from fairpanel.workspace import paths
from fairpanel.workspace.privacy import protect_workspace
from fairpanel.workspace.running import sole_run
from fairpanel.workspace.terminal import plain


@click.command("upgrade")
def command() -> None:
    """Make a workspace that holds copies of an earlier version's flows and tasks run the installed stages.

    Results, saved replies and whatever you edited or added are kept.
    """
    if not paths.PIPELINE.is_file():
        raise InputError("dvc.yaml: there is no such file here. Run this in a workspace, or `git restore dvc.yaml`.")
    params = workspace_params()
    with sole_run():
        notes = upgrade_workspace(params)
        protect_workspace(paths.home(), params.input_files())
    for note in notes:
        click.echo(plain(note))
    advice = " Commit the changes. The next run uses the saved replies." if notes else ""
    click.echo(f"The workspace is up to date.{advice}")
