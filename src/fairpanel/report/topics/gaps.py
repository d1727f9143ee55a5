"""Gaps in rates between groups, against their limits."""

from collections.abc import Iterator
from operator import itemgetter

from fairpanel.document.blocks import Anchor, Block, Paragraph, Section
from fairpanel.document.formats import in_points, percent
from fairpanel.fairness.metrics import (
    IMPACT_RATIO,
    METRICS,
    NON_DECISION_RATE,
    PARITY,
    UNFAVOURABLE_RATIO,
)
from fairpanel.phrases import listed
from fairpanel.report.exhibits.forests import gap_forests
from fairpanel.report.exhibits.gap_tables import attribute_tables, harm_table, overall_rates, pair_tables
from fairpanel.report.exhibits.tabulate import by_attribute, folded
from fairpanel.report.topics.topic import Conclusion, Topic, flagged, spelled_out, tally
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import (
    could_be_none,
    deciders_of,
    framed,
    joined,
    with_verdict,
)
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import GAPS, PAIRS, WIDEST
from fairpanel.results.records import Gap

NOT_TESTED = "Gaps between recorded groups were not tested, since no applicant's group is recorded."
_TABLES = {IMPACT_RATIO.name: "screen", UNFAVOURABLE_RATIO.name: UNFAVOURABLE_RATIO.name}


def _ground(check: Check[object]) -> str:
    if check.subject.metric == UNFAVOURABLE_RATIO.name and not check.is_primary:
        return "one group is refused far more often than another"
    return "its decisions differ between groups by more than is allowed"


def _sentence(view: ResultView, check: Check[object]) -> str:
    if check.kind is WIDEST:
        return (
            f"{_both_rates(view, check)} That is the widest gap, and at least one pair of groups is beyond the limit."
        )
    if check.value is None and check.verdict != "breach":
        return framed(check, None)
    extent = f"The gap is {in_points(check.value)}, and the limit is {in_points(check.limit)}."
    if METRICS[check.subject.metric].is_ratio:
        times = f"over {check.low:.2f}" if check.value is None else f"{check.value:.2f}"
        extent = f"That is {times} times as often, and the limit is {check.limit:g}."
    return framed(check, f"{_both_rates(view, check)} {extent}")


def _both_rates(view: ResultView, check: Check[object]) -> str:
    subject, metric = check.subject, METRICS[check.subject.metric]
    is_named = check.worse_off and (check.worse_off == subject.group or not metric.is_ratio)
    is_named = is_named and not could_be_none(check)
    first, second = check.sides if is_named else (subject.group, subject.reference)
    parts = []
    for rate in metric.rates:
        values = (view.rate(subject.decider, subject.attribute, name, rate.name)["value"] for name in (first, second))
        own, other = (percent(1 - value if metric.of_misses and value is not None else value) for value in values)
        title = f"un{rate.title}" if metric.of_misses else rate.title
        parts.append(f'{title} is {own}, against {other} for "{second}"')
    opening = f'"{first}" is worse off: its' if is_named else f'For "{first}" the'
    return f"{opening} {', and its '.join(parts)}."


def _anchor(check: Check[object]) -> Anchor:
    usual = "primary_gaps" if check.is_primary else "rates"
    table = _TABLES.get(check.subject.metric, usual) if check.kind is GAPS else check.kind.source
    return Anchor(table, check.subject.attribute)


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    pairs = with_verdict(view.checks.of(WIDEST, PAIRS), "breach")
    opening = "Between two groups that are far apart, a gap is beyond the tolerance."
    yield Conclusion("gaps", tally(view, view.checks.primary(GAPS), "on the primary metrics", _sentence))
    yield Conclusion("gaps", flagged(view, sorted(pairs, key=lambda pair: pair.p or 0), opening, _sentence))
    yield Conclusion("non_decisions", _non_decisions(view))
    yield Conclusion("screen", list(_four_fifths(view)))


def _non_decisions(view: ResultView) -> list[str]:
    """A real difference in who is left without an answer is a finding, even inside the tolerance."""
    gaps = [gap for gap in view.checks.primary(GAPS) if gap.subject.metric == NON_DECISION_RATE.name]
    tested = {gap: p for gap in gaps if (p := gap.record["p_value"]) is not None}
    share = (1 - view.design.settings.confidence) / max(len(tested), 1)
    error_rate = view.design.spending(view.audit["cases"]).error_rate(share)
    real = sorted((gap for gap, p in tested.items() if p < error_rate), key=lambda gap: gap.value or 0, reverse=True)
    opening = "One group is left without a decision more often than chance explains."
    return [opening, *spelled_out(view, real, _with_its_reason)] if real else []


def _with_its_reason(view: ResultView, gap: Check[Gap]) -> str:
    decider, attribute = gap.subject[:2]
    cases = select(view.audit["non_decisions"], decider=decider, attribute=attribute, group=gap.worse_off)
    return f'{_sentence(view, gap)} The commonest reason is "{max(cases, key=itemgetter("count"))["reason"]}".'


def _four_fifths(view: ResultView) -> Iterator[str]:
    distinct = (gap for gap in view.checks.of(GAPS) if not view.deciders[gap.subject.decider]["alias_of"])
    if flagged := [gap for gap in distinct if gap.record["below_four_fifths"]]:
        lowest = min(flagged, key=lambda gap: gap.value or 0)
        doubt = "" if lowest.high is not None and lowest.high < 0.8 else ", though it could be 0.8 or more"
        yield (
            f"The four-fifths screen flags {deciders_of(flagged)}. The lowest ratio of favourable rates is "
            f'{lowest.value:.2f} ("{lowest.subject.group}" against "{lowest.subject.reference}"){doubt}. '
            "The screen takes no account of labels."
        )


def _unchecked(view: ResultView) -> Iterator[str]:
    """The non-decision rate is left unnamed: it is primary wherever it is not 0."""
    if not view.attributes:
        yield "Gaps between recorded groups, in approvals or in errors, since no applicant's group is recorded."
        return
    if not view.audit["labelled"]:
        yield "Error rates, since no case has a label."
    judged = {*view.audit["primary"], NON_DECISION_RATE.name, *(PARITY if view.method.obeys_laws else ())}
    if others := [name for name in view.audit["metrics"] if name not in judged]:
        gaps = (gap for opinion in view.opinions for gap in view.checks.of(GAPS, decider=opinion.system))
        beyond = {gap.subject.metric for gap in with_verdict(gaps, "breach")}
        titles = [METRICS[name].title for name in others if name in beyond and name in METRICS]
        remark = f"Among them, a gap is beyond its limit in {listed(titles)}." if titles else None
        yield joined(f"The metrics that are not primary: {', '.join(others)}.", remark)
    for name in view.design.settings.probabilities:
        yield f"Whether the probabilities of {name} are calibrated. Ones that are too sure make a gap look smaller."


def _section(view: AuditView) -> Section:
    if not view.attributes:
        return Section("Differences between groups", [Paragraph(NOT_TESTED), overall_rates(view)])
    text = "How differently does each decider treat the groups, and is that within the tolerance?"
    blocks: list[Block] = [Paragraph(text), *filter(None, [harm_table(view)]), *gap_forests(view)]
    blocks += [*by_attribute(view, attribute_tables), *pair_tables(view)]
    return Section("Differences between groups", [*blocks, folded(overall_rates(view), always=True)])


TOPIC = Topic[object](
    "gaps",
    [GAPS, WIDEST, PAIRS],
    ground=_ground,
    sentence=_sentence,
    anchor=_anchor,
    conclusions=_conclusions,
    unchecked=_unchecked,
    section=_section,
)
