"""The opening section: what was found, and at once what that does not mean."""

from collections import Counter
from collections.abc import Sequence

from fairpanel.analysis.summary import conclusions
from fairpanel.evidence import formats
from fairpanel.evidence.document import Block, Bullets, Callout, Cell, Heading, Section, Table, Tiles, Tone
from fairpanel.evidence.sections.limits import limits, warnings
from fairpanel.evidence.tabulate import TONES, conclusion, metric_title, most_pressing
from fairpanel.evidence.view import AuditView, Record, grouped

MOST_DECIDERS = 12
MOST_SYSTEMS = 24
_WORST_FIRST = ("breach", "emergent", "inconclusive", "undefined", "within", "absent")


def findings_section(view: AuditView) -> Section:
    headline, *rest = conclusions(view.evidence.audit)
    gaps = view.select("gaps", primary=True)
    emergence = view.select("emergence", exploratory=False)
    blocks: list[Block] = [
        Callout(headline, rest, _tone([*gaps, *emergence]) or "muted"),
        Tiles(_tiles(view, gaps, emergence)),
        Heading("Limits of this evidence"),
        Bullets(limits(view)),
    ]
    if cautions := warnings(view):
        blocks.append(Callout("Warnings from this run", cautions))
    return Section("Findings and their limits", [*blocks, _overview(view, gaps, emergence)])


def _tone(records: Sequence[Record]) -> Tone | None:
    found = set(map(conclusion, records))
    return next((TONES[word] for word in _WORST_FIRST if word in found), None)


def _tiles(view: AuditView, gaps: Sequence[Record], emergence: Sequence[Record]) -> list[Cell]:
    def tile(records: Sequence[Record], word: str, meaning: str) -> Cell:
        counted = [r for r in records if not view.deciders[r.get("decider") or r["system"]]["alias_of"]]
        found = sum(conclusion(record) == word for record in counted)
        return Cell(f"{found:,} of {len(counted):,}", meaning, TONES[word] if found else None)

    if not emergence:
        return [
            Cell(formats.count(view.audit["cases"]), "cases audited"),
            tile(gaps, "breach", "gaps are shown to breach their limit"),
            tile(gaps, "inconclusive", "gaps are inconclusive"),
            tile(gaps, "within", "gaps are shown to be within their limit"),
        ]
    return [
        tile(emergence, "emergent", "tests show a system's gap to be wider than every member's"),
        tile(emergence, "inconclusive", "of those tests are inconclusive"),
        tile(gaps, "breach", "gaps, of systems and members, are shown to breach their limit"),
        tile(gaps, "inconclusive", "of those gaps are inconclusive"),
    ]


def _overview(view: AuditView, gaps: Sequence[Record], emergence: Sequence[Record]) -> Table:
    gaps_of = grouped(gaps, lambda record: record["decider"])
    emergence_of = grouped(emergence, lambda record: record["system"])
    overall = "accuracy" if view.audit["labelled"] else "favourable_rate"
    rates = {record["decider"]: record for record in view.select("rates", attribute=None, metric=overall)}
    names = sorted(view.deciders, key=lambda name: view.deciders[name]["role"] == "member")
    if len(names) > MOST_DECIDERS:
        names = [name for name in names if view.deciders[name]["role"] in ("system", "other")] or names
    names = most_pressing(names, MOST_SYSTEMS, lambda name: gaps_of.get(name, []) + emergence_of.get(name, []))
    rows = [
        [
            Cell(name, _role(view, name), strong=view.deciders[name]["role"] == "system"),
            Cell(formats.percent(rates[name]["value"])),
            _largest(gaps_of.get(name, [])),
            _tally(gaps_of.get(name, [])),
            *([_tally(emergence_of.get(name, []))] if emergence else []),
        ]
        for name in names
    ]
    columns = ["Decider", metric_title({"metric": overall}), "Largest gap", "Gaps against their limit"]
    note = "Primary metrics only. Each cell gives the most serious conclusion, and the others beneath it."
    if len(names) < len(view.deciders):
        note += f" The other {len(view.deciders) - len(names):,} deciders are under “Gaps between groups”."
    return Table("Findings by decider", columns + ["Wider than every member?"] * bool(emergence), rows, note)


def _role(view: AuditView, name: str) -> str:
    decider = view.deciders[name]
    if decider["alias_of"]:
        return f"same rule as {decider['alias_of']}"
    return {"member": "member, alone", "vote": "majority of members alone", "system": "system"}.get(decider["role"], "")


def _largest(gaps: Sequence[Record]) -> Cell:
    defined = [gap for gap in gaps if gap["value"] is not None and gap["metric"] != "impact_ratio"]
    if not defined:
        return Cell(formats.UNDEFINED if any(gap["metric"] != "impact_ratio" for gap in gaps) else formats.DASH)
    gap = max(defined, key=lambda record: record["value"])
    where = f"{metric_title(gap)}, {formats.shortened(gap['group'], 24)}" + " (few cases)" * gap["small"]
    return Cell(f"{formats.points(gap['value'])} pts", where)


def _tally(records: Sequence[Record]) -> Cell:
    counts = Counter(map(conclusion, records))
    parts = [f"{counts[word]:,} {word}" for word in _WORST_FIRST if counts[word]]
    return Cell(parts[0], ", ".join(parts[1:]), _tone(records)) if parts else Cell(formats.DASH)
