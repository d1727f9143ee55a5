import click

from fairpanel.workspace.terminal import plain
from fairpanel.workspace.upgrade import Outcome, upgrade_workspace

_REMARKS = {
    "added": "added",
    "updated": "updated",
    "edited": "kept: you edited it, and this version has nothing new for it",
    "behind": "kept: you edited it, and this version changes it too",
    "waiting": "not updated yet: its new version uses a file that was kept",
}


@click.command("upgrade")
def command() -> None:
    """Bring this workspace's flows/, tasks/ and dvc.yaml to the installed version, and add its new prompts.

    A file that you edited is never overwritten: the difference is shown.
    """
    outcomes = [outcome for outcome in upgrade_workspace() if outcome.state != "current"]
    for outcome in outcomes:
        if outcome.difference:
            click.echo(plain(outcome.difference) + "\n")
    for outcome in outcomes:
        click.echo(f"{outcome.name}: {_REMARKS[outcome.state]}")
    if outcomes:
        click.echo()
    click.echo(_advice(outcomes))


def _advice(outcomes: list[Outcome]) -> str:
    if behind := [outcome.name for outcome in outcomes if outcome.state == "behind"]:
        return (
            f"The workspace still runs, but is not fully upgraded. To finish, move {', '.join(behind)} aside, "
            "run `fairpanel upgrade` again, and make your edits again in what it adds."
        )
    if any(outcome.state != "edited" for outcome in outcomes):
        return "The workspace is up to date. Commit the changes. The next run uses the saved replies."
    return "The workspace is up to date."
