"""A system that gives nearly every case the same answer. Its gaps are small, and that is no merit."""

from collections.abc import Iterator

from fairpanel.document.blocks import Anchor
from fairpanel.document.formats import percent
from fairpanel.report.topic import Focus, Step, Topic, Urgency
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import Answer, with_verdict
from fairpanel.results.check import Check
from fairpanel.results.kinds import ONE_ANSWER
from fairpanel.results.records import GroupRate


def _sentence(view: ResultView, check: Check[GroupRate]) -> str:
    answer = "favourable" if (check.record["value"] or 0) > 0.5 else "unfavourable"
    return f"{percent(check.value)} of its decisions are {answer}. Small gaps are no merit in such a system."


def _steps(view: AuditView, focus: Focus) -> Iterator[Step]:
    if with_verdict(view.checks.of(ONE_ANSWER, decider=focus.system), "inconclusive"):
        yield Step(Urgency.MEND, Answer("Find out why it gives nearly every case the same answer."))


TOPIC = Topic(
    "answers",
    [ONE_ANSWER],
    ground=lambda check: "it gives nearly every case the same answer",
    sentence=_sentence,
    anchor=lambda check: Anchor("gaps"),
    steps=_steps,
)
