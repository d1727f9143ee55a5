"""Put many items to the models, with one Prefect task for each batch: on this machine, or on Dask workers."""

import asyncio
import gc
import importlib.util
import logging
import math
import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
from prefect import Task
from prefect.context import FlowRunContext

from fairpanel import InputError, RunError
from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.pool import Pool, Work
from fairpanel.models.store.opening import refill_store
from fairpanel.settings.params import BaseParams
from fairpanel.workspace.contracts import Contract

from .runtime import shown_progress, step

Item = TypeVar("Item")
Advance = Callable[[int], None]

BATCH_SIZE = 500
BATCHES_FOR_EACH_WORKER = 4
SECONDS_FOR_WORKERS = 120
OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Batch:
    """Not a dataclass, because Prefect would then search every item for futures."""

    def __init__(self, name: str, work: Work[Any], items: Sequence[Any], schema: pa.Schema, params: BaseParams):
        self.name, self.work, self.items, self.schema, self.params = name, work, items, schema, params

    def named(self, task: Task[Any, Any]) -> Task[Any, Any]:
        return task.with_options(task_run_name=self.name.replace("{", "{{").replace("}", "}}"))


def ask_all(
    title: str, work: Work[Item], items: Sequence[Item], schema: pa.Schema, params: BaseParams, runner: Any = None
) -> pa.Table:
    """The rows of `await work(caller, item)` for every item, in the items' order. Call it from a plain flow.

    For Dask, `work` and the items must be picklable. With a `runner` from `workers`, calls share one cluster.
    """
    if not len(items):
        return schema.empty_table()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    flow = FlowRunContext.get()
    run = str(flow.flow_run.id if flow and flow.flow_run else uuid.uuid4())

    def split(likely_size: int) -> list[Batch]:
        size = params.calls.batch_size or min(likely_size, BATCH_SIZE)
        spans = [(start, min(start + size, len(items))) for start in range(0, len(items), size)]
        return [Batch(f"{title} {start + 1}-{end}", work, items[start:end], schema, params) for start, end in spans]

    with shown_progress(title, len(items)) as advance:
        if params.calls.dask is None:
            return pa.concat_tables(asyncio.run(_ask_here(split(len(items)), run, advance)))
        with nullcontext(runner) if runner else workers(params) as runner:
            batches = split(math.ceil(len(items) / (BATCHES_FOR_EACH_WORKER * _wait_for_workers(runner.client))))
            return pa.concat_tables(_ask_on_dask(runner, batches, run, advance))


def ask_into(
    path: Path, table: Contract, title: str, work: Work[Item], items: Sequence[Item], params: BaseParams
) -> None:
    """Write the rows of `ask_all` at `path`. The replies that are there, as after `dvc pull`, are not sent again."""
    refill_store(params, path)
    table.write(ask_all(title, work, items, table.arrow, params), path)


def workers(params: BaseParams) -> AbstractContextManager[Any]:
    """The runner of `calls.dask`, or None without it."""
    dask = params.calls.dask
    return nullcontext() if dask is None else _dask_runner(dask.address, dask.workers)


@step
async def ask_batch(batch: Batch, pool: Pool[Any], started: asyncio.Event) -> pa.Table:
    return await pool.run(batch.items, batch.schema, started)


async def _ask_here(batches: Sequence[Batch], run: str, advance: Advance) -> list[pa.Table]:
    """A batch begins once the last has begun all its items, so the endpoints never run dry in between."""
    async with open_caller(batches[0].params, run=run) as caller:
        pool = Pool(batches[0].work, caller, batches[0].params, advance)
        running = []
        for batch in batches:
            started = asyncio.Event()
            running.append(asyncio.ensure_future(batch.named(ask_batch)(batch, pool, started)))
            running[-1].add_done_callback(partial(lambda event, _: event.set(), started))
            await started.wait()
            if pool.failure:
                break
        await asyncio.gather(*running, return_exceptions=True)
        return [task.result() for task in running]


