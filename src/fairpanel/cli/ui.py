import threading
from contextlib import suppress

import click

from fairpanel.errors import InputError
from fairpanel.workspace import paths
from fairpanel.workspace.server import own_api_url, sign_in_files, stage_environment


@click.command("ui")
@click.option("--port", type=click.IntRange(1, 65535), default=4200, show_default=True, help="Used if it is free.")
def command(port: int) -> None:
    """Serve the Prefect UI for this workspace, earlier runs included."""
    if not paths.PIPELINE.exists():
        raise InputError("dvc.yaml: there is no such file here. Run this in a workspace.")
    address = stage_environment(port)["PREFECT_API_URL"].rstrip("/").removesuffix("/api")
    if own_api_url():
        click.echo(f"Runs go to your own Prefect server: {address}")
        return
    page, password = sign_in_files()
    click.echo(f"The Prefect UI is at {address}/runs (Ctrl-C stops it).")
    click.echo(f"Open {page.as_uri()} to be signed in, or give it the password in {password}.")
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
