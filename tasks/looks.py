"""Put the cases to the models a look at a time, and show what each look settled."""

import sys
from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa
from prefect.artifacts import create_table_artifact

from fairpanel.analysis.lineup_design import design_of
from fairpanel.analysis.looks import deliberate_in_looks, look_lines
from fairpanel.datasets.source import CASES, DatasetInfo
from fairpanel.models.calls.pool import Work
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.turns import TURNS
from fairpanel.results.records import Look
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.attempts import record_attempt

from .batches import ask_all, workers


def ask_in_looks(work: Work[Any], cases: Sequence[Any], lineup: Lineup, info: DatasetInfo, params: Params) -> pa.Table:
    design = design_of(lineup, params.audit, info)

    def show(looks: Sequence[Look]) -> None:
        record_attempt(params, looks[-1]["cases"])
        print(*look_lines(looks), sep="\n", file=sys.stderr, flush=True)
        rows = [
            {**look, "stopped": ", ".join(look["stopped"]), "findings": "; ".join(look["findings"])} for look in looks
        ]
        create_table_artifact(rows, key="looks", description="What each look settled")

    with workers(params) as runner:

        def ask(title: str, ids: Collection[str]) -> pa.Table:
            wanted = [case for case in cases if case.case_id in ids]
            return ask_all(title, work, wanted, TURNS.arrow, params, runner)

        return deliberate_in_looks(ask, CASES.read(paths.CASES), lineup, design, show)
