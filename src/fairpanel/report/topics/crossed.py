"""The screen on pairs of attributes, and how large a gap it could have missed."""

from collections.abc import Iterator
from itertools import combinations

from fairpanel.document.blocks import Block, Paragraph, Section
from fairpanel.document.formats import in_points
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.fairness.rates import SMALL
from fairpanel.phrases import a_few, listed
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import folded, pivot
from fairpanel.report.topics.controls import rate_in_words
from fairpanel.report.topics.topic import Conclusion, Topic, flagged
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import between
from fairpanel.results.kinds import CONTROLLED_CROSSED, CROSSED
from fairpanel.results.records import Gap
from fairpanel.settings.audit import columns_of

_ABOUT = (
    "A gap that falls on one combination, such as older women, can be small in each attribute by itself. So each pair "
    f"of attributes is crossed, and each cell of {SMALL} cases or more is set against one cell of reference. This is a "
    "screen: it blocks only on a breach that stands out among all the cells."
)


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    opening = "A screen flags a gap where two attributes cross."
    yield Conclusion(TOPIC.name, flagged(view, view.checks.of(CROSSED), opening, rate_in_words))


def _unchecked(view: ResultView) -> Iterator[str]:
    if len(view.attributes) < 2 or not view.method.obeys_laws:
        return
    own = (check for opinion in view.opinions for check in view.checks.of(CROSSED, decider=opinion.system))
    gaps = [gap for gap in own if gap.subject.metric == FAVOURABLE_RATE.name and gap not in view.rulings and gap.high]
    if widest := max(gaps, key=lambda gap: gap.high or 0, default=None):
        yield (
            f"A gap of up to {in_points(widest.high)} in {between(widest)}. The screen on crossed attributes did not "
            "flag that gap, and could have missed one so large."
        )
    tried = {
        frozenset(columns_of(name)) for name in (*view.attributes, *(gap["attribute"] for gap in view.audit["crossed"]))
    }
    pairs = combinations(view.attributes, 2)
    left = [f"{one} with {other}" for one, other in pairs if {*columns_of(one), *columns_of(other)} not in tried]
    yield f"Crossed attributes in amounts, or in a cell of under {SMALL} cases" + (
        f", and {a_few(left)}." if left else "."
    )


def _section(view: AuditView) -> Section | None:
    if not view.audit["crossed"]:
        return None
    note = f"Percentage points or a ratio, with the {view.confidence} interval and the verdict."
    blocks: list[Block] = [Paragraph(_ABOUT)]
    for kind, title in ((CROSSED, "Gaps"), (CONTROLLED_CROSSED, "Adjusted gaps")):
        for attribute, own in grouped(view.checks.of(kind), lambda check: check.subject.attribute).items():
            table = pivot(f"{title} by {attribute}", own, cells.places(own), cells.gap, kind.source, note)
            blocks.append(folded(table, always=not any(check in view.rulings for check in own)))
    return Section("Two traits at once", blocks)


TOPIC = Topic[Gap](
    "crossed",
    [CROSSED, CONTROLLED_CROSSED],
    ground=lambda check: f"one mix of {listed(columns_of(check.subject.attribute))} fares worse than the rest",
    sentence=rate_in_words,
    conclusions=_conclusions,
    unchecked=_unchecked,
    section=_section,
)
