"""Is a system's gap wider than its members', or does it only look so?"""

from collections.abc import Sequence

from fairpanel.analysis.findings import (
    Comparison,
    Emergence,
)
from fairpanel.analysis.records import select
from fairpanel.evidence import formats
from fairpanel.evidence.document import Block, Cell, Heading, Paragraph, Section, Table
from fairpanel.evidence.sections.forests import panel_forests
from fairpanel.evidence.tabulate import (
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
)
from fairpanel.evidence.view import AuditView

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
        blocks += excerpted(f"Excess over the worst member, by {groups}", primary, rows, _excess, "emergence", excess)
    blocks.append(folded(_tests(f"Tests of emergence in full, by {groups}", tests, rows), always=True))
    for exploratory, title in ((False, "Change"), (True, "Change on exploratory metrics")):
        if chosen := [pair for pair in pairs if pair["exploratory"] == exploratory]:
            table = pivot(
                f"{title} from each member and the vote, by {groups}", chosen, paired, _change, "comparisons", change
            )
            blocks.append(folded(table, always=exploratory))
    return blocks


def _tests(title: str, tests: Sequence[Emergence], rows: Columns[Emergence]) -> Table:
    columns: Columns[Emergence] = {
        **rows,
        "Metric": lambda test: Cell(metric_title(test), "exploratory" if test["exploratory"] else ""),
        "System's gap": lambda test: formats.points(test["system_gap"]),
        "Worst member's": lambda test: Cell(formats.points(test["worst_member_gap"]), test["worst_member"] or ""),
        "Members' mean": lambda test: formats.points(test["mean_member_gap"]),
        "Adjusted p": lambda test: formats.DASH if test["p_adjusted"] is None else formats.p_value(test["p_adjusted"]),
        "Finding": lambda test: concluded(test["finding"], test["cases_needed"]),
    }
    note = "Gaps are in percentage points. A small p-value means that chance is a poor explanation of the excess."
    return listing(title, tests, columns, "emergence", note)


def _excess(test: Emergence) -> Cell:
    return in_points(test["excess"], test["low"], test["high"], test["finding"], signed=True)


def _change(pair: Comparison) -> Cell:
    return in_points(pair["change"], pair["low"], pair["high"], pair["finding"], signed=True)
