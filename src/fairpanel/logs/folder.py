"""The folder that keeps the audit of a log."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fairpanel.datasets.source import CASES
from fairpanel.errors import InputError
from fairpanel.logs.stored import SETTINGS, is_saved, settings_text
from fairpanel.results.evidence import Evidence
from fairpanel.results.records import LISTS
from fairpanel.results.shapes import STEP_TABLES
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_json, write_text
from fairpanel.workspace.outputs import output_folder, refuse_if_occupied
from fairpanel.workspace.terminal_summary import PAGE_ONE

_WRITTEN = (paths.RUN, paths.CASES, paths.DECISIONS, paths.AUDIT, *paths.REPORT_FORMS)
_OWN_TABLES = ("warnings", "mapping", "files_to_pull", "frameworks", PAGE_ONE.stem)


def write_folder(
    evidence: Evidence, folder: Path, arguments: Mapping[str, Any], inputs: Sequence[Path], *, force: bool
) -> None:
    """`arguments` are those that would repeat the audit."""
    from fairpanel.panel.turns import DECISIONS
    from fairpanel.report.writing import write_reports  # matplotlib is slow to import

    with output_folder(folder, "audit", force=force, inputs=inputs, earlier=_earlier_files(folder)) as draft:
        write_json(evidence.run, draft / paths.RUN.name)
        CASES.write(evidence.cases, draft / paths.CASES.name)
        DECISIONS.write(evidence.decisions, draft / paths.DECISIONS.name)
        write_text(settings_text(arguments, folder), draft / SETTINGS)
        write_json(evidence.audit, draft / paths.AUDIT.name)
        write_reports(evidence, draft, redact=evidence.is_redacted)


def refuse_occupied_folder(folder: Path, log: Path) -> None:
    names = [path.name for path in _WRITTEN]
    refuse_if_occupied(folder, "audit", names, inputs=[log], earlier=_earlier_files(folder))


def _earlier_files(folder: Path) -> Iterator[Path]:
    """All that any audit may have left, so that no case of an earlier one stays in a redacted folder."""
    if _holds_log_audit(folder):
        yield from (folder / path.name for path in (*_WRITTEN, paths.CASES_PAGE))
        yield from (folder / paths.TABLES.name / f"{name}.csv" for name in (*LISTS, *STEP_TABLES, *_OWN_TABLES))
        yield from filter(is_saved, [folder / SETTINGS])


def _holds_log_audit(folder: Path) -> bool:
    try:
        return read_json(folder / paths.RUN.name).get("kind") == "log"
    except InputError:
        return False
