"""The report on a re-audit: what the gate said then and says now, which gaps moved, and what had changed."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path

from fairpanel.compare.changes import FINDINGS, list_changes
from fairpanel.compare.sections import (
    changes_section,
    fixes_section,
    flipped_section,
    flips_section,
    move_in_words,
    moves_section,
    pairing_sentence,
    verdict_subject,
    verdicts_section,
)
from fairpanel.document import formats
from fairpanel.document.blocks import (
    Anchor,
    Block,
    Bullets,
    Callout,
    Document,
    Facts,
    Figure,
    Finding,
    Link,
    Paper,
    Paragraph,
    Section,
)
from fairpanel.document.files import write_document
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.document.formats import in_points
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import counted, listed
from fairpanel.report.cases_page import cases_document
from fairpanel.report.fix_sentences import REASONS, fix_effects, fix_verdict
from fairpanel.report.page_one.briefs import HARM, Brief, brief_systems
from fairpanel.report.privacy.quotations import WITHHELD
from fairpanel.report.privacy.withholding import as_reported
from fairpanel.report.sections.scope import sign_off_section
from fairpanel.report.shortfalls import terms
from fairpanel.report.view import AuditView, Record
from fairpanel.report.words import measured, people, quoted
from fairpanel.results.evidence import Evidence
from fairpanel.results.fields import select
from fairpanel.results.records import Fix
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_json
from fairpanel.workspace.terminal_summary import STEPS

COMPARISON = "comparison.json"
MOST_SYSTEMS = 3
MOST_MOVES = 3
MOST_PLOTTED = 8


def earlier_files(folder: Path) -> list[Path]:
    """Those of a comparison in the folder. An audit's own report has the same names."""
    is_comparison = (folder / COMPARISON).exists() and not (folder / paths.AUDIT.name).exists()
    pages = [folder / page.name for page in (*paths.REPORT_FORMS, paths.CASES_PAGE)]
    return [folder / COMPARISON, *pages] if is_comparison else []


def write_reaudit(found: Record, old: Evidence, new: Evidence, folder: Path) -> None:
    """`found` is what `fairpanel compare --json` prints. It is kept beside the report."""
    redact = any(found[side]["redacted"] for side in ("old", "new")) or any(
        one.run["params"] and one.run["params"]["report"]["redact"] for one in (old, new)
    )
    old, new = (as_reported(one, redact=redact) for one in (old, new))
    reported = {**found, "changes": _as_reported(found["changes"], old, new)}
    if redact:
        found = reported = reported | {"flipped": []}
    write_json(found, folder / COMPARISON)
    report = _document(reported, AuditView(new, redact))
    write_document(report, cases_document(report, [flipped_section(found)]), folder)


def _as_reported(changes: Sequence[Record], old: Evidence, new: Evidence) -> list[Record]:
    """As the reports of the two audits tell them. A change that shows in neither is named, without its values."""
    shown = {(change["kind"], change["name"]): change for change in list_changes(old, new)}
    return [shown.get((one["kind"], one["name"])) or {**one, "old": WITHHELD, "new": WITHHELD} for one in changes]


def _document(found: Record, new: AuditView) -> Document:
    briefs = [brief for brief in brief_systems(new) if brief.system in found["deciders"]]
    openings = [block for brief in briefs[:MOST_SYSTEMS] for block in _system(found, new, brief)]
    if len(briefs) > MOST_SYSTEMS:
        openings.append(Paragraph(f"These are the {MOST_SYSTEMS} most pressing of {len(briefs):,} systems."))
    if not briefs:
        openings.append(Callout("No audited system is in both packs", found["warnings"], "caution"))
    limit = found["warnings"][0] if found["warnings"] else "This shows what moved, and not which change moved it."
    ending = [Paragraph(limit, lead="Main caveat."), Paragraph(terms(new), small=True)]
    summary = Section("Summary", [*openings, *filter(None, [_chart(found, new, briefs)]), *ending])
    packs = Section(
        "The two audits", [Facts(_packs(found)), *([Bullets(found["warnings"])] if found["warnings"] else [])]
    )
    changes, sign_off = changes_section(found), sign_off_section(new)
    details = [fixes_section(found["fixes"]), moves_section(found, new), verdicts_section(found), flips_section(found)]
    sections = [summary, packs, *details, changes]
    findings = [finding for brief in briefs[:MOST_SYSTEMS] for finding in _findings(found, new, brief)]
    title = new.run["about"]["title"] or "What changed between two audits"
    subtitle = f"{Path(found['old']['path']).name} against {Path(found['new']['path']).name}"
    paper = Paper([summary], findings, [packs, sign_off])
    return Document(title, subtitle, [*sections, sign_off], "Re-audit report", paper)


