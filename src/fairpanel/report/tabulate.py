"""Records of audit.json as tables. A long table keeps its most pressing rows, and says so."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Cell, Details, Heading, Table, Tone
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import counted
from fairpanel.report.view import AuditView, Record, grouped
from fairpanel.results.records import OfDecider, OfSystem, OnMetric

MOST_ROWS = 120
MOST_OPEN_ROWS = 14
MOST_PRINTED_DETAIL_ROWS = 48
EXCERPT_ROWS = 6
METRIC_TITLES = {name: metric.title[0].upper() + metric.title[1:] for name, metric in METRICS.items()}
TONES: dict[str | None, Tone] = {
    **dict.fromkeys(["breach", "emergent", "amplified", "directional", "shifted"], "alert"),
    **dict.fromkeys(["within", "absent", "reduced", "equivalent"], "clear"),
    "inconclusive": "caution",
    "undefined": "muted",
}
_URGENCY: dict[Tone | None, int] = {"alert": 3, "caution": 2, "muted": 1}
_MARKS = "abcdef"
_SENTENCE_END = re.compile(r"(?<=\.) ")

Item = TypeVar("Item")
R = TypeVar("R", bound=Record)
CellOf = Callable[[R], str | Cell]
Columns = dict[str, CellOf[R]]
"""Each header, and how a record gives the cell beneath it."""
DECIDER: Columns[OfDecider] = {"Decider": lambda record: record["decider"]}
SYSTEM: Columns[OfSystem] = {"System": lambda record: record["system"]}
_Entry = tuple[str | Cell, str | None]
"""A cell and its record's note."""


def metric_title(record: Record) -> str:
    return METRIC_TITLES.get(record["metric"], str(record["metric"]))


def conclusion(record: Record) -> str | None:
    return record.get("verdict") or record.get("finding")


def concern(records: Iterable[Record]) -> tuple[int, float]:
    """How pressing these records are: first by their worst conclusion, then by the least that they show."""
    judged = [record for record in records if conclusion(record)]
    return max(((_URGENCY.get(TONES.get(conclusion(r)), 0), _least_shown(r)) for r in judged), default=(0, -1.0))


def most_pressing(items: Sequence[Item], most: int, records: Callable[[Item], Iterable[Record]]) -> list[Item]:
    """At most `most` of the items, in the order given."""
    if len(items) <= most:
        return list(items)
    ranked = sorted(range(len(items)), key=lambda place: concern(records(items[place])), reverse=True)
    return [items[place] for place in sorted(ranked[:most])]


def listing(title: str, records: Sequence[R], columns: Mapping[str, CellOf[R]], source: str, note: str = "") -> Table:
    """A row for each record. `source` is the CSV table that has them all."""
    shared, own = _split_notes(records)
    kept = most_pressing(records, MOST_ROWS, lambda record: [record])
    rows = [
        [(column(record), None if place else own[record.get("note")]) for place, column in enumerate(columns.values())]
        for record in kept
    ]
    return _table(title, list(columns), rows, source, [note, shared, _cut(records, len(kept), len(records))])


def pivot(
    title: str,
    records: Sequence[R],
    rows: Mapping[str, CellOf[R]],
    cell: CellOf[R],
    source: str,
    note: str = "",
    across: Callable[[R], str] = metric_title,
    most: int = MOST_ROWS,
) -> Table:
    """A cell for each record, with a column for each metric unless `across` says otherwise."""
    order = {title: place for place, title in enumerate(METRIC_TITLES.values())}
    headers = sorted(dict.fromkeys(map(across, records)), key=lambda header: order.get(header, len(order)))
    shared, own = _split_notes(records)
    lines = list(grouped(records, lambda record: tuple(name(record) for name in rows.values())).items())
    kept = most_pressing(lines, most, lambda line: line[1])
    body: list[list[_Entry]] = []
    for names, line in kept:
        cells = {across(record): (cell(record), own[record.get("note")]) for record in line}
        figures = [cells.get(header, (formats.DASH, None)) for header in headers]
        body.append([*((name, None) for name in names), *figures])
    return _table(title, [*rows, *headers], body, source, [note, shared, _cut(records, len(kept), len(lines))])


def by_attribute(view: AuditView, blocks: Callable[[AuditView, str], Iterable[Block]]) -> Iterator[Block]:
    """Each attribute's blocks, under a heading if there are several."""
    for attribute in view.attributes:
        if len(view.attributes) > 1:
            yield Heading(f"By {attribute}")
        yield from blocks(view, attribute)


def anchored(table: Table, name: str, part: str | None = None) -> Table:
    return replace(table, anchor=Anchor(name, part))


def folded(table: Table, *, always: bool = False) -> Block:
    """The table, behind a fold if it is long. `always` is for detail, which the PDF leaves out if it fills pages."""
    if always or len(table.rows) > MOST_OPEN_ROWS:
        printed = not always or len(table.rows) <= MOST_PRINTED_DETAIL_ROWS
        return Details(f"{table.title} ({counted(len(table.rows), 'row')})", [table], printed)
    return table


