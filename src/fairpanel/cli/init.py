from pathlib import Path

import click

from fairpanel.cli.options import PATH
from fairpanel.workspace.programs import typed
from fairpanel.workspace.template import PRESETS, create_workspace


@click.command("init")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--preset", type=click.Choice(PRESETS), default="local", show_default=True, help="What it will run.")
def command(folder: Path, preset: str) -> None:
    """Make a new workspace, with git and DVC."""
    create_workspace(folder, preset)
    click.echo(f"Made a workspace from the {preset} preset. Look at its params.yaml, then:\n")
    click.echo(f"  cd {typed(folder)}\n  fairpanel plan\n  fairpanel run")
