"""The screen on penalties between like cases, and how large a one it could have missed."""

from collections.abc import Iterator

from fairpanel.document.blocks import Paragraph, Section
from fairpanel.document.formats import in_points
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import Columns, folded, listing, metric_title
from fairpanel.report.topics.topic import Conclusion, Topic, flagged
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import between, joined, worse_off
from fairpanel.results.check import Check
from fairpanel.results.kinds import AMOUNT_PENALTIES, RATE_PENALTIES
from fairpanel.results.records import Penalty

_ABOUT = (
    "A gap between cases that are alike in the credit factors is unequal treatment, so it has a narrower limit than a "
    "raw gap: that of a lean for a rate, and for an amount a share of the spread that the controls leave. Few books "
    "are large enough to show that a penalty is within it. So this is a screen, which blocks only on what it shows."
)


def _size(check: Check[Penalty], value: float | None) -> str:
    size = abs(value or 0)
    return in_points(size) if check.kind.measure == "rate" else f"{size:.2f} residual standard deviations"


def _largest(record: Penalty) -> str:
    return in_points(record["largest"]) if record["measure"] == "rate" else f"{record['largest']:,.3g}"


def _sentence(view: ResultView, check: Check[Penalty]) -> str:
    size, limit = _size(check, check.value), _size(check, check.limit)
    words = f"Between like cases, the gap in {between(check)} is {size}, and the limit of a penalty is {limit}."
    return joined(words, worse_off(check))


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    yield Conclusion(TOPIC.name, flagged(view, view.gated(*TOPIC.kinds), "A screen flags a penalty.", _sentence))


def _unchecked(view: ResultView) -> Iterator[str]:
    passed = (check for check in view.gated(*TOPIC.kinds) if check not in view.rulings)
    for own in grouped(passed, lambda check: check.subject.metric).values():
        widest = max(own, key=lambda check: check.record["largest"] or 0)
        yield (
            f"A penalty between like cases of up to {_largest(widest.record)} in {between(widest)}. The screen did not "
            "flag that gap, and could have missed one so large."
        )


def _section(view: AuditView) -> Section | None:
    if not (checks := view.checks.of(*TOPIC.kinds)):
        return None
    columns: Columns[Check[Penalty]] = {
        **cells.places(checks),
        "Metric": metric_title,
        "Penalty": cells.difference,
        "Could be up to": lambda check: _largest(check.record),
    }
    note = (
        f"The group minus its reference, with the {view.confidence} interval. A rate is in percentage points, and an "
        "amount in residual standard deviations. The last column is in the amount's own unit."
    )
    table = listing("The screen on penalties", checks, columns, "penalties", note)
    return Section("Unequal treatment of similar files", [Paragraph(_ABOUT), folded(table)])


TOPIC: Topic[Penalty] = Topic(
    "penalties",
    [RATE_PENALTIES, AMOUNT_PENALTIES],
    ground=lambda check: "one group fares worse than others with similar files",
    sentence=_sentence,
    conclusions=_conclusions,
    unchecked=_unchecked,
    section=_section,
)
