"""The tables that set a system beside its members."""

from collections.abc import Sequence

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Cell, Table
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import (
    SYSTEM,
    Columns,
    about,
    contrast,
    excerpted,
    folded,
    listing,
    metric_title,
    pivot,
)
from fairpanel.report.view import AuditView
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import EMERGENCE
from fairpanel.results.records import Comparison, Excess

_SYSTEM: Columns[Check[Excess]] = {"System": lambda test: test.subject.decider}


def excess_table(view: AuditView, title: str, tests: Sequence[Check[Excess]]) -> Table:
    """A row for each test. They are of one kind: gaps, adjusted gaps, leans or amounts."""
    kind, unit = tests[0].kind, cells.unit_of(tests[0])
    columns: Columns[Check[Excess]] = {
        **_SYSTEM,
        "Group": cells.against,
        "Measure": _measure,
        "System's gap": lambda test: Cell(unit.text(test.record["system_gap"]), cells.worse(test.worse_off)),
        "Worst member's": lambda test: Cell(
            unit.text(test.record["worst_member_gap"]), test.record["worst_member"] or ""
        ),
        "Members' mean": lambda test: unit.text(test.record["mean_member_gap"]),
        "Excess": lambda test: cells.estimate(test.value, test.low, test.high, unit=unit),
        "Finding": _finding,
    }
    cases = ", on the cases to which both gave an amount" if kind.measure == "amount" else ""
    note = (
        f"Gaps are in {unit.name}, without their signs{cases}. The excess has its {view.confidence} interval, and a "
        f"small p-value means that chance is a poor explanation of it. {_absent(view, unit)}"
    )
    return listing(title, tests, columns, kind.source, note)


def emergence_tables(view: AuditView, attribute: str) -> list[Block]:
    tests = about(view.checks.of(EMERGENCE), attribute=attribute)
    groups, rows = contrast(tests, _SYSTEM)
    units = (
        f"in percentage points, with the {view.confidence} interval and the finding. "
        "Above zero, the system's gap is the wider."
    )
    blocks: list[Block] = []
    if primary := [test for test in tests if test.is_primary]:
        title = f"Excess over the worst member, by {groups}"
        note = f"The system's gap minus its worst member's, {units} {_absent(view, cells.POINTS)}"
        blocks += excerpted(title, primary, rows, _excess, "emergence", note, Anchor("excess", attribute))
    blocks.append(folded(excess_table(view, f"Tests of emergence in full, by {groups}", tests), always=True))
    note = f"The system's gap minus the other decider's, {units}"
    for exploratory, what in ((False, "Change"), (True, "Change on exploratory metrics")):
        if pairs := select(view.audit["comparisons"], attribute=attribute, exploratory=exploratory):
            paired = contrast(pairs, SYSTEM)[1] | {"Compared with": lambda pair: pair["baseline"]}
            title = f"{what} from each member and the vote, by {groups}"
            blocks.append(folded(pivot(title, pairs, paired, _change, "comparisons", note), always=True))
    return blocks


def _absent(view: AuditView, unit: cells.Unit) -> str:
    margin = view.margin if unit is cells.POINTS else f"{2 * view.design.settings.margin:g} {unit.name}"
    return f"“Absent” means no more than {margin} worse than a member, whose own gap may be wide."


def _measure(test: Check[Excess]) -> Cell:
    title = f"Lean on {test.subject.attribute}" if test.kind.measure == "lean" else metric_title(test)
    return Cell(title, _those_that_hold(adjusted=test.subject.adjusted, exploratory=not test.is_primary))


def _finding(test: Check[Excess]) -> Cell:
    needed = f"needs about {formats.count(test.cases_needed)} cases" if test.cases_needed else ""
    return cells.finding(test.finding, _qualifiers(test), cells.adjusted_p(test.p), needed)


def _excess(test: Check[Excess]) -> Cell:
    return cells.with_remark(cells.estimate(test.value, test.low, test.high, test.finding), _qualifiers(test))


def _qualifiers(test: Check[Excess]) -> str:
    return _those_that_hold(slight=test.is_slight, reversed=test.is_reversed)


def _those_that_hold(**words: bool) -> str:
    return ", ".join(word for word, holds in words.items() if holds)


def _change(pair: Comparison) -> Cell:
    return cells.estimate(pair["change"], pair["low"], pair["high"], pair["finding"])
