"""The audit's report: one document, written as a page, a PDF and a Word file, with its cases and tables beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fairpanel.document.blocks import Anchor, Document, Section
from fairpanel.document.csv_tables import result_tables, write_tables
from fairpanel.document.files import write_document
from fairpanel.document.numbering import section_name, section_numbers
from fairpanel.phrases import counted, listed
from fairpanel.report.appendices.data import data_section
from fairpanel.report.appendices.discussion import discussion_section
from fairpanel.report.appendices.frameworks import framework_records, frameworks_section
from fairpanel.report.appendices.lineage import lineage_section
from fairpanel.report.appendices.non_decisions import non_decisions_section
from fairpanel.report.appendices.relative_change import relative_change_section
from fairpanel.report.appendices.sampling import sampling_section
from fairpanel.report.appendices.systems import systems_section
from fairpanel.report.appendices.usage import reply_dates, usage_section
from fairpanel.report.cases_page import audit_cases, cases_document, pointer
from fairpanel.report.committee import committee_paper
from fairpanel.report.conclusions import findings_section
from fairpanel.report.exhibits.gap_tables import refusals_section
from fairpanel.report.gate_text import gate_section
from fairpanel.report.page_one.briefs import Brief, as_lines, brief_systems
from fairpanel.report.page_one.section import opening_section, others_section
from fairpanel.report.privacy.withholding import as_reported
from fairpanel.report.sections.agent_gaps import agent_gaps_section
from fairpanel.report.sections.alternatives import alternatives_section
from fairpanel.report.sections.attribution import attribution_section
from fairpanel.report.sections.files_to_pull import files_section
from fairpanel.report.sections.probabilities import probabilities_section
from fairpanel.report.sections.repairs import repairs_section
from fairpanel.report.sections.scope import purpose_section, sign_off_section, thresholds_section
from fairpanel.report.sections.steps import steps_section
from fairpanel.report.topics import TOPICS
from fairpanel.report.view import AuditView, Record
from fairpanel.results.evidence import Evidence
from fairpanel.results.shapes import flattened
from fairpanel.workspace import paths
from fairpanel.workspace.terminal_summary import PAGE_ONE


def write_reports(evidence: Evidence, folder: Path, redact: bool = False) -> None:
    """Write report.html, report.pdf, summary.docx, cases.html and tables/*.csv, the same bytes for the same evidence.

    The first three hold no applicant's id, values or replies. With `redact` no file does, and there is no cases.html.
    """
    redact = redact or evidence.is_redacted
    view = AuditView(as_reported(evidence, redact=redact), redact)
    whole = view if redact else view.of_whole(evidence)
    briefs = brief_systems(view)
    sections = _sections(view, briefs)
    frameworks = framework_records(view, _names(sections))
    kind = "Validation report (redacted)" if redact else "Validation report"
    title = view.run["about"]["title"] or _title(view)
    every = [*sections.values(), replace(frameworks_section(frameworks), appendix=True)]
    report = Document(title, _subtitle(view), every, kind, committee_paper(view, briefs, sections))
    write_document(report, None if redact else cases_document(report, audit_cases(whole, view)), folder)
    page_one = [line._asdict() for line in as_lines(view, briefs)]
    write_tables(_tables(whole) | {"frameworks": frameworks, PAGE_ONE.stem: page_one}, folder / paths.TABLES.name)


def _sections(view: AuditView, briefs: Sequence[Brief]) -> dict[str, Section]:
    """A link to `Anchor(key)` leads to the section. One that has nothing to show is None, and is left out."""
    usage = view.run["usage"]
    body = {
        "summary": opening_section(view, briefs),
        "others": others_section(view, briefs),
        "findings": findings_section(view),
        "purpose": purpose_section(view),
        **{topic.name: topic.section(view) for topic in TOPICS},
        "steps": steps_section(view),
        "agents": agent_gaps_section(view),
        "probabilities": probabilities_section(view),
        "files_to_pull": files_section(view),
        "attribution": attribution_section(view),
        "repairs": repairs_section(view),
        "alternatives": alternatives_section(view.audit),
        "sign_off": sign_off_section(view),
    }
    appendices = {
        "gate": gate_section(view),
        "thresholds": thresholds_section(view),
        "refusals": refusals_section(view),
        "relative_change": relative_change_section(view),
        "discussion": discussion_section(view),
        "non_decisions": non_decisions_section(view),
        "cases": None if view.redact else Section("Cases", [pointer("each case, and the notes and filters in full")]),
        "data": data_section(view),
        "sampling": sampling_section(view),
        "systems": systems_section(view),
        "usage": usage_section(usage, view.run["usage_warnings"]) if usage else None,
        "lineage": lineage_section(view.run, has_pack=True),
    }
    return {
        key: replace(section, appendix=key in appendices, anchor=Anchor(key))
        for key, section in (body | appendices).items()
        if section
    }


def _names(sections: Mapping[str, Section]) -> dict[str, str]:
    """As in "Appendix B", by key."""
    numbers = section_numbers(list(sections.values()))
    return {key: section_name(replace(sections[key], number=n)) for key, n in zip(sections, numbers, strict=True)}


def _title(view: AuditView) -> str:
    panels = len({system.members for system in view.design.systems.values()})
    subjects = {0: "logged decisions" if view.run["log"] else "a deployed system", 1: "a panel of agents"}
    return f"Fairness audit of {subjects.get(panels, f'{panels:,} panels of agents')}"


def _subtitle(view: AuditView) -> str:
    roles = [decider["role"] for decider in view.deciders.values()]
    counts = {"system": roles.count("system") + roles.count("other"), "agent": roles.count("member")}
    cases = counted(view.audit["cases"], "case")
    source = _source(view)
    parts = [
        f"{cases} from {source}" if source else cases,
        listed([counted(amount, noun) for noun, amount in counts.items() if amount]),
        f"by {listed(view.audited_by, 4)}",
        f"replies of {reply_dates(view.run['usage'])}" if view.run["usage"] else "",
    ]
    return "  \u00b7  ".join(filter(None, parts))


def _source(view: AuditView) -> str:
    files = [file["name"] for file in (view.run["log"] or {}).get("files", ())]
    names = {"adult": "UCI Adult", "german": "UCI German Credit"}
    return names.get(view.dataset.get("name", "")) or view.dataset.get("source") or listed(files)


def _tables(view: AuditView) -> dict[str, Sequence[Record]]:
    run = view.run
    return result_tables(flattened(view.evidence.audit), run) | {
        "adequacy": run["adequacy"] or [],
        "mapping": (run["log"] or {}).get("mapping", []),
        "files_to_pull": view.comparators.records(),
        "published": run["published"] or [],
    }
