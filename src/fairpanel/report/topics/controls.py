"""Do the credit factors explain a gap?"""

from collections.abc import Iterator, Sequence

from fairpanel.datasets.factors import CONTROL, controls_of
from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Bullets, Figure, Heading, Link, Paragraph, Section, Table
from fairpanel.document.formats import in_points
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import counted, listed
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.excess_tables import excess_table
from fairpanel.report.exhibits.forests import MOST_PLOTTED, by_pair, paired_forest, without_baselines
from fairpanel.report.exhibits.tabulate import Columns, about, anchored, folded, listing, metric_title, most_pressing
from fairpanel.report.topics.amounts import amount_text
from fairpanel.report.topics.topic import Conclusion, Topic, tally
from fairpanel.report.view import AuditView, Record, ResultView
from fairpanel.report.words import (
    Answer,
    between,
    framed,
    in_quotes,
    joined,
    worse_off,
)
from fairpanel.results.check import Check, is_of
from fairpanel.results.kinds import ADJUSTED, CONTROLLED, CONTROLLED_EMERGENCE, CONTROLLED_SEGMENTS, GAPS
from fairpanel.results.records import ControlledAmount, ControlledGap, Gap

_LIMITS = (
    "An adjusted gap rests on a model, in which the controls add up and do not interact. A fraction of a point means "
    "nothing, however narrow its interval.",
    "A control that stands in for the attribute, or that bias has itself shaped, hides bias. So a raw breach that the "
    "controls explain is cleared only once a person has given a reason for each of them.",
    "A credit factor that is not among the controls may explain what is left.",
)


def rate_in_words(view: ResultView, check: Check[object]) -> str:
    subject, metric = check.subject, METRICS[check.subject.metric]
    if check.value is None:
        return framed(check, None)
    if metric.is_ratio:
        what = f'the {metric.title} of "{subject.group}" to "{subject.reference}"'
        return framed(check, f"{what} is {check.value:.2f}, and the limit is {check.limit:g}.")
    raw = check.record["raw_difference"] if is_of(check, CONTROLLED, CONTROLLED_SEGMENTS) else None
    words = f"the gap in {between(check)} is {in_points(check.value)}, and the limit is {in_points(check.limit)}."
    way = " the other way" if (raw or 0) * (check.signed.value or 0) < 0 else ""
    before = None if raw is None else f"The raw gap is {in_points(abs(raw))}{way}."
    return framed(check, joined(words, worse_off(check), before))


def given_by_controls(check: Check[object]) -> str | None:
    """In place of an adjusted gap that is undefined because the controls give the outcome."""
    if not (is_of(check, *ADJUSTED.values()) and check.record["given_by"]):
        return None
    names, departures = listed(in_quotes(check.record["given_by"])), check.record["departures"]
    groups = f'"{check.subject.group}" and "{check.subject.reference}"'
    if check.kind.measure == "amount":
        return f"The {check.subject.metric} of {groups} follows from {names} alone, so nothing is left to measure."
    but = f"all but {counted(departures, 'decision')}" if departures else "every decision"
    so = "like cases cannot be compared" if departures else "nothing is left to measure"
    return f"One threshold on {names} gives {but}, for {groups} alike, so {so}."


def recorded_decisions(view: ResultView) -> Iterator[str]:
    """The warning that goes with each control whose threshold gives the decisions."""
    checks = view.checks.of(CONTROLLED, CONTROLLED_SEGMENTS)
    for name in dict.fromkeys(
        name for check in checks if check in view.rulings for name in check.record["given_by"] or ()
    ):
        yield f'One threshold on "{name}" gives the decisions. A column that records the decision would look the same.'


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    """Failing a breach, it tells what is left of the raw gap that goes furthest against a group."""

    def raw_harm(gap: Check[ControlledGap]) -> tuple[bool, float]:
        harm = METRICS[gap.subject.metric].harm(view.design.favourable)
        return not gap.record["small"], harm * (gap.record["raw_difference"] or 0)

    systems = {opinion.system for opinion in view.pressing_opinions}
    gaps = [gap for gap in view.checks.of(CONTROLLED) if gap.subject.decider in systems]
    widest = sorted((gap for gap in gaps if gap.low is not None), key=raw_harm)[-1:]
    said = tally(view, gaps, "with the controls allowed for", rate_in_words, widest)
    yield Conclusion("controls", [*recorded_decisions(view), *said])


def _unchecked(view: ResultView) -> Iterator[str]:
    if controls := view.design.settings.controls:
        yield f"Whether {listed(controls)} may fairly be allowed for, and any other credit factor."
        yield "A penalty on only some of the like cases, or one that a favour to others of the group cancels."
    yield from (f"What the control holds. {warning}" for warning in recorded_decisions(view))


def credit_factors(view: ResultView, check: Check[object]) -> list[Answer]:
    """Whether the controls explain this gap, for page one."""
    controls, segments = view.design.settings.controls, list(view.design.settings.periods)
    if check.kind.measure == "lean":
        return []
    if not (controls or (segments and not check.subject.segment)):
        return [Answer("Credit factors, such as income, were not allowed for.")]
    subject = "Credit factors" if controls else f"Differences in {listed(segments)}"
    kind, attribute = ADJUSTED.get(check.kind, check.kind), check.subject.attribute
    links = [Link(Anchor("steps") if view.step else Anchor(kind.source, attribute if kind is CONTROLLED else None))]
    after = check if is_of(check, *ADJUSTED.values()) else next(iter(view.checks.adjusted(check)), None)
    if check.kind.use == "screen" and check.subject.adjusted:
        return [Answer(f"{subject} are already allowed for.", links=links)]
    if after and after.record["given_by"]:
        gist = f"It follows from {listed(after.record['given_by'])} alone, unless that only records what was decided."
        return [Answer(gist, links=links)]
    if after is None or after.low is None:
        return [Answer(f"{subject} could not be allowed for here.", links=links)]
    return [Answer(f"{subject} {_what_controls_do(after.record)}.", links=links)]


