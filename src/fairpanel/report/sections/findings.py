"""All that was found, in the method's own terms, and what that does not mean."""

from fairpanel.document.blocks import Anchor, Block, Bullets, Heading, Link, Paragraph, Section
from fairpanel.report.conclusions import conclude
from fairpanel.report.limits import limits, warnings
from fairpanel.report.rulings import not_checked
from fairpanel.report.topics.seats import who_decided
from fairpanel.report.view import AuditView

_ABOUT_GAPS = "A gap is how far a rate, such as accuracy or the share approved, differs between two groups of people."
_ABOUT_LEANS = "A lean is how much more often a case is favoured as one twin than as the other."
_ABOUT_EMERGENCE = " Emergent bias is a gap that is wider for a system of agents than for each of its members alone."


def findings_section(view: AuditView) -> Section:
    said = [
        Paragraph(" ".join(sentences[1:]), lead=sentences[0], links=[Link(Anchor(evidence))])
        for evidence, sentences in conclude(view)
    ]
    said += [paragraph for system in view.design.systems for paragraph in who_decided(view, system)]
    about = _ABOUT_GAPS + _ABOUT_EMERGENCE if view.audit["emergence"] else _ABOUT_GAPS
    blocks: list[Block] = [Paragraph(about if view.attributes else _ABOUT_LEANS), Bullets(said)]
    blocks += [Heading("Limits of this evidence"), Bullets(limits(view))]
    blocks += [Heading("What the gate did not check"), Bullets(list(not_checked(view)))]
    if cautions := warnings(view):
        blocks += [Heading("Warnings from this run"), Bullets(cautions)]
    return Section("Findings and their limits", blocks)
