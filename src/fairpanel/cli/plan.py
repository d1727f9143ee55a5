"""`fairpanel plan`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import click

from fairpanel.cli.pipelines import workspace_params, workspace_study
from fairpanel.errors import InputError
from fairpanel.evidence.display import Part, as_text
from fairpanel.evidence.document import Bullets, Heading, Paragraph, Table
from fairpanel.evidence.formats import count, money, points
from fairpanel.phrases import counted
from fairpanel.planning.plan import plan_audit
from fairpanel.settings import Params, load_params
from fairpanel.workspace import paths

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_MOST_ROWS = 30
_AMOUNTS = ("Calls", "Input tokens", "Output tokens", "Cost")


@click.command(short_help="Calls, tokens, cost, and the smallest gap that the cases can show.")
@click.option("--gap", type=_SHARE, help="Say how many cases would show this gap.  [default: the tolerance]")
@click.option("--change", type=_SHARE, help="The same for this rise over a member's gap.  [default: the margin]")
@click.option("--json", "as_json", is_flag=True, help="Print the plan as JSON and nothing else.")
def command(gap: float | None, change: float | None, as_json: bool) -> None:
    """Estimate this workspace's calls, tokens and cost, and what its sample can detect.

    Nothing is sent or written, and no key is needed.
    """
    plan = _plan(gap, change)
    click.echo(json.dumps(plan, indent=1, allow_nan=False) if as_json else as_text(_parts(plan)))


def _plan(gap: float | None, change: float | None) -> dict[str, Any]:
    study = workspace_study()
    if study is None:
        return plan_audit(load_params(paths.PARAMS, Params), gap=gap, change=change)
    if gap or change:
        raise InputError("--gap and --change are for an audit, and this workspace holds a study. Leave them out.")
    return study.plan(workspace_params())


def _parts(plan: Mapping[str, Any]) -> Iterator[Part]:
    yield Paragraph(f"Plan for {counted(plan['cases'], 'case')}. Nothing was sent.")
    yield Table("In all", ["", *_AMOUNTS], [[name, *_amounts(total)] for name, total in plan["scenarios"].items()])
    if agents := plan["agents"]:
        yield Table("Likely, by agent", ["Agent", *_AMOUNTS], [[row["agent"], *_amounts(row)] for row in agents])
    if records := plan["detectable"]:
        yield _reach(records)
    for title in ("notes", "warnings"):
        if plan[title]:
            yield Heading(title.title())
            yield Bullets(plan[title])


def _amounts(row: Mapping[str, Any]) -> list[str]:
    return [*(count(row[name]) for name in ("calls", "input_tokens", "output_tokens")), money(row["cost"])]


def _reach(records: list[dict[str, Any]]) -> Table:
    def smallest(value: float | None) -> str:
        return "too few cases" if value is None else points(value)

    def needed(record: Mapping[str, Any], kind: str) -> str:
        cases = record[f"cases_for_{kind}"]
        return "no such cases" if cases is None else f"{count(cases)} for {points(record[kind])}"

    rows = [
        [
            f"{record['attribute']}: {record['group']} v {record['reference']}",
            record["metric"],
            *(smallest(record["detectable_gap"]), needed(record, "gap")),
            *(smallest(record["detectable_change"]), needed(record, "change")),
        ]
        for record in records[:_MOST_ROWS]
    ]
    more = f" {len(records) - len(rows):,} more rows are in --json." if len(records) > len(rows) else ""
    return Table(
        "What these cases can show, in percentage points",
        ["Groups", "Metric", "Smallest gap", "Cases needed", "Smallest change", "Cases needed"],
        rows,
        f"A change is a rise in a system's gap over a member's. For other sizes, use --gap and --change.{more}",
    )