@step
def ask_batch_on_worker(batch: Batch, run: str, stop_signal: str) -> pa.Table:
    from distributed import Event

    stop = Event(stop_signal)

    async def ask() -> pa.Table:
        async with open_caller(batch.params, run=run) as caller:
            rows = asyncio.ensure_future(Pool(batch.work, caller, batch.params).run(batch.items, batch.schema))
            while not rows.done():
                if await asyncio.to_thread(stop.is_set):
                    rows.cancel()
                    raise RunError("This batch was stopped, because the run was.")
                await asyncio.wait([rows], timeout=0.5)
            return rows.result()

    return asyncio.run(ask())


@contextmanager
def _dask_runner(address: str | None, workers: int) -> Iterator[Any]:
    if not importlib.util.find_spec("prefect_dask"):
        fix = 'Install fairpanel with its "scale" extra, as in: pip install ".[scale]"'
        raise InputError(f"params.yaml, calls.dask: prefect-dask is missing. {fix}")
    from prefect_dask.task_runners import DaskTaskRunner

    if "PREFECT_LOGGING_LEVEL" not in os.environ:  # Local workers share this terminal.
        os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    local = {"n_workers": workers, "threads_per_worker": 1, "memory_limit": 0, "dashboard_address": None}
    # With `security`, the cluster makes TLS keys of its own, so that no other user of this machine can join it.
    cluster = None if address else local | {"silence_logs": logging.CRITICAL, "security": True}
    client = {"timeout": 20, "set_as_default": True}
    with DaskTaskRunner(address=address, cluster_kwargs=cluster, client_kwargs=client) as runner:
        try:
            runner.client  # noqa: B018 (this connects)
        except (OSError, ValueError) as error:
            raise RunError(
                f"params.yaml, calls.dask.address: no scheduler answers ({error}). Start it, or correct the address."
            ) from None
        yield runner


def _wait_for_workers(client: Any) -> int:
    """How many batches can run at once."""
    try:
        client.wait_for_workers(1, timeout=SECONDS_FOR_WORKERS)
    except TimeoutError:
        raise RunError(
            "params.yaml, calls.dask: the scheduler has no workers. Start some and run again: saved replies are kept."
        ) from None
    return max(1, sum(client.nthreads().values()))


def _ask_on_dask(runner: Any, batches: Sequence[Batch], run: str, advance: Advance) -> list[pa.Table]:
    """Dask gives a dead worker's batch to another, which finds its saved replies in the store."""
    from distributed import Event, KilledWorker, wait

    stop = Event(f"stop {uuid.uuid4()}", runner.client)
    waiting, tables = list(enumerate(batches))[::-1], {}
    running: dict[Any, tuple[int, Any]] = {}
    try:
        while waiting or running:
            room = _wait_for_workers(runner.client) + 1
            while waiting and len(running) < room:
                number, batch = waiting.pop()
                given = {"batch": batch, "run": run, "stop_signal": stop.name}
                future = runner.submit(batch.named(ask_batch_on_worker), given)
                running[future.wrapped_future] = number, future
            with suppress(TimeoutError):
                wait(list(running), timeout=5, return_when="FIRST_COMPLETED")
            for finished in [key for key in running if key.done()]:
                number, future = running.pop(finished)
                tables[number] = future.result()
                advance(len(batches[number].items))
    except BaseException as error:
        with suppress(Exception):
            stop.set()
            if isinstance(error, Exception):  # Let the workers save the replies that are on their way.
                wait(list(running), timeout=SECONDS_FOR_WORKERS)
        if isinstance(error, KilledWorker | OSError):
            raise RunError(
                f"params.yaml, calls.dask: the cluster failed ({type(error).__name__}). "
                "See its logs, then run again: saved replies are kept."
            ) from None
        raise
    return [tables[number] for number in sorted(tables)]
