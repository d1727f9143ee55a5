"""Checks, and other records of audit.json, as tables. A long table keeps its most pressing rows, and says so."""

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
from fairpanel.results.check import Check
from fairpanel.results.records import OfDecider, OfSystem, OnMetric

MOST_ROWS = 120
MOST_OPEN_ROWS = 14
MOST_PRINTED_DETAIL_ROWS = 48
EXCERPT_ROWS = 6
METRIC_TITLES = {name: metric.title[0].upper() + metric.title[1:] for name, metric in METRICS.items()}
TONES: dict[str | None, Tone] = {
    **dict.fromkeys(["breach", "emergent", "amplified", "directional", "shifted", "cause", "shared"], "alert"),
    **dict.fromkeys(["within", "absent", "reduced", "equivalent", "cleared", "blind"], "clear"),
    **dict.fromkeys(["inconclusive", "untested"], "caution"),
    "undefined": "muted",
}
_URGENCY: dict[Tone | None, int] = {"alert": 3, "caution": 2, "muted": 1}
_MARKS = "abcdef"
_SENTENCE_END = re.compile(r"(?<=\.) ")

Item = TypeVar("Item")
Entry = Check[object] | Record
"""What a row or a cell is made from."""
R = TypeVar("R", bound=Entry)
Pair = TypeVar("Pair", bound=Check[object] | OnMetric)
CellOf = Callable[[R], str | Cell]
Columns = dict[str, CellOf[R]]
"""Each header, and how a record gives the cell beneath it."""
DECIDER: Columns[Check[object] | OfDecider] = {"Decider": lambda entry: _subject(entry)["decider"]}
SYSTEM: Columns[OfSystem] = {"System": lambda record: record["system"]}
_Noted = tuple[str | Cell, str | None]
"""A cell and its record's note."""


def about(checks: Iterable[Check[Item]], **subject: object) -> list[Check[Item]]:
    """The checks whose subjects have these values."""
    return [check for check in checks if all(getattr(check.subject, name) == subject[name] for name in subject)]


def metric_title(entry: Entry) -> str:
    metric: str = _subject(entry)["metric"]
    is_amount = isinstance(entry, Check) and entry.kind.measure == "amount"
    return metric if is_amount else METRIC_TITLES.get(metric, metric)


def concern(entries: Iterable[Entry]) -> tuple[int, float]:
    """How pressing these entries are: first by their worst finding, then by the least that they show."""
    judged = (entry for entry in entries if _finding(entry))
    return max(((_URGENCY.get(TONES.get(_finding(one)), 0), _least_shown(one)) for one in judged), default=(0, -1.0))


def most_pressing(items: Sequence[Item], most: int, records: Callable[[Item], Iterable[Entry]]) -> list[Item]:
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
        [(column(record), None if place else own[_note(record)]) for place, column in enumerate(columns.values())]
        for record in kept
    ]
    return _table(title, list(columns), rows, source, [note, shared, _cut(records, len(kept), len(records))])


def first_rows(title: str, records: Sequence[R], columns: Columns[R], note: str, source: str) -> Table:
    """A row for each record, where they are ranked already. `source` has them all."""
    rows = [[column(record) for column in columns.values()] for record in records[:MOST_ROWS]]
    cut = f" These are the first {MOST_ROWS} of {len(records):,} rows." if len(records) > MOST_ROWS else ""
    return Table(title, list(columns), rows, f"{note}{cut} Source: {source}.".strip())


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
    body: list[list[_Noted]] = []
    for names, line in kept:
        cells = {across(record): (cell(record), own[_note(record)]) for record in line}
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


def contrast(records: Sequence[Pair], leading: Mapping[str, CellOf[Pair]]) -> tuple[str, Columns[Pair]]:
    """Words for the groups that one attribute's records compare, and after `leading` a column if there are several."""
    first = _subject(records[0])
    if all(_subject(record)["group"] == first["group"] for record in records):
        return f"{first['attribute']}: {first['group']} against {first['reference']}", dict(leading)
    columns: Columns[Pair] = {**leading, "Group": lambda record: _subject(record)["group"]}
    return f"{first['attribute']}: each group against {first['reference']}", columns


def _subject(entry: Entry) -> Record:
    return entry.subject._asdict() if isinstance(entry, Check) else entry


def _finding(entry: Entry) -> str | None:
    return entry.finding if isinstance(entry, Check) else entry.get("verdict") or entry.get("finding")


def _note(entry: Entry) -> str | None:
    return entry.note if isinstance(entry, Check) else entry.get("note")


def _least_shown(entry: Entry) -> float:
    """The end of the interval that is nearest to no harm. An amount or a lean can do harm on either side of 0."""
    if not isinstance(entry, Check):
        return -1.0 if entry.get("low") is None else float(entry["low"])
    if entry.low is None:
        return -1.0
    if entry.kind.measure == "rate":
        return 1 - (entry.high or 1) if METRICS[entry.subject.metric].has_floor else entry.low
    return entry.low if entry.kind.is_excess else max(entry.low, -(entry.high or 0))


def _split_notes(records: Sequence[Entry]) -> tuple[str, dict[str | None, str | None]]:
    """The sentences that every record's note has, and what is left of each note without them."""
    notes = {note: _SENTENCE_END.split(note or "") for note in dict.fromkeys(map(_note, records))}
    shared = [text for text in next(iter(notes.values()), []) if text and all(text in each for each in notes.values())]
    if not shared or len(records) == 1:
        return "", {note: note for note in notes}
    rest = {note: [text for text in sentences if text not in shared] for note, sentences in notes.items()}
    return " ".join(shared), {note: " ".join(sentences) for note, sentences in rest.items()}


def _cut(records: Sequence[Entry], kept: int, rows: int) -> str:
    which = f"{kept:,} most pressing" if any(map(_finding, records)) else f"first {kept:,}"
    return f"These are the {which} of {rows:,} rows." if kept < rows else ""


def _table(title: str, columns: list[str], rows: list[list[_Noted]], source: str, notes: list[str]) -> Table:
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
