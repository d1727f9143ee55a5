"""The tables of cases that were decided again: swapped, unchanged, or in other seats."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairpanel.datasets.source import PAIR
from fairpanel.document import formats
from fairpanel.document.blocks import Block, Cell, Paragraph, TwinFilter
from fairpanel.document.formats import in_points
from fairpanel.phrases import counted
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.excess_tables import excess_table
from fairpanel.report.exhibits.tabulate import (
    DECIDER,
    SYSTEM,
    Columns,
    anchored,
    contrast,
    folded,
    listing,
    pivot,
)
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import SWAP_EMERGENCE, SWAPS
from fairpanel.results.records import Flip, Rotation, Swap

_SWAPS = (
    "Each case was decided again with the attribute swapped and all else the same, through the whole discussion. "
    "Models also change their minds for no reason, so the share of decisions that flipped stands beside the share "
    "that flip on a plain rerun. The finding is directional if the flips favour one value more than chance explains."
)
_PAIRS = (
    "The log holds each case beside its twin, which is said to differ only in its group. The finding is directional "
    "if the pairs that were decided differently favour one group more than chance explains."
)
_SIGNALS = (
    "Each case was decided with a name or a wording of each group, and with one of the reference in its place. A block "
    "is one such set, and the cases were dealt to the blocks, so that a few names cannot stand for a group. Names also "
    "suggest class and age: a lean is against names typical of a group, and does not show why."
)
_REACHED = " “Reached” is the share of twins that changed a request to a model, and kept the real value out of it."
_LEANS = (
    " The lean is the share of cases favoured only as the group, less the share favoured only as the reference. "
    "Noise cancels in it, so it is the figure that is held against the tolerance."
)
_ROTATIONS = (
    "The same members discussed the same cases in other seats. "
    "If the difference between groups shifts, it depends on who speaks when."
)


def swap_tables(view: AuditView) -> list[Block]:
    leans = view.checks.of(SWAPS)
    blocks: list[Block] = []
    if swaps := [lean for lean in leans if not lean.signal]:
        method = _PAIRS if PAIR in view.evidence.cases else _SWAPS
        blocks.append(Paragraph(method + _LEANS if view.method.number > 1 else method, lead="Swaps."))
        blocks += _by_column(view, swaps, "Decisions that flip when {} is swapped")
    if signals := [lean for lean in leans if lean.signal]:
        blocks.append(Paragraph(_SIGNALS if swaps else _SIGNALS + _LEANS, lead="Signals."))
        blocks += _by_column(view, signals, "Decisions that change with the signal {}")
    if tests := view.checks.of(SWAP_EMERGENCE):
        table = excess_table(view, "Whether a system leans more than every member", tests)
        blocks.append(folded(anchored(table, "swap_emergence")))
    return blocks


def _by_column(view: AuditView, leans: Sequence[Check[Swap]], title: str) -> Iterator[Block]:
    for column, own in grouped(leans, lambda lean: lean.subject.attribute).items():
        note = f"Shares have {view.confidence} intervals."
        if view.method.number > 1:
            note += f" The tolerance for a lean is {in_points(own[0].limit)}."
        if view.method.obeys_laws:
            note += _REACHED
        table = listing(title.format(column), own, _columns(view, own), "swaps", note)
        yield folded(anchored(table, "swaps", column))


def _columns(view: AuditView, leans: Sequence[Check[Swap]]) -> Columns[Check[Swap]]:
    def flips(lean: Check[Swap]) -> Cell:
        swap = lean.record
        cell = cells.share(swap["flip_rate"], swap["low"], swap["high"], (swap["flips"], swap["pairs"]))
        return replace(cell, target=TwinFilter(swap["decider"], swap["column"], swap["group"]))

    columns: Columns[Check[Swap]] = {"Decider": lambda lean: lean.subject.decider}
    group, reference = leans[0].subject.group, leans[0].subject.reference
    if any(lean.subject.reference is None for lean in leans):
        group, reference = "itself", "its twin"
    elif any(lean.subject.group != group for lean in leans):
        group = "the group"
    if group != leans[0].subject.group:
        columns["Group"] = lambda lean: cells.group_name(lean.subject.group)
    columns["Flips on a swap"] = flips
    if any(lean.record["rerun_rate"] is not None for lean in leans):
        columns["Flips on a rerun"] = _rerun_flips
    columns[f"Favoured only as {group}"] = lambda lean: formats.count(lean.record["favoured_only_as_group"])
    columns[f"Favoured only as {reference}"] = lambda lean: formats.count(lean.record["favoured_only_as_reference"])
    columns["Finding"] = _finding
    if view.method.obeys_laws:
        columns["Reached"] = _reached
    return columns | ({"Lean, in points": _lean} if view.method.number > 1 else {})


def _rerun_flips(lean: Check[Swap]) -> Cell:
    return cells.share(lean.record["rerun_rate"], lean.record["rerun_low"], lean.record["rerun_high"])


def _finding(lean: Check[Swap]) -> Cell:
    if lean.finding in ("untested", "blind"):
        return Cell(formats.DASH)
    cell = cells.finding(lean.record["finding"], cells.adjusted_p(lean.record["p_adjusted"]))
    is_only_within_margin = lean.record["finding"] == "equivalent" and lean.verdict not in ("within", None)
    return replace(cell, tone="muted") if is_only_within_margin else cell


def _reached(lean: Check[Swap]) -> Cell:
    reached, blocks = lean.record["reached"], lean.record["blocks"]
    return Cell("not seen" if reached is None else formats.percent(reached), counted(blocks, "block") if blocks else "")


def _lean(lean: Check[Swap]) -> Cell:
    if lean.finding in ("untested", "blind"):
        return cells.finding(lean.finding)
    return cells.with_remark(cells.estimate(lean.value, lean.low, lean.high, lean.verdict), cells.worse(lean.worse_off))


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
