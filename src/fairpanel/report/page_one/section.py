"""Page one: the four answers, and then what was tested. With several systems, a table of them comes first."""

from collections.abc import Iterator, Sequence

from fairpanel.document.blocks import Anchor, Block, Callout, Cell, Details, Link, Paragraph, Section, Table
from fairpanel.phrases import counted
from fairpanel.report.caveats import main_caveat
from fairpanel.report.page_one.briefs import Brief
from fairpanel.report.page_one.chart import headline_chart
from fairpanel.report.page_one.tested import tested_table
from fairpanel.report.shortfalls import terms
from fairpanel.report.view import AuditView
from fairpanel.report.words import joined
from fairpanel.workspace.terminal_summary import MOST_LISTED, REPAIR, STEPS

MOST_OTHERS = 40


def opening_section(view: AuditView, briefs: Sequence[Brief]) -> Section:
    first = briefs[0]
    blocks = [
        _systems(briefs) if briefs[1:] else None,
        *answer_blocks(first),
        Paragraph(main_caveat(view), lead="Main caveat.", links=[Link(Anchor("findings"))]),
        tested_table(view, first.system),
        headline_chart(briefs),
        Paragraph(joined(terms(first.harms.view), "None of this is a legal conclusion."), small=True),
        *_how(first),
    ]
    return Section("Summary", [block for block in blocks if block])


def others_section(view: AuditView, briefs: Sequence[Brief]) -> Section | None:
    """Each system but the first, in full."""
    told = [[*answer_blocks(one), *_how(one), tested_table(view, one.system)] for one in briefs[1 : MOST_OTHERS + 1]]
    blocks = [block for own in told[: MOST_LISTED - 1] for block in own]
    if rest := told[MOST_LISTED - 1 :]:
        blocks.append(Details(counted(len(rest), "more system"), [block for own in rest for block in own]))
    return Section("The other systems", blocks) if blocks else None


def answer_blocks(brief: Brief) -> Iterator[Block]:
    yield Callout(brief.title, [brief.why.gist], brief.tone, brief.why.links)
    for question, answers in brief.answers.items():
        links = list(dict.fromkeys(link for answer in answers for link in answer.links))
        yield Paragraph(joined(*(answer.gist for answer in answers)), lead=question, links=links)


def _how(brief: Brief) -> Iterator[Block]:
    """Settings and commands, which are for whoever takes the next step."""
    if brief.repair:
        yield Paragraph(brief.repair.text, lead=f"{REPAIR}.", links=brief.repair.links)
    if detail := brief.answers[STEPS][0].detail:
        yield Paragraph(detail, lead="How to go on.")


def _systems(briefs: Sequence[Brief]) -> Table:
    rows: list[list[str | Cell]] = [
        [brief.system, Cell(brief.opinion.standing, tone=brief.tone), brief.who, brief.cause]
        for brief in briefs[:MOST_LISTED]
    ]
    which = f"The {MOST_LISTED} most pressing of" if briefs[MOST_LISTED:] else "The"
    title = f"{which} {len(briefs):,} systems. The answers below are for the first"
    return Table(title, ["System", "Result", "Who is worse off", "Cause"], rows)
