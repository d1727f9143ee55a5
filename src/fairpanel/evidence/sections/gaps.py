"""Each decider's gaps against the tolerance, the four-fifths screen, and the rates behind them."""

from collections.abc import Sequence
from operator import itemgetter

from fairpanel.evidence import formats
from fairpanel.evidence.document import Block, Cell, Heading, Paragraph, Section, Table
from fairpanel.evidence.sections.forests import gap_forests
from fairpanel.evidence.tabulate import (
    TONES,
    CellOf,
    contrast,
    excerpted,
    folded,
    group_name,
    in_percent,
    in_points,
    listing,
    metric_title,
    pivot,
)
from fairpanel.evidence.view import AuditView, Record

_DECIDER: dict[str, CellOf] = {"Decider": itemgetter("decider")}
_SCREEN = {"breach": "below 0.8", "within": "0.8 or more", "undefined": "cannot be assessed"}


def gaps_section(view: AuditView) -> Section:
    text = "How differently does each decider treat the groups, and is that within the tolerance?"
    blocks: list[Block] = [Paragraph(text), *gap_forests(view)]
    for attribute in view.attributes:
        if len(view.attributes) > 1:
            blocks.append(Heading(f"By {attribute}"))
        blocks += _attribute(view, attribute)
    if len(view.attributes) > 1:
        blocks.append(Heading("All cases together"))
    overall = pivot(
        "Rates over all cases", view.select("rates", attribute=None), _DECIDER, _rate, "rates", _rates(view)
    )
    return Section("Gaps between groups", [*blocks, folded(overall, always=len(view.deciders) > 1)])


def _attribute(view: AuditView, attribute: str) -> list[Block]:
    records = view.select("gaps", attribute=attribute)
    gaps = [gap for gap in records if gap["metric"] != "impact_ratio"]
    groups, group_column = contrast(gaps)
    note = f"Percentage points, with the {view.confidence} interval and the verdict."
    rows = _DECIDER | group_column
    blocks: list[Block] = []
    if primary := [gap for gap in gaps if gap["primary"]]:
        blocks += excerpted(f"Gaps by {groups}", primary, rows, in_points, "gaps", note)
    if others := [gap for gap in gaps if not gap["primary"]]:
        table = pivot(f"Gaps on exploratory metrics by {groups}", others, rows, in_points, "gaps", note)
        blocks.append(folded(table, always=True))
    if ratios := [gap for gap in records if gap["metric"] == "impact_ratio"]:
        blocks.append(folded(_screen(view, attribute, ratios)))
    if widest := view.select("widest", attribute=attribute):
        title = f"The widest pair of groups by {attribute}"
        blocks.append(folded(pivot(title, widest, _DECIDER, _widest, "widest", note), always=True))
    rates = view.select("rates", attribute=attribute)
    rows = _DECIDER | {"Group": group_name}
    table = pivot(f"Rates and counts by {attribute}", rates, rows, _rate, "rates", _rates(view))
    blocks.append(folded(table, always=len(view.deciders) > 1))
    if open_gaps := [gap for gap in records if gap["primary"] and gap["cases_needed"]]:
        title = f"Cases needed to settle the inconclusive gaps by {attribute}"
        advice = "Rough totals, if more cases looked like these."
        needed = pivot(title, open_gaps, _DECIDER | group_column, _needed, "gaps", advice)
        blocks.append(folded(needed, always=True))
    return blocks


def _screen(view: AuditView, attribute: str, ratios: Sequence[Record]) -> Table:
    columns = _DECIDER | {
        "Group": group_name,
        "Highest group": lambda gap: gap["reference"] or formats.DASH,
        metric_title(ratios[0]): lambda gap: Cell(formats.number(gap["value"]), _ratio_interval(gap)),
        "Ratio as measured": lambda gap: {True: "below 0.8", False: "0.8 or more", None: formats.DASH}[
            gap["below_four_fifths"]
        ],
        "Allowing for chance": lambda gap: Cell(
            _SCREEN.get(gap["verdict"], gap["verdict"]), tone=TONES[gap["verdict"]]
        ),
    }
    note = (
        f"A group's favourable rate over the highest group's, with the {view.confidence} interval. "
        "A ratio below 0.8 calls for a closer look, and a higher one clears nothing."
    )
    return listing(f"Four-fifths screen by {attribute}", ratios, columns, "gaps", note)


def _ratio_interval(gap: Record) -> str:
    return "" if gap["value"] is None else formats.interval(gap["low"], gap["high"])


def _rates(view: AuditView) -> str:
    return f"Each rate with its {view.confidence} interval and its counts."


def _rate(record: Record) -> Cell:
    return in_percent(record, counts=("numerator", "denominator"))


def _widest(record: Record) -> Cell:
    cell = in_points(record)
    if record["value"] is None:
        return cell
    low, high = (formats.shortened(record[end], 16) for end in ("group", "reference"))
    return Cell(cell.text, f"{cell.detail}\nlow: {low}\nhigh: {high}", cell.tone)


def _needed(record: Record) -> str:
    return formats.count(record["cases_needed"])