def _system(found: Record, view: AuditView, brief: Brief) -> Iterator[Block]:
    yield Callout(brief.title, [f"{brief.why.gist} {_then(found, brief)}"], brief.tone)
    if fixes := select(found["fixes"], system=brief.system):
        yield Paragraph(_fixes(fixes, in_full=len(found["fixes"]) == 1), lead="Fix.", links=[Link(Anchor("fixes"))])
    yield Paragraph(_moves(found, view, brief.system), lead="What moved.", links=[Link(Anchor("moves"))])
    if newly := _newly_beyond(found, brief.system):
        yield Paragraph(newly, lead="Also.", links=[Link(Anchor("verdicts"))])
    yield Paragraph(_flips(found, brief.system), lead="Decisions.", links=[Link(Anchor("flips"))])
    yield Paragraph(" ".join(answer.text for answer in brief.answers[HARM]), lead="Now.")
    yield Paragraph(brief.answers[STEPS][0].text, lead=STEPS)


def _fixes(fixes: Sequence[Fix], *, in_full: bool) -> str:
    if any("same_cases" in fix["failed"] for fix in fixes):
        return f"No fix can be shown: {REASONS['same_cases']}."
    return " ".join([*map(fix_verdict, fixes[:MOST_MOVES]), *(fix_effects(fixes[0]) if in_full else [])])


def _then(found: Record, brief: Brief) -> str:
    (opinion,) = select(found["opinions"], decider=brief.system)
    return f"In the old audit it was {opinion['old'] or 'not gated'}."


def _moved(found: Record, view: AuditView, system: str) -> list[str]:
    """Each move in words: those of primary gaps, then of the other checks, and then of any other metric."""
    gaps = sorted(select(found["gaps"], decider=system, moved=True), key=lambda gap: -abs(gap["shift"]))
    primary, others = ([_move(view, gap) for gap in select(gaps, exploratory=side)] for side in (False, True))
    return [*primary, *map(move_in_words, select(found["checks"], decider=system, moved=True)), *others]


def _moves(found: Record, view: AuditView, system: str) -> str:
    if moved := _moved(found, view, system):
        more = f" {counted(len(moved) - MOST_MOVES, 'more gap')} moved." if len(moved) > MOST_MOVES else ""
        return " ".join(moved[:MOST_MOVES]) + more
    is_same = found["pairing"] == "paired" and not _flipped(found, system)
    primary = [] if is_same else select(found["gaps"], decider=system, exploratory=False)
    primary += select(found["checks"], decider=system)
    unsettled = sum(gap["finding"] == "inconclusive" for gap in primary)
    doubt = f" For {unsettled:,} of {counted(len(primary), 'check')}, a move is not ruled out." if unsettled else ""
    return ("No gap in a rate, since no decision did." if is_same else "No gap was shown to have moved.") + doubt


def _newly_beyond(found: Record, system: str) -> str | None:
    """A check can come to be beyond its limit with no move that is shown."""
    rows = [row for row in found["verdicts"] if row["decider"] == system and row["list"] not in ("gaps", "emergence")]
    subjects = dict.fromkeys(f"the {verdict_subject(row)}" for row in rows if row["new"] in FINDINGS)
    where = listed(list(subjects), MOST_MOVES)
    return f"The new audit has a finding that the old one lacked in {where}." if subjects else None


def _move(view: AuditView, gap: Record) -> str:
    def against(difference: float) -> str:
        is_group = difference * METRICS[gap["metric"]].harm(view.design.favourable) > 0
        side = f" against {people(gap['attribute'], gap['group' if is_group else 'reference'])}" if difference else ""
        return in_points(abs(difference)) + side

    old, new = against(gap["old_difference"]), against(gap["new_difference"])
    return f"The gap in {measured(view, gap['metric'])} went from {old} to {new}."


