from pathlib import Path

import click

from fairpanel.cli.options import PATH
from fairpanel.errors import CheckError, InputError, NotClearedError
from fairpanel.results.opinions import STANDINGS
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from fairpanel.workspace.terminal import plain


@click.command("gate")
@click.argument("audit_json", required=False, type=PATH)
@click.option("--system", "names", metavar="NAME", multiple=True, help="Gate only this one. It may repeat.")
@click.option("--strict", is_flag=True, help="Give status 3, and not 4, for a system that is not cleared.")
@click.option("--adverse-only", is_flag=True, help="Count only gaps against a group other than the reference.")
def command(audit_json: Path | None, names: tuple[str, ...], strict: bool, adverse_only: bool) -> None:
    """Give each system an opinion: cleared (status 0), stopped (3) or not cleared (4), and say why.

    AUDIT_JSON is by default this workspace's, which must be up to date.
    """
    from fairpanel.report.gate_text import gate_lines, view_to_gate

    path = _find(audit_json)
    try:
        view = view_to_gate(read_json(path), names, path, adverse_only=adverse_only)
        lines = list(gate_lines(view, path))
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(f"{path}: this is not the audit.json of an audit. Check the path.") from None
    click.echo("\n".join(plain(" ".join(line.splitlines())) for line in lines))

    systems = {standing: [one.system for one in view.opinions if one.standing == standing] for standing in STANDINGS}
    said = " ".join(f"{standing.capitalize()}: {', '.join(own)}." for standing, own in systems.items() if own)
    if systems["stopped"] or (strict and systems["not cleared"]):
        raise CheckError(f"{said} The report explains each result.")
    if systems["not cleared"]:
        raise NotClearedError(f"{said} The lines above say what would settle it.")
    click.echo(plain(f"\n{said}"))


def _find(given: Path | None) -> Path:
    if given is not None and not given.is_dir():
        return given
    from fairpanel.packs.freshness import freshness

    folder = given or Path()
    if (folder / paths.AUDIT.name).is_file() and not (folder / paths.AUDIT).is_file():
        return folder / paths.AUDIT.name
    stale, unchecked = freshness(folder) if (folder / paths.AUDIT).is_file() else ([], [])
    if stale:
        raise InputError(
            f"{folder / paths.AUDIT}: it is out of date ({'; '.join(stale[:3])}). "
            "Run `fairpanel run` first, or name the file to gate it as it is."
        )
    if unchecked:
        raise InputError(
            f"{folder / paths.AUDIT}: it may be out of date, since {unchecked[0]} "
            "Put that right or run `fairpanel run`, or name the file to gate it as it is."
        )
    return folder / paths.AUDIT
