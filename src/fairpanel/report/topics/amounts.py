"""Do the groups get different limits, prices or scores?"""

from collections.abc import Iterator, Sequence

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Cell, Figure, Heading, Link, Paragraph, Section, Table
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.document.formats import interval, number, percent
from fairpanel.phrases import a_few, counted, listed
from fairpanel.report.forests import ADJUSTED_MARK, MOST_PLOTTED, RAW_MARK, pair_name
from fairpanel.report.tabulate import (
    SYSTEM,
    TONES,
    Columns,
    against,
    anchored,
    folded,
    listing,
    most_pressing,
    places,
    unmatched,
)
from fairpanel.report.topic import Conclusion, Focus, Step, Topic, Urgency
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import (
    MOST_SPELLED_OUT,
    NOT_LEGAL,
    Answer,
    both_sides,
    caveat,
    framed,
    in_quotes,
    joined,
    none_beyond,
    with_verdict,
    worse_off,
)
from fairpanel.results.check import Check
from fairpanel.results.fields import Figure as Value
from fairpanel.results.fields import select
from fairpanel.results.kinds import AMOUNTS, CONTROLLED_AMOUNTS
from fairpanel.results.records import Amount, AmountEmergence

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


def amount_text(value: float | None, deviation: float | None, *, signed: bool = False) -> str:
    """With about three digits of the amount's standard deviation."""
    return number(value, _digits(deviation), signed=signed)


def _digits(deviation: float | None) -> int:
    return next((digits for digits in range(6) if (deviation or 1) * 10**digits >= 100), 6)


def amount_harm(view: AuditView, check: Check[Amount]) -> str:
    gap, better = check.record, both_sides(check)[1]
    if check.subject.adjusted:
        size = amount_text(abs(gap["difference"] or 0), gap["deviation"])
        return f"their {gap['amount']} differs by {size} from that of {better}"
    means = [amount_text(mean, gap["deviation"]) for mean in (gap["mean"], gap["reference_mean"])]
    own, other = means if check.worse_off == gap["group"] else reversed(means)
    return f"their mean {gap['amount']} is {own}, against {other} for {better}, over {gap['cases']:,} cases"


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    said = []
    for name, own in grouped(view.gated(*TOPIC.kinds), lambda check: check.subject.metric).items():
        for check in (breaches := with_verdict(own, "breach"))[:MOST_SPELLED_OUT]:
            opening = f'"{check.subject.decider}" is beyond the tolerance on {name}.'
            said.append(joined(opening, amount_in_words(view, check), caveat(view, check)))
        if not breaches:
            raw = [check for check in own if check.kind is AMOUNTS]
            said.append(f"Of {counted(len(raw), 'gap')} in {name}, {none_beyond(raw)}.")
    yield Conclusion(TOPIC.name, said)


def _unchecked(view: ResultView) -> Iterator[str]:
    systems = [opinion.system for opinion in view.opinions]
    for name in view.design.settings.amounts:
        tested = {test["system"] for test in select(view.audit["amount_emergence"], amount=name)}
        given = {one["decider"] for one in select(view.audit["amounts"], amount=name)}
        if lacking := in_quotes(system for system in systems if system not in given):
            yield f"The {name} of {a_few(lacking)}, which gave none."
        if view.audit["emergence"] and (alone := in_quotes(system for system in systems if system in given - tested)):
            yield f"Emergent bias in the {name} of {a_few(alone)}, since not every member gave one."


def _steps(view: AuditView, focus: Focus) -> Iterator[Step]:
    amounts = grouped(select(view.audit["amounts"], decider=focus.system), lambda gap: gap["amount"])
    if lacking := [name for name, gaps in amounts.items() if not any(gap["cases"] for gap in gaps)]:
        gist = f"Record its {listed(lacking)} for each case, and audit again: it gave none."
        yield Step(Urgency.SUPPLY, Answer(gist, links=[Link(Anchor("amounts"))]))


def _section(view: AuditView) -> Section | None:
    if not view.audit["amounts"]:
        return None
    blocks: list[Block] = [Paragraph(_INTRODUCTION), *filter(None, [amounts_forest(view)])]
    for name, way in view.design.settings.amounts.items():
        blocks.append(Heading(f"{name}, where {way} is favourable"))
        for source, kind in (("amounts", "Raw"), ("controlled_amounts", "Adjusted")):
            if gaps := select(view.audit["amounts" if kind == "Raw" else "controlled_amounts"], amount=name):
                blocks.append(folded(amounts_table(view, f"{kind} differences in {name}", gaps, source)))
        if tests := select(view.audit["amount_emergence"], amount=name):
            blocks.append(folded(_excesses(view, name, tests)))
    return Section("Amounts", [*blocks, Paragraph(NOT_LEGAL, small=True)])


