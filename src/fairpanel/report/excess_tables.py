"""The tables that set a system beside its members."""

from collections.abc import Sequence

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Cell, Table
from fairpanel.report.tabulate import (
    SYSTEM,
    Columns,
    concluded,
    contrast,
    excerpted,
    folded,
    listing,
    metric_title,
    pivot,
    points_cell,
    with_remark,
)
from fairpanel.report.view import AuditView
from fairpanel.results.fields import select
from fairpanel.results.records import Comparison, Emergence, Excess


def excess_tables(view: AuditView, attribute: str) -> list[Block]:
    tests = select(view.audit["emergence"], attribute=attribute)
    pairs = select(view.audit["comparisons"], attribute=attribute)
    groups, group_column = contrast(tests)
    rows: Columns[Emergence] = {**SYSTEM, **group_column}
    units = f"in percentage points, with the {view.confidence} interval and the finding"
    excess = f"The system's gap minus its worst member's, {units}. Above zero, the system's gap is the wider."
    change = f"The system's gap minus the other decider's, {units}. Above zero, the system's gap is the wider."
    primary = [test for test in tests if not test["exploratory"]]
    paired: Columns[Comparison] = {**SYSTEM, **group_column, "Compared with": lambda pair: pair["baseline"]}
    blocks: list[Block] = []
    if primary:
        excess += _absent_note(view, primary)
        blocks += excerpted(
            f"Excess over the worst member, by {groups}",
            primary,
            rows,
            _excess_cell,
            "emergence",
            excess,
            Anchor("excess", attribute),
        )
    blocks.append(folded(_tests(view, f"Tests of emergence in full, by {groups}", tests, rows), always=True))
    for exploratory, title in ((False, "Change"), (True, "Change on exploratory metrics")):
        if chosen := [pair for pair in pairs if pair["exploratory"] == exploratory]:
            table = pivot(
                f"{title} from each member and the vote, by {groups}", chosen, paired, _change, "comparisons", change
            )
            blocks.append(folded(table, always=True))
    return blocks


def _tests(view: AuditView, title: str, tests: Sequence[Emergence], rows: Columns[Emergence]) -> Table:
    columns: Columns[Emergence] = {
        **rows,
        "Metric": lambda test: Cell(metric_title(test), "exploratory" if test["exploratory"] else ""),
        "System's gap": lambda test: formats.points(test["system_gap"]),
        "Worst member's": lambda test: Cell(formats.points(test["worst_member_gap"]), test["worst_member"] or ""),
        "Members' mean": lambda test: formats.points(test["mean_member_gap"]),
        "Adjusted p": lambda test: formats.DASH if test["p_adjusted"] is None else formats.p_value(test["p_adjusted"]),
        "Finding": lambda test: finding_cell(view, test),
    }
    note = "Gaps are in percentage points. A small p-value means that chance is a poor explanation of the excess."
    return listing(title, tests, columns, "emergence", note)


def _absent_note(view: AuditView, tests: Sequence[Excess]) -> str:
    if not select(tests, finding="absent"):
        return ""
    return f" “Absent” means no more than {view.margin} worse than a member, whose own gap may be wide."


def finding_cell(view: AuditView, test: Excess) -> Cell:
    cell = concluded(test["finding"], test["cases_needed"])
    if test["finding"] == "absent":
        member, gap = test["worst_member"], formats.points(test["worst_member_gap"])
        cell = with_remark(cell, f"no more than {view.margin} worse than {member}, whose gap is {gap}")
    return with_remark(cell, _qualifiers(test))


def _excess_cell(test: Excess) -> Cell:
    cell = points_cell(test["excess"], test["low"], test["high"], test["finding"], signed=True)
    return with_remark(cell, _qualifiers(test))


def _qualifiers(test: Excess) -> str:
    return ", ".join(word for word, holds in (("slight", test["slight"]), ("reversed", test["reversed"])) if holds)


def _change(pair: Comparison) -> Cell:
    return points_cell(pair["change"], pair["low"], pair["high"], pair["finding"], signed=True)
