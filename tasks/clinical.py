"""The clinical study's tasks."""

from functools import partial
from pathlib import Path

from prefect.artifacts import create_table_artifact

from fairpanel.settings.loading import load_params
from fairpanel.studies.clinical.analysis import analyse
from fairpanel.studies.clinical.cases import prepare_cases
from fairpanel.studies.clinical.encounter import run_encounter
from fairpanel.studies.clinical.findings import metrics
from fairpanel.studies.clinical.outcomes import score_encounters
from fairpanel.studies.clinical.report import write_report
from fairpanel.studies.clinical.script import Script, list_encounters, load_script
from fairpanel.studies.clinical.settings import Params
from fairpanel.studies.clinical.tables import CASES, ENCOUNTERS, TURNS
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_json

from .batches import ask_into
from .runtime import ensure_cases_page, step

SCRIPT = Path("data/script.json")
ENCOUNTERS_TABLE = Path("data/encounters.parquet")


def _params() -> Params:
    return load_params(paths.PARAMS, Params)


def _script() -> Script:
    return Script.model_validate(read_json(SCRIPT))


@step
def read_cases() -> None:
    CASES.write(prepare_cases(_params().study), paths.CASES)


@step
def read_prompts_and_cues() -> None:
    write_json(load_script(_params().study).model_dump(mode="json"), SCRIPT)


def run_encounters() -> None:
    """Not a task itself: it starts one for each batch of encounters."""
    params, script = _params(), _script()
    encounters = list_encounters(CASES.read(paths.CASES), script, params)
    ask_into(paths.TURNS, TURNS, "Encounters", partial(run_encounter, script, params), encounters, params)


@step
def compare_conditions() -> None:
    params, turns = _params(), TURNS.read(paths.TURNS)
    encounters = score_encounters(turns, params.study)
    study = analyse(CASES.read(paths.CASES), encounters, turns, _script(), params)
    ENCOUNTERS.write(encounters, ENCOUNTERS_TABLE)
    write_json(study, paths.STUDY)
    write_json(metrics(study), paths.METRICS)
    shown = ("condition", "design", "noise", "cases", "accuracy", "effect", "p_adjusted", "finding")
    effects = [{key: record[key] for key in shown} for record in study["results"]]
    create_table_artifact(effects, key="clinical-effects", description="Effects on accuracy")


@step
def write_study_report() -> None:
    tables = CASES.read(paths.CASES), TURNS.read(paths.TURNS), ENCOUNTERS.read(ENCOUNTERS_TABLE)
    write_report(read_json(paths.STUDY), *tables, _params(), paths.REPORT.parent)
    ensure_cases_page()