def _what_controls_do(gap: ControlledGap | ControlledAmount) -> str:
    raw, left = gap["raw_difference"] or 0, gap["difference"] or 0
    low, high = gap["difference_low"] or 0, gap["difference_high"] or 0
    is_clear, is_halved, is_turned = low * high > 0, abs(left) < abs(raw) / 2, raw * left < 0
    is_narrowed = abs(left) < abs(raw) and not low <= raw <= high
    if is_narrowed and not gap["explains"] and gap["verdict"] != "breach":
        verdict = "narrow it, but that cannot be relied on"
    elif is_clear:
        verdict = "reverse it" if is_turned else "explain only part of it" if is_halved else "do not explain it"
    else:
        verdict = "may explain it" if is_halved or is_turned else "neither explain it nor confirm it"
    before = _size(gap, raw) + ("" if "deviation" in gap else " percentage points")
    change = f"between similar files, a difference of {before} becomes {_size(gap, left)}"
    way = " the other way" if is_turned else ""
    return f"{verdict}: {change}{way}" + ("" if is_clear else ", and what is left could be chance")


def _size(gap: Record, difference: float) -> str:
    return amount_text(abs(difference), gap["deviation"]) if "deviation" in gap else formats.points(abs(difference))


def _section(view: AuditView) -> Section | None:
    if not view.audit["controlled"]:
        return None
    settings = view.design.settings
    text = (
        f"Is a gap still there between cases that are alike in {listed(view.allowed_for)}? The "
        "raw difference compares all of a group with all of its reference. The adjusted one is what is left of it in "
        "a least-squares fit on those controls."
    )
    blocks: list[Block] = [Paragraph(text), *filter(None, [adjusted_forest(view)])]
    for attribute in view.attributes:
        gaps = about(view.checks.of(CONTROLLED), attribute=attribute)
        blocks.append(folded(adjusted_table(view, f"Raw and adjusted differences by {attribute}", gaps)))
    if tests := view.checks.of(CONTROLLED_EMERGENCE):
        table = excess_table(view, "Excess of the adjusted gap over the worst member's", tests)
        blocks += [Heading("Systems against their members"), folded(anchored(table, "controlled_emergence"))]
    blocks += [Heading("What this can show"), Bullets(_LIMITS)]
    if settings.controls:
        blocks.append(folded(_entries(view), always=True))
    return Section("Credit factors", blocks)


def adjusted_forest(view: AuditView) -> Figure | None:
    """The gated deciders' gaps, each under its raw one. Small groups are drawn only if there are no others."""
    gaps = without_baselines(view, [gap for gap in view.checks.of(CONTROLLED) if gap.signed.low is not None])
    raw = {gap.subject._replace(adjusted=True): gap for gap in view.checks.of(GAPS)}
    lines = by_pair(gap for gap in gaps if gap.subject in raw)
    large = [line for line in lines if not all(gap.record["small"] for gap in line)]
    shown = (gap for line in most_pressing(large or lines, MOST_PLOTTED, list) for gap in line)
    both = [one for gap in shown for one in (raw[gap.subject], gap)]
    return paired_forest(view, both, "Each raw difference over its adjusted one", len(lines))


def adjusted_table(view: AuditView, title: str, gaps: Sequence[Check[ControlledGap]]) -> Table:
    columns: Columns[Check[ControlledGap]] = {
        **cells.places(gaps),
        "Metric": metric_title,
        "Raw": lambda gap: formats.points(gap.record["raw_difference"], signed=True),
        "Adjusted": cells.difference,
        "p": lambda gap: cells.p_value(gap.record["p_value"]),
        "No match": lambda gap: cells.unmatched(gap.record),
    }
    note = (
        f"The group minus its reference, in percentage points, with the {view.confidence} interval and the verdict. "
        "The p-value is against no gap. “No match” is the share of the group that has no comparable reference case."
    )
    source = gaps[0].kind.source
    return anchored(listing(title, gaps, columns, source, note), source, gaps[0].subject.attribute)


def _entries(view: AuditView) -> Table:
    cases, rows = view.evidence.cases, []
    for control in controls_of(cases, view.design.settings):
        column = cases[CONTROL.format(control.name)]
        form = f"a category with {column.nunique():,} values" if control.is_category else "a line that may bend"
        rows.append([control.name, form, formats.count(column.isna().sum())])
    note = (
        "A line may bend at its fifths, and is flat beyond its first and last hundredth. Missing is a value of its own."
    )
    return Table("How each control enters the fit", ["Control", "As", "Cases without it"], rows, note)


TOPIC = Topic[Gap](
    "controls",
    [CONTROLLED],
    ground=lambda check: "it treats groups differently even where their files are similar",
    sentence=rate_in_words,
    conclusions=_conclusions,
    unchecked=_unchecked,
    section=_section,
)
