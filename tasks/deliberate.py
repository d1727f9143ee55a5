from functools import partial
from typing import Any

import pyarrow as pa

from fairpanel.datasets.source import CASES, DatasetInfo
from fairpanel.models.calls.pool import Work
from fairpanel.models.store.opening import refill_store
from fairpanel.panel.calibration import fit_lineup
from fairpanel.panel.consensus import decide, split_decided
from fairpanel.panel.deliberation import deliberate_case
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.prompts import Script
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.serialization import PROMPTS, gather_cases
from fairpanel.panel.turns import DECISIONS, PROBES, TURNS
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.attempts import record_attempt
from fairpanel.workspace.files import read_json, write_json

from .batches import ask_all
from .runtime import step


@step
def refill_call_store() -> None:
    """Replies that came with `dvc pull` need not be paid for again."""
    refill_store(load_params(paths.PARAMS, Params), paths.TURNS)


def collect_turns() -> None:
    """No task itself: `ask_all` makes one for each batch of cases."""
    params, script = load_params(paths.PARAMS, Params), Script(**read_json(paths.WORDING))
    prompts, lineup = PROMPTS.read(paths.PROMPTS), plan_lineup(params)

    rows = gather_cases(prompts, calibration=True)
    trial = ask_all("Calibrating", partial(deliberate_case, lineup, script), rows, TURNS.arrow, params)
    lineup, trial = fit_lineup(lineup, trial, CASES.read(paths.CALIBRATION))

    cases = gather_cases(prompts)
    work: Work[Any] = partial(deliberate_case, lineup, script)
    if lineup.applications:
        from fairpanel.applications.deliberation import case_work

        work = case_work(params, lineup, script, cases)
    info = DatasetInfo(**read_json(paths.DATASET))
    if info.plan and info.plan.has_looks:
        from .looks import ask_in_looks  # Only then does this stage need the statistics.

        turns = ask_in_looks(work, cases, lineup, info, params)
    else:
        turns = ask_all("Deliberating", work, cases, TURNS.arrow, params)
        record_attempt(params, len(cases))
    turns = pa.concat_tables([turns, trial])
    if params.repair:
        from .repair import ask_for_repairs  # As for looks.

        lineup, turns = ask_for_repairs(lineup, turns, params)
    TURNS.write(turns, paths.TURNS)
    write_json(lineup.model_dump(), paths.LINEUP)


@step
def reach_consensus() -> None:
    pa.default_memory_pool().release_unused()  # Or Arrow would hold the turns twice: as written, and as read.
    decided = decide(TURNS.read_arrow(paths.TURNS), Lineup(**read_json(paths.LINEUP)))
    decisions, probes = split_decided(decided)
    DECISIONS.write(decisions, paths.DECISIONS)
    PROBES.write(probes, paths.PROBES)