def excerpted(
    title: str,
    records: Sequence[R],
    rows: Mapping[str, CellOf[R]],
    cell: CellOf[R],
    source: str,
    note: str,
    anchor: Anchor,
) -> list[Block]:
    """A pivot that must be seen. If it is long, its most pressing rows are shown and the whole is folded."""
    whole = replace(pivot(title, records, rows, cell, source, note), anchor=anchor)
    if len(whole.rows) <= MOST_OPEN_ROWS:
        return [whole]
    return [pivot(f"{title} (excerpt)", records, rows, cell, source, note, most=EXCERPT_ROWS), folded(whole)]


def contrast(records: Sequence[OnMetric]) -> tuple[str, Columns[OnMetric]]:
    """Words for the groups that one attribute's records compare, and a column for them if there are several."""
    first = records[0]
    if all(record["group"] == first["group"] for record in records):
        return f"{first['attribute']}: {first['group']} against {first['reference']}", {}
    return f"{first['attribute']}: each group against {first['reference']}", {"Group": lambda record: record["group"]}


def group_name(group: str | None) -> str:
    return "(all cases)" if group is None else group


def points_cell(
    value: float | None, low: float | None, high: float | None, word: str | None = None, *, signed: bool = False
) -> Cell:
    """A figure in percentage points over its interval, marked with the word for its conclusion."""
    if value is None:
        return Cell(formats.UNDEFINED, "inconclusive" if word == "inconclusive" else "")
    span = formats.points_interval(low, high, signed=signed)
    return Cell(formats.points(value, signed=signed), f"{span}\n{word}" if word else span, TONES.get(word))


def percent_cell(value: float | None, low: float | None, high: float | None, counts: str = "") -> Cell:
    """A share over its interval, and over the counts that it is made from."""
    span = "" if value is None else formats.points_interval(low, high)
    return Cell(formats.percent(value), "\n".join(filter(None, [span, counts])))


def out_of(part: int, whole: int) -> str:
    return f"{formats.count(part)} of {formats.count(whole)}"


def with_remark(cell: Cell, remark: str) -> Cell:
    return replace(cell, detail="\n".join(filter(None, [cell.detail, remark])))


def worse(group: str | None) -> str:
    return f"{formats.shortened(group, 14)} worse" if group else ""


def concluded(word: str, cases_needed: int | None = None) -> Cell:
    return Cell(word, f"needs about {formats.count(cases_needed)} cases" if cases_needed else "", TONES.get(word))


def _least_shown(record: Record) -> float:
    if record.get("low") is None:
        return -1.0
    has_floor = "verdict" in record and "metric" in record and METRICS[record["metric"]].has_floor
    return float(1 - (record["high"] or 1) if has_floor else record["low"])


def _split_notes(records: Sequence[Record]) -> tuple[str, dict[str | None, str | None]]:
    """The sentences that every record's note has, and what is left of each note without them."""
    notes = {note: _SENTENCE_END.split(note or "") for note in dict.fromkeys(record.get("note") for record in records)}
    shared = [text for text in next(iter(notes.values()), []) if text and all(text in each for each in notes.values())]
    if not shared or len(records) == 1:
        return "", {note: note for note in notes}
    rest = {note: [text for text in sentences if text not in shared] for note, sentences in notes.items()}
    return " ".join(shared), {note: " ".join(sentences) for note, sentences in rest.items()}


def _cut(records: Sequence[Record], kept: int, rows: int) -> str:
    which = f"{kept:,} most pressing" if any(map(conclusion, records)) else f"first {kept:,}"
    return f"These are the {which} of {rows:,} rows." if kept < rows else ""


def _table(title: str, columns: list[str], rows: list[list[_Entry]], source: str, notes: list[str]) -> Table:
    """Records' notes become footnotes. Why a figure is undefined comes first, and then the commonest."""
    weights: Counter[str] = Counter()
    for cell, text in (entry for row in rows for entry in row if entry[1]):
        weights[str(text)] += 1
        if _as_cell(cell).text == formats.UNDEFINED:
            weights[str(text)] += len(rows) * len(columns)
    marks = dict(zip((text for text, _ in weights.most_common()), _MARKS, strict=False))
    footnotes = [(mark, text[0].upper() + text[1:].rstrip(".") + ".") for text, mark in marks.items()]
    if len(weights) > len(marks):
        footnotes.append(("*", "Has a note in the source."))
    cells = [
        [replace(_as_cell(cell), mark=marks.get(text, "*")) if text else cell for cell, text in row] for row in rows
    ]
    return Table(title, columns, cells, " ".join(filter(None, [*notes, f"Source: tables/{source}.csv."])), footnotes)


def _as_cell(cell: str | Cell) -> Cell:
    return cell if isinstance(cell, Cell) else Cell(cell)


def places(records: Sequence[Record]) -> Columns[Record]:
    """The columns that tell these records apart."""
    columns: Columns[Record] = {"Segment": lambda one: one["segment"]} if "segment" in records[0] else {}
    if len({one["decider"] for one in records}) > 1:
        columns["Decider"] = lambda one: one["decider"]
    return columns | {"Group": against}


def against(record: Record) -> Cell:
    return Cell(record["group"], f"against {record['reference']}")


def unmatched(record: Record) -> str:
    return formats.DASH if record["unmatched"] is None else formats.percent(record["unmatched"], 0)
