"""All that was found, in the method's own terms, and what that does not mean."""

from collections.abc import Sequence

from fairpanel.document.blocks import Anchor, Block, Bullets, Cell, Details, Heading, Link, Paragraph, Section, Table
from fairpanel.phrases import counted, listed
from fairpanel.report.conclusions import topics
from fairpanel.report.gate import Result
from fairpanel.report.page_one.briefs import Brief
from fairpanel.report.page_one.opinion import UNSETTLED
from fairpanel.report.page_one.section import brief_blocks, in_full
from fairpanel.report.sections.limits import limits, warnings
from fairpanel.report.tabulate import MOST_ROWS
from fairpanel.report.view import AuditView

MOST_BRIEFS = 40
_TOPICS = {
    "emergence": "emergence",
    "verdicts": "gaps",
    "non_decisions": "non_decisions",
    "review": "controls",
    "comparisons": "emergence",
    "screen": "screen",
    "probes": "probes",
    "alternatives": "alternatives",
}
"""Where each topic's evidence is. Any other has a section of its own name."""
_TABLES = {"emergence": "excess", "widest": "widest"}
_ABOUT_GAPS = "A gap is how far a rate, such as accuracy or the share approved, differs between two groups of people."
_ABOUT_EMERGENCE = " Emergent bias is a gap that is wider for a system of agents than for each of its members alone."


def findings_section(view: AuditView, briefs: Sequence[Brief]) -> Section:
    said = [
        Paragraph(" ".join(sentences[1:]), lead=sentences[0], links=[Link(Anchor(_TOPICS.get(topic, topic)))])
        for topic, sentences in topics(view.evidence.audit).items()
        if sentences
    ]
    for name, members in view.copies.items():
        alike = listed([f'"{member}"' for member in members])
        said.append(Paragraph(f'"{name}" decided every case exactly as {alike} did alone.'))
    blocks: list[Block] = [Paragraph(_ABOUT_GAPS + _ABOUT_EMERGENCE if view.audit["emergence"] else _ABOUT_GAPS)]
    blocks.append(Bullets(said))
    if rest := briefs[len(in_full(briefs)) :][:MOST_BRIEFS]:
        summaries = [block for brief in rest for block in brief_blocks(brief)]
        blocks.append(Details(f"The summary of {counted(len(rest), 'more system')}", summaries))
    blocks += [Heading("Limits of this evidence"), Bullets(limits(view))]
    blocks += [Heading("What the gate did not check"), Bullets(view.opinion.unchecked)]
    if cautions := warnings(view):
        blocks += [Heading("Warnings from this run"), Bullets(cautions)]
    return Section("Findings and their limits", blocks)


def gate_section(briefs: Sequence[Brief]) -> Section:
    """What `fairpanel gate --strict` prints."""
    found = [(brief.system, result) for brief in briefs for result in brief.gated.results if result.outcome != "clear"]
    found.sort(key=lambda entry: (entry[1].outcome != "stop", entry[1].word in UNSETTLED))
    clear = sum(len(brief.gated.having("clear")) for brief in briefs)
    text = (
        "“fairpanel gate” fails a system on any check that stops it, and “fairpanel gate --strict” on a doubt too. "
        f"Clear: {clear:,} of {counted(clear + len(found), 'check')}."
    )
    rows: list[list[str | Cell]] = [
        [
            system,
            Cell(
                result.outcome, result.word, "alert" if result.outcome == "stop" else "caution", target=behind(result)
            ),
            Cell(result.reason.words, result.reason.figures),
        ]
        for system, result in found[:MOST_ROWS]
    ]
    note = f"These are the {MOST_ROWS} most pressing of {len(found):,}." if len(found) > MOST_ROWS else ""
    tables = [Table("Stops and doubts", ["System", "Result", "Reason"], rows, note)] if rows else []
    return Section("The gate's reasons", [Paragraph(text), *tables])


def behind(result: Result) -> Anchor:
    """The table that holds a result's record."""
    source, record = result.reason.source, result.reason.record or {}
    if source == "gaps" and record["metric"] == "unfavourable_ratio":
        return Anchor(record["metric"], record["attribute"])
    if source == "gaps":
        return Anchor("screen" if record["metric"] == "impact_ratio" else "primary_gaps", record["attribute"])
    if source == "swaps":
        return Anchor(source, record["column"])
    return Anchor(_TABLES[source], record["attribute"]) if source in _TABLES else Anchor(source)
