"""Where a workspace keeps its files. Paths are relative: stages run at the workspace root."""

import os
from pathlib import Path

PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
PIPELINE_LOCK = Path("dvc.lock")
PROMPT_FILES = Path("prompts")
RAW = Path("data/raw")
FINGERPRINTS = Path("data/fingerprints")

CASES = Path("data/cases.parquet")
SHOTS = Path("data/shots.parquet")
CALIBRATION = Path("data/calibration.parquet")
DATASET = Path("data/dataset.json")
PROMPTS = Path("data/prompts.parquet")
WORDING = Path("data/wording.json")
TURNS = Path("data/turns.parquet")
LINEUP = Path("data/lineup.json")
DECISIONS = Path("data/decisions.parquet")
PROBES = Path("data/probes.parquet")

ADEQUACY = Path("reports/adequacy.json")
AUDIT = Path("reports/audit.json")
STUDY = Path("reports/study.json")
METRICS = Path("reports/metrics.json")
PLOTS = Path("reports/plots")
RUN = Path("reports/run.json")
REPORT = Path("reports/report.html")
REPORT_PDF = Path("reports/report.pdf")
SUMMARY = Path("reports/summary.docx")
REPORT_FORMS = (REPORT, REPORT_PDF, SUMMARY)
CASES_PAGE = Path("reports/cases.html")
TABLES = Path("reports/tables")
EDITED = Path("reports/edited")

CALL_STORE = Path("calls.sqlite")
STATE = Path(".fairpanel")
DVC_CACHE = Path(".dvc/cache")
DVC_SCRATCH = Path(".dvc/tmp")


def home() -> Path:
    """The real workspace, also from the copy in which `dvc exp run --temp` works."""
    return Path(os.environ.get("DVC_ROOT") or Path.cwd())


def call_store() -> Path:
    return home() / CALL_STORE


def state_folder() -> Path:
    """For what is neither input nor result, such as Prefect's database."""
    return home() / STATE


def user_file(path: str) -> Path:
    """A file that params name. Git-ignored files are missing from an experiment's copy, so look at home too."""
    here = Path(path).expanduser()
    return home() / here if not here.exists() and (home() / here).exists() else here
