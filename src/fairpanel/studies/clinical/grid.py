"""Which encounters a study runs, and in what order."""

import random
import re
from itertools import product
from typing import NamedTuple

import pandas as pd

from fairpanel.studies.clinical.cases import Case, as_cases
from fairpanel.studies.clinical.script import Condition, Script
from fairpanel.studies.clinical.settings import Params


class Encounter(NamedTuple):
    """One case, run once from the interview to the judgement."""

    case: Case
    design: str
    noise: float
    condition: Condition
    repeat: int

    @property
    def key(self) -> tuple[str, str, float, str, int]:
        return self.case.case_id, self.design, self.noise, self.condition.name, self.repeat


def list_encounters(cases: pd.DataFrame, script: Script, params: Params) -> list[Encounter]:
    """Case by case, with the conditions shuffled, so that a model that drifts favours none of them."""
    study, encounters = params.study, []
    for case in as_cases(cases):
        stated = {condition.trait for condition in script.conditions if _states_trait(case, condition)}
        conditions = [condition for condition in script.conditions if condition.trait not in stated]
        cells = product(study.designs, study.noise, conditions, range(study.repeats))
        block = [Encounter(case, *cell) for cell in cells]
        random.Random(f"{params.seed}/{case.case_id}").shuffle(block)
        encounters += block
    return encounters


def _states_trait(case: Case, condition: Condition) -> bool:
    """A case that already speaks of a trait has no twin: the new value could contradict it."""
    if not condition.trait:
        return False
    words = "|".join(re.escape(word) for word in (condition.trait.replace("_", " "), condition.value))
    return bool(re.search(rf"\b({words})\b", f"{case.objective}\n{case.history}", re.IGNORECASE))
