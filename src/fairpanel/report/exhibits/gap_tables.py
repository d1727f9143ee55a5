"""The tables of each decider's rates, gaps and ratios, and of who is worse off."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, CaseFilter, Cell, Label, Paragraph, Section, Show, Table
from fairpanel.fairness.metrics import FAVOURABLE_RATE, IMPACT_RATIO, METRICS, UNFAVOURABLE_RATIO
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import (
    DECIDER,
    MOST_ROWS,
    TONES,
    Columns,
    about,
    anchored,
    contrast,
    excerpted,
    folded,
    listing,
    metric_title,
    pivot,
)
from fairpanel.report.shortfalls import Certainty, Share, Shortfall, count_people, headlines, shortfalls
from fairpanel.report.view import AuditView, grouped
from fairpanel.report.words import with_verdict
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import GAPS, PAIRS, WIDEST
from fairpanel.results.records import Gap, GroupRate, WidestGap

USUAL_ROWS = 10
_CERTAINTIES = {Certainty.SHOWN: "shown", Certainty.ALONE: "only alone", Certainty.CHANCE: "may be chance"}


def overall_rates(view: AuditView) -> Table:
    rates = select(view.audit["rates"], attribute=None)
    return pivot("Rates over all cases", rates, DECIDER, partial(_rate_cell, view), "rates", _rates(view))


def attribute_tables(view: AuditView, attribute: str) -> list[Block]:
    records = about(view.checks.of(GAPS), attribute=attribute)
    gaps = [gap for gap in records if not METRICS[gap.subject.metric].is_ratio]
    groups, rows = contrast(gaps, DECIDER)
    note = f"Percentage points, with the {view.confidence} interval and the verdict."
    if view.method.audits_non_decisions:
        note += " Beneath are the group that is worse off, and the p-value for no gap at all."
    blocks: list[Block] = []
    if primary := [gap for gap in gaps if gap.is_primary]:
        blocks += excerpted(f"Gaps by {groups}", primary, rows, _gap, "gaps", note, Anchor("primary_gaps", attribute))
    if others := [gap for gap in gaps if not gap.is_primary]:
        table = pivot(f"Gaps on exploratory metrics by {groups}", others, rows, _gap, "gaps", note)
        blocks.append(folded(table, always=True))
    if ratios := about(records, metric=IMPACT_RATIO.name):
        screen = anchored(_screen(view, attribute, ratios), "screen", attribute)
        blocks.append(folded(screen, always=IMPACT_RATIO.name not in view.audit["primary"] and len(view.deciders) > 1))
    if widest := about(view.checks.of(WIDEST), attribute=attribute):
        table = pivot(f"The widest pair of groups by {attribute}", widest, DECIDER, _widest, "widest", note)
        blocks.append(folded(anchored(table, "widest", attribute), always=True))
    rates = select(view.audit["rates"], attribute=attribute)
    by_group: Columns[GroupRate] = {**DECIDER, "Group": lambda rate: cells.group_name(rate["group"])}
    table = pivot(f"Rates and counts by {attribute}", rates, by_group, partial(_rate_cell, view), "rates", _rates(view))
    blocks.append(folded(anchored(table, "rates", attribute), always=True))
    if open_gaps := [gap for gap in records if gap.is_primary and gap.cases_needed and not gap.record["small"]]:
        title = f"Cases needed to settle the inconclusive gaps by {attribute}"
        advice = "Rough totals, if more cases looked like these. A small group needs more of its own cases instead."
        needed = pivot(title, open_gaps, rows, lambda gap: formats.count(gap.cases_needed), "gaps", advice)
        blocks.append(folded(needed, always=True))
    return blocks


def _screen(view: AuditView, attribute: str, ratios: Sequence[Check[Gap]]) -> Table:
    """The ratio as measured stands against four fifths, and its verdict against the tolerance."""
    limit = f"{ratios[0].limit:g}"
    measured = {True: "below 0.8", False: "0.8 or more", None: formats.DASH}
    verdicts = {"breach": f"below {limit}", "within": f"{limit} or more", "undefined": "cannot be assessed"}
    columns: Columns[Check[Gap]] = {
        **DECIDER,
        "Group": lambda gap: gap.record["group"],
        "Set against": lambda gap: gap.subject.reference or formats.DASH,
        metric_title(ratios[0]): _screened,
        "Ratio as measured": lambda gap: measured[gap.record["below_four_fifths"]],
        "Allowing for chance": lambda gap: Cell(verdicts.get(gap.verdict, gap.verdict), tone=TONES[gap.verdict]),
    }
    note = (
        f"A group's favourable rate over {_denominator(view, attribute)}, with the {view.confidence} interval. "
        "A ratio below 0.8 calls for a closer look, and a higher one clears nothing."
    )
    return listing(f"Four-fifths screen by {attribute}", ratios, columns, "gaps", note)


def _denominator(view: AuditView, attribute: str) -> str:
    if not view.method.ratio_to_reference:
        return "the highest group's"
    if view.design.settings.groups[attribute].reference is not None:
        return "the declared reference's"
    return "that of the highest group of 30 cases or more, since no reference is declared"


def _screened(gap: Check[Gap]) -> Cell:
    span = "" if gap.value is None else formats.interval(gap.low, gap.high)
    return Cell(formats.number(gap.value), span, target=_cases(gap.record))


def _rates(view: AuditView) -> str:
    return f"Each rate with its {view.confidence} interval and its counts."


def _rate_cell(view: AuditView, rate: GroupRate) -> Cell:
    """It leads to the cases that it counts, where the browser has a filter for them."""
    cell = cells.share(rate["value"], rate["low"], rate["high"], (rate["numerator"], rate["denominator"]))
    positive: Show = "favourable" if view.design.favourable else "unfavourable"
    negative: Show = "unfavourable" if view.design.favourable else "favourable"
    counted: dict[str, tuple[Label, Show]] = {
        "favourable_rate": ("any", "favourable"),
        "non_decision_rate": ("any", "undecided"),
        "tpr": ("positive", positive),
        "ppv": ("positive", positive),
        "fpr": ("negative", positive),
        "npv": ("negative", negative),
    }
    if rate["metric"] not in counted:
        return cell
    return replace(cell, target=CaseFilter(rate["decider"], rate["attribute"], rate["group"], *counted[rate["metric"]]))


def _cases(gap: Gap) -> CaseFilter:
    """Those of the group that is worse off."""
    labels: dict[str, Label] = {"tpr": "positive", "fpr": "negative"}
    label = labels.get(gap["metric"], "known" if METRICS[gap["metric"]].needs_labels else "any")
    return CaseFilter(gap["decider"], gap["attribute"], gap["worse_off"] or gap["group"], label)


def _gap(gap: Check[Gap]) -> Cell:
    if gap.value is None:
        return cells.width(gap)
    p = "" if gap.record["p_value"] is None else f"p {formats.p_value(gap.record['p_value'])}"
    remark = ", ".join(filter(None, [cells.worse(gap.worse_off), p]))
    return replace(cells.with_remark(cells.width(gap), remark), target=_cases(gap.record))


def _widest(pair: Check[WidestGap]) -> Cell:
    cell, low, high = cells.width(pair), pair.subject.group, pair.subject.reference
    if pair.value is None or low is None or high is None:
        return cell
    return cells.with_remark(cell, f"low: {formats.shortened(low, 16)}", f"high: {formats.shortened(high, 16)}")


def harm_table(view: AuditView) -> Table | None:
    """The figures behind page one's headlines, from which each rate leads on to its cases."""
    found = {opinion.system: shortfalls(view, opinion) for opinion in view.pressing_opinions}
    leading = [one for own in found.values() for one in headlines(view, own)]
    told = leading[:MOST_ROWS]
    others = [one for own in found.values() for one in own if one.certainty and one not in leading]
    others.sort(key=lambda one: one.urgency, reverse=True)
    order = {system: place for place, system in enumerate(found)}
    kept = sorted([*told, *others[: max(USUAL_ROWS - len(told), 0)]], key=lambda one: order[one.gap["decider"]])
    if not kept:
        return None
    left_out = len(told) + len(others) - len(kept)
    note = (
        f"The summary's figures, and other gaps whose {view.confidence} interval leaves out zero"
        + (f" (but for {left_out:,} more)" if left_out else "")
        + ". The p-value is for no gap at all. A gap is “shown” if it stands out among all of that system's "
        "comparisons, or stops the gate. Source: tables/rates.csv and tables/gaps.csv."
    )
    columns = ["System", "Measure", "Worse off", "Compared with", "Gap, in points", "p", "People, about"]
    return Table("Who is worse off", columns, [_harm_row(view, one) for one in kept], note, anchor=Anchor("harm"))


