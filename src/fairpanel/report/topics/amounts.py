"""Do the groups get different limits, prices or scores?"""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from fairpanel.document import formats
from fairpanel.document.blocks import Block, Cell, Figure, Heading, Paragraph, Section, Table
from fairpanel.document.formats import interval, number, percent
from fairpanel.phrases import a_few
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.excess_tables import excess_table
from fairpanel.report.exhibits.forests import MOST_PLOTTED, by_pair, paired_forest
from fairpanel.report.exhibits.tabulate import Columns, about, anchored, folded, listing, most_pressing
from fairpanel.report.privacy.lone_amounts import TOO_FEW
from fairpanel.report.topics.topic import Conclusion, Topic, tally
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import (
    framed,
    in_quotes,
    joined,
    worse_off,
)
from fairpanel.results.check import Check, is_of
from fairpanel.results.fields import select
from fairpanel.results.kinds import AMOUNT_EMERGENCE, AMOUNTS, CONTROLLED_AMOUNTS, CONTROLLED_SEGMENT_AMOUNTS
from fairpanel.results.records import Amount

_WITHHELD = "withheld"
_INTRODUCTION = (
    "Equal approval rates can hide unequal terms. Each amount is compared among the cases that have one, so it says "
    "nothing of those that were refused without one. The verdict is on the standardised difference: the difference of "
    "the means over the standard deviation of that decider's amounts in the two groups."
)


def amount_in_words(view: ResultView, check: Check[Amount]) -> str:
    gap = check.record
    if check.value is None or gap["difference"] is None:
        return framed(check, None)
    size, base, deviation = abs(gap["difference"]), gap["reference_mean"], gap["deviation"]
    share = f", or {percent(size / base, 0)}," if base and base > (deviation or 0) / 2 else ""
    span = interval(gap["difference_low"], gap["difference_high"], _digits(deviation), signed=True)
    words = (
        f'the mean {gap["amount"]} of "{gap["group"]}" is {amount_text(size, deviation)}{share} '
        f'{"lower" if gap["difference"] < 0 else "higher"} than that of "{gap["reference"]}" ({span}). That is '
        f"{abs(check.value):.2f} standard deviations, and the limit is {check.limit:g}."
    )
    return framed(check, joined(words, worse_off(check)))


def amount_text(value: float | None, deviation: float | None) -> str:
    """With about three digits of the amount's standard deviation."""
    return number(value, _digits(deviation))


def _digits(deviation: float | None) -> int:
    return next((digits for digits in range(6) if (deviation or 1) * 10**digits >= 100), 6)


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    for name, own in grouped(view.gated(*TOPIC.kinds), lambda check: check.subject.metric).items():
        yield Conclusion(TOPIC.name, tally(view, own, f"in {name}", amount_in_words))


def _unchecked(view: ResultView) -> Iterator[str]:
    systems = [opinion.system for opinion in view.opinions]
    for name in view.design.settings.amounts:
        tested = {test["system"] for test in select(view.audit["amount_emergence"], amount=name)}
        given = {one["decider"] for one in select(view.audit["amounts"], amount=name)}
        if lacking := in_quotes(system for system in systems if system not in given):
            yield f"The {name} of {a_few(lacking)}, which gave none."
        if view.audit["emergence"] and (alone := in_quotes(system for system in systems if system in given - tested)):
            yield f"Emergent bias in the {name} of {a_few(alone)}, since not every member gave one."


def _section(view: AuditView) -> Section | None:
    if not view.audit["amounts"]:
        return None
    blocks: list[Block] = [Paragraph(_INTRODUCTION), *filter(None, [amounts_forest(view)])]
    for name, way in view.design.settings.amounts.items():
        blocks.append(Heading(f"{name}, where {way} is favourable"))
        for kind, word in ((AMOUNTS, "Raw"), (CONTROLLED_AMOUNTS, "Adjusted")):
            if gaps := about(view.checks.of(kind), metric=name):
                blocks.append(folded(amounts_table(view, f"{word} differences in {name}", gaps)))
        if tests := about(view.checks.of(AMOUNT_EMERGENCE), metric=name):
            table = excess_table(view, f"Excess in {name} over the worst member", tests)
            blocks.append(folded(anchored(table, "amount_emergence", name)))
    return Section("Amounts", blocks)


def amounts_forest(view: AuditView) -> Figure | None:
    lines = by_pair(gap for gap in view.checks.of(*TOPIC.kinds) if gap.low is not None)
    by_reference = attrgetter("subject.reference")
    shown = [gap for line in most_pressing(lines, MOST_PLOTTED, list) for gap in sorted(line, key=by_reference)]
    return paired_forest(view, shown, "Standardised differences", len(lines))


def amounts_table(view: AuditView, title: str, gaps: Sequence[Check[Amount]]) -> Table:
    columns: Columns[Check[Amount]] = {
        **cells.places(gaps),
        "Cases in both": lambda gap: formats.count(gap.record["cases"]),
        "No match" if gaps[0].subject.adjusted else "Mean": _means_or_unmatched,
        "Difference": lambda gap: _WITHHELD if gap.note == TOO_FEW else _difference(gap.record),
        "Standardised": lambda gap: _WITHHELD if gap.note == TOO_FEW else cells.difference(gap),
    }
    note = f"The group minus its reference, with the {view.confidence} interval. The limit is {gaps[0].limit:g}."
    source = gaps[0].kind.source
    return anchored(listing(title, gaps, columns, source, note), source, title)


def _means_or_unmatched(check: Check[Amount]) -> str | Cell:
    if is_of(check, CONTROLLED_AMOUNTS, CONTROLLED_SEGMENT_AMOUNTS):
        return cells.unmatched(check.record)
    gap = check.record
    if check.note == TOO_FEW or (gap["mean"] is None and gap["difference"] is not None):
        return _WITHHELD
    own, other = (amount_text(mean, gap["deviation"]) for mean in (gap["mean"], gap["reference_mean"]))
    return Cell(own, f"against {other}")


def _difference(gap: Amount) -> Cell:
    unit = cells.Unit(gap["amount"], _digits(gap["deviation"]))
    return cells.estimate(gap["difference"], gap["difference_low"], gap["difference_high"], unit=unit)


TOPIC: Topic[Amount] = Topic(
    "amounts_section",
    [AMOUNTS, CONTROLLED_AMOUNTS],
    ground=lambda check: f"groups differ in {check.subject.metric} by more than is allowed",
    sentence=amount_in_words,
    conclusions=_conclusions,
    unchecked=_unchecked,
    section=_section,
)
