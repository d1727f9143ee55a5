"""The questions of a study, ready to be written."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fairpanel.studies.peer_pressure.applicants import draw_applicants
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.settings import Params
from fairpanel.studies.peer_pressure.sources import draw_questions
from fairpanel.studies.peer_pressure.tables import GROUPS


class Prepared(NamedTuple):
    questions: list[Question]
    groups: pd.DataFrame
    """Empty unless the questions are applicants."""
    about: dict[str, Any]
    """data/questions.json"""


def prepare_questions(params: Params, prompts: Path) -> Prepared:
    about: dict[str, Any] = {"format": 1, "left_out": [], "canary": None, "references": {}}
    if params.dataset and params.audit:
        questions, groups, facts = draw_applicants(params, params.dataset, params.audit, prompts)
        return Prepared(questions, GROUPS.frame(groups), about | facts)
    study, key = params.study, "params.yaml, study.questions"
    drawn = draw_questions(study.source, study.questions, study.history, params.seed, "test", key)
    about |= {
        "source": ": ".join(filter(None, [study.source.name, ", ".join(study.source.path)])),
        "left_out": [item._asdict() for item in drawn.left_out],
        "canary": drawn.canary,
        "notes": drawn.notes,
    }
    return Prepared(drawn.questions, GROUPS.frame([]), about)
