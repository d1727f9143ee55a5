"""The `fairpanel` command. Each subcommand is `command` in the module of its name, loaded when used."""

import importlib
import sys

import click

from fairpanel.errors import FairpanelError
from fairpanel.workspace.terminal import report_error

COMMANDS = (
    *("init", "upgrade", "plan", "run", "ui", "show"),
    *("audit", "pack", "verify", "compare", "gate", "fingerprint"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"fairpanel.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fairpanel")
def _fairpanel() -> None:
    """Audit whether a panel of language-model agents is more biased than its members."""


def main() -> None:
    try:
        _fairpanel(prog_name="fairpanel")
    except FairpanelError as error:
        sys.exit(report_error(error))
