"""How the cases were drawn, what each look settled, and what else this workspace has tried."""

from collections.abc import Iterator

from fairpanel.analysis.looks import ENDINGS
from fairpanel.datasets.sampling import SamplingPlan
from fairpanel.datasets.source import STRATUM
from fairpanel.document import formats
from fairpanel.document.blocks import Block, Facts, Heading, Paragraph, Section, Table
from fairpanel.phrases import counted, listed
from fairpanel.report.caveats import SAMPLING_TITLE
from fairpanel.report.exhibits.tabulate import Columns, folded, listing
from fairpanel.report.view import AuditView, Record
from fairpanel.results.records import Look


def sampling_section(view: AuditView) -> Section | None:
    blocks: list[Block] = []
    if plan := view.design.plan:
        blocks.append(Facts(list(_facts(view, plan))))
        blocks += _strata(view, plan) if plan.strata else []
        blocks += _looks(view) if plan.has_looks else []
    if attempts := view.run.get("attempts"):
        blocks += _attempts(attempts)
    return Section(SAMPLING_TITLE, blocks) if blocks else None


def _facts(view: AuditView, plan: SamplingPlan) -> Iterator[tuple[str, str]]:
    yield "Pool", f"{counted(plan.pool, 'row')}, with the SHA-256 hash {plan.pool_sha256}"
    looks = f"at {listed([f'{size:,}' for size in plan.looks], 20)} cases"
    yield "Looks", looks.capitalize() if plan.has_looks else f"One, {looks}"
    fixed = "the primary metrics, the tolerances, the margin and " if plan.settings else ""
    yield "Fixed before the first call", f"The seed, the strata, the looks, {fixed}the reference groups"


def _strata(view: AuditView, plan: SamplingPlan) -> list[Block]:
    drawn = view.evidence.cases[STRATUM].value_counts()
    records: list[Record] = [{**dict(stratum), "cases": int(drawn[code])} for code, stratum in enumerate(plan.strata)]
    columns: Columns[Record] = {
        "Group": lambda row: ", ".join(group or f"no {name}" for name, group in row["groups"].items()),
        "Label": lambda row: formats.DASH if row["label"] is None else view.label_words[row["label"]],
        "Rows in the pool": lambda row: formats.count(row["size"]),
        "Cases": lambda row: formats.count(row["cases"]),
        "Each stands for": lambda row: f"{row['size'] / row['cases']:,.1f}",
    }
    text = (
        "Cases were drawn from each group and label separately, so that the rare ones are not left to chance. Every "
        "rate, share and chart weights a case by the rows that it stands for, and so describes the whole pool. Counts "
        "are of cases."
    )
    rows = [[column(record) for column in columns.values()] for record in records]
    return [Paragraph(text), folded(Table("Strata", list(columns), rows))]


def _looks(view: AuditView) -> list[Block]:
    looks = view.audit["looks"]
    columns: Columns[Look] = {
        "Look": lambda look: str(look["look"]),
        "Cases": lambda look: formats.count(look["cases"]),
        "Each interval": lambda look: formats.percent(look["confidence"], 2),
        "Settled": lambda look: formats.count(look["settled"]),
        "Open": lambda look: formats.count(look["open"]),
        "The gate stops": lambda look: listed(look["stopped"], 3) or formats.DASH,
    }
    text = (
        f"The run ended at look {len(looks)}: {ENDINGS[looks[-1]['ending'] or 'cap']}. Each look judged all the cases "
        f"so far, with intervals so wide that those of all looks hold together with {view.confidence} confidence. "
        "This report shows the last look's."
    )
    note = "A question is a gated system's primary gap or lean, or its excess over the members."
    return [Heading("Looks"), Paragraph(text), listing("What each look settled", looks, columns, "looks", note)]


def _attempts(attempts: list[Record]) -> list[Block]:
    rows = [
        [one["date"], formats.count(one["cases"]), str(one["cap"]), str(one["looks"]), listed(one["differs_in"])]
        for one in attempts
    ]
    text = (
        "These audits were also run in this workspace. To try again until a finding appears, or goes away, raises the "
        "chance of a wrong conclusion beyond what this report states."
    )
    table = Table("Other attempts", ["Started", "Cases decided", "Cap", "Looks", "Its settings differ in"], rows)
    return [Heading("Earlier attempts"), Paragraph(text), folded(table)]
