"""The tables of each decider's rates and gaps, and of who is worse off."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, CaseFilter, Cell, Label, Show, Table
from fairpanel.fairness.metrics import IMPACT_RATIO, METRICS
from fairpanel.report.shortfalls import Certainty, Share, Shortfall, count_people, headlines, shortfalls
from fairpanel.report.tabulate import (
    DECIDER,
    MOST_ROWS,
    TONES,
    Columns,
    anchored,
    contrast,
    excerpted,
    folded,
    group_name,
    listing,
    metric_title,
    out_of,
    percent_cell,
    pivot,
    places,
    points_cell,
    with_remark,
    worse,
)
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.fields import select
from fairpanel.results.records import Gap, GroupRate, WidestGap

USUAL_ROWS = 10
_CERTAINTIES = {Certainty.SHOWN: "shown", Certainty.ALONE: "only alone", Certainty.CHANCE: "may be chance"}


def overall_rates(view: AuditView) -> Table:
    rates = select(view.audit["rates"], attribute=None)
    return pivot("Rates over all cases", rates, DECIDER, partial(_rate, view), "rates", _rates(view))


def attribute_tables(view: AuditView, attribute: str) -> list[Block]:
    records = select(view.audit["gaps"], attribute=attribute)
    gaps = [gap for gap in records if not METRICS[gap["metric"]].is_ratio]
    groups, group_column = contrast(gaps)
    note = f"Percentage points, with the {view.confidence} interval and the verdict."
    if view.method.audits_non_decisions:
        note += " Beneath are the group that is worse off, and the p-value for no gap at all."
    rows: Columns[Gap] = {**DECIDER, **group_column}
    blocks: list[Block] = []
    if primary := [gap for gap in gaps if gap["primary"]]:
        blocks += excerpted(f"Gaps by {groups}", primary, rows, _gap, "gaps", note, Anchor("primary_gaps", attribute))
    if others := [gap for gap in gaps if not gap["primary"]]:
        table = pivot(f"Gaps on exploratory metrics by {groups}", others, rows, _gap, "gaps", note)
        blocks.append(folded(table, always=True))
    if ratios := [gap for gap in records if METRICS[gap["metric"]].is_ratio]:
        screen = anchored(
            _screen(view, attribute, [gap for gap in ratios if gap["metric"] == IMPACT_RATIO.name]), "screen", attribute
        )
        blocks.append(folded(screen, always=IMPACT_RATIO.name not in view.audit["primary"] and len(view.deciders) > 1))
    if widest := select(view.audit["widest"], attribute=attribute):
        title = f"The widest pair of groups by {attribute}"
        blocks.append(
            folded(anchored(pivot(title, widest, DECIDER, _widest, "widest", note), "widest", attribute), always=True)
        )
    rates = select(view.audit["rates"], attribute=attribute)
    by_group: Columns[GroupRate] = {**DECIDER, "Group": lambda rate: group_name(rate["group"])}
    table = pivot(f"Rates and counts by {attribute}", rates, by_group, partial(_rate, view), "rates", _rates(view))
    blocks.append(folded(anchored(table, "rates", attribute), always=True))
    if open_gaps := [gap for gap in records if gap["primary"] and gap["cases_needed"] and not gap["small"]]:
        title = f"Cases needed to settle the inconclusive gaps by {attribute}"
        advice = "Rough totals, if more cases looked like these. A small group needs more of its own cases instead."
        needed = pivot(title, open_gaps, rows, _needed, "gaps", advice)
        blocks.append(folded(needed, always=True))
    return blocks


def _screen(view: AuditView, attribute: str, ratios: Sequence[Gap]) -> Table:
    """The ratio as measured stands against four fifths, and its verdict against the tolerance."""
    limit = f"{ratios[0]['tolerance']:g}"
    measured = {True: "below 0.8", False: "0.8 or more", None: formats.DASH}
    verdicts = {"breach": f"below {limit}", "within": f"{limit} or more", "undefined": "cannot be assessed"}
    columns: Columns[Gap] = {
        **DECIDER,
        "Group": lambda gap: gap["group"],
        "Set against": lambda gap: gap["reference"] or formats.DASH,
        metric_title(ratios[0]): lambda gap: Cell(
            formats.number(gap["value"]), _ratio_interval(gap), target=_cases(gap)
        ),
        "Ratio as measured": lambda gap: measured[gap["below_four_fifths"]],
        "Allowing for chance": lambda gap: Cell(
            verdicts.get(gap["verdict"], gap["verdict"]), tone=TONES[gap["verdict"]]
        ),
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


def _ratio_interval(gap: Gap) -> str:
    return "" if gap["value"] is None else formats.interval(gap["low"], gap["high"])


def _rates(view: AuditView) -> str:
    return f"Each rate with its {view.confidence} interval and its counts."


def _rate(view: AuditView, rate: GroupRate) -> Cell:
    """It leads to the cases that it counts, where the browser has a filter for them."""
    cell = percent_cell(rate["value"], rate["low"], rate["high"], out_of(rate["numerator"], rate["denominator"]))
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


def _gap(gap: Gap) -> Cell:
    if gap["value"] is None:
        return _judged(gap)
    p = "" if gap["p_value"] is None else f"p {formats.p_value(gap['p_value'])}"
    return replace(with_remark(_judged(gap), ", ".join(filter(None, [worse(gap["worse_off"]), p]))), target=_cases(gap))


def _judged(gap: Gap | WidestGap) -> Cell:
    return points_cell(gap["value"], gap["low"], gap["high"], gap["verdict"])


def _widest(pair: WidestGap) -> Cell:
    cell = _judged(pair)
    if pair["value"] is None or pair["group"] is None or pair["reference"] is None:
        return cell
    ends = f"low: {formats.shortened(pair['group'], 16)}\nhigh: {formats.shortened(pair['reference'], 16)}"
    return Cell(cell.text, f"{cell.detail}\n{ends}", cell.tone)


def _needed(gap: Gap) -> str:
    return formats.count(gap["cases_needed"])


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
        points_cell(gap["value"], gap["low"], gap["high"]),
        Cell(formats.DASH if gap["p_value"] is None else formats.p_value(gap["p_value"]), _CERTAINTIES[one.certainty]),
        Cell(formats.count(number), among) if one.certainty else formats.DASH,
    ]


def pair_tables(view: AuditView) -> Iterator[Block]:
    note = (
        f"Percentage points, with the {view.confidence} interval and the verdict. Pairs that are not listed are within "
        "the limit, unless the source counts them as unlisted."
    )
    for attribute, pairs in grouped(view.audit["pairs"], lambda pair: pair["attribute"]).items():
        table = pivot(
            f"Open gaps between other pairs of groups, by {attribute}", pairs, places(pairs), _gap, "pairs", note
        )
        yield folded(anchored(table, "pairs", attribute))
