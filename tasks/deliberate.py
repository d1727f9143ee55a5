from functools import partial
from typing import Any

import pyarrow as pa

from fairpanel import panel
from fairpanel.datasets import CASES, DatasetInfo
from fairpanel.models import Work, refill_store
from fairpanel.settings import Params, load_params
from fairpanel.workspace import paths, read_json, record_attempt, write_json
from tasks.batches import ask_all
from tasks.runtime import step


@step
def refill_call_store() -> None:
    """Replies that came with `dvc pull` need not be paid for again."""
    refill_store(load_params(paths.PARAMS, Params), paths.TURNS)


def collect_turns() -> None:
    """No task itself: `ask_all` makes one for each batch of cases."""
    params, script = load_params(paths.PARAMS, Params), panel.Script(**read_json(paths.WORDING))
    prompts, lineup = panel.PROMPTS.read(paths.PROMPTS), panel.plan_lineup(params)

    rows = panel.gather_cases(prompts, calibration=True)
    trial = ask_all("Calibrating", partial(panel.calibrate_case, lineup, script), rows, panel.TURNS.arrow, params)
    lineup, trial = panel.fit_lineup(lineup, trial, CASES.read(paths.CALIBRATION))

    cases = panel.gather_cases(prompts)
    work: Work[Any] = partial(panel.deliberate_case, lineup, script)
    if lineup.applications:
        from fairpanel.applications import case_work  # It loads a web server and the OpenAI client.

        work = case_work(params, lineup, script)
    info = DatasetInfo(**read_json(paths.DATASET))
    if info.plan and info.plan.has_looks:
        from tasks.looks import ask_in_looks  # Only then does this stage need the statistics.

        turns = ask_in_looks(work, cases, lineup, info, params)
    else:
        turns = ask_all("Deliberating", work, cases, panel.TURNS.arrow, params)
        record_attempt(params, len(cases))
    panel.TURNS.write(pa.concat_tables([turns, trial]), paths.TURNS)
    write_json(lineup.model_dump(), paths.LINEUP)


@step
def reach_consensus() -> None:
    pa.default_memory_pool().release_unused()  # Or Arrow would hold the turns twice: as written, and as read.
    decided = panel.decide(panel.TURNS.read_arrow(paths.TURNS), panel.Lineup(**read_json(paths.LINEUP)))
    original = decided["variant"] == "original"
    panel.DECISIONS.write(decided[original].drop(columns="variant"), paths.DECISIONS)
    panel.PROBES.write(decided[~original], paths.PROBES)
