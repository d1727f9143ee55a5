from pathlib import Path

from fairpanel.evidence import describe_run, load_evidence, write_reports
from fairpanel.panel import TURNS
from fairpanel.settings import Params, load_params
from fairpanel.workspace import paths, write_json
from tasks.runtime import step


@step
def record_provenance() -> None:
    write_json(describe_run(load_params(paths.PARAMS, Params), TURNS.read(paths.TURNS)), paths.RUN)


@step
def write_report() -> None:
    redact = load_params(paths.PARAMS, Params).report.redact
    write_reports(load_evidence(Path()), paths.REPORT.parent, redact=redact)