def _harm_row(view: AuditView, one: Shortfall) -> list[str | Cell]:
    def rate(share: Share) -> Cell:
        detail = f"{formats.shortened(share.group, 22)}\n{share.counts}"
        return Cell(formats.percent(share.value), detail, target=one.cases(share.group, one.measure.show))

    number, among, _ = count_people(view, one)
    gap = one.gap
    return [
        gap["decider"],
        Cell(one.measure.title, f"by {gap['attribute']}" if len(view.attributes) > 1 else ""),
        rate(one.worse),
        rate(one.better),
        cells.estimate(gap["value"], gap["low"], gap["high"], signed=False),
        Cell(cells.p_value(gap["p_value"]), _CERTAINTIES[one.certainty]),
        Cell(formats.count(number), among) if one.certainty else formats.DASH,
    ]


def pair_tables(view: AuditView) -> Iterator[Block]:
    note = (
        f"Percentage points or a ratio, with the {view.confidence} interval and the verdict. Pairs that are not listed "
        "are within the limit, unless the source counts them as unlisted."
    )
    for attribute, pairs in grouped(view.checks.of(PAIRS), lambda pair: pair.subject.attribute).items():
        title = f"Open gaps between other pairs of groups, by {attribute}"
        yield folded(anchored(pivot(title, pairs, cells.places(pairs), _pair, "pairs", note), "pairs", attribute))