def amounts_forest(view: AuditView) -> Figure | None:
    every = [(RAW_MARK, gap) for gap in view.audit["amounts"]] + [
        (ADJUSTED_MARK, gap) for gap in view.audit["controlled_amounts"]
    ]
    drawn = (entry for entry in every if entry[1]["low"] is not None)
    lines = list(grouped(drawn, lambda entry: (entry[1]["decider"], entry[1]["attribute"], entry[1]["group"])).values())
    shown = most_pressing(lines, MOST_PLOTTED, lambda line: [gap for _, gap in line])
    if not shown:
        return None
    gaps = [gap for line in shown for _, gap in line]
    several, panels = len({gap["decider"] for gap in gaps}) > 1, dict[str, list[ForestRow]]()
    for kind, gap in (entry for line in shown for entry in line):
        name = pair_name(gap, gaps, several) + (" \u00b7 adjusted" if kind == ADJUSTED_MARK else "")
        panels.setdefault(gap["amount"], []).append(ForestRow(name, gap["standardised"], gap["low"], gap["high"], kind))
    widest = max(gaps, key=lambda gap: abs(gap["standardised"] or 0))
    cut = f" These are the {len(shown)} most pressing of {len(lines):,} comparisons." if len(shown) < len(lines) else ""
    return forest_plot(
        panels,
        axis="Group minus its reference, in standard deviations",
        caption=f"Standardised differences, with {view.confidence} intervals.{cut}",
        alt=f"Forest plot of standardised differences. Furthest from zero is {widest['amount']} for {widest['group']}, "
        f"at {formats.number(widest['standardised'], 2, signed=True)}.",
        band=(-widest["tolerance"], widest["tolerance"]),
        band_label="Tolerance",
        hollow=[RAW_MARK] if view.audit["controlled_amounts"] else [],
    )


def amounts_table(view: AuditView, title: str, gaps: Sequence[Amount], source: str) -> Table:
    columns: Columns[Amount] = {**places(gaps), "Cases in both": lambda gap: formats.count(gap["cases"])}
    if "unmatched" in gaps[0]:
        columns["No match"] = unmatched
    else:
        columns["Mean"] = lambda gap: Cell(
            amount_text(gap["mean"], gap["deviation"]),
            f"against {amount_text(gap['reference_mean'], gap['deviation'])}",
        )
    columns["Difference"] = _difference
    columns["Standardised"] = lambda gap: _standardised(gap["standardised"], gap["low"], gap["high"], gap["verdict"])
    note = f"The group minus its reference, with the {view.confidence} interval. The limit is {gaps[0]['tolerance']:g}."
    return anchored(listing(title, gaps, columns, source, note), source, title)


def _difference(gap: Amount) -> Cell:
    span = formats.interval(gap["difference_low"], gap["difference_high"], _digits(gap["deviation"]), signed=True)
    return Cell(
        amount_text(gap["difference"], gap["deviation"], signed=True), "" if gap["difference"] is None else span
    )


def _standardised(value: Value, low: Value, high: Value, word: str) -> Cell:
    if value is None:
        return Cell(formats.UNDEFINED)
    span = formats.interval(low, high, 2, signed=True)
    return Cell(formats.number(value, 2, signed=True), f"{span}\n{word}", TONES.get(word))


def _excesses(view: AuditView, name: str, tests: Sequence[AmountEmergence]) -> Table:
    columns: Columns[AmountEmergence] = {
        **SYSTEM,
        "Group": against,
        "Gap": lambda test: "adjusted" if test["controlled"] else "raw",
        "System's": lambda test: formats.number(test["system_gap"], 2),
        "Worst member's": lambda test: Cell(formats.number(test["worst_member_gap"], 2), test["worst_member"] or ""),
        "Excess": lambda test: _standardised(test["excess"], test["low"], test["high"], test["finding"]),
    }
    note = (
        f"In standard deviations, on the cases to which both gave an amount, with the {view.confidence} interval and "
        f"the finding. The margin is {2 * view.design.settings.margin:g}."
    )
    table = listing(f"Excess in {name} over the worst member", tests, columns, "amount_emergence", note)
    return anchored(table, "amount_emergence", name)


TOPIC: Topic[Amount] = Topic(
    "amounts_section",
    [AMOUNTS, CONTROLLED_AMOUNTS],
    ground=lambda check: f"a gap in {check.subject.metric} is beyond the limit",
    sentence=amount_in_words,
    harm=amount_harm,
    conclusions=_conclusions,
    unchecked=_unchecked,
    steps=_steps,
    section=_section,
)
