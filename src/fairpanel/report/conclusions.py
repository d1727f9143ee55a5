"""An audit's result in plain words: what the gate says, and then what each topic found."""

from collections.abc import Mapping
from typing import Any

from fairpanel.report.alternative_sentences import alternative_conclusions
from fairpanel.report.rulings import grounds, headline
from fairpanel.report.step_sentences import step_conclusions
from fairpanel.report.topic import Conclusion
from fairpanel.report.topics import emergence, gaps, topics_led_by
from fairpanel.report.view import ResultView
from fairpanel.report.words import first_few, joined, quoted
from fairpanel.results.opinions import Opinion


def conclusions(audit: Mapping[str, Any]) -> list[str]:
    """The first is the headline. Aliases are not counted, as they are no separate evidence."""
    return [sentence for conclusion in conclude(ResultView(audit)) for sentence in conclusion.sentences]


def conclude(view: ResultView) -> list[Conclusion]:
    opinions = first_few(view.pressing_opinions, _opinion, "system", "in the gate's reasons")
    found = [
        Conclusion("gate", list(opinions)),
        *step_conclusions(view),
        *(_of_the_best(view, one) for topic in topics_led_by(emergence.TOPIC) for one in topic.conclusions(view)),
        Conclusion("gaps", [] if view.attributes else [gaps.NOT_TESTED]),
        Conclusion("alternatives", alternative_conclusions(view.audit)),
    ]
    return [conclusion for conclusion in found if conclusion.sentences]


def _opinion(opinion: Opinion) -> str:
    return joined(f"{headline(opinion)}.", grounds(opinion))


def _of_the_best(view: ResultView, conclusion: Conclusion) -> Conclusion:
    """A topic concludes on the best outcome, and must not seem to deny what a lower step shows."""
    if not (view.checks.lower and conclusion.sentences):
        return conclusion
    first, *rest = conclusion.sentences
    return conclusion._replace(sentences=[f"On who gets {quoted(view.design.outcomes[0])}: {first}", *rest])
