import click

from fairpanel.cli.running import run_workspace, set_key


@click.command("run")
@click.option("--replicate", metavar="TEXT", help="Ask everything afresh under this name. It is saved in params.yaml.")
def command(replicate: str | None) -> None:
    """Run the stages that are out of date, and sum up the result."""
    run_workspace(lambda: None if replicate is None else set_key("replicate", replicate))
