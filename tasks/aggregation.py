"""The aggregation study's tasks."""

from pathlib import Path

from prefect.artifacts import create_table_artifact

from fairpanel.settings.loading import load_params
from fairpanel.studies.aggregation.report import write_report
from fairpanel.studies.aggregation.settings import Params
from fairpanel.studies.aggregation.simulation import RUNS, simulate
from fairpanel.studies.aggregation.summary import metrics, summarise
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_json

from .runtime import step

RUNS_TABLE = Path("data/runs.parquet")


@step
def simulate_panels() -> None:
    RUNS.write(simulate(load_params(paths.PARAMS, Params)), RUNS_TABLE)


@step
def compare_mechanisms() -> None:
    study = summarise(RUNS.read(RUNS_TABLE), load_params(paths.PARAMS, Params))
    write_json(study, paths.STUDY)
    write_json(metrics(study), paths.METRICS)
    shown = ("experiment", "mechanism", "confidence", "mae", "gain", "gain_low", "gain_high", "finding")
    gains = [{key: record[key] for key in shown} for record in study["experiments"]]
    create_table_artifact(gains, key="aggregation-gains", description="Gains over the plain mean")


@step
def write_study_report() -> None:
    write_report(read_json(paths.STUDY), load_params(paths.PARAMS, Params), paths.REPORT.parent)
