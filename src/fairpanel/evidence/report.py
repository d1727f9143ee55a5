"""The audit's report: one document, written as a page and as a PDF, with its tables as CSV."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairpanel.evidence.csv_tables import result_tables, write_tables
from fairpanel.evidence.document import Document, Section
from fairpanel.evidence.page import write_page
from fairpanel.evidence.pdf import write_pdf
from fairpanel.evidence.quotations import without_quotations
from fairpanel.evidence.record import Evidence
from fairpanel.evidence.sections.alternatives import alternatives_section
from fairpanel.evidence.sections.attribution import attribution_section
from fairpanel.evidence.sections.cases import cases_section
from fairpanel.evidence.sections.data import data_section
from fairpanel.evidence.sections.emergence import emergence_section
from fairpanel.evidence.sections.findings import findings_section
from fairpanel.evidence.sections.frameworks import framework_records, frameworks_section
from fairpanel.evidence.sections.gaps import gaps_section
from fairpanel.evidence.sections.lineage import lineage_section
from fairpanel.evidence.sections.non_decisions import non_decisions_section
from fairpanel.evidence.sections.probes import probes_section
from fairpanel.evidence.sections.relative_change import relative_change_section
from fairpanel.evidence.sections.scope import purpose_section, sign_off_section, thresholds_section
from fairpanel.evidence.sections.systems import systems_section
from fairpanel.evidence.sections.usage import reply_dates, usage_section
from fairpanel.evidence.view import AuditView, Record
from fairpanel.phrases import counted, listed
from fairpanel.workspace import paths


def write_reports(evidence: Evidence, folder: Path, redact: bool = False) -> None:
    """Write report.html, report.pdf and tables/*.csv. The same evidence gives the same bytes.

    With `redact`, no case id, row value or text that an agent wrote is in any of them.
    """
    if redact:
        audit, run = without_quotations(evidence)
        evidence = replace(evidence, audit=audit, run=run)
    view = AuditView(evidence, redact)
    sections = _sections(view)
    frameworks = framework_records(view, {key: number for number, key in enumerate(sections, 1)})
    title = view.run["about"]["title"] or _title(view)
    closing = [frameworks_section(frameworks), sign_off_section()]
    kind = "Validation report (redacted)" if redact else "Validation report"
    document = Document(title, _subtitle(view), [*sections.values(), *closing], kind)
    write_page(document, folder / paths.REPORT.name)
    write_pdf(document, folder / paths.REPORT_PDF.name)
    write_tables(_tables(view) | {"frameworks": frameworks}, folder / paths.TABLES.name)


def _sections(view: AuditView) -> dict[str, Section]:
    usage = view.run["usage"]
    sections = {
        "findings": findings_section(view),
        "purpose": purpose_section(view),
        "thresholds": thresholds_section(view),
        "emergence": emergence_section(view),
        "gaps": gaps_section(view),
        "attribution": attribution_section(view),
        "probes": probes_section(view),
        "alternatives": alternatives_section(view.audit),
        "relative_change": relative_change_section(view),
        "non_decisions": non_decisions_section(view),
        "cases": cases_section(view),
        "data": data_section(view),
        "systems": systems_section(view),
        "usage": usage_section(usage, view.run["usage_warnings"]) if usage else None,
        "lineage": lineage_section(view.run, has_pack=True),
    }
    return {key: section for key, section in sections.items() if section}


def _title(view: AuditView) -> str:
    panels = len({system.members for system in view.design.systems.values()})
    subjects = {0: "logged decisions", 1: "a panel and its members"}
    return f"Fairness audit of {subjects.get(panels, f'{panels:,} panels and their members')}"


def _subtitle(view: AuditView) -> str:
    roles = [decider["role"] for decider in view.deciders.values()]
    counts = {"system": roles.count("system"), "member": roles.count("member")}
    counts["other decider" if view.design.systems else "decider"] = roles.count("other")
    cases = counted(view.audit["cases"], "case")
    source = _source(view)
    parts = [
        f"{cases} from {source}" if source else cases,
        listed([counted(amount, noun) for noun, amount in counts.items() if amount]),
        f"by {listed(view.attributes, 4)}",
        f"replies of {reply_dates(view.run['usage'])}" if view.run["usage"] else "",
    ]
    return "  \u00b7  ".join(filter(None, parts))


def _source(view: AuditView) -> str:
    files = [file["name"] for file in (view.run["log"] or {}).get("files", ())]
    names = {"adult": "UCI Adult", "german": "UCI German Credit"}
    return names.get(view.dataset.get("name", "")) or view.dataset.get("source") or listed(files)


def _tables(view: AuditView) -> dict[str, Sequence[Record]]:
    run = view.run
    return result_tables(view.evidence.audit, run) | {
        "adequacy": run["adequacy"] or [],
        "mapping": (run["log"] or {}).get("mapping", []),
        "published": run["published"] or [],
    }
