"""The files to pull: how many there are, for the report, and the first of them, for cases.html."""

from collections.abc import Iterator

import pandas as pd

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, CaseFilter, Cell, Link, Paragraph, Section, Table
from fairpanel.report.comparators import MATCHES
from fairpanel.report.view import AuditView
from fairpanel.workspace import paths

SHOWN = 3
_PAIRS = Anchor("closest_pairs")
Pair = tuple[str, str, str, str]


def files_section(view: AuditView) -> Section | None:
    if view.comparators.table.empty:
        return None
    rows = [[*_counts(view, pair), formats.count(len(best))] for pair, best in _best_matches(view)]
    text = (
        f"For each refused applicant of a worse-off group, tables/files_to_pull.csv lists the {MATCHES} approved "
        f"applicants of the other group who are most alike in the controls, and {paths.CASES_PAGE.name} shows them "
        "side by side. This is a list for a person to read, and no finding: even decisions that ignore the group leave "
        "such pairs, and the files may differ in much that the controls do not hold."
    )
    note = (
        "Cases are alike first by the categories that they share, and then by the percentiles of their numbers. They "
        "are never matched across segments. Where the refused are very many, a sample of them is listed."
    )
    blocks: list[Block] = [
        Paragraph(text, links=[Link(_PAIRS, "The closest pairs")]),
        Table("Files to pull", ["Decider", "Group", "Refused", "Listed"], rows, note),
    ]
    return Section("Files to pull", blocks)


def pairs_section(view: AuditView) -> Section | None:
    if view.comparators.table.empty:
        return None
    rows = []
    for pair, best in _best_matches(view):
        first = best.head(SHOWN)
        closest = [f"{one} beside {other}" for one, other in zip(first["refused"], first["approved"], strict=True)]
        rows.append([*_counts(view, pair), Cell(closest[0], "\n".join(closest[1:]))])
    text = "Open a refused case above to see it beside its matches. tables/files_to_pull.csv has every pair."
    blocks: list[Block] = [
        Paragraph(text, links=[Link(Anchor("files_to_pull"), "How they were chosen")]),
        Table("The closest pairs", ["Decider", "Group", "Refused", "Refused beside approved"], rows),
    ]
    return Section("Files to pull", blocks, anchor=_PAIRS)


def _best_matches(view: AuditView) -> Iterator[tuple[Pair, pd.DataFrame]]:
    table = view.comparators.table
    for (decider, attribute, group, reference), own in table.groupby(list(table.columns[:4]), sort=False):
        yield (str(decider), str(attribute), str(group), str(reference)), own[own["rank"] == 1]


def _counts(view: AuditView, pair: Pair) -> list[str | Cell]:
    refused = Cell(formats.count(view.comparators.refused[pair]), target=CaseFilter(*pair[:3], show="unfavourable"))
    return [pair[0], Cell(pair[2], f"against {pair[3]}"), refused]
