"""Run an application on the first cases of its audit, just as the audit will, so that the audit replays these calls."""

import asyncio
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import pandas as pd
import pyarrow as pa

from fairpanel.applications.calls import Exchange
from fairpanel.applications.reading import UNNAMED
from fairpanel.applications.runs import Run
from fairpanel.applications.swapping import any_of
from fairpanel.applications.transcripts import record_of
from fairpanel.applications.treatments import Treatment
from fairpanel.applications.workers import open_workers
from fairpanel.datasets.prepare import Splits
from fairpanel.datasets.signals.people import read_name
from fairpanel.datasets.splits import queued
from fairpanel.errors import RunError
from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.pool import Pool
from fairpanel.models.interface import ANSWER_FIELDS, DETAIL_FIELDS, Call, Caller, Host, Reply, Request
from fairpanel.models.store.opening import refill_store
from fairpanel.names import InnerAgent
from fairpanel.panel.seating import view_of
from fairpanel.panel.serialization import gather_cases, serialize_cases, write_script
from fairpanel.panel.turns import ORIGINAL
from fairpanel.settings.params import Params
from fairpanel.workspace import paths

_CALLS = pa.schema([("agent", pa.string()), ("through", pa.string()), *ANSWER_FIELDS, *DETAIL_FIELDS])


@dataclass(frozen=True)
class Tried:
    """One case that the application returned a result for."""

    record: Mapping[str, Any]
    exchanges: list[Exchange]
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
    """The cases, and their calls as `summarise_usage` takes them. A smaller `dataset.cases` draws these ones too."""
    first = splits.cases.loc[queued(splits.cases["case_id"], params.seed)[:cases]]
    script = write_script(params, splits.info, splits.shots, paths.PROMPT_FILES)
    prompts = serialize_cases(params, splits.info, script, first, splits.calibration[:0])
    records = [record_of(case, ORIGINAL, view_of(name, params).name) for case in gather_cases(prompts)]
    tried: dict[str, Tried] = {}

    async def run_all() -> pa.Table:
        async with open_caller(params) as caller:
            return await Pool(partial(_run_case, params, name, tried), caller, params).run(records, _CALLS)

    refill_store(params, paths.TURNS)
    calls = asyncio.run(run_all()).to_pandas()
    if not tried:
        raise RunError(
            f"params.yaml, models.{name}: {params.models[name].program} returned no result, since in each case a reply "
            "was refused, filtered or cut off. Correct that, or try more cases: saved replies are kept."
        )
    return [tried[record["case_id"]] for record in records if record["case_id"] in tried], calls


async def _run_case(
    params: Params, name: str, tried: dict[str, Tried], caller: Caller, record: dict[str, Any]
) -> list[dict[str, Any]]:
    host, case_id = cast(Host, caller), record["case_id"]
    workers = await host.keep(name, partial(open_workers, params, name, host))

    async def attempt() -> Reply:
        async with workers.one() as worker:
            return await run.decide(worker, record, workers.log)

    async with workers.place:
        run = Run(params, name, host, case_id, Treatment())
        answer = await host.ask_unstored(Call(name, Request((), (ORIGINAL,), case=record), case_id), attempt)
    if answer.reply.result is not None:
        tried[case_id] = Tried(record, run.exchanges, json.loads(answer.reply.result))
    agent = str(InnerAgent(name, UNNAMED))
    return [{"agent": agent, "through": one.through, **one.answer.columns()} for one in run.exchanges]
