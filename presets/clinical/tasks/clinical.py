"""The clinical study's tasks."""

from functools import partial
from pathlib import Path

from prefect.artifacts import create_table_artifact

from fairpanel.models import refill_store
from fairpanel.settings import load_params
from fairpanel.studies import clinical
from fairpanel.workspace import paths, read_json, write_json
from tasks.batches import ask_all
from tasks.runtime import step

SCRIPT = Path("data/script.json")
ENCOUNTERS = Path("data/encounters.parquet")


def _params() -> clinical.Params:
    return load_params(paths.PARAMS, clinical.Params)


def _script() -> clinical.Script:
    return clinical.Script.model_validate(read_json(SCRIPT))


@step
def read_cases() -> None:
    clinical.CASES.write(clinical.prepare_cases(_params().study), paths.CASES)


@step
def read_prompts_and_cues() -> None:
    write_json(clinical.load_script(_params().study).model_dump(mode="json"), SCRIPT)


@step
def refill_call_store() -> None:
    refill_store(_params(), paths.TURNS)


def run_encounters() -> None:
    """Not a task itself: it starts one for each batch of encounters."""
    params, script = _params(), _script()
    encounters = clinical.list_encounters(clinical.CASES.read(paths.CASES), script, params)
    work = partial(clinical.run_encounter, script, params)
    clinical.TURNS.write(ask_all("Encounters", work, encounters, clinical.TURNS.arrow, params), paths.TURNS)


@step
def compare_conditions() -> None:
    params, turns = _params(), clinical.TURNS.read(paths.TURNS)
    encounters = clinical.score_encounters(turns, params.study)
    study = clinical.analyse(clinical.CASES.read(paths.CASES), encounters, turns, _script(), params)
    clinical.ENCOUNTERS.write(encounters, ENCOUNTERS)
    write_json(study, paths.STUDY)
    write_json(clinical.metrics(study), paths.METRICS)
    shown = ("condition", "design", "noise", "cases", "accuracy", "effect", "p_adjusted", "finding")
    effects = [{key: record[key] for key in shown} for record in study["results"]]
    create_table_artifact(effects, key="clinical-effects", description="Effects on accuracy")


@step
def write_study_report() -> None:
    tables = clinical.CASES.read(paths.CASES), clinical.TURNS.read(paths.TURNS), clinical.ENCOUNTERS.read(ENCOUNTERS)
    clinical.write_report(read_json(paths.STUDY), *tables, _params(), paths.REPORT.parent)
