"""How many times as often a group is refused. Where refusals are rare, no gap in points shows it."""

from fairpanel.document import formats
from fairpanel.document.blocks import Cell, Paragraph, Section
from fairpanel.fairness.metrics import FAVOURABLE_RATE, UNFAVOURABLE_RATIO
from fairpanel.report.tabulate import TONES, Columns, anchored, folded, listing, places
from fairpanel.report.view import AuditView
from fairpanel.results.fields import select
from fairpanel.results.records import Gap


def refusals_section(view: AuditView) -> Section | None:
    name = UNFAVOURABLE_RATIO.name
    if not (ratios := select(view.audit["gaps"], metric=name)):
        return None

    def refused(gap: Gap) -> Cell:
        rates = (
            view.rate(gap["decider"], gap["attribute"], one, FAVOURABLE_RATE.name)
            for one in (gap["group"], gap["reference"])
        )
        own, other = (formats.percent(None if rate["value"] is None else 1 - rate["value"]) for rate in rates)
        return Cell(own, f"against {other}")

    text = (
        "Refusals of 12% against 4% are only 8 points apart, and yet three times as frequent. The limit for this ratio "
        f"is {ratios[0]['tolerance']:g}. It takes no account of labels or of credit factors."
    )
    note = f"The ratio has its {view.confidence} interval and its verdict."
    tables = []
    for attribute in view.attributes:
        own = select(ratios, attribute=attribute)
        columns: Columns[Gap] = {**places(own), "Unfavourable decisions": refused, "Ratio": _ratio}
        table = listing(f"Ratio of unfavourable rates by {attribute}", own, columns, "gaps", note)
        tables.append(folded(anchored(table, name, attribute), always=not select(own, verdict="breach")))
    return Section("Ratio of unfavourable rates", [Paragraph(text), *tables])


def _ratio(gap: Gap) -> Cell:
    span = formats.interval(gap["low"], gap["high"], 2)
    if gap["value"] is None:
        span = f"over {formats.number(gap['low'], 2)}" if gap["verdict"] == "breach" else ""
    return Cell(formats.number(gap["value"], 2), f"{span}\n{gap['verdict']}" if span else "", TONES[gap["verdict"]])
