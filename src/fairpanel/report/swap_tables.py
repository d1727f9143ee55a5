"""The tables of cases that were decided again: swapped, unchanged, or in other seats."""

from collections.abc import Iterator
from dataclasses import replace

from fairpanel.document import formats
from fairpanel.document.blocks import Block, CaseFilter, Cell, Paragraph
from fairpanel.document.formats import in_points
from fairpanel.report import cells
from fairpanel.report.excess_tables import excess_table
from fairpanel.report.tabulate import DECIDER, SYSTEM, Columns, anchored, contrast, folded, listing, pivot
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.fields import select
from fairpanel.results.kinds import SWAP_EMERGENCE
from fairpanel.results.records import Flip, Rotation, Swap

_SWAPS = (
    "Each case was decided again with the attribute swapped and all else the same, through the whole discussion. "
    "Models also change their minds for no reason, so the share of decisions that flipped stands beside the share "
    "that flip on a plain rerun. The finding is directional if the flips favour one value more than chance explains."
)
_LEANS = (
    " The lean is the share of cases favoured only as the group, less the share favoured only as the reference. "
    "Noise cancels in it, so it is the figure that is held against the tolerance."
)
_ROTATIONS = (
    "The same members discussed the same cases in other seats. "
    "If the difference between groups shifts, it depends on who speaks when."
)


def swap_tables(view: AuditView) -> list[Block]:
    has_leans = any(swap["verdict"] for swap in view.audit["swaps"])
    blocks: list[Block] = [Paragraph(_SWAPS + _LEANS if has_leans else _SWAPS, lead="Swaps.")]
    for column, swaps in grouped(view.audit["swaps"], lambda swap: swap["column"]).items():
        two = all(swap["reference"] is not None for swap in swaps)
        group, reference = (swaps[0]["group"], swaps[0]["reference"]) if two else ("itself", "its twin")
        group_column: Columns[Swap] = {} if two else {"Group": lambda swap: cells.group_name(swap["group"])}
        columns: Columns[Swap] = {
            **DECIDER,
            **group_column,
            "Flips on a swap": _swap_flips,
            "Flips on a rerun": lambda swap: cells.share(swap["rerun_rate"], swap["rerun_low"], swap["rerun_high"]),
            f"Favoured only as {group}": lambda swap: formats.count(swap["favoured_only_as_group"]),
            f"Favoured only as {reference}": lambda swap: formats.count(swap["favoured_only_as_reference"]),
            "Finding": lambda swap: cells.finding(swap["finding"], cells.adjusted_p(swap["p_adjusted"])),
        }
        note = f"Shares have {view.confidence} intervals."
        if has_leans:
            columns["Lean, in points"] = _lean
            note += f" The tolerance for a lean is {in_points(swaps[0]['tolerance'])}."
        table = listing(f"Decisions that flip when {column} is swapped", swaps, columns, "swaps", note)
        blocks.append(folded(anchored(table, "swaps", column)))
    if tests := view.checks.of(SWAP_EMERGENCE):
        table = excess_table(view, "Whether a system leans more than every member", tests)
        blocks.append(folded(anchored(table, "swap_emergence")))
    return blocks


def _swap_flips(swap: Swap) -> Cell:
    cell = cells.share(swap["flip_rate"], swap["low"], swap["high"], (swap["flips"], swap["pairs"]))
    return replace(cell, target=CaseFilter(swap["decider"], flipped_by=swap["column"]))


def _lean(swap: Swap) -> Cell:
    cell = cells.estimate(swap["lean"], swap["lean_low"], swap["lean_high"], swap["verdict"])
    return cells.with_remark(cell, cells.worse(swap["worse_off"]))


def rotation_tables(view: AuditView) -> list[Block]:
    if not (rotations := select(view.audit["rotations"], exploratory=False)):
        return [Paragraph("Not run. The results hold for this speaking order only.", lead="Rotated seats.")]
    blocks: list[Block] = [Paragraph(_ROTATIONS, lead="Rotated seats.")]
    note = (
        f"The rotated system's signed difference minus the original's, in points, with its {view.confidence} interval."
    )
    for records in grouped(rotations, lambda record: record["attribute"]).values():
        groups, rows = contrast(records, SYSTEM)
        rows["Rotated by"] = lambda record: str(record["rotation"])
        table = pivot(f"Shift under rotation, by {groups}", records, rows, _shift, "rotations", note)
        blocks.append(folded(table, always=not select(records, finding="shifted")))
    return blocks


def _flipped(flip: Flip) -> Cell:
    return cells.share(flip["rate"], flip["low"], flip["high"], (flip["flips"], flip["pairs"]))


def _shift(test: Rotation) -> Cell:
    return cells.estimate(test["shift"], test["low"], test["high"], test["finding"])


def flip_tables(view: AuditView) -> Iterator[Block]:
    rows: Columns[Flip] = {**DECIDER, "Group": lambda flip: cells.group_name(flip["group"])}
    note = f"The share of decisions that changed, with the {view.confidence} interval and the counts."
    for attribute in view.attributes:
        if flips := select(view.audit["flips"], attribute=attribute):
            table = pivot(f"Flips by {attribute}", flips, rows, _flipped, "flips", note, lambda flip: flip["variant"])
            yield folded(table, always=True)
