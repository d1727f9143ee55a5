"""Page one: for each system the gate's opinion, who is worse off, why, and what to do."""

from collections.abc import Sequence

from fairpanel.document.blocks import Anchor, Block, Callout, Cell, Link, Paragraph, Section, Table
from fairpanel.report.limits import main_limit
from fairpanel.report.page_one.briefs import HARM, STEPS, Brief
from fairpanel.report.page_one.chart import headline_chart
from fairpanel.report.shortfalls import Certainty, how_many, terms
from fairpanel.report.view import AuditView
from fairpanel.report.words import capital, people

MOST_IN_FULL = 2
MOST_ROWS = 5
_GATE = (
    "The gate is the check before a release. It stops a system that is shown to be beyond the limits set for it, and "
    "clears only one that is shown to be within them."
)


def opening_section(view: AuditView, briefs: Sequence[Brief]) -> Section:
    full = in_full(briefs)
    blocks = [block for brief in full for block in brief_blocks(brief)]
    if rest := briefs[len(full) :]:
        blocks.append(_others(view, rest))
    blocks += filter(None, [headline_chart(view, briefs)])
    blocks.append(Paragraph(main_limit(view), lead="Main limit.", links=[Link(Anchor("findings"))]))
    blocks.append(
        Paragraph(f"{_GATE} {terms(view.at(briefs[0].step))} None of this is a legal conclusion.", small=True)
    )
    return Section("Summary", blocks)


def in_full(briefs: Sequence[Brief]) -> Sequence[Brief]:
    """Those for which page one has room."""
    return briefs if len(briefs) <= MOST_IN_FULL else briefs[:1]


def brief_blocks(brief: Brief) -> list[Block]:
    blocks: list[Block] = [Callout(brief.title, [brief.why.text], brief.tone, brief.why.links)]
    for question, answers in brief.answers.items():
        links = list(dict.fromkeys(link for answer in answers for link in answer.links))
        blocks.append(Paragraph(" ".join(answer.text for answer in answers), lead=f"{question}.", links=links))
    return blocks


def _others(view: AuditView, briefs: Sequence[Brief]) -> Table:
    rows = [
        [
            Cell(brief.system, target=Anchor("findings")),
            Cell(brief.opinion.standing, tone=brief.tone, target=Anchor("gate")),
            _worse_off(view, brief),
            Cell(brief.answers[STEPS][0].gist),
        ]
        for brief in briefs[:MOST_ROWS]
    ]
    note = f"These are the {MOST_ROWS} most pressing of {len(briefs):,}. " if len(briefs) > MOST_ROWS else ""
    columns = ["System", "Opinion", "Who is worse off", "Next step"]
    return Table("The other systems", columns, rows, f"{note}The next section has each in full.")


def _worse_off(view: AuditView, brief: Brief) -> Cell:
    if brief.step or not brief.headlines or (one := brief.headlines[0]).certainty != Certainty.SHOWN:
        return Cell(brief.answers[HARM][0].gist, target=Anchor("harm"))
    who = capital(f"{one.measure.whose}{people(*one.pair[:2])}")
    detail = f"{one.worse} {one.measure.happened}, against {one.better}"
    return Cell(f"{who}: {how_many(view, one)}", detail, target=Anchor("harm"))
