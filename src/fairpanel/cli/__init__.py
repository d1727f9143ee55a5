"""The `fairpanel` command. Each subcommand is `command` in the module of its name, loaded when used."""

import atexit
import gc
import importlib
import sys

import click

from fairpanel.cli.options import refuse_repeats
from fairpanel.errors import FairpanelError

COMMANDS = {
    "init": "Make a new workspace, with git and DVC.",
    "upgrade": "Bring an earlier version's workspace to this one.",
    "plan": "Give the calls, the cost, and what the cases can show.",
    "run": "Run the stages that are out of date, and sum up the result.",
    "repair": "Search for a fix of what the audit finds, and confirm it.",
    "ui": "Serve the Prefect UI for this workspace.",
    "show": "Show how one case was decided, or set it beside its twin.",
    "audit": "Audit decisions that are already made.",
    "traces": "Turn an application's traces into a log to audit.",
    "pack": "Write an audit's evidence as one zip file.",
    "verify": "Check a pack and recompute its figures, offline.",
    "compare": "Say what changed between two packs.",
    "gate": "Fail a CI job on an audit's findings.",
    "fingerprint": None,
    "stage": None,
}
"""Each with its line in `fairpanel --help`, which therefore loads none of them. None hides a command."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"fairpanel.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            refuse_repeats(command, rest)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, summary in COMMANDS.items() if summary])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fairpanel")
def _fairpanel() -> None:
    """Test language-model agents that decide credit for bias, find its cause, and confirm a fix."""


def main() -> None:
    # Searching the imported libraries for garbage, as they load and at exit, would take a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        _fairpanel(prog_name="fairpanel")
    except FairpanelError as error:
        from fairpanel.workspace.terminal import report_error

        sys.exit(report_error(error))
