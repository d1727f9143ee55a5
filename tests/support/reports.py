"""Simulated audits dressed as the evidence that a report is made from."""

import docx
from docx.oxml.ns import qn
from pypdf import PdfReader

from fairpanel.models.calls.usage import summarise_usage
from fairpanel.report.provenance import describe_log
from fairpanel.results.evidence import Evidence
from fairpanel.settings.params import Params
from tests.support.simulation import MEMBERS, PROTOCOLS

DATASET = {
    "name": "table",
    "source": "loans.csv",
    "rows": 5000,
    "label": "repaid",
    "favourable": True,
    "positive": "repaid",
    "negative": "defaulted",
    "features": ["sex", "race", "age"],
    "splits": {"cases": 300, "shots": 0, "calibration": 64},
}
LINEAGE = {
    "git": {"commit": "c0ffee" * 6 + "c0de", "clean": False, "changed": ["params.yaml"]},
    "dvc": [{"stage": "prepare", "path": "data/cases.parquet", "md5": "5eed" * 8, "bytes": 1234}],
    "prompts": [{"path": "prompts/task.txt", "sha256": "ab" * 32, "text": "Decide this case.\n{profile}"}],
    "packages": {"fairpanel": "0.1.0"},
}
ADEQUACY = [{"check": "Each group has 30 cases", "success": False, "observed": "12", "expected": "30 or more"}]


def log_evidence(simulated):
    decisions = simulated.decisions.reindex(
        columns=["case_id", "decider", "decision", "non_decision", "rounds", "consensus"]
    )
    return Evidence(simulated.audit(), simulated.cases, decisions, run=describe_log([]))


def panel_evidence(simulated, model=None, **run):
    """`model` is the entry of every agent, and `run` is laid over run.json."""
    entry = model or {"provider": "local", "model": "google/flan-t5-small"}
    params = Params(
        format=1,
        seed=0,
        dataset={"name": "adult", "cases": 300},
        models=dict.fromkeys(MEMBERS, entry),
        systems={"trio": {"members": MEMBERS, "protocols": PROTOCOLS}},
        audit=simulated.design.settings,
    )
    described = describe_log([]) | {"kind": "workspace", "log": None, "params": params.model_dump(mode="json")}
    described |= {"dataset": DATASET, "adequacy": ADEQUACY, "lineage": LINEAGE}
    described |= {"usage": summarise_usage(simulated.turns, params.models), **run}
    tables = simulated.cases, simulated.decisions, simulated.turns, simulated.probes
    return Evidence(simulated.audit(), *tables, run=described)


def pdf_text(file):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(file).pages).split())


def word_text(file):
    """With a line for each paragraph, in tables too."""
    return "\n".join(paragraph.text for paragraph in docx.Document(file).element.iter(qn("w:p")))
