"""The opening section: what was found, and at once what that does not mean."""

from collections import Counter
from collections.abc import Sequence

from fairpanel.analysis.findings import (
    Emergence,
    Gap,
)
from fairpanel.analysis.records import select
from fairpanel.evidence import formats
from fairpanel.evidence.document import Block, Bullets, Callout, Cell, Heading, Paragraph, Section, Table, Tiles, Tone
from fairpanel.evidence.sections.limits import limits, typical_reach, warnings
from fairpanel.evidence.summary import topics
from fairpanel.evidence.tabulate import (
    METRIC_TITLES,
    TONES,
    conclusion,
    metric_title,
    most_pressing,
)
from fairpanel.evidence.view import AuditView, Record, grouped
from fairpanel.fairness.metrics import ACCURACY, FAVOURABLE_RATE, METRICS
from fairpanel.phrases import counted, listed

MOST_DECIDERS = 8
_ABOUT_GAPS = "A gap is how far a rate, such as accuracy or the share approved, differs between two groups of people."
_ABOUT_EMERGENCE = " Emergent bias is a gap that is wider for a system of agents than for each of its members alone."
_UNSETTLED = ("inconclusive", "undefined")
_WORST_FIRST = ("breach", "emergent", "inconclusive", "undefined", "within", "absent")


def findings_section(view: AuditView) -> Section:
    said = topics(view.evidence.audit)
    gaps = select(view.audit["gaps"], primary=True)
    emergence = select(view.audit["emergence"], exploratory=False)
    blocks: list[Block] = [Paragraph(_ABOUT_GAPS + _ABOUT_EMERGENCE if emergence else _ABOUT_GAPS)]
    for topic, records in (("emergence", emergence), ("verdicts", gaps)):
        if sentences := said[topic]:
            blocks.append(Callout(sentences[0], sentences[1:2], _tone(records) or "muted"))
            said[topic] = sentences[2:]
    if select(view.audit["swaps"], finding="directional"):
        blocks.append(Callout("Swapping an attribute, and nothing else, moves decisions.", said.pop("probes"), "alert"))
    blocks += [Tiles(_tiles(view, gaps, emergence)), _overview(view, gaps, emergence)]
    blocks += [Heading("Limits of this evidence"), Bullets(limits(view))]
    if cautions := warnings(view):
        blocks += [Heading("Warnings from this run"), Bullets(cautions)]
    if further := _followers(view) + [sentence for sentences in said.values() for sentence in sentences]:
        blocks += [Heading("Further findings"), Bullets(further)]
    return Section("Findings and their limits", blocks)


def _followers(view: AuditView) -> list[str]:
    """Systems that only repeat one of their members. Equal counts make a pair worth comparing case by case."""
    decisions = view.evidence.decisions
    rates = grouped(view.audit["rates"], lambda rate: rate["decider"])
    counts = {name: [(rate["numerator"], rate["denominator"]) for rate in own] for name, own in rates.items()}

    def decided(name: str) -> list[list[str]]:
        own = decisions[decisions["decider"] == name]
        return [own.loc[own["decision"].isin([answer]), "case_id"].sort_values().tolist() for answer in (True, False)]

    found = []
    for name, system in view.design.systems.items():
        alike = [member for member in dict.fromkeys(system.members) if counts[member] == counts[name]]
        separate = not system.is_vote and not system.alias_of and view.deciders[name]["decided"]
        if separate and (same := [f'"{member}"' for member in alike if decided(member) == decided(name)]):
            found.append(f'"{name}" decided every case exactly as {listed(same)} did alone.')
    return found


def _tone(records: Sequence[Record]) -> Tone | None:
    found = set(map(conclusion, records))
    return next((TONES[word] for word in _WORST_FIRST if word in found), None)


def _tiles(view: AuditView, gaps: Sequence[Gap], emergence: Sequence[Emergence]) -> list[Cell]:
    def tile(records: Sequence[Record], word: str, meaning: str) -> Cell:
        counted = [r for r in records if not view.deciders[r.get("decider") or r["system"]]["alias_of"]]
        found = sum(conclusion(record) == word for record in counted)
        if unsettled := sum(conclusion(record) in _UNSETTLED for record in counted):
            meaning += f"; {unsettled:,}\u00a0unsettled"
        return Cell(f"{found:,} of {len(counted):,}", meaning, TONES[word] if found else None)

    tiles = [Cell(formats.count(view.audit["cases"]), "cases audited")]
    if (reach := typical_reach(view)) is not None:
        tiles.append(Cell(f"\u00b1{formats.points(reach)}", "percentage points of doubt around a typical gap"))
    if emergence:
        tiles.append(tile(emergence, "emergent", "tests show emergent bias"))
    tiles.append(tile(gaps, "breach", "gaps are beyond the tolerance"))
    return tiles


def _overview(view: AuditView, gaps: Sequence[Gap], emergence: Sequence[Emergence]) -> Table:
    gaps_of = grouped(gaps, lambda record: record["decider"])
    emergence_of = grouped(emergence, lambda record: record["system"])
    overall = ACCURACY.name if view.audit["labelled"] else FAVOURABLE_RATE.name
    rates = {record["decider"]: record for record in select(view.audit["rates"], attribute=None, metric=overall)}
    names = sorted(view.deciders, key=lambda name: view.deciders[name]["role"] == "member")
    if len(names) > MOST_DECIDERS:
        names = [name for name in names if view.deciders[name]["role"] in ("system", "other")] or names
    names = most_pressing(names, MOST_DECIDERS, lambda name: [*gaps_of.get(name, []), *emergence_of.get(name, [])])
    rows = [
        [
            Cell(name, _role(view, name), strong=view.deciders[name]["role"] == "system"),
            Cell(formats.percent(rates[name]["value"])),
            _clearest(gaps_of.get(name, [])),
            _tally(gaps_of.get(name, [])),
            *([_tally(emergence_of.get(name, []))] if emergence else []),
        ]
        for name in names
    ]
    columns = ["Decider", METRIC_TITLES[overall], "Clearest gap", "Against the tolerance"]
    if emergence:
        columns.append("Wider than every member?")
    note = "Primary metrics only. The clearest gap is the one whose interval lies furthest from zero."
    if len(names) < len(view.deciders):
        note += f" These are the most pressing of {len(view.deciders):,} deciders; “Gaps between groups” has the rest."
    return Table("Findings by decider", columns, rows, note)


def _role(view: AuditView, name: str) -> str:
    decider = view.deciders[name]
    if decider["alias_of"]:
        return f"same rule as {decider['alias_of']}"
    return {"member": "member, alone", "vote": "majority of members alone", "system": "system"}.get(decider["role"], "")


def _clearest(gaps: Sequence[Gap]) -> Cell:
    gaps = [gap for gap in gaps if not METRICS[gap["metric"]].is_ratio]
    defined = [gap for gap in gaps if gap["value"] is not None]
    if not defined:
        return Cell(formats.UNDEFINED if gaps else formats.DASH)
    gap = max(defined, key=lambda record: (record["low"] or 0, not record["small"], record["value"] or 0))
    where = f"{metric_title(gap)}, {formats.shortened(gap['group'], 24)}"
    if gap["small"]:
        where += " (few cases)"
    return Cell(f"{formats.points(gap['value'])} pts", where)


def _tally(records: Sequence[Record]) -> Cell:
    counts = Counter(map(conclusion, records))
    parts = [
        counted(counts[word], word, "breaches" if word == "breach" else word) for word in _WORST_FIRST if counts[word]
    ]
    return Cell(parts[0], ", ".join(parts[1:]), _tone(records)) if parts else Cell(formats.DASH)
