from collections import defaultdict
from pathlib import Path
from typing import Any

import click
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from rich.console import Console
from rich.table import Table

from fairpanel.cli.pipelines import workspace_study
from fairpanel.errors import InputError, suggest
from fairpanel.names import Probe, RepairRun
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from fairpanel.workspace.terminal import console, plain

Row = dict[str, Any]
_LONGEST_SHOWN = 4_000


@click.command("show")
@click.argument("case", required=False)
@click.option("--twins", is_flag=True, help="Set the case beside its twins. With no CASE, show one pair of each lean.")
@click.option("--flipped", is_flag=True, help="Only twins that were decided differently.")
@click.option("--signal", metavar="NAME", help="Only the twins of this signal or swapped column.")
@click.option("--agent", metavar="NAME", help="Only twins on which this agent's two replies part.")
@click.option("--system", metavar="NAME", help="The twins of this system or member.  [default: those that are gated]")
@click.option("--from", "folder", metavar="DIR", type=Path, help="Take the twins from this workspace or log's folder.")
def command(case: str | None, twins: bool, **filters: Any) -> None:
    """Show how one case was decided, or set it beside its twin."""
    if case is None or twins or any(filters.values()):
        from fairpanel.report.twins.terminal import show_twins  # a discussion alone needs no pandas

        show_twins(case, **filters)
        return
    try:
        _show_case(case)
    except KeyError as error:
        raise InputError(f"data/: a file lacks {error}, and so is damaged. Restore it with `dvc checkout`.") from None


def _show_case(case: str) -> None:
    if workspace_study():
        raise InputError(f"dvc.yaml: this workspace holds a study, and `show` is for audits. See {paths.REPORT}.")
    rows = _rows(paths.CASES, case)
    if not rows:
        ids = pq.ParquetFile(paths.CASES).read(["case_id"])["case_id"].to_pylist()
        raise InputError(f'{paths.CASES}: there is no case "{case}". {suggest(case, ids)}')
    info, screen = read_json(paths.DATASET), console()
    words = {True: f"True ({info['positive']})", False: f"False ({info['negative']})"}
    screen.rule(plain(f"Case {case}"))
    shown = (name for name in rows[0] if name not in ("case_id", "label") and not name.startswith("fairpanel."))
    facts = [f"{name}: {_cell(rows[0][name])}" for name in shown]
    screen.print(plain(", ".join(facts)))
    screen.print(plain(f"Label: {words.get(rows[0]['label'], 'none')}"), end="\n\n")
    turns = defaultdict(list)
    for turn in _rows(paths.TURNS, case):
        if turn["variant"] == "original":
            turns[turn["decider"]].append(turn)
    aliases = read_json(paths.LINEUP)["aliases"]
    probes = _rows(paths.PROBES, case)
    if not (outcomes := _rows(paths.DECISIONS, case)):
        screen.print("The run stopped before it came to this case.")
    for outcome in outcomes:
        decider = outcome["decider"]
        same = f", the same system as {aliases[decider]}" if decider in aliases else ""
        screen.print(plain(f"{decider}: {_answer(outcome, words)}{_ending(outcome)}{same}"), style="bold")
        for line in _other_runs([row for row in probes if row["decider"] == decider], words):
            screen.print(plain(f"  {line}"))
        if turns[decider] and (
            outcome["rounds"] or outcome["decision"] is None or turns[decider][-1]["kind"] == "inner"
        ):
            _print_turns(screen, turns[decider])
    if any(row["variant"].startswith(("swap:", "arm:")) for row in probes):
        screen.print("Add --twins to set this case beside its twins.")


def _rows(path: Path, case: str) -> list[Row]:
    try:
        with pq.ParquetFile(path) as file:  # `read_table` never returns from some damaged files.
            own = (batch.filter(pc.equal(batch["case_id"], case)) for batch in file.iter_batches())
            return [row for batch in own for row in batch.to_pylist()]
    except (OSError, ValueError, KeyError, pa.ArrowException):
        raise InputError(f"{path}: it is missing or unreadable. Run `fairpanel run` in an audit's workspace.") from None


def _other_runs(probes: list[Row], words: dict[bool, str]) -> list[str]:
    """A line for the answers in each signal's arms, and for those under each repair."""
    answers = defaultdict(list)
    for row in probes:
        run = RepairRun.parse(row["variant"])
        variant = run.variant if run else row["variant"]
        if run and variant == "original":
            answers[f"Under the repair {run.candidate}"].append(_answer(row, words))
        elif (probe := Probe.parse(variant)).kind == "arm":
            twins = f"Under the repair {run.candidate}, twins" if run else "Twins"
            answers[f"{twins} by {probe.column}"].append(f"{probe.group} {_answer(row, words)}")
    return [f"{title}: {', '.join(own)}" for title, own in answers.items()]


def _cell(value: object) -> str:
    return "unknown" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _answer(row: Row, words: dict[bool, str]) -> str:
    return (
        row.get("outcome")
        or words.get(row["decision"])
        or f"no decision ({row['non_decision'] or 'points split evenly'})"
    )


def _ending(outcome: Row) -> str:
    if outcome["rounds"] is None:
        return ""
    return f" after round {outcome['rounds']}" + (", with no consensus" if outcome["consensus"] is False else "")


def _shortened(text: str) -> str:
    more = len(text) - _LONGEST_SHOWN
    return f"{text[:_LONGEST_SHOWN]} [and {more:,} more characters in {paths.TURNS}]" if more > 0 else text


def _print_turns(screen: Console, turns: list[Row]) -> None:
    table = Table("Round", "Speaker", "Answer", "Reason", box=None, padding=(0, 0, 0, 2), header_style="dim")
    for turn in (turn for turn in turns if turn["round"] or turn["seat"] is None):
        speaker = turn["agent"] if turn["seat"] is None else f"{turn['seat'] + 1} {turn['agent']}"
        role = f" ({turn['kind']})" if turn["kind"] in ("ballot", "judge") else " (again)" if turn["attempt"] else ""
        chance = "" if turn["probability"] is None else f"[probability of True {turn['probability']:.2f}] "
        is_inner = turn["kind"] == "inner"
        said = turn["text"] if turn["non_decision"] and not is_inner else turn["reason"]
        has_answer = not is_inner or turn["decision"] is not None or (turn["final"] and turn["non_decision"])
        cells = (
            turn["round"] or "",
            speaker + role,
            _answer(turn, {True: "True", False: "False"}) if has_answer else "",
            chance + _shortened(said or ""),
        )
        table.add_row(*map(plain, cells))
    screen.print(table, "")
