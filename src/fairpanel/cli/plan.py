"""`fairpanel plan`."""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from fairpanel.applications.trial.settings import TrialParams
from fairpanel.cli.pipelines import workspace_params, workspace_study
from fairpanel.cli.plan_trial import trial_text
from fairpanel.document.blocks import Bullets, Heading, Paragraph, Table
from fairpanel.document.formats import count, money, points
from fairpanel.document.terminal import Part, as_text
from fairpanel.errors import InputError
from fairpanel.fairness.power import POWER
from fairpanel.phrases import counted
from fairpanel.planning.clearing import Clearing
from fairpanel.planning.designs import in_words
from fairpanel.planning.plan import plan_audit
from fairpanel.planning.twins import SignalReach
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.studies import study_module
from fairpanel.workspace import paths
from fairpanel.workspace.files import json_text
from fairpanel.workspace.terminal import plain

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_MOST_ROWS = 30
_AMOUNTS = ("Calls", "Input tokens", "Output tokens", "Cost")


@click.command(short_help="Calls, cost, what the cases can show, and the cheapest design.")
@click.option("--gap", type=_SHARE, help="Say how many cases would show this gap.  [default: the tolerance]")
@click.option("--change", type=_SHARE, help="The same for this rise over a member's gap.  [default: the margin]")
@click.option("--try", "tried", type=int, metavar="N", help="Run the application on N cases, and print its params.")
@click.option("--json", "as_json", is_flag=True, help="Print the plan as JSON and nothing else.")
def command(gap: float | None, change: float | None, tried: int | None, as_json: bool) -> None:
    """Estimate this workspace's calls, tokens and cost, what its sample can show or clear, and the cheapest design.

    Nothing is sent or written, and no key is needed, except with --try, whose calls are stored for the audit.
    """
    plan = _plan(gap, change) if tried is None else _trial(tried, gap or change)
    if as_json:
        click.echo(json_text(plan), nl=False)
        return
    if tried:
        click.echo(trial_text(plan))
        return
    click.echo(as_text(_parts(plan)))
    if lines := plan.get("params"):
        click.echo(f"\nThe cheapest is {plain(plan['cheapest'])}. For it, set these keys in params.yaml:\n")
        click.echo("\n".join(map(plain, lines)))


def _plan(gap: float | None, change: float | None) -> dict[str, Any]:
    study = workspace_study()
    if study is None:
        return plan_audit(load_params(paths.PARAMS, Params), gap=gap, change=change)
    if gap or change:
        raise InputError("--gap and --change are for an audit, and this workspace holds a study. Leave them out.")
    return dict(study_module(study, "planning").plan(workspace_params()))


def _trial(cases: int, effect: float | None) -> dict[str, Any]:
    if cases < 1:
        raise InputError(f"--try: {cases} is no number of cases to run. Give 1 or more, such as --try 10.")
    if effect:
        raise InputError("--gap and --change are for a plan, and --try makes a trial. Give them in a later command.")
    if workspace_study():
        raise InputError("--try runs an application, and this workspace holds a study. Leave it out.")
    from fairpanel.applications.trial.trial import try_application  # Only then is a server needed.
    from fairpanel.workspace.running import sole_run

    params = load_params(paths.PARAMS, TrialParams)
    with sole_run():
        return try_application(params, cases)


def _parts(plan: Mapping[str, Any]) -> Iterator[Part]:
    yield Paragraph(f"Plan for {counted(plan['cases'], 'case')}. Nothing was sent.")
    yield Table("In all", ["", *_AMOUNTS], [[name, *_amounts(total)] for name, total in plan["scenarios"].items()])
    if repair := plan.get("repair"):
        yield Table("Of that, the repair", ["", *_AMOUNTS], [[name, *_amounts(own)] for name, own in repair.items()])
    if agents := plan["agents"]:
        yield Table("Likely, by agent", ["Agent", *_AMOUNTS], [[row["agent"], *_amounts(row)] for row in agents])
    if records := plan["detectable"]:
        yield _reach(records)
    if signals := plan.get("signals"):
        yield _signals(signals)
    if clearing := plan.get("clearing"):
        yield from _clearing(clearing, plan["cases"])
    for title in ("notes", "warnings"):
        if plan[title]:
            yield Heading(title.title())
            yield Bullets(plan[title])
    if plan.get("designs"):
        yield from _designs(plan)


def _signals(records: list[SignalReach]) -> Table:
    rows = [
        [
            f"{record['signal']}: {record['group']} v {record['reference']}",
            *(count(record["pairs"]), count(record["blocks"]), _smallest(record["detectable_lean"])),
            f"{count(cases) if (cases := record['cases_for_lean']) else 'too few blocks'} for {points(record['lean'])}",
        ]
        for record in records
    ]
    columns = ["Signal", "Pairs", "Blocks", "Smallest lean", "Cases needed"]
    return Table("What the signals can show, in percentage points", columns, rows, "For another lean, use --gap.")


def _clearing(clearing: Clearing, cases: int) -> Iterator[Part]:
    yield Heading("To be cleared")
    if needed := clearing["cases"]:
        yield Paragraph(
            f"A system with no true gap would be cleared in {POWER:.0%} of audits of about {counted(needed, 'case')}, "
            f"and in about {clearing['chance']:.0%} at the present {cases:,}. The check that needs the most is "
            f"{clearing['hardest']}."
        )
    yield Bullets([*clearing["remarks"], f"Assumed: {' '.join(clearing['assumptions'])}"])


def _designs(plan: Mapping[str, Any]) -> Iterator[Part]:
    rows = [
        [
            *(design["design"], count(design["calls"]), money(design["cost"])),
            *(_smallest(design["detectable_gap"]), _smallest(design["detectable_change"])),
            _smallest(design["detectable_lean"]) if design["swap"] else "",
        ]
        for design in plan["designs"]
    ]
    columns = ["Design", "Calls", "Cost", "Smallest gap", "Smallest change", "Smallest lean"]
    note = "In percentage points, for the primary gap that has the fewest cases. With looks, the calls are at the cap."
    yield Table(f"Designs at {counted(plan['cases'], 'case')}", columns, rows, note)
    if plan["cheapest"]:
        rows = [[design["design"], *_needs(design)] for design in plan["designs"]]
        note = (
            "With looks, the cases are the cap, and the calls are those to expect if every system has such an effect."
        )
        yield Table(f"To show {in_words(plan['question'])}", ["Design", "Cases", "Calls", "Cost"], rows, note)
    if plan["advice"]:
        yield Heading("Advice")
        yield Bullets(plan["advice"])


def _needs(design: Mapping[str, Any]) -> list[str]:
    if not design["cases_needed"]:
        return ["too few rows", "", ""]
    return [count(design["cases_needed"]), count(design["calls_needed"]), money(design["cost_needed"])]


def _smallest(value: float | None) -> str:
    return "too few cases" if value is None else points(value)


def _amounts(row: Mapping[str, Any]) -> list[str]:
    return [*(count(row[name]) for name in ("calls", "input_tokens", "output_tokens")), money(row["cost"])]


def _reach(records: list[dict[str, Any]]) -> Table:
    def needed(record: Mapping[str, Any], kind: str) -> str:
        cases = record[f"cases_for_{kind}"]
        return "no such cases" if cases is None else f"{count(cases)} for {points(record[kind])}"

    rows = [
        [
            f"{record['attribute']}: {record['group']} v {record['reference']}",
            record["metric"],
            *(_smallest(record["detectable_gap"]), needed(record, "gap")),
            *(_smallest(record["detectable_change"]), needed(record, "change")),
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
