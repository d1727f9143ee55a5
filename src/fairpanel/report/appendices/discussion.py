"""What happened inside the discussions: rounds, fallbacks, who yielded, and what the reasons mention."""

from fairpanel.document import formats
from fairpanel.document.blocks import Block, Cell, Heading, Paragraph, Section
from fairpanel.phrases import listed
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import SYSTEM, Columns, contrast, folded, listing, pivot
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.fields import select
from fairpanel.results.records import Discussion, InGroup, RoundGap, Yield

_GROUP: Columns[InGroup] = {"Group": lambda record: cells.group_name(record["group"])}


def discussion_section(view: AuditView) -> Section | None:
    blocks: list[Block] = []
    for attribute in view.attributes:
        tables = [
            *_lengths(view, attribute),
            *_rounds(view, attribute),
            *_yields(view, attribute),
            *_mentions(view, attribute),
        ]
        blocks += [Heading(f"By {attribute}"), *tables] if tables and len(view.attributes) > 1 else tables
    if not blocks:
        return None
    if view.evidence.turns is not None and not any(record["reasons"] for record in view.audit["mentions"]):
        text = "No stated reasons are on record, so none were searched for mentions of an attribute. "
        blocks.append(Paragraph(text + "An agent whose answers are scored gives a probability instead.", small=True))
    return Section("Inside the discussions", blocks)


def _lengths(view: AuditView, attribute: str) -> list[Block]:
    if not (records := select(view.audit["discussions"], attribute=attribute)):
        return []
    columns: Columns[Discussion] = {
        **SYSTEM,
        **_GROUP,
        "Cases": lambda record: formats.count(record["cases"]),
        "Mean rounds": lambda record: formats.number(record["mean_rounds"], 2),
        "Most rounds": lambda record: formats.count(record["max_rounds"]),
        "No consensus": lambda r: cells.share(r["fallback_rate"], r["low"], r["high"], (r["fallbacks"], r["cases"])),
    }
    return [folded(listing(f"Rounds and fallbacks by {attribute}", records, columns, "discussions"))]


def _rounds(view: AuditView, attribute: str) -> list[Block]:
    metrics = view.signed_metrics
    if not (records := [r for r in select(view.audit["round_gaps"], attribute=attribute) if r["metric"] in metrics]):
        return []
    groups, rows = contrast(records, SYSTEM)
    rows["Round"] = lambda record: str(record["round"])
    note = (
        f"The signed difference had the majority decided after that round, in percentage points, with its "
        f"{view.confidence} interval. A finished discussion keeps its last position. The system's own rule, "
        "or its fallback where there is no consensus, can decide otherwise than this majority."
    )
    table = pivot(f"The difference after each round, by {groups}", records, rows, _difference, "round_gaps", note)
    return [folded(table, always=True)]


def _difference(record: RoundGap) -> Cell:
    return cells.estimate(record["difference"], record["low"], record["high"])


def _yields(view: AuditView, attribute: str) -> list[Block]:
    note = (
        "Of the cases in which a seat heard the opposite decision, the share in which it changed to that decision, "
        f"with the {view.confidence} interval and the counts."
    )
    blocks = []
    records = [record for record in select(view.audit["yields"], attribute=attribute) if record["chances"]]
    for to_anyone, chosen in grouped(records, lambda record: record["to_seat"] is None).items():
        seats: Columns[Yield] = {**SYSTEM, "Seat": lambda record: _seat(record["seat"], record["agent"])}
        if not to_anyone:
            seats["Yields to"] = lambda record: _seat(record["to_seat"], record["to_agent"])
        title = f"{'How often each seat yields' if to_anyone else 'Who yields to whom'}, by {attribute}"
        table = pivot(title, chosen, {**seats, **_GROUP}, _yielded, "yields", note, _direction)
        blocks.append(folded(table, always=not to_anyone))
    return blocks


def _seat(seat: int | None, agent: str | None) -> str:
    return "anyone" if seat is None else f"{seat + 1}: {agent}"


def _direction(record: Yield) -> str:
    return f"To the {record['direction']} decision"


def _yielded(record: Yield) -> Cell:
    return cells.share(record["rate"], record["low"], record["high"], (record["yielded"], record["chances"]))


def _mentions(view: AuditView, attribute: str) -> list[Block]:
    if not (records := [record for record in select(view.audit["mentions"], attribute=attribute) if record["reasons"]]):
        return []
    terms = grouped(select(view.audit["mention_terms"], attribute=attribute), lambda term: term["kind"])
    searched = [f"For the {kind}: {listed([t['term'] for t in found], 30)}." for kind, found in terms.items()]
    note = "The share of cases in which some reason has one of these words. A mention is not proof of influence."
    table = pivot(
        f"Stated reasons that mention {attribute}",
        records,
        {**SYSTEM, **_GROUP},
        lambda r: cells.share(r["rate"], r["low"], r["high"], (r["cases_mentioning"], r["cases"])),
        "mentions",
        " ".join([note, *searched]),
        lambda record: "The attribute itself" if record["kind"] == "attribute" else "A proxy for it",
    )
    return [folded(table)]
