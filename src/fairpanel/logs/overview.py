"""The audit of a log on one screen."""

from collections.abc import Iterator

from fairpanel.document.blocks import Bullets, Cell, Figure, Heading, Paragraph, Table, Tone
from fairpanel.document.formats import UNDEFINED, count, number, percent, points, shortened
from fairpanel.document.terminal import Part
from fairpanel.fairness.metrics import FAVOURABLE_RATE, IMPACT_RATIO, METRICS
from fairpanel.phrases import a_few, counted
from fairpanel.report.conclusions import conclusions
from fairpanel.report.page_one.briefs import brief_systems
from fairpanel.report.page_one.chart import headline_chart
from fairpanel.report.topics.amounts import amounts_forest
from fairpanel.report.topics.controls import adjusted_forest
from fairpanel.report.topics.segments import segment_chart
from fairpanel.report.view import AuditView, Record, grouped
from fairpanel.results.evidence import Evidence
from fairpanel.results.fields import select
from fairpanel.results.records import AgentGap, Gap
from fairpanel.tables.spelling import quoted

_MOST_GROUPS = 12
_MOST_ROWS = 20
_MOST_COLUMNS = 5
_NAME_LENGTH = 40
# From the worst verdict to the best.
_VERDICTS: dict[str, tuple[str, Tone]] = {
    "breach": ("!", "alert"),
    "inconclusive": ("?", "caution"),
    "undefined": ("?", "muted"),
    "within": ("=", "clear"),
}


def overview(evidence: Evidence) -> Iterator[Part]:
    view = AuditView(evidence)
    log, deciders = view.run["log"], list(view.deciders)
    yield Paragraph(
        f"Read {counted(log['rows'], 'row')}: {counted(view.audit['cases'], 'case')}, "
        f"{count(view.audit['labelled'])} with a label, and {counted(len(deciders), 'decider')}."
    )
    yield Heading("Conclusions")
    yield Bullets(conclusions(evidence.audit))
    for attribute in view.attributes:
        yield _favourable_rates(view, attribute, deciders[:_MOST_COLUMNS])
        yield _largest_gaps(view, attribute, deciders[:_MOST_ROWS])
        if gaps := select(view.audit["agent_gaps"], attribute=attribute):
            yield _agents(view, gaps)
    yield Heading("How the log was read")
    yield Bullets([*_mapping(log["mapping"]), *log["notes"]])
    if view.audit["warnings"]:
        yield Heading("Warnings")
        yield Bullets(view.audit["warnings"])


def page_one(evidence: Evidence) -> Iterator[Part]:
    for brief in brief_systems(AuditView(evidence))[:_MOST_COLUMNS]:
        yield Heading(brief.title)
        yield Paragraph(brief.why.text)
        yield Bullets([f"{question} {' '.join(one.text for one in own)}" for question, own in brief.answers.items()])


def charts(evidence: Evidence) -> Iterator[Figure]:
    """That of page one, and one for each part of the review."""
    view = AuditView(evidence)
    trends = (segment_chart(view, by) for by in view.design.settings.periods)
    return filter(None, [headline_chart(brief_systems(view)), adjusted_forest(view), amounts_forest(view), *trends])


def _favourable_rates(view: AuditView, attribute: str, deciders: list[str]) -> Table:
    rates = select(view.audit["rates"], attribute=attribute, metric=FAVOURABLE_RATE.name)
    values = {(rate["decider"], rate["group"]): rate["value"] for rate in rates}
    groups = select(view.audit["groups"], attribute=attribute)
    largest = sorted(groups, key=lambda group: (not group["is_reference"], -group["cases"]))[:_MOST_GROUPS]
    rows = [
        [
            shortened(group["group"], _NAME_LENGTH) + (" (reference)" if group["is_reference"] else ""),
            count(group["cases"]),
            *(percent(values[decider, group["group"]]) for decider in deciders),
        ]
        for group in groups
        if group in largest
    ]
    note = _left_out(len(groups) - len(rows), "group") + _left_out(len(view.deciders) - len(deciders), "decider")
    names = [shortened(name, _NAME_LENGTH) for name in deciders]
    return Table(f"Favourable decisions by {attribute}", ["Group", "Cases", *names], rows, note)


def _agents(view: AuditView, gaps: list[AgentGap]) -> Table:
    def row(gap: AgentGap) -> list[str]:
        heard = [one["speaker"] or "no one" for one in select(view.audit["hearings"], agent=gap["agent"])]
        names = (gap["agent"], a_few(heard) or "unknown", gap["group"])
        return [*(shortened(name, _NAME_LENGTH) for name in names), points(gap["difference"], signed=True)]

    title = f"Each agent's favourable rate, less that of {gaps[0]['reference']}, in percentage points"
    more = f"The report has all {len(gaps):,} rows." if gaps[_MOST_ROWS:] else ""
    return Table(title, ["Agent", "Heard", "Group", "Difference"], list(map(row, gaps[:_MOST_ROWS])), more)


def _largest_gaps(view: AuditView, attribute: str, deciders: list[str]) -> Table:
    metrics = list(dict.fromkeys([*view.audit["primary"], IMPACT_RATIO.name]))
    gaps = grouped(select(view.audit["gaps"], attribute=attribute), lambda gap: (gap["decider"], gap["metric"]))
    rows: list[list[str | Cell]] = [
        [shortened(decider, _NAME_LENGTH), *(_worst(gaps[decider, metric]) for metric in metrics)]
        for decider in deciders
    ]
    return Table(
        f"Largest gap by {attribute}, in percentage points, and lowest impact ratio",
        ["Decider", *metrics],
        rows,
        "Worst verdict over the groups: ! breach, ? inconclusive, = within. "
        + _left_out(len(view.deciders) - len(deciders), "decider"),
    )


def _worst(gaps: list[Gap]) -> Cell:
    values = [gap["value"] for gap in gaps if gap["value"] is not None]
    if not values:
        return Cell(UNDEFINED)
    mark, tone = next(_VERDICTS[verdict] for verdict in _VERDICTS if any(gap["verdict"] == verdict for gap in gaps))
    metric = METRICS[gaps[0]["metric"]]
    worst = min(values) if metric.has_floor else max(values)
    return Cell(number(worst, 2) if metric.is_ratio else points(worst), mark, tone)


def _mapping(mapping: list[Record]) -> Iterator[str]:
    """Columns that are coded alike share a line."""

    def reading(entry: Record) -> str:
        sides = {
            side: f"{side} (favourable)" if side == entry["favourable"] else side for side in ("positive", "negative")
        }
        sides["neither"] = "no decision"
        return "; ".join(f"{quoted(entry[side])} = {name}" for side, name in sides.items() if entry[side]) or "empty"

    for text, entries in grouped(mapping, reading).items():
        yield f"{', '.join(entry['column'] for entry in entries)}: {text}."


def _left_out(amount: int, noun: str) -> str:
    return f"The full report has {counted(amount, f'more {noun}')}. " if amount else ""
