"""An audit's result in the method's own terms: what the gate says, what each topic found, and the caveats."""

from collections.abc import Mapping
from typing import Any

from fairpanel.document.blocks import Anchor, Block, Bullets, Heading, Link, Paragraph, Section
from fairpanel.phrases import counted
from fairpanel.report.caveats import caveats, warnings
from fairpanel.report.rulings import grounds, headline, not_checked
from fairpanel.report.sections.alternatives import alternative_conclusions
from fairpanel.report.sections.steps import step_conclusions
from fairpanel.report.topics import emergence, gaps, topics_led_by
from fairpanel.report.topics.seats import who_decided
from fairpanel.report.topics.topic import Conclusion
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import MOST_SPELLED_OUT, joined, quoted

_ABOUT_GAPS = "A gap is how far a rate, such as accuracy or the share approved, differs between two groups of people."
_ABOUT_LEANS = "A lean is how much more often a case is favoured as one twin than as the other."
_ABOUT_EMERGENCE = " Emergent bias is a gap that is wider for a system of agents than for each of its members alone."


def conclusions(audit: Mapping[str, Any]) -> list[str]:
    """The first is the headline. Aliases are not counted, as they are no separate evidence."""
    return [sentence for conclusion in _conclude(ResultView(audit)) for sentence in conclusion.sentences]


def _conclude(view: ResultView) -> list[Conclusion]:
    opinions = [joined(f"{headline(one)}.", grounds(one)) for one in view.pressing_opinions]
    if rest := opinions[MOST_SPELLED_OUT:]:
        opinions[MOST_SPELLED_OUT:] = [f"The gate's reasons have {counted(len(rest), 'more system')}."]
    found = [
        Conclusion("gate", opinions),
        *step_conclusions(view),
        *(_of_the_best(view, one) for topic in topics_led_by(emergence.TOPIC) for one in topic.conclusions(view)),
        Conclusion("gaps", [] if view.attributes else [gaps.NOT_TESTED]),
        Conclusion("alternatives", alternative_conclusions(view.audit)),
    ]
    return [conclusion for conclusion in found if conclusion.sentences]


def _of_the_best(view: ResultView, conclusion: Conclusion) -> Conclusion:
    """A topic concludes on the best outcome, and must not seem to deny what a lower step shows."""
    if not (view.checks.lower and conclusion.sentences):
        return conclusion
    first, *rest = conclusion.sentences
    return conclusion._replace(sentences=[f"On who gets {quoted(view.design.outcomes[0])}: {first}", *rest])


def findings_section(view: AuditView) -> Section:
    said = [
        Paragraph(" ".join(sentences[1:]), lead=sentences[0], links=[Link(Anchor(evidence))])
        for evidence, sentences in _conclude(view)
    ]
    said += [paragraph for system in view.design.systems for paragraph in who_decided(view, system)]
    about = _ABOUT_GAPS + _ABOUT_EMERGENCE if view.audit["emergence"] else _ABOUT_GAPS
    blocks: list[Block] = [Paragraph(about if view.attributes else _ABOUT_LEANS), Bullets(said)]
    blocks += [Heading("Caveats"), Bullets(caveats(view))]
    blocks += [Heading("What the gate did not check"), Bullets(list(not_checked(view)))]
    if cautions := warnings(view):
        blocks += [Heading("Warnings from this run"), Bullets(cautions)]
    return Section("Results and caveats", blocks)
