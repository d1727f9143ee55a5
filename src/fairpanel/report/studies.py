"""What the report of every study has beside its own sections, and the files that it is written to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairpanel.document.blocks import Cell, Document, Facts, Section, Table
from fairpanel.document.csv_tables import result_tables, write_tables
from fairpanel.document.files import write_document
from fairpanel.report.appendices.lineage import lineage_section
from fairpanel.report.appendices.usage import usage_section
from fairpanel.report.cases_page import cases_document
from fairpanel.report.provenance import describe_run
from fairpanel.results.fields import Row
from fairpanel.settings.params import BaseParams
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_json

Columns = Mapping[str, Callable[[Row], str | Cell]]
"""Each header, and how a record of study.json gives the cell beneath it."""


def table_of(title: str, records: Sequence[Row], columns: Columns, note: str = "") -> Table:
    return Table(title, list(columns), [[cell(record) for cell in columns.values()] for record in records], note)


def write_study_files(
    own: Document,
    study: Mapping[str, Any],
    params: BaseParams,
    calls: pd.DataFrame | None,
    folder: Path,
    cases: Sequence[Section | None] = (),
) -> None:
    """Write run.json, report.html, report.pdf, cases.html and tables/*.csv. Call this at the root of the workspace.

    `own` starts with the result, and quotes no case or reply. What does is among `cases`, for which there is no page
    under `report.redact`. Then `study` must be free of them too.
    """
    run, about = describe_run(params, calls), params.report
    said = {"Purpose": about.purpose, "Owner": about.owner, "Intended use": about.intended_use}
    facts = [(name, text) for name, text in said.items() if text]
    result, *details = own.sections
    sections = [
        result,
        *([Section("Purpose", [Facts(facts)])] if facts else []),
        *details,
        *([] if calls is None else [usage_section(run["usage"], run["usage_warnings"])]),
        lineage_section(run, has_pack=False),
    ]
    kind = f"{own.kind} (redacted)" if about.redact else own.kind
    document = replace(own, title=about.title or own.title, sections=sections, kind=kind)
    write_json(run, folder / paths.RUN.name)
    write_document(document, None if about.redact else cases_document(document, cases), folder)
    write_tables(result_tables(study, run), folder / paths.TABLES.name)
