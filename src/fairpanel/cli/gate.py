from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairpanel.errors import CheckError, InputError
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from fairpanel.workspace.terminal import plain

if TYPE_CHECKING:
    from fairpanel.evidence.gate import Gated

_MOST_DOUBTS = 10


@click.command("gate")
@click.argument("audit_json", required=False, type=click.Path(path_type=Path))
@click.option("--system", "names", metavar="NAME", multiple=True, help="Gate only this one. It may repeat.")
@click.option("--strict", is_flag=True, help="Also fail on an inconclusive or undefined result.")
def command(audit_json: Path | None, names: tuple[str, ...], strict: bool) -> None:
    """Fail, with status 3, where a primary metric shows a system's breach or emergent gap.

    AUDIT_JSON is by default this workspace's, which must be up to date.
    """
    from fairpanel.evidence.gate import gate

    path = _find(audit_json)
    audit = read_json(path)
    gated = gate(audit, names, path)
    click.echo(plain(f"{path}: {audit['cases']:,} cases, judged on {', '.join(audit['primary'])}\n"))
    for one in gated:
        click.echo("\n".join(map(plain, _lines(one, strict))))
    if failed := [one.system for one in gated if one.fails(strict)]:
        raise CheckError(f"The gate fails for {', '.join(failed)}. The report explains each result.")
    if doubts := sum(len(one.doubts) for one in gated):
        total = doubts + sum(len(one.clears) for one in gated)
        click.echo(
            f"\nThe gate passes, but {doubts:,} of {total:,} results are inconclusive or undefined, "
            "and may hide a breach. --strict fails on those."
        )
    else:
        click.echo("\nThe gate passes.")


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
    counts = {"failing": one.stops, "inconclusive or undefined": one.doubts, "clear": one.clears}
    tally = ", ".join(f"{len(records):,} {words}" for words, records in counts.items() if records)
    lines = [f"{'FAIL' if one.fails(strict) else 'pass'}  {one.system}: {tally}"]
    if not one.is_measured:
        return [*lines, "      It decided too few cases for any gap to be defined."]
    doubts = one.doubts if strict else []
    lines += [f"      {_describe(record)}" for record in [*one.stops, *doubts[:_MOST_DOUBTS]]]
    return lines + [f"      ... and {len(doubts) - _MOST_DOUBTS:,} more"] * (len(doubts) > _MOST_DOUBTS)


def _describe(record: dict[str, Any]) -> str:
    from fairpanel.evidence.gate import outcome

    is_gap = "verdict" in record
    value = record["value" if is_gap else "excess"]
    what = "excess over the worst member" if not is_gap else "ratio" if record["metric"] == "impact_ratio" else "gap"
    size = "undefined" if value is None else f"{value:.3f}"
    size += "" if record["low"] is None else f" ({record['low']:.3f} to {record['high']:.3f})"
    size += f", limit {record['tolerance']:g}" if record.get("tolerance") else ""
    groups = f"{record['attribute']} {record['group']} against {record['reference']}"
    return f"{outcome(record)}: {record['metric']}, {groups}: {what} {size}"
