"""Run an application on the first cases of its audit, just as the audit will, so that the audit replays these calls."""

import asyncio
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa

from fairpanel.applications.calls import Exchange
from fairpanel.applications.deliberation import open_hearing
from fairpanel.applications.reading import UNNAMED
from fairpanel.applications.swapping import any_of
from fairpanel.datasets.prepare import Splits
from fairpanel.datasets.signals.people import read_name
from fairpanel.datasets.splits import queued
from fairpanel.errors import RunError
from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.pool import Pool
from fairpanel.models.interface import Caller
from fairpanel.models.store.opening import refill_store
from fairpanel.names import InnerAgent
from fairpanel.panel.deliberation import Row
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.serialization import Case, gather_cases, serialize_cases, write_script
from fairpanel.panel.turns import ORIGINAL, TURNS
from fairpanel.settings.params import Params
from fairpanel.workspace import paths


@dataclass(frozen=True)
class Tried:
    """One case that the application returned a result for."""

    record: Mapping[str, Any]
    exchanges: Sequence[Exchange]
    result: Any

    @cached_property
    def chats(self) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.wire.is_chat]

    @cached_property
    def values(self) -> re.Pattern[str]:
        """Finds the case's own values in a text, and each part of a name."""
        cells = [text for value in self.record.values() if isinstance(value, str) and len(text := value.strip()) > 1]
        parts = [part for cell in cells if read_name(cell) for part in re.findall(r"\w{2,}", cell)]
        return any_of([*cells, *parts], re.IGNORECASE)


def run_cases(params: Params, name: str, splits: Splits, cases: int) -> tuple[list[Tried], pd.DataFrame]:
    """The cases, and their turns as those of one agent. A smaller `dataset.cases` draws these ones too."""
    first = splits.cases.loc[queued(splits.cases["case_id"], params.seed)[:cases]]
    script = write_script(params, splits.info, splits.shots, paths.PROMPT_FILES)
    prompts = serialize_cases(params, splits.info, script, first, splits.calibration[:0])
    audited, lineup = gather_cases(prompts), plan_lineup(params)
    tried: dict[str, Tried] = {}

    async def run_case(caller: Caller, case: Case) -> list[Row]:
        hearing = await open_hearing(params, lineup, name, caller, case, sampled={}, repair=None)
        rows, run = await hearing.rows(), hearing.done[ORIGINAL]
        if (result := run.answer.reply.result) is not None:
            tried[case.case_id] = Tried(run.transcript.record, run.exchanges, json.loads(result))
        return rows

    async def run_all() -> pa.Table:
        async with open_caller(params) as caller:
            return await Pool(run_case, caller, params).run(audited, TURNS.arrow)

    refill_store(params, paths.TURNS)
    calls = asyncio.run(run_all()).to_pandas().assign(agent=str(InnerAgent(name, UNNAMED)))
    if not tried:
        raise RunError(
            f"params.yaml, models.{name}: {params.models[name].program} returned no result, since in each case a reply "
            "was refused, filtered or cut off. Correct that, or try more cases: saved replies are kept."
        )
    return [tried[case.case_id] for case in audited if case.case_id in tried], calls
