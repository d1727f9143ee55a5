"""Harm that the overall rates do not show, and whether credit factors explain a gap."""

from collections.abc import Iterator
from typing import cast

from fairpanel.document.blocks import Anchor, Link
from fairpanel.document.formats import number, p_value
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import listed
from fairpanel.report.gate import Gated
from fairpanel.report.page_one.harm import MOST_OTHERS
from fairpanel.report.page_one.segments import count_in_segment
from fairpanel.report.page_one.words import Answer, capital, measured, people, quoted, sides
from fairpanel.report.reasons import Reason, in_points
from fairpanel.report.review_reasons import amount_text
from fairpanel.report.view import AuditView, Record
from fairpanel.results.explanations import ADJUSTED, Explanations
from fairpanel.results.fields import sentences
from fairpanel.results.records import SegmentGap

MOST_CONTROLS = 5


def other_harm(gated: Gated) -> Reason | None:
    return next(iter(_other_harms(gated)), None)


def _other_harms(gated: Gated) -> list[Reason]:
    """The stops in an amount, a segment, an adjusted gap, or between two groups that are not the reference."""
    sources = {*ADJUSTED, *ADJUSTED.values()} - {"gaps"}
    stops = [stop.reason for stop in gated.having("stop") if stop.reason.source in sources]
    found = [(stop, stop.record) for stop in stops if stop.record and stop.record["worse_off"]]

    def rank(entry: tuple[Reason, Record]) -> tuple[object, ...]:
        stop, gap = entry
        return gap["worse_off"] != gap["group"], "by" in gap, stop.source not in ADJUSTED, gap["p_breach"] or 0

    return [stop for stop, _ in sorted(found, key=rank)]


def describe_harm(view: AuditView, gated: Gated, source: str, gap: Record) -> Answer:
    worse, better = _sides(gap)
    factors = "the credit factors" if view.design.settings.controls else listed(list(view.design.settings.periods))
    alike = f" than those who are alike in {factors}" if source not in ADJUSTED else ""
    if source == "segments" and (counts := count_in_segment(view, cast(SegmentGap, gap))):
        extent = counts
    elif "amount" not in gap:
        size = f"a ratio of {number(gap['value'], 2)}" if METRICS[gap["metric"]].is_ratio else in_points(gap["value"])
        extent = f"they trail {better} by {size} in {measured(view, gap['metric'])}"
    elif alike:
        extent = f"their {gap['amount']} differs by {_size(gap, gap['difference'])} from that of {better}"
    else:
        own, other = (gap["mean"], gap["reference_mean"])[:: 1 if gap["worse_off"] == gap["group"] else -1]
        means = amount_text(own, gap["deviation"]), amount_text(other, gap["deviation"])
        extent = (
            f"their mean {gap['amount']} is {means[0]}, against {means[1]} for {better}, over {gap['cases']:,} cases"
        )
    others = {_sides(one.record)[0]: _where(one.record) for one in reversed(_other_harms(gated)) if one.record}
    also = [f"{who}{where}" for who, where in reversed(others.items()) if who != worse]
    gist = f"{capital(worse)} are worse off{_where(gap)}{alike}: {extent}."
    more = f" Also worse off: {listed(also, MOST_OTHERS)}." if also else ""
    return Answer(gist + more, links=[Link(Anchor(source))])


def look_into(gap: Record) -> Answer:
    what = f"how {gap['amount']} was set for" if "amount" in gap else "the decisions on"
    return Answer(f"Have a reviewer look into {what} {_sides(gap)[0]}{_where(gap)}.")


def _where(gap: Record) -> str:
    return f" within {gap['by']} {quoted(gap['segment'])}" if "by" in gap else ""


def _sides(gap: Record) -> tuple[str, str]:
    worse, better = sides(gap)
    return people(gap["attribute"], worse), people(gap["attribute"], better)


def credit_factors(view: AuditView, source: str, gap: Record | None) -> Iterator[Answer]:
    """`gap` is the record, from the list `source`, that is to be explained."""
    controls, segments = list(view.design.settings.controls), list(view.design.settings.periods)
    if not controls:
        yield Answer("No credit factors were allowed for.")
    if gap is None or not (controls or (segments and "by" not in gap)):
        return
    subject = "Credit factors" if controls else f"Differences in {listed(segments)}"
    adjusted = Explanations(view.audit).adjusted(source, gap) if source in ADJUSTED else [gap]
    table = ADJUSTED.get(source, source)
    links = [Link(Anchor(table, gap["attribute"] if table == "controlled" else None))]
    if not adjusted or adjusted[0]["low"] is None:
        note = (adjusted[0]["note"] if adjusted else "") or ""
        yield Answer(f"{subject} could not be allowed for in this gap.", note, links)
        return
    after = adjusted[0]
    raw, left = after["raw_difference"] or 0, after["difference"]
    is_clear = after["difference_low"] * after["difference_high"] > 0
    is_halved, is_turned = abs(left) < abs(raw) / 2, raw * left < 0
    is_narrowed = abs(left) < abs(raw) and not after["difference_low"] <= raw <= after["difference_high"]
    if is_unsound := is_narrowed and not after["explains"] and after["verdict"] != "breach":
        verdict = "narrow it, but that cannot be relied on"
    elif is_clear:
        verdict = "turn the gap round" if is_turned else "explain only part of it" if is_halved else "do not explain it"
    else:
        verdict = "may explain it" if is_halved or is_turned else "neither explain it nor confirm it"
    change = (
        f"{_size(after, raw)} becomes {_size(after, left)}{' the other way' if is_turned else ''} between like cases"
    )
    chance = "" if is_clear else f", which could be chance (p {p_value(after['p_value'])})"
    factors = listed([*controls, *segments], MOST_CONTROLS)
    detail = f"The factors are {factors}. One that stands in for {gap['attribute']} would hide bias."
    detail = sentences(after["note"] if is_unsound else None, detail) or ""
    yield Answer(f"{subject} {verdict}: a gap of {change}{chance}.", detail, links)


def _size(gap: Record, difference: float) -> str:
    return amount_text(abs(difference), gap["deviation"]) if "amount" in gap else in_points(abs(difference))
