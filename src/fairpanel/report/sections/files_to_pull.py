"""The first of the files to pull. The CSV table and the case browser have them all."""

from fairpanel.document import formats
from fairpanel.document.blocks import Block, CaseFilter, Cell, Paragraph, Section, Table
from fairpanel.report.comparators import MATCHES
from fairpanel.report.view import AuditView
from fairpanel.report.words import NOT_LEGAL

SHOWN = 3


def files_section(view: AuditView) -> Section | None:
    table, refused = view.comparators
    if table.empty:
        return None
    rows: list[list[str | Cell]] = []
    for (decider, attribute, group, reference), own in table.groupby(list(table.columns[:4]), sort=False):
        pair = str(decider), str(attribute), str(group), str(reference)
        best = own[own["rank"] == 1]
        closest = [
            f"{one} beside {other}" for one, other in zip(best["refused"], best["approved"][:SHOWN], strict=False)
        ]
        rows.append(
            [
                pair[0],
                Cell(pair[2], f"against {pair[3]}"),
                Cell(formats.count(refused[pair]), target=CaseFilter(*pair[:3], show="unfavourable")),
                formats.count(len(best)),
                Cell(closest[0], "\n".join(closest[1:])),
            ]
        )
    text = (
        f"For each refused applicant of a worse-off group, tables/files_to_pull.csv lists the {MATCHES} approved "
        "applicants of the other group who are most alike in the controls, and the case browser shows them side by "
        "side. This is a list for a person to read, and no finding: even decisions that ignore the group leave such "
        "pairs, and the files may differ in much that the controls do not hold."
    )
    note = (
        "Cases are alike first by the categories that they share, and then by the percentiles of their numbers. They "
        "are never matched across segments. Where the refused are very many, a sample of them is listed."
    )
    columns = ["Decider", "Group", "Refused", "Listed", "The closest pairs, refused beside approved"]
    blocks: list[Block] = [
        Paragraph(text),
        Table("Files to pull", columns, rows, note),
        Paragraph(NOT_LEGAL, small=True),
    ]
    return Section("Files to pull", blocks)
