"""A system that gives nearly every case the same answer. Its gaps are small, and that is no merit."""

from fairpanel.document.blocks import Anchor
from fairpanel.document.formats import percent
from fairpanel.report.topic import Topic
from fairpanel.report.view import ResultView
from fairpanel.results.check import Check
from fairpanel.results.kinds import ONE_ANSWER
from fairpanel.results.records import GroupRate


def _sentence(view: ResultView, check: Check[GroupRate]) -> str:
    answer = "favourable" if (check.record["value"] or 0) > 0.5 else "unfavourable"
    return f"{percent(check.value)} of its decisions are {answer}. Small gaps are no merit in such a system."


TOPIC = Topic(
    "answers",
    [ONE_ANSWER],
    ground=lambda check: "it gives nearly every case the same answer",
    sentence=_sentence,
    anchor=lambda check: Anchor("gaps"),
)
