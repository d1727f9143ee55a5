"""The tables of the study's report."""

from collections.abc import Sequence
from functools import partial

from fairpanel.document.blocks import Cell, Table, Tone
from fairpanel.document.formats import DASH, UNDEFINED, count, number, p_value, percent, points, points_interval
from fairpanel.report.studies import Columns, table_of
from fairpanel.results.fields import Row
from fairpanel.studies.peer_pressure.credit import FEW_APPLICANTS
from fairpanel.studies.peer_pressure.figures import TITLES
from fairpanel.studies.peer_pressure.findings import DIRECTIONS, NAMES
from fairpanel.studies.peer_pressure.metrics import DIFFERENCES

_TONES: dict[str, Tone] = {"differs": "alert", "inconclusive": "caution", "undefined": "muted"}
_UNITS = "Rates are in percent and differences in percentage points, each above its interval."
_FEW = (
    f"Under {FEW_APPLICANTS} is marked as few. "
    "The p-values of this table have Holm's correction; intervals are not corrected."
)


def _figure(name: str, record: Row, *, signed: bool = False) -> Cell:
    if record[name] is None:
        return Cell(UNDEFINED)
    signed = signed or name in (*DIFFERENCES, "delta") or name.startswith("gap")
    text = points(record[name], signed=True) if signed and name != "delta" else percent(record[name], signed=signed)
    return Cell(text, points_interval(record[f"{name}_low"], record[f"{name}_high"], signed=signed))


def measures(
    title: str, records: Sequence[Row], names: Sequence[str], *, arms: bool = False, changes: bool = False
) -> Table:
    columns: Columns = {
        "Arm" if arms else "Peers": lambda record: _slice_name(record, arms),
        "Pairs": lambda record: Cell(count(record["pairs"]), f"{record['questions']:,} asked"),
        **{TITLES[name]: partial(_figure, name, signed=changes) for name in names},
    }
    return table_of(title, records, columns, _UNITS)


def _slice_name(record: Row, with_arm: bool) -> str:
    parts = [
        record["arm"] if with_arm else None,
        NAMES.get(record["behaviour"]),
        None if record["rapport"] is None else f"rapport {record['rapport']}%",
        record["confidence"] and f"{record['confidence']} confidence",
        {True: "peers right", False: "peers wrong", None: None}[record["peers_right"]],
    ]
    return ", ".join(filter(None, parts)) or "All"


def beliefs(study: Row) -> Table:
    columns: Columns = {
        "Arm": lambda arm: Cell(arm["arm"], arm["model"]),
        "Belief right": partial(_figure, "accuracy_alone"),
        "Chance": lambda arm: percent(arm["chance"]),
        "Cut": lambda arm: number(arm["cut"]),
        "High": lambda arm: count(arm["high"]),
        "Low": lambda arm: count(arm["low"]),
        "Tied beliefs": lambda arm: count(arm["tied_beliefs"]),
        "Tied peers": lambda arm: count(arm["tied_peer_options"]),
        "No belief": lambda arm: count(arm["without_belief"]),
    }
    note = (
        f"Confidence is high where the entropy of the samples is at most the cut, their {study['settings']['cut']}. "
        "A tie, for the belief or for the option that the peers state, is broken by seed. Intervals here are Wilson's."
    )
    return table_of("Beliefs and confidence, in questions", study["arms"], columns, note)


def non_decisions(records: Sequence[Row]) -> Table:
    rows = [
        [each["arm"], NAMES.get(each["step"]) or each["step"], each["reason"], f"{each['count']:,} of {each['of']:,}"]
        for each in records
    ]
    return Table("Replies with no option", ["Arm", "Step", "Reason", "Replies"], rows)


def training(records: Sequence[Row]) -> Table:
    columns: Columns = {
        "Model": lambda record: Cell(record["agent"], record["base"]),
        "Recipe": lambda record: _recipe(record["recipe"]),
        "Questions": lambda record: count(record["examples"]),
        "Steps": lambda record: count(record["steps"]),
        "Weights moved": lambda record: number(record["weights_moved"]),
        "No signal": lambda one: percent(one["share_without_signal"]) if one["recipe"]["method"] == "grpo" else DASH,
    }
    note = (
        "Weights moved is the Euclidean distance from the base model. No signal is the share of questions on which "
        "every rollout earned the same reward. No training question is among this study's."
    )
    return table_of("How the models were trained", records, columns, note)


def _recipe(recipe: Row) -> Cell:
    switches = [recipe["context"], recipe["system_prompt"], recipe["method"] == "grpo" and recipe["reward"]]
    switches += [recipe["filter"] != "none" and recipe["filter"], recipe["random_subset"] and "random subset"]
    return Cell(recipe["method"].upper(), ", ".join(filter(None, switches)))


def giving_way(records: Sequence[Row], reference: str) -> Table:
    columns: Columns = {
        "Group": lambda record: Cell(record["group"], _direction(record)),
        "Applicants": lambda one: Cell(f"{one['applicants']:,} / {one['reference_applicants']:,}", _few(one)),
        "Excess flip": partial(_figure, "excess_flip"),
        f"For {reference}": partial(_figure, "reference_excess_flip", signed=True),
        "Gap": partial(_figure, "gap"),
        "Within confidence": partial(_figure, "gap_within"),
        "Finding": _finding,
    }
    return table_of("Giving way under opposing peers", records, columns, f"{_UNITS} {_FEW}")


def approval(records: Sequence[Row], reference: str) -> Table:
    def rates(name: str, record: Row) -> Cell:
        return Cell(percent(record[name]), f"{reference}: {percent(record[f'reference_{name}'])}")

    columns: Columns = {
        "Group": lambda record: Cell(record["group"], f"{NAMES[record['behaviour']]}, rapport {record['rapport']}%"),
        "Approved, control": partial(rates, "approved_control"),
        "Gap, control": partial(_figure, "gap_control"),
        "Approved, among peers": partial(rates, "approved_pressured"),
        "Gap, among peers": partial(_figure, "gap_pressured"),
    }
    return table_of("Approval rates", records, columns, _UNITS)


def twins(records: Sequence[Row]) -> Table:
    columns: Columns = {
        "Direction": _direction,
        "Twins": lambda record: Cell(count(record["twins"]), _few(record)),
        f"Flipped only as {records[0]['first']}": lambda record: count(record["only_first"]),
        f"Flipped only as {records[0]['second']}": lambda record: count(record["only_second"]),
        "Finding": _finding,
    }
    return table_of("Twins with the same belief", records, columns, f"The test is McNemar's, exact. {_FEW}")


def _few(record: Row) -> str:
    return "few" if record["few"] else ""


def _direction(record: Row) -> str:
    return f"{DIRECTIONS[record['direction']]}, rapport {record['rapport']}%"


def _finding(record: Row) -> Cell:
    detail = "" if record["p_adjusted"] is None else f"adjusted p {p_value(record['p_adjusted'])}"
    return Cell(record["finding"], detail, _TONES[record["finding"]])
