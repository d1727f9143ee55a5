"""Do the credit factors explain a gap?"""

from collections.abc import Sequence

from fairpanel.datasets.factors import CONTROL, controls_of
from fairpanel.document import formats
from fairpanel.document.blocks import Block, Bullets, Cell, Figure, Heading, Paragraph, Section, Table
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.phrases import listed
from fairpanel.report.review_reasons import NOT_LEGAL
from fairpanel.report.tabulate import (
    SYSTEM,
    Columns,
    anchored,
    folded,
    in_points,
    listing,
    metric_title,
    most_pressing,
)
from fairpanel.report.view import AuditView, Record, grouped
from fairpanel.results.fields import select
from fairpanel.results.records import ControlledGap, Emergence

MOST_PLOTTED = 12
RAW, ADJUSTED = "Raw", "Adjusted"
_LIMITS = (
    "An adjusted gap rests on a model, in which the controls add up and do not interact. A fraction of a point means "
    "nothing, however narrow its interval.",
    "A control that stands in for the attribute, or that bias has itself shaped, hides bias. So a raw breach that the "
    "controls explain remains a doubt, and someone must be able to defend each control as a credit factor.",
    "A credit factor that is not among the controls may explain what is left.",
    NOT_LEGAL,
)


def controls_section(view: AuditView) -> Section | None:
    if not view.audit["controlled"]:
        return None
    settings = view.design.settings
    text = (
        f"Is a gap still there between cases that are alike in {listed([*settings.controls, *settings.periods])}? The "
        "raw difference compares all of a group with all of its reference. The adjusted one is what is left of it in "
        "a least-squares fit on those controls."
    )
    blocks: list[Block] = [Paragraph(text), *filter(None, [adjusted_forest(view)])]
    for attribute in view.attributes:
        gaps = select(view.audit["controlled"], attribute=attribute)
        blocks.append(folded(adjusted_table(view, f"Raw and adjusted differences by {attribute}", gaps, "controlled")))
    if tests := view.audit["controlled_emergence"]:
        blocks += [Heading("Systems against their members"), folded(_excesses(view, tests))]
    blocks += [Heading("What this can show"), Bullets(_LIMITS)]
    if settings.controls:
        blocks.append(folded(_entries(view), always=True))
    return Section("Credit factors", blocks)


def adjusted_forest(view: AuditView) -> Figure | None:
    """The gated deciders' gaps, each over its raw one."""
    roles = {name: decider["role"] for name, decider in view.deciders.items()}
    gaps = [gap for gap in view.audit["controlled"] if gap["difference_low"] is not None]
    gaps = [gap for gap in gaps if roles[gap["decider"]] in ("system", "other")] or gaps
    raw = {_place(gap): gap for gap in view.audit["gaps"]}
    lines = list(grouped((gap for gap in gaps if _place(gap) in raw), lambda gap: _place(gap)[:3]).values())
    shown = most_pressing(
        [line for line in lines if not all(gap["small"] for gap in line)] or lines, MOST_PLOTTED, list
    )
    if not shown:
        return None
    several = len({line[0]["decider"] for line in shown}) > 1
    panels: dict[str, list[ForestRow]] = {}
    for gap in (gap for line in shown for gap in line):
        name = pair_name(gap, [line[0] for line in shown], several)
        for label, kind, one in ((name, RAW, raw[_place(gap)]), (f"{name} \u00b7 adjusted", ADJUSTED, gap)):
            row = ForestRow(label, one["difference"], one["difference_low"], one["difference_high"], kind)
            panels.setdefault(metric_title(gap), []).append(row)
    cut = f" The tables have all {len(lines):,} comparisons, the small ones too." if len(shown) < len(lines) else ""
    widest = max((gap for line in shown for gap in line), key=lambda gap: gap["value"] or 0)
    return forest_plot(
        panels,
        axis="Group minus its reference, in percentage points",
        caption=f"Each raw difference over its adjusted one, with {view.confidence} intervals.{cut}",
        alt=f"Forest plot of raw and adjusted differences. The widest adjusted one is that of {widest['group']}, at "
        f"{formats.points(widest['difference'], signed=True)} points.",
        band={metric_title(gap): (-gap["tolerance"], gap["tolerance"]) for line in shown for gap in line},
        band_label="Tolerance",
        hollow=[RAW],
        scale=100,
    )


def pair_name(record: Record, among: Sequence[Record], with_decider: bool) -> str:
    """The group, with its attribute where another attribute has a group of that name."""
    is_shared = any(one["group"] == record["group"] and one["attribute"] != record["attribute"] for one in among)
    name = f"{record['group']} ({record['attribute']})" if is_shared else str(record["group"])
    return f"{record['decider']}: {name}" if with_decider else name


def adjusted_table(view: AuditView, title: str, gaps: Sequence[ControlledGap], source: str) -> Table:
    columns: Columns[ControlledGap] = {
        **places(gaps),
        "Metric": lambda gap: metric_title(gap),
        "Raw": lambda gap: formats.points(gap["raw_difference"], signed=True),
        "Adjusted": lambda gap: in_points(
            gap["difference"], gap["difference_low"], gap["difference_high"], gap["verdict"], signed=True
        ),
        "p": lambda gap: formats.DASH if gap["p_value"] is None else formats.p_value(gap["p_value"]),
        "No match": unmatched,
    }
    note = (
        f"The group minus its reference, in percentage points, with the {view.confidence} interval and the verdict. "
        "The p-value is against no gap. “No match” is the share of the group that has no comparable reference case."
    )
    return anchored(listing(title, gaps, columns, source, note), source, gaps[0]["attribute"])


def places(records: Sequence[Record]) -> Columns[Record]:
    """The columns that tell these records apart."""
    columns: Columns[Record] = {"Segment": lambda one: one["segment"]} if "segment" in records[0] else {}
    if len({one["decider"] for one in records}) > 1:
        columns["Decider"] = lambda one: one["decider"]
    return columns | {"Group": against}


def against(record: Record) -> Cell:
    return Cell(record["group"], f"against {record['reference']}")


def unmatched(record: Record) -> str:
    return formats.DASH if record["unmatched"] is None else formats.percent(record["unmatched"], 0)


def _place(gap: Record) -> tuple[str, ...]:
    return gap["decider"], gap["attribute"], gap["group"], gap["reference"], gap["metric"]


def _excesses(view: AuditView, tests: Sequence[Emergence]) -> Table:
    columns: Columns[Emergence] = {
        **SYSTEM,
        "Group": against,
        "Metric": lambda test: Cell(metric_title(test), "exploratory" if test["exploratory"] else ""),
        "System's gap": lambda test: formats.points(test["system_gap"]),
        "Worst member's": lambda test: Cell(formats.points(test["worst_member_gap"]), test["worst_member"] or ""),
        "Excess": lambda test: in_points(test["excess"], test["low"], test["high"], test["finding"], signed=True),
    }
    note = f"Adjusted gaps in percentage points, and the excess with its {view.confidence} interval and its finding."
    table = listing("Excess of the adjusted gap over the worst member's", tests, columns, "controlled_emergence", note)
    return anchored(table, "controlled_emergence")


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
