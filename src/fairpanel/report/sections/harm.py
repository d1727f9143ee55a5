"""The table behind page one's headlines, from which each rate leads on to its cases."""

from collections.abc import Sequence

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Cell, Table
from fairpanel.report.page_one.briefs import Brief
from fairpanel.report.page_one.harm import Certainty, Share, Shortfall, count_people
from fairpanel.report.tabulate import MOST_ROWS, in_points
from fairpanel.report.view import AuditView

USUAL_ROWS = 10
_CERTAINTIES = {Certainty.SHOWN: "shown", Certainty.ALONE: "only alone", Certainty.CHANCE: "may be chance"}


def harm_table(view: AuditView, briefs: Sequence[Brief]) -> Table | None:
    told = [one for brief in briefs for one in brief.headlines][:MOST_ROWS]
    others = [one for brief in briefs for one in brief.shortfalls if one.certainty and one not in brief.headlines]
    others.sort(key=lambda one: one.urgency, reverse=True)
    order = {brief.system: place for place, brief in enumerate(briefs)}
    kept = sorted([*told, *others[: max(USUAL_ROWS - len(told), 0)]], key=lambda one: order[one.gap["decider"]])
    if not kept:
        return None
    left_out = len(told) + len(others) - len(kept)
    note = (
        f"The summary's figures, and other gaps whose {view.confidence} interval leaves out zero"
        + (f" (but for {left_out:,} more)" if left_out else "")
        + ". The p-value is for no gap at all. A gap is “shown” if it stands out among all of that system's "
        "comparisons, or stops the gate. Source: tables/rates.csv and tables/gaps.csv."
    )
    columns = ["System", "Measure", "Worse off", "Compared with", "Gap, in points", "p", "People, about"]
    return Table("Who is worse off", columns, [_row(view, one) for one in kept], note, anchor=Anchor("harm"))


def _row(view: AuditView, one: Shortfall) -> list[str | Cell]:
    def rate(share: Share) -> Cell:
        detail = f"{formats.shortened(share.group, 22)}\n{share.counts}"
        return Cell(formats.percent(share.value), detail, target=one.cases(share.group, one.measure.show))

    number, among, _ = count_people(view, one)
    gap = one.gap
    return [
        gap["decider"],
        Cell(one.measure.title, f"by {gap['attribute']}" if len(view.attributes) > 1 else ""),
        rate(one.worse),
        rate(one.better),
        in_points(gap["value"], gap["low"], gap["high"]),
        Cell(formats.DASH if gap["p_value"] is None else formats.p_value(gap["p_value"]), _CERTAINTIES[one.certainty]),
        Cell(formats.count(number), among) if one.certainty else formats.DASH,
    ]
