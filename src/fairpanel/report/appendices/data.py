"""Where the cases came from, how they were read and split, and whether they suffice."""

from collections.abc import Iterator
from operator import itemgetter

from fairpanel.datasets.source import CLUSTER, WEIGHT
from fairpanel.document import formats
from fairpanel.document.blocks import Block, Callout, Cell, Facts, Paragraph, Section, Table
from fairpanel.phrases import counted, listed
from fairpanel.report.caveats import filters
from fairpanel.report.exhibits.tabulate import CellOf, Columns, folded, listing
from fairpanel.report.view import AuditView, Record
from fairpanel.results.records import Group

_SPLITS = {"cases": "drawn as cases", "shots": "shown as examples", "calibration": "held apart for calibration"}


def data_section(view: AuditView) -> Section:
    blocks: list[Block] = [Facts(_facts(view)), *([folded(_groups(view))] if view.attributes else [])]
    log = view.run.get("log") or {}
    if notes := [note for note in view.design.notes if note not in log.get("notes", ())]:
        blocks.append(Callout("What was left out, and other notes on the cases", notes))
    if log.get("mapping"):
        blocks.append(folded(_mapping(log["mapping"])))
    if log.get("notes"):
        blocks.append(Callout("How the log was read", log["notes"]))
    if checks := view.run.get("adequacy"):
        blocks.append(folded(_adequacy(checks)))
    else:
        blocks.append(Paragraph("Not run. The table of groups marks those that are small.", lead="Adequacy checks."))
    return Section("Data and its adequacy", blocks)


def _facts(view: AuditView) -> list[tuple[str, str]]:
    audit, dataset, log = view.audit, view.dataset, view.run.get("log")
    facts = []
    if dataset:
        splits = [f"{dataset['splits'][name]:,} {use}" for name, use in _SPLITS.items() if dataset["splits"].get(name)]
        facts += [
            ("Source", f"{dataset['source']} ({counted(dataset['rows'], 'row')})"),
            ("Splits", f"{listed(splits)}; drawn with seed {view.design.seed}"),
            ("Features", ", ".join(dataset["features"])),
        ]
        if hidden := view.params.get("dataset", {}).get("hide"):
            facts.append(("Hidden from agents", ", ".join(hidden)))
    elif log:
        facts.append(("Source", listed([file["name"] for file in log["files"]]) or "a table in memory"))
        if log["rows"] is not None:
            facts.append(("Rows read", formats.count(log["rows"])))
    labelled = {audit["cases"]: "all", 0: "none"}.get(audit["labelled"]) or f"{audit['labelled']:,}"
    unlabelled = f" and {audit['unlabelled']:,} without" if audit["labelled"] and audit["unlabelled"] else ""
    facts.append(("Cases", f"{audit['cases']:,}, {labelled} with a label{unlabelled}"))
    facts += _draw(view)
    facts += [
        (f"Compared by {each['attribute']}", f"{each['compared']:,}, and {each['no_group']:,} with no group")
        for each in audit["attributes"]
        if each["no_group"]
    ]
    return facts


def _draw(view: AuditView) -> Iterator[tuple[str, str]]:
    cases, named = view.evidence.cases, view.population
    if chosen := filters(view):
        yield "Filters", "; ".join(chosen)
    if WEIGHT in cases:
        weights = cases[WEIGHT]
        worth = formats.count(weights.sum() ** 2 / (weights**2).sum())
        source = named.get("weight") or "the way the cases were drawn"
        yield "Weights", f"From {source}. The cases are worth {worth} of equal weight."
    if CLUSTER in cases:
        clusters = counted(cases[CLUSTER].nunique(), "cluster")
        source = named.get("cluster") or named.get("pair") or "the table"
        yield "Clusters", f"{clusters}, by {source}. Intervals treat each as one draw."


def _groups(view: AuditView) -> Table:
    columns: Columns[Group] = {
        "Attribute": lambda group: group["attribute"],
        "Group": lambda group: group["group"],
        "Cases": lambda group: formats.count(group["cases"]),
        "Share": lambda group: formats.percent(group["share"]),
    }
    if view.audit["labelled"]:
        columns["With a label"] = lambda group: formats.count(group["labelled"])
        columns[f"Label is “{view.words[1]}”"] = lambda group: formats.count(group["positives"])
    columns["Remark"] = _remark
    return listing("Groups", view.audit["groups"], columns, "groups")


def _remark(group: Group) -> Cell:
    remarks = ["reference"] if group["is_reference"] else []
    if group["small"]:
        remarks.append("small: under 30 cases")
    return Cell("; ".join(remarks) or formats.DASH, tone="caution" if group["small"] else None)


def _mapping(mapping: list[Record]) -> Table:
    def values(name: str) -> CellOf[Record]:
        return lambda entry: Cell(
            listed([f"“{value}”" for value in entry[name]]) or formats.DASH,
            "favourable" if entry["favourable"] == name else "",
        )

    columns: Columns[Record] = {
        "Column": itemgetter("column"),
        "Holds": itemgetter("role"),
        "Read as positive": values("positive"),
        "Read as negative": values("negative"),
        "Read as neither": values("neither"),
    }
    note = "Check this first: a value that is read the wrong way round reverses the results."
    return listing("How the log's values were read", mapping, columns, "mapping", note)


def _adequacy(checks: list[Record]) -> Table:
    columns: Columns[Record] = {
        "Check": itemgetter("check"),
        "Expected": itemgetter("expected"),
        "Observed": itemgetter("observed"),
        "Result": lambda check: Cell("passed", tone="clear") if check["success"] else Cell("failed", tone="alert"),
    }
    checks = sorted(checks, key=itemgetter("success"))
    return listing("Adequacy checks", checks, columns, "adequacy", "Run by Great Expectations.")
