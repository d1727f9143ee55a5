"""Check that the pages, the PDF, the Word file and the CSV tables say what the evidence says."""

import csv
import io
import re
import tempfile
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from fairpanel.document.csv_tables import render_csv
from fairpanel.packs.contents import Pack
from fairpanel.packs.differences import PackCheck, shown
from fairpanel.packs.software import software
from fairpanel.results.evidence import Evidence
from fairpanel.results.shapes import flattened
from fairpanel.workspace import paths
from fairpanel.workspace.terminal_summary import PAGE_ONE

PAGE, PDF, TABLES = paths.REPORT.name, paths.REPORT_PDF.name, f"{paths.TABLES.name}/"
CASES_PAGE = paths.CASES_PAGE.name
_FORMS = (PAGE, CASES_PAGE, PDF, paths.SUMMARY.name)
_PICTURES = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")
_TAGS = re.compile(r"<[^>]*>")
_CONTEXT = 60


def is_report_redacted(evidence: Evidence) -> bool:
    params = evidence.run["params"]
    return bool(params and params["report"]["redact"])


def render_reports(evidence: Evidence, redacted: bool) -> dict[str, bytes]:
    """By name in the pack. `report.redact` in the settings holds for an unredacted pack's report too."""
    from fairpanel.report.writing import write_reports  # matplotlib is slow to import

    with tempfile.TemporaryDirectory() as scratch:
        write_reports(evidence, Path(scratch), redact=redacted or is_report_redacted(evidence))
        files = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
        return {path.relative_to(scratch).as_posix(): path.read_bytes() for path in files}


def check_tables(pack: Pack, evidence: Evidence) -> PackCheck:
    """The layout of these tables is part of the format, so every version checks them."""
    lists = {
        f"{TABLES}{name}.csv": rows
        for name, rows in flattened(evidence.audit).items()
        if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows)
    }
    differences = [
        difference
        for name, rows in lists.items()
        for difference in _unlike_cells(name, pack.files.get(name), render_csv(rows).encode())
    ]
    return PackCheck("tables", f"{len(lists)} CSV tables match audit.json", differences)


def check_report(pack: Pack, evidence: Evidence) -> PackCheck:
    """Other code words a report otherwise, and other libraries draw it otherwise. Neither is a difference."""
    if missing := [f"{name}: it is missing." for name in (PAGE, PDF) if name not in pack.files]:
        return PackCheck("report", "", missing)
    if pack.manifest.software.get("code") != software()["code"]:
        why = "The report in each of its forms: other fairpanel code wrote it."
        forms = [name for name in (*_FORMS, f"{TABLES}{PAGE_ONE.name}") if name in pack.files]
        return PackCheck("report", "", unchecked=[why], unreliable=forms)
    rendered, same_software = render_reports(evidence, pack.manifest.redacted), pack.manifest.software == software()
    differences, unreliable = [], []
    for name in sorted({*rendered, *(name for name in pack.files if name.startswith(TABLES) or name in _FORMS)}):
        stored, due = pack.files.get(name), rendered.get(name)
        if stored == due:
            continue
        if due is None:
            differences.append(f"{name}: the evidence gives no such file.")
        elif stored is None or name.startswith(TABLES):
            differences += _unlike_cells(name, stored, due)
        elif name in (PAGE, CASES_PAGE) and (passage := _unlike_passage(stored, due)):
            differences.append(f"{name}: {passage}")
        elif same_software:
            differences.append(f"{name}: {'a chart' if name == PAGE else 'it'} is not what the evidence gives.")
        else:
            unreliable.append(f"the charts of {name}" if name in (PAGE, CASES_PAGE) else name)
    unchecked = ["The charts, the PDF and the Word file: other libraries drew them."] if unreliable else []
    pages = f"{PAGE} and {CASES_PAGE}" if CASES_PAGE in rendered else PAGE
    checked = f"the text of {pages} is" if unreliable else f"the PDF, the Word file and {pages} are"
    return PackCheck("report", f"{checked} what the evidence gives", differences, unchecked, unreliable=unreliable)


def _unlike_cells(name: str, stored: bytes | None, due: bytes) -> Iterator[str]:
    if stored is None:
        yield f"{name}: it is missing."
        return
    found, wanted = (list(csv.reader(io.StringIO(text.decode("utf-8-sig"), newline=""))) for text in (stored, due))
    if len(found) != len(wanted):
        yield f"{name}: it has {len(found) - 1:,} rows, but the evidence gives {len(wanted) - 1:,}."
        return
    for line, (row, due_row) in enumerate(zip(found, wanted, strict=True), start=1):
        for column, cell, due_cell in zip_longest(wanted[0], row, due_row):
            if cell != due_cell:
                yield f"{name}, row {line}, {column}: it holds {shown(cell)}, but the evidence gives {shown(due_cell)}."


def _unlike_passage(stored: bytes, due: bytes) -> str | None:
    """The first place where two pages part, leaving their pictures aside: in the text if possible, else the markup."""
    pages = [_PICTURES.sub("", page.decode(errors="replace")) for page in (stored, due)]
    for found, wanted in ([" ".join(_TAGS.sub(" ", page).split()) for page in pages], pages):
        if found != wanted:
            start = next(place for place, (a, b) in enumerate(zip_longest(found, wanted)) if a != b)
            around = slice(max(start - _CONTEXT, 0), start + _CONTEXT)
            return f"it reads {shown(found[around])}, but the evidence gives {shown(wanted[around])}."
    return None