def _flipped(found: Record, system: str) -> list[str]:
    kinds = {
        "to_unfavourable": "to a refusal",
        "to_favourable": "to an acceptance",
        "newly_undecided": "to no decision",
        "newly_decided": "from no decision",
    }
    rows = [row for row in found["flips"] if row["decider"] == system and row["attribute"] is None]
    return [f"{row[kind]:,} {words}" for row in rows for kind, words in kinds.items() if row[kind]]


def _flips(found: Record, system: str) -> str:
    if not (pairs := found["cases"]["paired"]):
        return "The audits share no case that can be paired."
    turned = f"these turned: {listed(counts)}" if (counts := _flipped(found, system)) else "none turned"
    return f"Of the {counted(pairs, 'case')} in both audits, {turned}."


def _findings(found: Record, view: AuditView, brief: Brief) -> Iterator[Finding]:
    if brief.tone != "clear":
        harm = " ".join(answer.text for answer in brief.answers[HARM])
        yield Finding(brief.title, f"{brief.why.text} {harm} {_then(found, brief)}", [Link(Anchor("verdicts"))])
    if unproven := select(found["fixes"], system=brief.system, finding="not_shown"):
        text = _fixes(unproven, in_full=len(unproven) == 1)
        yield Finding(f"{quoted(brief.system)}: no fix was shown", text, [Link(Anchor("fixes"))])
    if moved := _moved(found, view, brief.system):
        title = f"{quoted(brief.system)}: {counted(len(moved), 'gap')} moved by more than chance explains"
        yield Finding(title, _moves(found, view, brief.system), [Link(Anchor("moves"))])


def _chart(found: Record, view: AuditView, briefs: Sequence[Brief]) -> Figure | None:
    systems = {brief.system for brief in briefs}
    gaps = [g for g in found["gaps"] if g["decider"] in systems and not g["exploratory"] and g["shift"] is not None]
    if not (gaps := sorted(gaps, key=lambda gap: (not gap["moved"], -abs(gap["shift"])))[:MOST_PLOTTED]):
        return None
    gaps = [gap | {"who": _group_name(gap, gaps)} for gap in gaps]
    varying = [key for key in ("decider", "who") if len(set(map(itemgetter(key), gaps))) > 1]
    first = gaps[0]
    is_turned = "who" not in varying and first["shift"] * METRICS[first["metric"]].harm(view.design.favourable) < 0

    def row(gap: Record) -> ForestRow:
        harm = METRICS[gap["metric"]].harm(view.design.favourable) * (-1 if is_turned else 1)
        low, high = (None if end is None else harm * end for end in (gap["shift_low"], gap["shift_high"])[::harm])
        name = ": ".join([*(gap[key] for key in varying), measured(view, gap["metric"])])
        return ForestRow(name, harm * gap["shift"], low, high, "Moved" if gap["moved"] else "Not shown to move")

    sides = [people(first["attribute"], first[side]) for side in ("group", "reference")][:: -1 if is_turned else 1]
    who, other = ("the group", "the reference") if "who" in varying else sides
    margin = view.design.settings.margin
    return forest_plot(
        {"": list(map(row, gaps))},
        axis=f"Points by which {formats.shortened(who, 70)} lost ground to {formats.shortened(other, 70)}",
        caption=f"The primary gaps that moved furthest, with {view.confidence} intervals.",
        alt=f"Forest plot. The clearest move is {in_points(abs(gaps[0]['shift']))}, for {gaps[0]['decider']}.",
        band=(-margin, margin),
        band_label="Margin",
        hollow=["Not shown to move"],
        scale=100,
    )


def _group_name(gap: Record, among: Sequence[Record]) -> str:
    """With its attribute, where another attribute has a group of that name."""
    is_shared = any(one["attribute"] != gap["attribute"] for one in select(among, group=gap["group"]))
    return f"{gap['group']} ({gap['attribute']})" if is_shared else str(gap["group"])


def _packs(found: Record) -> list[tuple[str, str]]:
    facts = [
        (f"The {side} audit", f"{Path(pack['path']).name}, {counted(pack['cases'], 'case')}, SHA-256 {pack['digest']}")
        for side, pack in ((side, found[side]) for side in ("old", "new"))
    ]
    return [*facts, ("Cases", pairing_sentence(found))]
