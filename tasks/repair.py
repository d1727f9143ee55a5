"""Search for a repair, with a task for each batch of each candidate's cases."""

from collections.abc import Sequence

import pyarrow as pa

from fairpanel.datasets.source import CASES, DatasetInfo
from fairpanel.models.calls.pool import Work
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.prompts import Script
from fairpanel.panel.serialization import PROMPTS, Case
from fairpanel.panel.turns import TURNS
from fairpanel.repair.search import Inputs, search_for_repairs
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from fairpanel.workspace.terminal import say

from .batches import ask_all, workers


def ask_for_repairs(lineup: Lineup, turns: pa.Table, params: Params) -> tuple[Lineup, pa.Table]:
    cases, shots, calibration = map(CASES.read, (paths.CASES, paths.SHOTS, paths.CALIBRATION))
    info, script = DatasetInfo(**read_json(paths.DATASET)), Script(**read_json(paths.WORDING))
    inputs = Inputs(params, info, cases, shots, calibration, script, PROMPTS.read(paths.PROMPTS))

    with workers(params) as runner:

        def ask(title: str, work: Work[Case], some: Sequence[Case]) -> pa.Table:
            return ask_all(title, work, some, TURNS.arrow, params, runner)

        return search_for_repairs(ask, inputs, lineup, turns, say)
