"""The folder that keeps the audit of a log."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fairpanel.datasets.source import CASES
from fairpanel.errors import InputError
from fairpanel.logs.stored import SETTINGS, is_saved, save_settings
from fairpanel.results.evidence import Evidence
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_json

_REPORT = (*paths.REPORT_FORMS, paths.CASES_PAGE)
_WRITTEN = (paths.RUN, paths.CASES, paths.DECISIONS, paths.AUDIT, *_REPORT, paths.TABLES)


def check_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """Only an earlier audit of a log may be replaced, and never a file that this one reads."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Name a folder for the audit.")
    taken = [folder / path.name for path in _WRITTEN if (folder / path.name).exists()]
    for path in taken:
        for source in inputs:
            if source.resolve().is_relative_to(path.resolve()):
                raise InputError(f"{folder}: the audit would overwrite {source}, which it reads. Name another folder.")
    foreign = [] if _holds_log_audit(folder) else taken
    if (folder / SETTINGS).exists() and not is_saved(folder / SETTINGS):
        foreign.append(folder / SETTINGS)
    if foreign:
        raise InputError(f"{foreign[0]}: this is not from an audit of a log, and would be lost. Name another folder.")


def write_folder(evidence: Evidence, folder: Path, arguments: Mapping[str, Any]) -> None:
    """`arguments` are those that would repeat the audit."""
    from fairpanel.panel.turns import DECISIONS
    from fairpanel.report.writing import write_reports  # matplotlib is slow to import

    write_json(evidence.run, folder / paths.RUN.name)
    # Should the rest be cut short, no report is left without its figures, or beside those of another audit.
    for name in evidence.audit:
        (folder / paths.TABLES.name / f"{name}.csv").unlink(missing_ok=True)
    for path in (*_REPORT, paths.AUDIT):
        (folder / path.name).unlink(missing_ok=True)
    CASES.write(evidence.cases, folder / paths.CASES.name)
    DECISIONS.write(evidence.decisions, folder / paths.DECISIONS.name)
    save_settings(arguments, folder)
    write_json(evidence.audit, folder / paths.AUDIT.name)
    write_reports(evidence, folder, redact=evidence.is_redacted)


def _holds_log_audit(folder: Path) -> bool:
    try:
        return read_json(folder / paths.RUN.name).get("kind") == "log"
    except InputError:
        return False
