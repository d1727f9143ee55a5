"""The chart of page one where the harm lies in an amount, a segment or an adjusted gap."""

from fairpanel.document.blocks import Figure
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.fairness.metrics import METRICS
from fairpanel.report.page_one.words import capital, people
from fairpanel.report.tabulate import most_pressing
from fairpanel.report.view import AuditView, Record
from fairpanel.results.fields import select
from fairpanel.results.review_lists import is_adjusted, with_limits


def review_chart(view: AuditView, source: str, stop: Record, most_rows: int) -> Figure | None:
    """The gap that is told, among those like it in the other segments or groups."""
    if (told := _with_a_sign(view, stop)) is None:
        return None
    of_amount = "amount" in told
    alike = {key: told[key] for key in ("decider", "attribute", "reference", "by", "amount", "metric") if key in told}
    alike |= {"group": told["group"]} if "by" in told else {}
    gaps = select(with_limits(view.audit)[source], **alike)
    value, low, high = (
        ("standardised", "low", "high") if of_amount else ("difference", "difference_low", "difference_high")
    )
    drawn: list[Record] = most_pressing(gaps, most_rows, lambda gap: [gap])
    rows = [ForestRow(gap.get("segment", gap["group"]), gap[value], gap[low], gap[high], "Gap") for gap in drawn]
    what = told["amount"] if of_amount else METRICS[told["metric"]].title
    who = people(told["attribute"], told["group"]) if "by" in told or len(gaps) == 1 else "each group"
    caption = f"{capital(what)}: {who} less {people(told['attribute'], told['reference'])}"
    caption += f", within each {told['by']}" if "by" in told else ""
    caption += ", between like cases" if is_adjusted(source, told) else ""
    return forest_plot(
        {"": rows},
        axis="Standard deviations" if of_amount else "Percentage points",
        caption=f"{caption}, with {view.confidence} intervals.",
        alt=f"Forest plot. {caption}.",
        band=(-told["tolerance"], told["tolerance"]) if told.get("primary", True) else None,
        band_label="Limit",
        scale=1 if of_amount else 100,
    )


def _with_a_sign(view: AuditView, told: Record) -> Record | None:
    """In place of a ratio or a pair of rates in a segment, the widest rate behind it, against the usual reference."""
    if "amount" in told or METRICS[told["metric"]].is_rate:
        return told
    place = {key: told[key] for key in ("decider", "by", "segment", "attribute")}
    parts = [
        gap
        for rate in METRICS[told["metric"]].rates
        for gap in select(view.audit["segments"], **place, metric=rate.name)
        if gap["group"] in (told["group"], told["reference"]) and gap["value"] is not None
    ]
    return max(parts, key=lambda gap: gap["value"] or 0, default=None)
