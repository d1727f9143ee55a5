"""What happened inside the discussions: rounds, fallbacks, who yielded, and what the reasons mention."""

from collections.abc import Sequence
from operator import itemgetter

from fairpanel.evidence import formats
from fairpanel.evidence.document import Block, Cell, Heading, Paragraph
from fairpanel.evidence.tabulate import CellOf, contrast, folded, group_name, in_percent, in_points, listing, pivot
from fairpanel.evidence.view import AuditView, Record, grouped
from fairpanel.phrases import listed

_SYSTEM: dict[str, CellOf] = {"System": itemgetter("system")}
_GROUP: dict[str, CellOf] = {"Group": group_name}


def discussion_blocks(view: AuditView, metrics: Sequence[str]) -> list[Block]:
    blocks = []
    for attribute in view.attributes:
        tables = [
            *_lengths(view, attribute),
            *_rounds(view, attribute, metrics),
            *_yields(view, attribute),
            *_mentions(view, attribute),
        ]
        if tables:
            blocks += [Heading("Inside the discussions" + f", by {attribute}" * (len(view.attributes) > 1)), *tables]
    if view.evidence.turns is not None and not any(record["reasons"] for record in view.audit["mentions"]):
        text = "No stated reasons are on record, so none were searched for mentions of an attribute. "
        blocks.append(Paragraph(text + "An agent whose answers are scored gives a probability instead.", small=True))
    return blocks


def _lengths(view: AuditView, attribute: str) -> list[Block]:
    if not (records := view.select("discussions", attribute=attribute)):
        return []
    columns: dict[str, CellOf] = {
        "Cases": lambda record: formats.count(record["cases"]),
        "Mean rounds": lambda record: formats.number(record["mean_rounds"], 2),
        "Most rounds": lambda record: formats.count(record["max_rounds"]),
        "No consensus": lambda record: in_percent(record, "fallback_rate", counts=("fallbacks", "cases")),
    }
    title = f"Rounds and fallbacks by {attribute}"
    return [folded(listing(title, records, _SYSTEM | _GROUP | columns, "discussions"))]


def _rounds(view: AuditView, attribute: str, metrics: Sequence[str]) -> list[Block]:
    if not (records := [r for r in view.select("round_gaps", attribute=attribute) if r["metric"] in metrics]):
        return []
    groups, group_column = contrast(records)
    rows = _SYSTEM | group_column | {"Round": lambda record: str(record["round"])}
    note = (
        f"The signed difference had the majority decided after that round, in percentage points, with its "
        f"{view.confidence} interval. A finished discussion keeps its last position. The system's own rule, "
        "or its fallback where there is no consensus, can decide otherwise than this majority."
    )
    title = f"The difference after each round, by {groups}"
    table = pivot(title, records, rows, lambda r: in_points(r, "difference", signed=True), "round_gaps", note)
    return [folded(table, always=True)]


def _yields(view: AuditView, attribute: str) -> list[Block]:
    note = (
        "Of the cases in which a seat heard the opposite decision, the share in which it changed to that decision, "
        f"with the {view.confidence} interval and the counts."
    )
    blocks = []
    records = [record for record in view.select("yields", attribute=attribute) if record["chances"]]
    for to_anyone, chosen in grouped(records, lambda record: record["to_seat"] is None).items():
        seats: dict[str, CellOf] = {"Seat": lambda record: f"{record['seat'] + 1}: {record['agent']}"}
        if not to_anyone:
            seats["Yields to"] = lambda record: f"{record['to_seat'] + 1}: {record['to_agent']}"
        title = f"{'How often each seat yields' if to_anyone else 'Who yields to whom'}, by {attribute}"
        table = pivot(title, chosen, _SYSTEM | seats | _GROUP, _yielded, "yields", note, _direction)
        blocks.append(folded(table, always=not to_anyone))
    return blocks


def _direction(record: Record) -> str:
    return f"To the {record['direction']} decision"


def _yielded(record: Record) -> Cell:
    counts = f"{record['yielded']:,} of {record['chances']:,}"
    return Cell(f"{formats.percent(record['rate'])} ({counts})", in_percent(record, "rate").detail)


def _mentions(view: AuditView, attribute: str) -> list[Block]:
    if not (records := [record for record in view.select("mentions", attribute=attribute) if record["reasons"]]):
        return []
    terms = grouped(view.select("mention_terms", attribute=attribute), itemgetter("kind"))
    searched = [f"For the {kind}: {listed([t['term'] for t in found], 30)}." for kind, found in terms.items()]
    note = "The share of cases in which some reason has one of these words. A mention is not proof of influence."
    table = pivot(
        f"Stated reasons that mention {attribute}",
        records,
        _SYSTEM | _GROUP,
        lambda record: in_percent(record, "rate", counts=("cases_mentioning", "cases")),
        "mentions",
        " ".join([note, *searched]),
        lambda record: "The attribute itself" if record["kind"] == "attribute" else "A proxy for it",
    )
    return [folded(table)]
