from pathlib import Path

import click

from fairpanel.errors import CheckError, InputError
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from fairpanel.workspace.terminal import plain


@click.command("gate")
@click.argument("audit_json", required=False, type=click.Path(path_type=Path))
@click.option("--system", "names", metavar="NAME", multiple=True, help="Gate only this one. It may repeat.")
@click.option("--strict", is_flag=True, help="Also fail on a doubt, such as an inconclusive or undefined result.")
@click.option("--adverse-only", is_flag=True, help="Count only gaps against a group other than the reference.")
def command(audit_json: Path | None, names: tuple[str, ...], strict: bool, adverse_only: bool) -> None:
    """Fail, with status 3, on a system's breach, emergent bias or silent seat, and say what was not checked.

    AUDIT_JSON is by default this workspace's, which must be up to date.
    """
    from fairpanel.report.gate_text import gate_lines, view_to_gate

    path = _find(audit_json)
    try:
        view = view_to_gate(read_json(path), names, path, adverse_only=adverse_only)
        lines = list(gate_lines(view, path, strict=strict))
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(f"{path}: this is not the audit.json of an audit. Check the path.") from None
    click.echo("\n".join(plain(" ".join(line.splitlines())) for line in lines))

    if failed := [one.system for one in view.opinions if one.fails(strict)]:
        raise CheckError(f"The gate fails for {', '.join(failed)}. The report explains each result.")
    doubts = [doubt for one in view.opinions for doubt in one.having("doubt")]
    if not doubts:
        click.echo("\nThe gate passes.")
        return
    total = sum(len(one.rulings) for one in view.opinions)
    what = "inconclusive or undefined" if all(doubt.is_unsettled for doubt in doubts) else "in doubt"
    click.echo(
        f"\nThe gate passes, but {len(doubts):,} of {total:,} results are {what}, and may hide a breach. "
        "--strict fails on those."
    )


def _find(given: Path | None) -> Path:
    if given is not None and not given.is_dir():
        return given
    from fairpanel.packs.freshness import stale_reasons

    folder = given or Path()
    if (folder / paths.AUDIT.name).is_file() and not (folder / paths.AUDIT).is_file():
        return folder / paths.AUDIT.name
    if (folder / paths.AUDIT).is_file() and (stale := stale_reasons(folder)):
        raise InputError(
            f"{folder / paths.AUDIT}: it is out of date ({'; '.join(stale[:3])}). "
            "Run `fairpanel run` first, or name the file to gate it as it is."
        )
    return folder / paths.AUDIT
