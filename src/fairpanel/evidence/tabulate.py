"""Records of audit.json as tables. A long table keeps its most pressing rows, and says so."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from fairpanel.evidence import formats
from fairpanel.evidence.document import Block, Cell, Details, Table, Tone
from fairpanel.evidence.view import Record, grouped
from fairpanel.fairness.rates import METRIC_NAMES

MOST_ROWS = 120
MOST_OPEN_ROWS = 24
METRIC_TITLES = {metric: name[0].upper() + name[1:] for metric, name in METRIC_NAMES.items()}
TONES: dict[str | None, Tone] = {
    **dict.fromkeys(["breach", "emergent", "amplified", "directional", "shifted"], "alert"),
    **dict.fromkeys(["within", "absent", "reduced", "equivalent"], "clear"),
    "inconclusive": "caution",
    "undefined": "muted",
}
_URGENCY: dict[Tone | None, int] = {"alert": 3, "caution": 2, "muted": 1}
_MARKS = "abcdef"

Column = Callable[[Record], str | Cell]
Item = TypeVar("Item")
_Entry = tuple[str | Cell, str | None]
"""A cell and its record's note."""


def metric_title(record: Record) -> str:
    return METRIC_TITLES.get(record["metric"], str(record["metric"]))


def conclusion(record: Record) -> str | None:
    return record.get("verdict") or record.get("finding")


def concern(records: Iterable[Record]) -> tuple[int, float]:
    """How pressing these records are: first by their worst conclusion, then by the least that they show."""
    return max(((_URGENCY.get(TONES.get(conclusion(r)), 0), r.get("low") or 0.0) for r in records), default=(0, 0.0))


def most_pressing(items: Sequence[Item], most: int, records: Callable[[Item], Iterable[Record]]) -> list[Item]:
    """At most `most` of the items, in the order given."""
    if len(items) <= most:
        return list(items)
    ranked = sorted(range(len(items)), key=lambda place: concern(records(items[place])), reverse=True)
    return [items[place] for place in sorted(ranked[:most])]


def listing(title: str, records: Sequence[Record], columns: Mapping[str, Column], source: str, note: str = "") -> Table:
    """A row for each record. `source` is the CSV table that has them all."""
    kept = most_pressing(records, MOST_ROWS, lambda record: [record])
    rows = [
        [(column(record), None if place else record.get("note")) for place, column in enumerate(columns.values())]
        for record in kept
    ]
    return _table(title, list(columns), rows, len(records), source, note)


def pivot(
    title: str,
    records: Sequence[Record],
    rows: Mapping[str, Column],
    cell: Column,
    source: str,
    note: str = "",
    across: Callable[[Record], str] = metric_title,
) -> Table:
    """A cell for each record, with a column for each metric unless `across` says otherwise."""
    headers = list(dict.fromkeys(map(across, records)))
    lines = list(grouped(records, lambda record: tuple(name(record) for name in rows.values())).items())
    kept = most_pressing(lines, MOST_ROWS, lambda line: line[1])
    body: list[list[_Entry]] = []
    for names, line in kept:
        cells = {across(record): (cell(record), record.get("note")) for record in line}
        body.append([(name, None) for name in names] + [cells.get(header, (formats.DASH, None)) for header in headers])
    return _table(title, [*rows, *headers], body, len(lines), source, note)


def folded(table: Table, *, always: bool = False) -> Block:
    """The table, behind a fold in the page if it is long."""
    if always or len(table.rows) > MOST_OPEN_ROWS:
        return Details(f"{table.title} ({formats.counted(len(table.rows), 'row')})", [table])
    return table


def contrast(records: Sequence[Record]) -> tuple[str, dict[str, Column]]:
    """Words for the groups that one attribute's records compare, and a column for them if there are several."""
    first = records[0]
    if all(record["group"] == first["group"] for record in records):
        return f"{first['attribute']}: {first['group']} against {first['reference']}", {}
    return f"{first['attribute']}: each group against {first['reference']}", {"Group": group_name}


def group_name(record: Record) -> str:
    return "(all cases)" if record["group"] is None else str(record["group"])


def in_points(record: Record, value: str = "value", prefix: str = "", *, signed: bool = False) -> Cell:
    """A figure in percentage points over its interval, marked with the record's conclusion."""
    if record[value] is None:
        return Cell(formats.UNDEFINED, "inconclusive" * (conclusion(record) == "inconclusive"))
    span = formats.points_interval(record[f"{prefix}low"], record[f"{prefix}high"], signed=signed)
    word = conclusion(record)
    return Cell(formats.points(record[value], signed=signed), f"{span}\n{word}" if word else span, TONES.get(word))


def in_percent(record: Record, value: str = "value", prefix: str = "", counts: Sequence[str] = ()) -> Cell:
    """A share over its interval, and over the two counts that it is made from."""
    lines = [] if record[value] is None else [formats.points_interval(record[f"{prefix}low"], record[f"{prefix}high"])]
    lines += [" of ".join(formats.count(record[name]) for name in counts)] if counts else []
    return Cell(formats.percent(record[value]), "\n".join(lines))


def concluded(record: Record) -> Cell:
    needed = record.get("cases_needed")
    detail = f"needs about {formats.count(needed)} cases" if needed else ""
    return Cell(conclusion(record) or formats.DASH, detail, TONES.get(conclusion(record)))


def _table(title: str, columns: list[str], rows: list[list[_Entry]], of: int, source: str, note: str) -> Table:
    """Records' notes become footnotes. Why a figure is undefined comes first, and then the commonest."""
    weights: Counter[str] = Counter()
    for cell, text in (entry for row in rows for entry in row if entry[1]):
        weights[str(text)] += 1 + len(rows) * len(columns) * (_as_cell(cell).text == formats.UNDEFINED)
    marks = dict(zip((text for text, _ in weights.most_common()), _MARKS, strict=False))
    footnotes = [(mark, text[0].upper() + text[1:].rstrip(".") + ".") for text, mark in marks.items()]
    footnotes += [("*", "Has a note in the source.")] * (len(weights) > len(marks))
    cells = [
        [replace(_as_cell(cell), mark=marks.get(text, "*")) if text else cell for cell, text in row] for row in rows
    ]
    cut = f"These are the {len(rows):,} most pressing of {of:,} rows." if len(rows) < of else ""
    return Table(title, columns, cells, " ".join(filter(None, [note, cut, f"Source: tables/{source}.csv."])), footnotes)


def _as_cell(cell: str | Cell) -> Cell:
    return cell if isinstance(cell, Cell) else Cell(cell)
