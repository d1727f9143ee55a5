"""Cases without a valid answer, and how far they could move the gaps."""

from operator import itemgetter

from fairpanel.evidence import formats
from fairpanel.evidence.document import Block, Cell, Paragraph, Section
from fairpanel.evidence.tabulate import CellOf, contrast, folded, pivot
from fairpanel.evidence.view import AuditView, Record, grouped

_TITLE = "Non-decisions"
_DECIDER: dict[str, CellOf] = {"Decider": itemgetter("decider")}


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
    for attribute, records in grouped(view.audit["non_decisions"], itemgetter("attribute")).items():
        blocks.append(_counts(view, attribute, records))
        gaps = view.select("gaps", attribute=attribute, primary=True)
        if gaps := [gap for gap in gaps if gap["decider"] in undecided and gap["metric"] != "impact_ratio"]:
            groups, group_column = contrast(gaps)
            note = "The gap in percentage points, over its range under the best and the worst way to fill them in."
            table = pivot(
                f"How far they could move gaps by {groups}", gaps, _DECIDER | group_column, _range, "gaps", note
            )
            blocks.append(folded(table, always=True))
    return Section(_TITLE, blocks)


def _counts(view: AuditView, attribute: str, records: list[Record]) -> Block:
    sizes = {group["group"]: group["cases"] for group in view.select("groups", attribute=attribute)}
    sizes[None] = view.select("attributes", attribute=attribute)[0]["no_group"]
    columns = _DECIDER | {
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


def _range(gap: Record) -> Cell:
    return Cell(formats.points(gap["value"]), formats.points_interval(gap["filled_low"], gap["filled_high"]))
