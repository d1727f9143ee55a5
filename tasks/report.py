import re
from pathlib import Path

from prefect.artifacts import create_markdown_artifact

from fairpanel.panel.turns import TURNS
from fairpanel.report.provenance import describe_run
from fairpanel.report.writing import write_reports
from fairpanel.results.evidence import load_evidence
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_json
from fairpanel.workspace.terminal_summary import OPINION, read_page_one

from .runtime import ensure_cases_page, step


@step
def record_provenance() -> None:
    write_json(describe_run(load_params(paths.PARAMS, Params), TURNS.read(paths.TURNS)), paths.RUN)


@step
def write_report() -> None:
    redact = load_params(paths.PARAMS, Params).report.redact
    write_reports(load_evidence(Path()), paths.REPORT.parent, redact=redact)
    ensure_cases_page()


@step
def publish_findings() -> None:
    """Page one of the report, for the Prefect UI."""
    paragraphs = [
        f"### {_as_text(line.answer)}\n\n{_as_text(line.detail)}"
        if line.question == OPINION
        else f"**{line.lead}** {_as_text(line.answer)} {_as_text(line.detail)}"
        for line in read_page_one()
    ]
    paragraphs.append(f"**Report.** {_as_text(str(paths.REPORT.resolve()))}")
    create_markdown_artifact("\n\n".join(paragraphs), key="findings", description="Page one of the report")


def _as_text(text: str) -> str:
    """Names come from users' data, so nothing in them may be read as Markdown, a link or HTML."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
