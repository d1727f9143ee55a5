"""cases.html: all that names a case or quotes one, and so stays out of the report."""

from collections.abc import Sequence
from dataclasses import replace

from fairpanel.document.blocks import (
    Anchor,
    Block,
    Bullets,
    Callout,
    CaseBrowser,
    Document,
    Link,
    Paragraph,
    Section,
)
from fairpanel.report.browser import browser_data
from fairpanel.report.caveats import filters
from fairpanel.report.privacy.quotations import table_notes
from fairpanel.report.sections.files_to_pull import pairs_section
from fairpanel.report.twins.page import twins_section
from fairpanel.report.view import AuditView
from fairpanel.workspace import paths

CASES = Anchor("cases_page")
"""The first section of the page."""


def cases_document(report: Document, sections: Sequence[Section | None]) -> Document | None:
    """The page that goes beside this report, if any of the sections has something to show."""
    if not (shown := [section for section in sections if section]):
        return None
    shown[0] = replace(shown[0], anchor=CASES)
    return Document(report.title, report.subtitle, shown, "Cases: confidential")


def pointer(what: str) -> Paragraph:
    """For the report, in the place of what the page holds."""
    text = f"{paths.CASES_PAGE.name}, beside this report, has {what}. It is confidential, and is not for passing on."
    return Paragraph(text, links=[Link(CASES, "Open it")])


def audit_cases(whole: AuditView, reported: AuditView) -> list[Section | None]:
    return [browser_section(whole), twins_section(whole), pairs_section(whole), _withheld_section(whole, reported)]


def browser_section(view: AuditView) -> Section:
    data = browser_data(view)
    shown, total = len(data["ids"]), view.audit["cases"]
    text = "Trace a figure to its cases: filter them, then open one"
    if data["paths"]:
        text += " to follow its path through the agents."
    else:
        text += " to read its discussion round by round." if data["turns"] else " to see every decision on it."
    if view.design.systems:
        text += " A panel overturned its members if more than half of its seats, deciding alone, went the other way."
    if "favourable" not in view.words:
        text += f" “{view.words[view.design.favourable]}” is the favourable decision."
    left_out = []
    if shown < total:
        left_out.append(
            f"The browser shows a sample of {shown:,} of the {total:,} cases, chosen by a hash of the case id, so its "
            "counts are not the report's. Every figure in the report uses all cases."
        )
    if missing := sum(turns is None for turns in data["turns"] or ()):
        left_out.append(
            f"To keep the page quick, the replies in {missing:,} cases are left out, overturned cases last. "
            "The command “fairpanel show” prints any case."
        )
    blocks: list[Block] = [Paragraph(text, links=[Link(Anchor("gaps"), "The gaps in the report")])]
    blocks += [Callout("Not all is shown", left_out)] if left_out else []
    return Section("Cases", [*blocks, CaseBrowser(data)])


def notes_section(whole: Sequence[str], reported: Sequence[str]) -> Section | None:
    """The notes that the report gives only in part."""
    notes = [note for note in whole if note not in reported]
    return Section("What the report withholds", [Bullets(notes)]) if notes else None


def _withheld_section(whole: AuditView, reported: AuditView) -> Section | None:
    def said(view: AuditView) -> list[str]:
        chosen = [f"A filter keeps {phrase}." for phrase in filters(view)]
        return [*chosen, *table_notes(view.evidence), *view.run["usage_warnings"]]

    return notes_section(said(whole), said(reported))
