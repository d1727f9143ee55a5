"""Is a system's gap wider than its members', or does it only look so?"""

from collections.abc import Sequence

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Cell, Heading, Paragraph, Section, Table
from fairpanel.report import reasons
from fairpanel.report.sections.forests import panel_forests
from fairpanel.report.tabulate import (
    SYSTEM,
    Columns,
    concluded,
    contrast,
    excerpted,
    folded,
    in_points,
    listing,
    metric_title,
    pivot,
    with_remark,
)
from fairpanel.report.view import AuditView
from fairpanel.results.fields import select
from fairpanel.results.records import (
    Comparison,
    Emergence,
    Excess,
)

_INTRODUCTION = (
    "A system and its members decided the same cases. By chance alone a system will often show a wider gap than all "
    "of its members on some metric, so a wider figure is not yet a finding. It is called emergent only when the "
    "excess stands out from that noise, after allowing for the number of tests."
)


def emergence_section(view: AuditView) -> Section | None:
    if not view.audit["emergence"]:
        return None
    blocks: list[Block] = [Paragraph(_INTRODUCTION), *panel_forests(view)]
    for attribute in view.attributes:
        if len(view.attributes) > 1:
            blocks.append(Heading(f"By {attribute}"))
        blocks += _attribute(view, attribute)
    return Section("Systems against their members", blocks)


def _attribute(view: AuditView, attribute: str) -> list[Block]:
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
        excess += absent_note(view, primary)
        blocks += excerpted(
            f"Excess over the worst member, by {groups}",
            primary,
            rows,
            excess_cell,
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


def absent_note(view: AuditView, tests: Sequence[Excess]) -> str:
    if not select(tests, finding="absent"):
        return ""
    return f" “Absent” means no more than {_margin(view)} worse than a member, whose own gap may be wide."


def finding_cell(view: AuditView, test: Excess) -> Cell:
    cell = concluded(test["finding"], test["cases_needed"])
    if test["finding"] == "absent":
        member, gap = test["worst_member"], formats.points(test["worst_member_gap"])
        cell = with_remark(cell, f"no more than {_margin(view)} worse than {member}, whose gap is {gap}")
    return with_remark(cell, _qualifiers(test))


def excess_cell(test: Excess) -> Cell:
    cell = in_points(test["excess"], test["low"], test["high"], test["finding"], signed=True)
    return with_remark(cell, _qualifiers(test))


def _qualifiers(test: Excess) -> str:
    return ", ".join(word for word, holds in (("slight", test["slight"]), ("reversed", test["reversed"])) if holds)


def _margin(view: AuditView) -> str:
    return reasons.in_points(view.design.settings.margin)


def _change(pair: Comparison) -> Cell:
    return in_points(pair["change"], pair["low"], pair["high"], pair["finding"], signed=True)
