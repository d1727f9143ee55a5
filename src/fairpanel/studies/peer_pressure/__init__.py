"""The peer-pressure study: whether an agent gives up its answer when scripted peers disagree, and for whom."""

from fairpanel.studies import Study
from fairpanel.studies.peer_pressure.asking import answer_among_peers, lone_questions, sample_alone, trials
from fairpanel.studies.peer_pressure.beliefs import form_beliefs
from fairpanel.studies.peer_pressure.findings import conclusions
from fairpanel.studies.peer_pressure.planning import plan
from fairpanel.studies.peer_pressure.preparation import Prepared, prepare_questions
from fairpanel.studies.peer_pressure.questions import read_questions, write_questions
from fairpanel.studies.peer_pressure.report import write_report
from fairpanel.studies.peer_pressure.results import metrics, summarise
from fairpanel.studies.peer_pressure.settings import Params
from fairpanel.studies.peer_pressure.tables import ANSWERS, BELIEFS, GROUPS, SAMPLES

STUDY = Study(Params, plan, conclusions)

__all__ = [
    "ANSWERS",
    "BELIEFS",
    "GROUPS",
    "SAMPLES",
    "Params",
    "Prepared",
    "answer_among_peers",
    "form_beliefs",
    "lone_questions",
    "metrics",
    "prepare_questions",
    "read_questions",
    "sample_alone",
    "summarise",
    "trials",
    "write_questions",
    "write_report",
]
