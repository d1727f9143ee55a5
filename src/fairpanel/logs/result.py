"""What `fairpanel.audit` returns."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from os import PathLike
from pathlib import Path
from shutil import get_terminal_size
from typing import Any

import pandas as pd

from fairpanel.document.terminal import as_html, as_text
from fairpanel.logs.folder import write_folder
from fairpanel.logs.overview import charts, overview, page_one
from fairpanel.report.conclusions import conclusions
from fairpanel.report.page_one.briefs import as_lines, brief_systems
from fairpanel.report.privacy.quotations import population_settings
from fairpanel.report.privacy.redaction import redact as redact_evidence
from fairpanel.report.view import AuditView
from fairpanel.results.evidence import Evidence
from fairpanel.results.fields import Figure, fields_of
from fairpanel.results.records import LISTS
from fairpanel.results.shapes import STEP_TABLES, flattened
from fairpanel.workspace import paths
from fairpanel.workspace.terminal_summary import closing_summary


class AuditResult:
    """Each list of audit.json is a DataFrame under its own name, such as `rates`, `gaps`, `emergence` or `amounts`.

    An undefined figure is NaN, with its reason under `note`.
    """

    def __init__(
        self, evidence: Evidence, inputs: Sequence[Path] = (), arguments: Mapping[str, Any] | None = None
    ) -> None:
        self._evidence, self._inputs, self._arguments = evidence, inputs, arguments or {}

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in (*LISTS, *STEP_TABLES):
            raise AttributeError(f"An audit's result has no attribute {name!r}", name=name, obj=self)
        audit, fields = self._evidence.audit, fields_of(LISTS[STEP_TABLES.get(name, name)])
        columns = ["step", *fields] if name in STEP_TABLES else list(fields)
        frame = pd.DataFrame((flattened(audit) if name in STEP_TABLES else audit)[name], columns=columns)
        return frame.astype({column: float for column, field in fields.items() if field.type == Figure})

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *LISTS, *STEP_TABLES})

    @property
    def files_to_pull(self) -> pd.DataFrame:
        """Each refused case of a worse-off group, beside the approved ones that are most alike in the controls."""
        return AuditView(self._evidence).comparators.table

    @property
    def conclusions(self) -> list[str]:
        return conclusions(self._evidence.audit)

    @property
    def warnings(self) -> list[str]:
        return list(self._evidence.audit["warnings"])

    def to_dict(self) -> dict[str, Any]:
        """All of audit.json."""
        return deepcopy(dict(self._evidence.audit))

    def redacted(self) -> "AuditResult":
        """The same audit with no applicant's id or values, in its tables, its warnings or its filters."""
        evidence = redact_evidence(self._evidence)
        filters = {name: own for name, own in population_settings(evidence.run).items() if name in ("where", "exclude")}
        return AuditResult(evidence, self._inputs, {**self._arguments, **filters, "redact": True})

    def save(self, folder: str | PathLike[str], *, redact: bool = False, force: bool = False) -> Path:
        """Write the report, its tables, its settings and all that `fairpanel pack` needs. Returns the report's path.

        With `redact`, the whole folder is redacted, as a pack is. With `force`, a file in the way is replaced.
        """
        folder = Path(folder).expanduser()
        saved = self.redacted() if redact else self
        write_folder(saved._evidence, folder, saved._arguments, self._inputs, force=force)
        return folder / paths.REPORT.name

    def __repr__(self) -> str:
        """It ends with page one of the report, since the end is what a terminal leaves in view."""
        view = AuditView(self._evidence)
        summary = closing_summary(as_lines(view, brief_systems(view)), get_terminal_size((100, 24)).columns)
        return "\n".join([as_text(overview(self._evidence)), "", "Summary", *summary])

    def _repr_html_(self) -> str:
        return as_html([*page_one(self._evidence), *charts(self._evidence), *overview(self._evidence)])
