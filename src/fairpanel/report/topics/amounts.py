"""Do the groups get different limits, prices or scores?"""

from collections.abc import Sequence

from fairpanel.document import formats
from fairpanel.document.blocks import Block, Cell, Figure, Heading, Paragraph, Section, Table
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.report.review_reasons import NOT_LEGAL, amount_digits, amount_text
from fairpanel.report.tabulate import SYSTEM, TONES, Columns, anchored, folded, listing, most_pressing
from fairpanel.report.topics.controls import ADJUSTED, MOST_PLOTTED, RAW, against, pair_name, places, unmatched
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.fields import Figure as Value
from fairpanel.results.fields import select
from fairpanel.results.records import Amount, AmountEmergence

_INTRODUCTION = (
    "Equal approval rates can hide unequal terms. Each amount is compared among the cases that have one, so it says "
    "nothing of those that were refused without one. The verdict is on the standardised difference: the difference of "
    "the means over the standard deviation of that decider's amounts in the two groups."
)


def amounts_section(view: AuditView) -> Section | None:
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
    every = [(RAW, gap) for gap in view.audit["amounts"]] + [
        (ADJUSTED, gap) for gap in view.audit["controlled_amounts"]
    ]
    drawn = (entry for entry in every if entry[1]["low"] is not None)
    lines = list(grouped(drawn, lambda entry: (entry[1]["decider"], entry[1]["attribute"], entry[1]["group"])).values())
    shown = most_pressing(lines, MOST_PLOTTED, lambda line: [gap for _, gap in line])
    if not shown:
        return None
    gaps = [gap for line in shown for _, gap in line]
    several, panels = len({gap["decider"] for gap in gaps}) > 1, dict[str, list[ForestRow]]()
    for kind, gap in (entry for line in shown for entry in line):
        name = pair_name(gap, gaps, several) + (" \u00b7 adjusted" if kind == ADJUSTED else "")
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
        hollow=[RAW] if view.audit["controlled_amounts"] else [],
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
    span = formats.interval(gap["difference_low"], gap["difference_high"], amount_digits(gap["deviation"]), signed=True)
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
