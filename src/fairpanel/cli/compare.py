from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from fairpanel.cli.options import PATH, force_option, limit_option
from fairpanel.compare.changes import CHANGES
from fairpanel.compare.comparison import compare_packs
from fairpanel.compare.sections import move_in_words, no_fix_remark, pairing_sentence, verdict_subject
from fairpanel.errors import InputError
from fairpanel.packs.differences import shown
from fairpanel.report.fix_sentences import fix_effects, fix_verdict
from fairpanel.results.fields import Row
from fairpanel.results.records import Fix
from fairpanel.workspace import paths
from fairpanel.workspace.files import json_text
from fairpanel.workspace.terminal import plain

_MOST_LINES = 30
_MOST_IDS = 6


@click.command("compare")
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option("--decider", "renames", metavar="OLD=NEW", multiple=True, help="Compare deciders with different names.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON, with each decision that flipped.")
@click.option("--out", type=PATH, metavar="DIR", help="Write a page, a PDF and a Word file here.")
@force_option
@limit_option
def command(
    old: Path, new: Path, renames: tuple[str, ...], as_json: bool, out: Path | None, force: bool, max_megabytes: int
) -> None:
    """Say what changed between two packs, which decisions and gaps moved, and whether that is a fix."""
    for rename in (rename for rename in renames if "=" not in rename):
        raise InputError(f'--decider: "{rename}" names only one. Write it as OLD=NEW.')
    renamed = dict(rename.split("=", 1) for rename in renames)
    found = compare_packs(old, new, renamed, max_megabytes, out, force=force)
    if as_json:
        click.echo(json_text(found), nl=False)
        return
    gaps = [gap for gap in found["gaps"] if not gap["exploratory"]]
    changed = {flip["decider"] for flip in found["flipped"]}
    open_gaps = [gap for gap in gaps if found["pairing"] != "paired" or gap["decider"] in changed]
    sections = {
        "Warnings": found["warnings"],
        "The gate": [f"{row['decider']}: {row['old'] or 'not gated'} -> {row['new']}" for row in found["opinions"]],
        "Fixes": list(_fixes(found["fixes"])),
        "What changed": list(_changes(found["changes"])),
        "Decisions on the paired cases": list(_flips(found["flips"], found["flipped"])),
        "Gaps on the primary metrics (group minus reference)": list(_gaps(open_gaps)),
        "Other checks that moved": _cut([_move(move) for move in found["checks"] if move["moved"]]),
        "Verdicts that changed": _cut([_verdict(row, found) for row in found["verdicts"] if not row["exploratory"]]),
    }
    lines = list(_heading(found))
    for title, section in sections.items():
        lines += ["", title, *(f"  {line}" for line in section)] if section else []
    lines += ["", _conclusion([*open_gaps, *found["checks"]], len(gaps) - len(open_gaps))]
    lines += ["", f"Report: {out / paths.REPORT.name}"] if out else []
    click.echo("\n".join(plain(" ".join(line.splitlines())) for line in lines))


def _heading(found: Row) -> Iterator[str]:
    for side in ("old", "new"):
        yield f"{side.capitalize()}: {found[side]['path']}, {found[side]['cases']:,} cases"
    yield pairing_sentence(found)


def _fixes(fixes: Sequence[Fix]) -> Iterator[str]:
    for fix in fixes:
        yield f"{fix['system']}: {fix_verdict(fix)}"
        yield from (f"  {sentence}" for sentence in fix_effects(fix))


def _changes(changes: Sequence[Row]) -> Iterator[str]:
    for kind in CHANGES:
        lines = []
        for change in (change for change in changes if change["kind"] == kind):
            if change["lines"] is None:
                lines.append(f"{change['name']}: {shown(change['old'], 60)} -> {shown(change['new'], 60)}")
            else:
                lines += [change["name"], *(f"  {line}" for line in change["lines"])]
        for number, line in enumerate(_cut(lines) or ["no change"]):
            yield f"{'' if number else kind:9} {line}"


def _flips(flips: Sequence[Row], flipped: Sequence[Row]) -> Iterator[str]:
    ids = defaultdict(list)
    for flip in flipped:
        ids[flip["decider"]].append(flip["case_id"])
    for row in (row for row in flips if row["attribute"] is None):
        cases = ids[row["decider"]]
        kinds = ("to_favourable", "to_unfavourable", "newly_undecided", "newly_decided")
        counts = ", ".join(f"{row[kind]:,} {kind.replace('_', ' ')}" for kind in kinds if row[kind])
        examples = ", ".join([*cases[:_MOST_IDS], "..."] if len(cases) > _MOST_IDS else cases)
        line = f"{row['decider']}: {len(cases):,} of {row['pairs']:,} flipped"
        yield f"{line} ({counts}): {examples}" if cases else line


def _gaps(gaps: Sequence[Row]) -> Iterator[str]:
    """Where there are many, those that moved come first."""
    primary = list(gaps)
    if len(primary) > _MOST_LINES:
        primary.sort(key=lambda gap: (not gap["moved"], -abs(gap["shift"] or 0)))
    rows = [("decider", "groups", "metric", "old", "new", "change in width", "finding")]
    for gap in primary:
        old, new, change, low, high = (
            "n/a" if gap[name] is None else f"{gap[name]:+.3f}"
            for name in ("old_difference", "new_difference", "change", "low", "high")
        )
        interval = "" if gap["low"] is None else f" ({low} to {high})"
        rows.append((gap["decider"], _groups(gap), gap["metric"], old, new, change + interval, gap["finding"]))
    widths = [max(map(len, column)) for column in zip(*rows[: _MOST_LINES + 1], strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    yield from [lines[0], *_cut(lines[1:])] if primary else []


def _move(move: Row) -> str:
    return f"{move['decider']}, {move['finding']}: {move_in_words(move)}"


def _verdict(row: Row, found: Row) -> str:
    old, new = (row[side] or "not checked" for side in ("old", "new"))
    remark = f" ({remark})" if (remark := no_fix_remark(row, found["fixes"])) else ""
    return f"{row['decider']}, {verdict_subject(row)}, {_groups(row)}: {old} -> {new}{remark}"


def _groups(row: Row) -> str:
    return f"{row['attribute']}: {row['group']} - {row['reference']}"


def _conclusion(gaps: Sequence[Row], identical: int) -> str:
    findings = [gap["finding"] for gap in gaps]
    counts = {
        "moved by more than chance explains": sum(gap["moved"] for gap in gaps),
        "stayed within the margin": findings.count("equivalent"),
        "may or may not have moved": findings.count("inconclusive"),
        "are the same, since no decision behind them flipped": identical,
    }
    if not any(counts.values()):
        return "The packs have no primary gap in common, so none was compared."
    parts = "; ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    return f"Of {len(gaps) + identical:,} checks, {parts}."


def _cut(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], f"... and {more:,} more, which --json lists"] if more > 0 else lines
