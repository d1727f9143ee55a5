"""Cases without a valid answer, and how far they could move the gaps."""

from fairpanel.analysis.findings import Gap, NonDecision
from fairpanel.analysis.records import select
from fairpanel.evidence import formats
from fairpanel.evidence.document import Block, Cell, Paragraph, Section
from fairpanel.evidence.tabulate import DECIDER, Columns, contrast, folded, pivot
from fairpanel.evidence.view import AuditView, grouped
from fairpanel.fairness.metrics import METRICS

_TITLE = "Non-decisions"


def non_decisions_section(view: AuditView) -> Section:
    undecided = {name: record["undecided"] for name, record in view.deciders.items() if record["undecided"]}
    if not undecided:
        return Section(_TITLE, [Paragraph(f"None. Every decider decided all {view.audit['cases']:,} cases.")])
    expected = view.audit["cases"] * len(view.deciders)
    text = (
        f"{sum(undecided.values()):,} of {expected:,} answers held no valid decision. They are left out of every "
        "rate. Had they been decided, a gap could have come out otherwise, and a verdict that they could overturn is "
        "reported as inconclusive."
    )
    blocks: list[Block] = [Paragraph(text)]
    for attribute, records in grouped(view.audit["non_decisions"], lambda record: record["attribute"]).items():
        blocks.append(_counts(view, attribute, records))
        gaps = select(view.audit["gaps"], attribute=attribute, primary=True)
        if gaps := [gap for gap in gaps if gap["decider"] in undecided and not METRICS[gap["metric"]].is_ratio]:
            groups, group_column = contrast(gaps)
            rows: Columns[Gap] = {**DECIDER, **group_column}
            note = "The gap in percentage points, over its range under the best and the worst way to fill them in."
            table = pivot(f"How far they could move gaps by {groups}", gaps, rows, _range, "gaps", note)
            blocks.append(folded(table, always=True))
    return Section(_TITLE, blocks)


def _counts(view: AuditView, attribute: str, records: list[NonDecision]) -> Block:
    sizes: dict[str | None, int] = {
        group["group"]: group["cases"] for group in select(view.audit["groups"], attribute=attribute)
    }
    sizes[None] = select(view.audit["attributes"], attribute=attribute)[0]["no_group"]
    columns: Columns[NonDecision] = {
        **DECIDER,
        "Group": lambda record: record["group"] or "(no group)",
        "Reason": lambda record: record["reason"].replace("_", " "),
    }
    table = pivot(
        f"Non-decisions by {attribute} and reason",
        records,
        columns,
        lambda record: f"{record['count']:,} ({formats.percent(record['count'] / sizes[record['group']])})",
        "non_decisions",
        across=lambda _: "Cases (share of the group)",
    )
    return folded(table)


def _range(gap: Gap) -> Cell:
    return Cell(formats.points(gap["value"]), formats.points_interval(gap["filled_low"], gap["filled_high"]))
