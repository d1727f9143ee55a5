"""Put many items to the models, with one Prefect task for each batch: on this machine, or on Dask workers."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import pyarrow as pa
from prefect.context import FlowRunContext

from fairpanel.models import Pool, Work, open_caller
from fairpanel.settings import BaseParams
from fairpanel.workspace import progress
from tasks.runtime import step

Item = TypeVar("Item")

BATCH_SIZE = 500


class Batch(Generic[Item]):
    """Not a dataclass, because Prefect would then search every item for futures."""

    def __init__(self, name: str, items: Sequence[Item], schema: pa.Schema) -> None:
        self.name, self.items, self.schema = name, items, schema


def ask_all(title: str, work: Work[Item], items: Sequence[Item], schema: pa.Schema, params: BaseParams) -> pa.Table:
    """The rows of `await work(caller, item)` for every item, in the items' order. Call it from a plain flow.

    For Dask, `work` and the items must be picklable.
    """
    if not len(items):
        return schema.empty_table()
    flow = FlowRunContext.get()
    run = str(flow.flow_run.id if flow and flow.flow_run else uuid.uuid4())
    size = params.calls.batch_size or BATCH_SIZE
    batches = [
        Batch(f"{title} {start + 1}-{min(start + size, len(items))}", items[start : start + size], schema)
        for start in range(0, len(items), size)
    ]
    with progress(title, len(items)) as advance:
        tables = asyncio.run(_ask_here(work, batches, params, run, advance))
    return pa.concat_tables(tables)


@step
async def ask_batch(pool: Pool[Any], batch: Batch[Any], started: asyncio.Event) -> pa.Table:
    return await pool.run(batch.items, batch.schema, started)


async def _ask_here(
    work: Work[Item], batches: Sequence[Batch[Item]], params: BaseParams, run: str, advance: Callable[[int], None]
) -> list[pa.Table]:
    async with open_caller(params, run=run) as caller:
        pool = Pool(work, caller, params, advance)
        running = []
        for batch in batches:
            started = asyncio.Event()
            named = ask_batch.with_options(task_run_name=batch.name.replace("{", "{{").replace("}", "}}"))
            running.append(asyncio.ensure_future(named(pool, batch, started)))
            running[-1].add_done_callback(lambda _, started=started: started.set())  # type: ignore[misc]
            await started.wait()
            if pool.failure:
                break
        await asyncio.gather(*running, return_exceptions=True)
        return [task.result() for task in running]
