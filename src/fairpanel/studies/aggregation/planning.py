"""What the simulation will draw. It costs nothing."""

from fairpanel.phrases import counted
from fairpanel.planning.costs import SCENARIOS, Tally, make_plan
from fairpanel.results.fields import Row
from fairpanel.studies.aggregation.settings import Params


def plan(params: Params) -> Row:
    study = params.study
    settings = sum(map(len, study.experiments().values()))
    notes = [
        "This study is a numeric simulation and calls no model.",
        f"Its cases are {counted(study.problems, 'problem')} for each of {counted(settings, 'setting')} and "
        f"{counted(study.seeds, 'seed')}.",
    ]
    return make_plan(params, settings * study.seeds * study.problems, dict.fromkeys(SCENARIOS, Tally()), notes)
