"""The cells that the report's tables share: an estimate over its interval, a share, a p-value and a finding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fairpanel.document import formats
from fairpanel.document.blocks import Cell
from fairpanel.fairness.metrics import METRICS
from fairpanel.report.exhibits.tabulate import TONES, Columns
from fairpanel.results.check import Check
from fairpanel.results.fields import Figure
from fairpanel.results.records import Adjusted


class Unit(NamedTuple):
    name: str
    digits: int
    scale: int = 1

    def text(self, value: Figure, *, signed: bool = False) -> str:
        return formats.number(None if value is None else self.scale * value, self.digits, signed=signed)


POINTS = Unit("percentage points", 1, 100)
DEVIATIONS = Unit("standard deviations", 2)
TIMES = Unit("times", 2)


def unit_of(check: Check[object]) -> Unit:
    """That of its signed difference, or of its excess."""
    return DEVIATIONS if check.kind.measure == "amount" else POINTS


def estimate(
    value: Figure, low: Figure, high: Figure, word: str | None = None, unit: Unit = POINTS, *, signed: bool = True
) -> Cell:
    """A figure over its interval, marked with the word for its conclusion."""
    if value is None:
        return Cell(formats.UNDEFINED, "inconclusive" if word == "inconclusive" else "")
    span = formats.interval(low, high, unit.digits, scale=unit.scale, signed=signed)
    return with_remark(Cell(unit.text(value, signed=signed), span, TONES.get(word)), word)


def difference(check: Check[object]) -> Cell:
    """The group less its reference, with the verdict."""
    return estimate(*check.signed, check.verdict, unit_of(check))


def width(check: Check[object]) -> Cell:
    """A gap in a rate without its sign, with the verdict."""
    return estimate(check.value, check.low, check.high, check.verdict, signed=False)


def ratio(check: Check[object]) -> Cell:
    """A ratio over a rate of 0 is undefined, and may still be known to be beyond its limit."""
    if check.value is None and check.verdict == "breach":
        return Cell(formats.UNDEFINED, f"over {TIMES.text(check.low)}\nbreach", TONES["breach"])
    return estimate(check.value, check.low, check.high, check.verdict, TIMES, signed=False)


def gap(check: Check[object], *, signed: bool = False) -> Cell:
    """On any metric. Only a rate has a difference to be `signed`."""
    metric = METRICS[check.subject.metric]
    return ratio(check) if metric.is_ratio else difference(check) if signed and metric.is_rate else width(check)


def share(value: Figure, low: Figure, high: Figure, counts: tuple[int, int] | None = None) -> Cell:
    """A share over its interval, and over the counts that it is made from."""
    span = "" if value is None else formats.points_interval(low, high)
    return with_remark(Cell(formats.percent(value), span), counts and out_of(*counts))


def out_of(part: int, whole: int) -> str:
    return f"{formats.count(part)} of {formats.count(whole)}"


def p_value(p: Figure) -> str:
    return formats.DASH if p is None else formats.p_value(p)


def adjusted_p(p: Figure) -> str:
    return "" if p is None else f"adjusted p {formats.p_value(p)}"


def finding(word: str, *remarks: str | None) -> Cell:
    return with_remark(Cell(word, tone=TONES.get(word)), *remarks)


def with_remark(cell: Cell, *remarks: str | None) -> Cell:
    return replace(cell, detail="\n".join(filter(None, [cell.detail, *remarks])))


def worse(group: str | None) -> str:
    return f"{formats.shortened(group, 14)} worse" if group else ""


def group_name(group: str | None) -> str:
    return "(all cases)" if group is None else group


def against(check: Check[object]) -> Cell:
    return Cell(str(check.subject.group), f"against {check.subject.reference}")


def unmatched(record: Adjusted) -> str:
    return formats.DASH if record["unmatched"] is None else formats.percent(record["unmatched"], 0)


def places(checks: Sequence[Check[object]]) -> Columns[Check[object]]:
    """The columns that tell these checks apart."""
    columns: Columns[Check[object]] = {}
    if checks[0].subject.segment:
        columns["Segment"] = lambda check: check.subject.segment.name if check.subject.segment else formats.DASH
    if len({check.subject.decider for check in checks}) > 1:
        columns["Decider"] = lambda check: check.subject.decider
    return columns | {"Group": against}
