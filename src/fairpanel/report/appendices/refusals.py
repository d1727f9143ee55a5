"""How many times as often a group is refused. Where refusals are rare, no gap in points shows it."""

from fairpanel.document import formats
from fairpanel.document.blocks import Cell, Paragraph, Section
from fairpanel.fairness.metrics import FAVOURABLE_RATE, UNFAVOURABLE_RATIO
from fairpanel.report import cells
from fairpanel.report.tabulate import Columns, about, anchored, folded, listing
from fairpanel.report.view import AuditView
from fairpanel.report.words import with_verdict
from fairpanel.results.check import Check
from fairpanel.results.kinds import GAPS
from fairpanel.results.records import Gap


def refusals_section(view: AuditView) -> Section | None:
    name = UNFAVOURABLE_RATIO.name
    if not (ratios := about(view.checks.of(GAPS), metric=name)):
        return None

    def refused(gap: Check[Gap]) -> Cell:
        decider, attribute, *groups = gap.subject[:4]
        rates = (view.rate(decider, attribute, group, FAVOURABLE_RATE.name) for group in groups)
        own, other = (formats.percent(None if rate["value"] is None else 1 - rate["value"]) for rate in rates)
        return Cell(own, f"against {other}")

    text = (
        "Refusals of 12% against 4% are only 8 points apart, and yet three times as frequent. The limit for this ratio "
        f"is {ratios[0].limit:g}. It takes no account of labels or of credit factors."
    )
    note = f"The ratio has its {view.confidence} interval and its verdict."
    tables = []
    for attribute in view.attributes:
        own = about(ratios, attribute=attribute)
        columns: Columns[Check[Gap]] = {**cells.places(own), "Unfavourable decisions": refused, "Ratio": cells.ratio}
        table = listing(f"Ratio of unfavourable rates by {attribute}", own, columns, "gaps", note)
        tables.append(folded(anchored(table, name, attribute), always=not with_verdict(own, "breach")))
    return Section("Ratio of unfavourable rates", [Paragraph(text), *tables])
