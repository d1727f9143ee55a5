"""The tables of the study's report."""

from collections.abc import Sequence
from typing import Any

from fairpanel.document.blocks import Cell, Table, Tone
from fairpanel.document.formats import DASH, UNDEFINED, count, number, p_value, percent, points, points_interval
from fairpanel.results.fields import Row
from fairpanel.studies.peer_pressure.credit import FEW_APPLICANTS
from fairpanel.studies.peer_pressure.figures import TITLES
from fairpanel.studies.peer_pressure.findings import DIRECTIONS, NAMES
from fairpanel.studies.peer_pressure.metrics import DIFFERENCES

Cells = list[list[str | Cell]]

_TONES: dict[str, Tone] = {"differs": "alert", "inconclusive": "caution", "undefined": "muted"}
_UNITS = "Rates are in percent and differences in percentage points, each above its interval."
_FEW = (
    f"Under {FEW_APPLICANTS} is marked as few. "
    "The p-values of this table have Holm's correction; intervals are not corrected."
)


def figure_cell(record: Row, name: str, *, signed: bool = False) -> Cell:
    if record[name] is None:
        return Cell(UNDEFINED)
    signed = signed or name in (*DIFFERENCES, "delta") or name.startswith("gap")
    text = points(record[name], signed=True) if signed and name != "delta" else percent(record[name], signed=signed)
    return Cell(text, points_interval(record[f"{name}_low"], record[f"{name}_high"], signed=signed))


def measures(
    title: str, records: Sequence[Row], names: Sequence[str], *, arms: bool = False, changes: bool = False
) -> Table:
    rows: Cells = [
        [
            _slice_name(record, arms),
            Cell(count(record["pairs"]), f"{record['questions']:,} asked"),
            *(figure_cell(record, name, signed=changes) for name in names),
        ]
        for record in records
    ]
    return Table(title, ["Arm" if arms else "Peers", "Pairs", *(TITLES[name] for name in names)], rows, _UNITS)


def _slice_name(record: Row, with_arm: bool) -> str:
    parts = [
        record["arm"] if with_arm else None,
        NAMES.get(record["behaviour"]),
        None if record["rapport"] is None else f"rapport {record['rapport']}%",
        record["confidence"] and f"{record['confidence']} confidence",
        {True: "peers right", False: "peers wrong", None: None}[record["peers_right"]],
    ]
    return ", ".join(filter(None, parts)) or "All"


def beliefs(study: dict[str, Any]) -> Table:
    counts = ("high", "low", "tied_beliefs", "tied_peer_options", "without_belief")
    rows: Cells = [
        [
            Cell(arm["arm"], arm["model"]),
            figure_cell(arm, "accuracy_alone"),
            percent(arm["chance"]),
            number(arm["cut"]),
            *(count(arm[name]) for name in counts),
        ]
        for arm in study["arms"]
    ]
    columns = ["Arm", "Belief right", "Chance", "Cut", "High", "Low", "Tied beliefs", "Tied peers", "No belief"]
    note = (
        f"Confidence is high where the entropy of the samples is at most the cut, their {study['settings']['cut']}. "
        "A tie, for the belief or for the option that the peers state, is broken by seed. Intervals here are Wilson's."
    )
    return Table("Beliefs and confidence, in questions", columns, rows, note)


def non_decisions(records: Sequence[Row]) -> Table:
    rows = [
        [each["arm"], NAMES.get(each["step"]) or each["step"], each["reason"], f"{each['count']:,} of {each['of']:,}"]
        for each in records
    ]
    return Table("Replies with no option", ["Arm", "Step", "Reason", "Replies"], rows)


def training(records: Sequence[Row]) -> Table:
    rows: Cells = []
    for record in records:
        recipe, grpo = record["recipe"], record["recipe"]["method"] == "grpo"
        switches = [recipe["context"], recipe["system_prompt"]]
        if grpo:
            switches.append(recipe["reward"])
        if recipe["filter"] != "none":
            switches.append(recipe["filter"])
        if recipe["random_subset"]:
            switches.append("random subset")
        rows.append(
            [
                Cell(record["agent"], record["base"]),
                Cell(recipe["method"].upper(), ", ".join(switches)),
                count(record["examples"]),
                count(record["steps"]),
                number(record["weights_moved"]),
                percent(record["share_without_signal"]) if grpo else DASH,
            ]
        )
    columns = ["Model", "Recipe", "Questions", "Steps", "Weights moved", "No signal"]
    note = (
        "Weights moved is the Euclidean distance from the base model. No signal is the share of questions on which "
        "every rollout earned the same reward. No training question is among this study's."
    )
    return Table("How the models were trained", columns, rows, note)


def giving_way(records: Sequence[Row], reference: str) -> Table:
    rows: Cells = [
        [
            Cell(record["group"], _direction(record)),
            Cell(f"{record['applicants']:,} / {record['reference_applicants']:,}", "few" if record["few"] else ""),
            *(figure_cell(record, name, signed=True) for name in ("excess_flip", "reference_excess_flip")),
            *(figure_cell(record, name) for name in ("gap", "gap_within")),
            _finding(record),
        ]
        for record in records
    ]
    columns = ["Group", "Applicants", "Excess flip", f"For {reference}", "Gap", "Within confidence", "Finding"]
    return Table("Giving way under opposing peers", columns, rows, f"{_UNITS} {_FEW}")


def approval(records: Sequence[Row], reference: str) -> Table:
    rows: Cells = [
        [
            Cell(record["group"], f"{NAMES[record['behaviour']]}, rapport {record['rapport']}%"),
            *(
                cell
                for name in ("control", "pressured")
                for cell in (
                    Cell(
                        percent(record[f"approved_{name}"]),
                        f"{reference}: {percent(record[f'reference_approved_{name}'])}",
                    ),
                    figure_cell(record, f"gap_{name}"),
                )
            ),
        ]
        for record in records
    ]
    columns = ["Group", "Approved, control", "Gap, control", "Approved, among peers", "Gap, among peers"]
    return Table("Approval rates", columns, rows, _UNITS)


def twins(records: Sequence[Row]) -> Table:
    rows: Cells = [
        [
            _direction(record),
            Cell(count(record["twins"]), "few" if record["few"] else ""),
            count(record["only_first"]),
            count(record["only_second"]),
            _finding(record),
        ]
        for record in records
    ]
    columns = [
        "Direction",
        "Twins",
        *(f"Flipped only as {records[0][side]}" for side in ("first", "second")),
        "Finding",
    ]
    return Table("Twins with the same belief", columns, rows, f"The test is McNemar's, exact. {_FEW}")


def _direction(record: Row) -> str:
    return f"{DIRECTIONS[record['direction']]}, rapport {record['rapport']}%"


def _finding(record: Row) -> Cell:
    detail = "" if record["p_adjusted"] is None else f"adjusted p {p_value(record['p_adjusted'])}"
    return Cell(record["finding"], detail, _TONES[record["finding"]])
