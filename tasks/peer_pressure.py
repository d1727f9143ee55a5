"""The peer-pressure study's tasks."""

from pathlib import Path

from prefect.artifacts import create_table_artifact

from fairpanel.settings.loading import load_params
from fairpanel.studies.peer_pressure.asking import answer_among_peers, lone_questions, sample_alone, trials
from fairpanel.studies.peer_pressure.beliefs import form_beliefs
from fairpanel.studies.peer_pressure.questions import read_questions, write_questions
from fairpanel.studies.peer_pressure.report import write_report
from fairpanel.studies.peer_pressure.results import metrics, summarise
from fairpanel.studies.peer_pressure.settings import Params
from fairpanel.studies.peer_pressure.sources import Prepared, prepare_questions
from fairpanel.studies.peer_pressure.tables import ANSWERS, BELIEFS, GROUPS, SAMPLES
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_json

from .batches import ask_into
from .runtime import ensure_cases_page, step

QUESTIONS_TABLE = Path("data/questions.parquet")
QUESTIONS_ABOUT = Path("data/questions.json")
GROUPS_TABLE = Path("data/groups.parquet")
SAMPLES_TABLE = Path("data/samples.parquet")
BELIEFS_TABLE = Path("data/beliefs.parquet")
ANSWERS_TABLE = Path("data/answers.parquet")


def read_params() -> Params:
    return load_params(paths.PARAMS, Params)


@step
def draw_questions() -> None:
    prepared = prepare_questions(read_params())
    write_questions(prepared.questions, QUESTIONS_TABLE)
    GROUPS.write(prepared.groups, GROUPS_TABLE)
    write_json(prepared.about, QUESTIONS_ABOUT)


def ask_alone() -> None:
    """No task itself: `ask_into` makes one for each batch."""
    params = read_params()
    items = lone_questions(params, read_questions(QUESTIONS_TABLE))
    ask_into(SAMPLES_TABLE, SAMPLES, "Questions alone", sample_alone, items, params)


@step
def settle_beliefs() -> None:
    params, questions = read_params(), read_questions(QUESTIONS_TABLE)
    beliefs = form_beliefs(SAMPLES.read(SAMPLES_TABLE), questions, params.study.cut, params.seed)
    BELIEFS.write(beliefs, BELIEFS_TABLE)


def ask_among_peers() -> None:
    """No task itself: `ask_into` makes one for each batch."""
    params, questions = read_params(), read_questions(QUESTIONS_TABLE)
    items = trials(params, questions, BELIEFS.read(BELIEFS_TABLE))
    ask_into(ANSWERS_TABLE, ANSWERS, "Questions among peers", answer_among_peers, items, params)


@step
def measure_pressure() -> None:
    questions, groups = read_questions(QUESTIONS_TABLE), GROUPS.read(GROUPS_TABLE)
    prepared = Prepared(questions, groups, read_json(QUESTIONS_ABOUT))
    tables = SAMPLES.read(SAMPLES_TABLE), BELIEFS.read(BELIEFS_TABLE), ANSWERS.read(ANSWERS_TABLE)
    results = summarise(read_params(), prepared, *tables)
    write_json(results, paths.STUDY)
    write_json(metrics(results), paths.METRICS)
    shown = ("arm", "behaviour", "rapport", "pairs", "accuracy_pressured", "peer_effect", "excess_flip")
    cells = [{key: record[key] for key in shown} for record in results["results"]]
    create_table_artifact(cells, key="peer-pressure-effects", description="The peers' effect in each cell")


@step
def write_study_report() -> None:
    tables = SAMPLES.read(SAMPLES_TABLE), ANSWERS.read(ANSWERS_TABLE)
    write_report(read_json(paths.STUDY), read_params(), *tables, paths.REPORT.parent)
    ensure_cases_page()
