"""A document in each of its forms, in one folder."""

from pathlib import Path

from fairpanel.document.blocks import Document
from fairpanel.document.html import render_page
from fairpanel.document.numbering import Beside
from fairpanel.document.pdf import render_pdf
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_bytes, write_text


def write_document(report: Document, cases: Document | None, folder: Path) -> None:
    """The two pages link to each other, and without cases an earlier page of them goes. A paper is a Word file."""
    report_path, cases_path = folder / paths.REPORT.name, folder / paths.CASES_PAGE.name
    if cases is None:
        cases_path.unlink(missing_ok=True)
        write_text(render_page(report), report_path)
    else:
        write_text(render_page(cases, Beside(report_path.name, "Back to the report", report)), cases_path)
        write_text(render_page(report, Beside(cases_path.name, "The cases (confidential)", cases)), report_path)
    write_bytes(render_pdf(report), folder / paths.REPORT_PDF.name)
    if report.paper:
        from fairpanel.document.word import render_word  # python-docx is slow to import, and studies need none of it

        write_bytes(render_word(report), folder / paths.SUMMARY.name)
