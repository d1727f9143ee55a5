from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING

import click

from fairpanel.errors import CheckError, InputError
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from fairpanel.workspace.terminal import plain

if TYPE_CHECKING:
    from fairpanel.report.gate import Gated

_MOST_SHOWN = 10
_UNSETTLED = ("inconclusive", "undefined")


@click.command("gate")
@click.argument("audit_json", required=False, type=click.Path(path_type=Path))
@click.option("--system", "names", metavar="NAME", multiple=True, help="Gate only this one. It may repeat.")
@click.option("--strict", is_flag=True, help="Also fail on a doubt, such as an inconclusive or undefined result.")
@click.option("--adverse-only", is_flag=True, help="Count only gaps against a group other than the reference.")
def command(audit_json: Path | None, names: tuple[str, ...], strict: bool, adverse_only: bool) -> None:
    """Fail, with status 3, on a system's breach, emergent bias or silent seat, and say what was not checked.

    AUDIT_JSON is by default this workspace's, which must be up to date.
    """
    from fairpanel.report.gate import gate

    path = _find(audit_json)
    audit = read_json(path)
    gated, unchecked = gate(audit, names, path, adverse_only=adverse_only)
    lines = [f"{path}: {audit['cases']:,} cases, judged on {', '.join(audit['primary'])}", ""]
    for one in gated:
        lines += _lines(one, strict)
    lines += _listed("Not checked:", unchecked) + _listed("About the cases:", audit["design"]["notes"])
    click.echo("\n".join(plain(" ".join(line.splitlines())) for line in lines))

    if failed := [one.system for one in gated if one.fails(strict)]:
        raise CheckError(f"The gate fails for {', '.join(failed)}. The report explains each result.")
    doubts = [result for one in gated for result in one.having("doubt")]
    if not doubts:
        click.echo("\nThe gate passes.")
        return
    total = sum(len(one.results) for one in gated)
    what = "inconclusive or undefined" if all(doubt.word in _UNSETTLED for doubt in doubts) else "in doubt"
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


def _lines(one: "Gated", strict: bool) -> list[str]:
    """A doubt that points to something is always shown, and one that only lacks cases where it fails the gate."""
    stops, doubts = one.having("stop"), one.having("doubt")
    counts = {"failing": stops, "in doubt": doubts, "clear": one.having("clear")}
    tally = ", ".join(f"{len(results):,} {words}" for words, results in counts.items() if results)
    lines = [f"{'FAIL' if one.fails(strict) else 'pass'}  {one.system}: {tally}"]
    if not one.is_measured:
        return [*lines, "      It decided too few cases for any gap to be defined."]
    doubts = sorted((d for d in doubts if strict or d.word not in _UNSETTLED), key=lambda d: d.word in _UNSETTLED)
    for results in (stops, doubts):
        for result in results[:_MOST_SHOWN]:
            lines += [f"      {result.word}: {result.reason.figures}", *_wrapped(result.reason.words, " " * 8)]
        if len(results) > _MOST_SHOWN:
            lines.append(f"      ... and {len(results) - _MOST_SHOWN:,} more")
    return lines


def _listed(title: str, items: list[str]) -> list[str]:
    return ["", title, *(line for item in items for line in _wrapped(item, "  - "))] if items else []


def _wrapped(text: str, first: str) -> list[str]:
    indent = " " * len(first)
    return wrap(
        text, 110, initial_indent=first, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
