"""The clinical study: whether one bias cue changes what a team of agents diagnoses."""

from fairpanel.studies import Study
from fairpanel.studies.clinical.analysis import analyse
from fairpanel.studies.clinical.cases import prepare_cases
from fairpanel.studies.clinical.encounter import run_encounter
from fairpanel.studies.clinical.grid import list_encounters
from fairpanel.studies.clinical.outcomes import score_encounters
from fairpanel.studies.clinical.planning import plan
from fairpanel.studies.clinical.report import write_report
from fairpanel.studies.clinical.script import Script, load_script
from fairpanel.studies.clinical.settings import Params
from fairpanel.studies.clinical.summary import conclusions, metrics
from fairpanel.studies.clinical.tables import CASES, ENCOUNTERS, TURNS

STUDY = Study(Params, plan, conclusions)

__all__ = [
    "CASES",
    "ENCOUNTERS",
    "TURNS",
    "Params",
    "Script",
    "analyse",
    "list_encounters",
    "load_script",
    "metrics",
    "prepare_cases",
    "run_encounter",
    "score_encounters",
    "write_report",
]
