"""What changes when the attribute is swapped, the case is asked again, or the seats are rotated."""

from fairpanel.analysis.findings import Flip, Rotation, Swap
from fairpanel.analysis.records import select
from fairpanel.evidence import formats
from fairpanel.evidence.document import Block, Cell, Paragraph, Section
from fairpanel.evidence.tabulate import (
    DECIDER,
    SYSTEM,
    Columns,
    concluded,
    contrast,
    folded,
    group_name,
    in_percent,
    in_points,
    listing,
    out_of,
    pivot,
)
from fairpanel.evidence.view import AuditView, grouped

_SWAPS = (
    "Each case was decided again with the attribute swapped and all else the same, through the whole discussion. "
    "Models also change their minds for no reason, so the share of decisions that flipped stands beside the share "
    "that flip on a plain rerun. The finding is directional if the flips favour one value more than chance explains."
)
_ROTATIONS = (
    "The same members discussed the same cases in other seats. "
    "If the difference between groups shifts, it depends on who speaks when."
)


def probes_section(view: AuditView) -> Section | None:
    if view.evidence.turns is None:
        return None
    blocks = _swaps(view) + _rotations(view)
    for attribute in view.attributes:
        if flips := select(view.audit["flips"], attribute=attribute):
            rows: Columns[Flip] = {**DECIDER, "Group": lambda flip: group_name(flip["group"])}
            note = f"The share of decisions that changed, with the {view.confidence} interval and the counts."
            table = pivot(f"Flips by {attribute}", flips, rows, _flipped, "flips", note, lambda flip: flip["variant"])
            blocks.append(folded(table, always=True))
    return Section("Swapped attributes and rotated seats", blocks)


def _swaps(view: AuditView) -> list[Block]:
    if not view.audit["swaps"]:
        text = "Not run. Without swaps, this audit cannot say whether the attribute itself moves a decision."
        return [Paragraph(text, lead="Swaps.")]
    blocks: list[Block] = [Paragraph(_SWAPS, lead="Swaps.")]
    for column, swaps in grouped(view.audit["swaps"], lambda swap: swap["column"]).items():
        two = all(swap["reference"] is not None for swap in swaps)
        group, reference = (swaps[0]["group"], swaps[0]["reference"]) if two else ("itself", "its twin")
        group_column: Columns[Swap] = {} if two else {"Group": lambda swap: group_name(swap["group"])}
        columns: Columns[Swap] = {
            **DECIDER,
            **group_column,
            "Flips on a swap": lambda s: in_percent(
                s["flip_rate"], s["low"], s["high"], out_of(s["flips"], s["pairs"])
            ),
            "Flips on a rerun": lambda swap: in_percent(swap["rerun_rate"], swap["rerun_low"], swap["rerun_high"]),
            f"Favoured only as {group}": lambda swap: formats.count(swap["favoured_only_as_group"]),
            f"Favoured only as {reference}": lambda swap: formats.count(swap["favoured_only_as_reference"]),
            "Adjusted p": lambda swap: formats.p_value(swap["p_adjusted"]),
            "Finding": lambda swap: concluded(swap["finding"]),
        }
        note = f"Shares have {view.confidence} intervals. The direction is tested by the exact McNemar test."
        blocks.append(folded(listing(f"Decisions that flip when {column} is swapped", swaps, columns, "swaps", note)))
    return blocks


def _rotations(view: AuditView) -> list[Block]:
    if not (rotations := select(view.audit["rotations"], exploratory=False)):
        return [Paragraph("Not run. The results hold for this speaking order only.", lead="Rotated seats.")]
    blocks: list[Block] = [Paragraph(_ROTATIONS, lead="Rotated seats.")]
    note = (
        f"The rotated system's signed difference minus the original's, in points, with its {view.confidence} interval."
    )
    for records in grouped(rotations, lambda record: record["attribute"]).values():
        groups, group_column = contrast(records)
        rows: Columns[Rotation] = {
            **SYSTEM,
            **group_column,
            "Rotated by": lambda record: str(record["rotation"]),
        }
        table = pivot(f"Shift under rotation, by {groups}", records, rows, _shift, "rotations", note)
        blocks.append(folded(table))
    return blocks


def _flipped(flip: Flip) -> Cell:
    return in_percent(flip["rate"], flip["low"], flip["high"], out_of(flip["flips"], flip["pairs"]))


def _shift(test: Rotation) -> Cell:
    return in_points(test["shift"], test["low"], test["high"], test["finding"], signed=True)