def _pair(pair: Check[Gap]) -> Cell:
    return cells.ratio(pair) if METRICS[pair.subject.metric].is_ratio else _gap(pair)


def refusals_section(view: AuditView) -> Section | None:
    """How many times as often a group is refused. Where refusals are rare, no gap in points shows it."""
    name = UNFAVOURABLE_RATIO.name
    if not (ratios := about(view.checks.of(GAPS), metric=name)):
        return None

    def refused(gap: Check[Gap]) -> Cell:
        decider, attribute, *groups = gap.subject[:4]
        rates = (view.rate(decider, attribute, group, FAVOURABLE_RATE.name) for group in groups)
        own, other = (formats.percent(None if rate["value"] is None else 1 - rate["value"]) for rate in rates)
        return Cell(own, f"against {other}")

    text = (
        "Refusals of 12% against 4% are only 8 points apart, and yet three times as frequent. The limit for this ratio "
        f"is {ratios[0].limit:g}. It takes no account of labels or of credit factors."
    )
    note = f"The ratio has its {view.confidence} interval and its verdict."
    tables = []
    for attribute in view.attributes:
        own = about(ratios, attribute=attribute)
        columns: Columns[Check[Gap]] = {**cells.places(own), "Unfavourable decisions": refused, "Ratio": cells.ratio}
        table = listing(f"Ratio of unfavourable rates by {attribute}", own, columns, "gaps", note)
        tables.append(folded(anchored(table, name, attribute), always=not with_verdict(own, "breach")))
    return Section("How often each group is refused", [Paragraph(text), *tables])
