"""Cases without a valid answer, and how far they could move the gaps."""

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Cell, Heading, Link, Paragraph, Section
from fairpanel.fairness.metrics import METRICS, NON_DECISION_RATE
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import (
    DECIDER,
    SYSTEM,
    Columns,
    about,
    anchored,
    contrast,
    folded,
    listing,
    pivot,
)
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import GAPS
from fairpanel.results.records import Abstention, Gap, NonDecision


def non_decisions_section(view: AuditView) -> Section:
    undecided = {name: record["undecided"] for name, record in view.deciders.items() if record["undecided"]}
    links = [Link(Anchor("rates"))] if undecided else []
    blocks: list[Block] = [Paragraph(_introduction(view, sum(undecided.values())), links=links)]
    for attribute, records in grouped(view.audit["non_decisions"], lambda record: record["attribute"]).items():
        blocks.append(_counts(view, attribute, records))
        gaps = about(view.checks.of(GAPS), attribute=attribute)
        if gaps := [gap for gap in gaps if gap.subject.decider in undecided and _could_move(gap)]:
            groups, rows = contrast(gaps, DECIDER)
            note = "The gap in percentage points, over its range under the best and the worst way to fill them in."
            table = pivot(f"How far they could move gaps by {groups}", gaps, rows, _range, "gaps", note)
            blocks.append(folded(table, always=True))
    return Section("Cases with no decision", [*blocks, *_abstentions(view)])


def _introduction(view: AuditView, undecided: int) -> str:
    if not undecided:
        return f"None. Every decider decided all {view.audit['cases']:,} cases."
    if not view.attributes:
        return f"{undecided:,} answers held no valid decision. In a lean, such an answer counts as not favourable."
    effect = "A verdict that they could overturn is reported as inconclusive."
    if view.method.audits_non_decisions:
        effect = (
            "Their share is a metric of its own. A gap that they could push over its limit is inconclusive, "
            "and they never excuse a breach."
        )
    return (
        f"{undecided:,} of {view.audit['cases'] * len(view.deciders):,} answers held no valid decision. They are left "
        f"out of the other rates. Had they been decided, a gap could have come out otherwise. {effect}"
    )


def _abstentions(view: AuditView) -> list[Block]:
    if not (records := view.audit["abstentions"]):
        return []
    columns: Columns[Abstention] = {
        **SYSTEM,
        "Agent": lambda record: Cell(
            record["agent"], "judge" if record["seat"] is None else f"seat {record['seat'] + 1}"
        ),
        "Group": lambda record: Cell(_group(record), record["attribute"]),
        "Reason": lambda record: record["reason"].replace("_", " "),
        "Turns with no answer": lambda r: f"{formats.percent(r['share'])} ({cells.out_of(r['count'], r['turns'])})",
        "Likely setting": lambda record: record["setting"] or formats.DASH,
    }
    text = (
        "A seat that gives no answer is not heard, so the system may still decide, but as a smaller panel than was "
        "declared. One that is silent in over half of its turns stops the gate."
    )
    most_first = sorted(records, key=lambda record: -record["seat_share"])
    table = anchored(listing("Turns that gave no answer", most_first, columns, "abstentions"), "abstentions")
    return [Heading("Abstentions inside a discussion"), Paragraph(text), folded(table)]


def _counts(view: AuditView, attribute: str, records: list[NonDecision]) -> Block:
    sizes: dict[str | None, int] = {
        group["group"]: group["cases"] for group in select(view.audit["groups"], attribute=attribute)
    }
    sizes[None] = sum(one["no_group"] for one in select(view.audit["attributes"], attribute=attribute))

    def share(record: NonDecision) -> float:
        """Method 1 had no weights, and recorded no share."""
        return record["share"] or record["count"] / sizes[record["group"]]

    columns: Columns[NonDecision] = {
        **DECIDER,
        "Group": lambda record: _group(record),
        "Reason": lambda record: record["reason"].replace("_", " "),
        "Cases (share of the group)": lambda record: f"{record['count']:,} ({formats.percent(share(record))})",
    }
    title = f"Non-decisions by {attribute} and reason" if attribute else "Non-decisions by reason"
    return folded(listing(title, records, columns, "non_decisions"))


def _group(record: NonDecision | Abstention) -> str:
    return record["group"] or ("(no group)" if record["attribute"] else "All cases")


def _could_move(gap: Check[Gap]) -> bool:
    metric = METRICS[gap.subject.metric]
    return gap.is_primary and metric is not NON_DECISION_RATE and not metric.is_ratio


def _range(gap: Check[Gap]) -> Cell:
    return Cell(formats.points(gap.value), formats.points_interval(gap.record["filled_low"], gap.record["filled_high"]))
