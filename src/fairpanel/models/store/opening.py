"""Open the call store that the settings name, and refill it from a finished run."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fairpanel.errors import InputError
from fairpanel.models.interface import DETAIL_NAMES, Answer, Reply
from fairpanel.models.providers.credentials import read_variable
from fairpanel.models.store.interface import Store, decode, encode, is_in_doubt
from fairpanel.models.store.sqlite import SqliteStore
from fairpanel.settings.models import CallSettings
from fairpanel.settings.params import BaseParams
from fairpanel.workspace import paths


@asynccontextmanager
async def open_store(settings: CallSettings) -> AsyncIterator[Store]:
    store = await _connect(settings.store_env) if settings.store_env else SqliteStore(paths.call_store())
    try:
        yield store
    finally:
        await store.close()


async def _connect(variable: str) -> Store:
    address = read_variable(variable, "calls.store_env")
    try:
        from fairpanel.models.store.postgres import connect
    except ImportError:
        raise InputError(
            "params.yaml, calls.store_env: the PostgreSQL driver is missing. "
            'Install fairpanel with its "scale" extra, as in: pip install ".[scale]"'
        ) from None
    return await connect(address, variable)


def refill_store(params: BaseParams, table_path: Path) -> int:
    """Add the replies in a table with `ANSWER_FIELDS`, if it exists. Gives the number that the store lacked.

    A stored reply stays, unless it is damaged, or is in doubt while the table's is not.
    """
    if not table_path.exists():
        return 0
    try:
        return asyncio.run(_refill(params.calls, table_path))
    except (pa.ArrowException, OSError, KeyError) as error:
        raise InputError(
            f"{table_path}: the replies in it could not be read ({error}). "
            "Restore it with `dvc checkout`, or delete it to go on with those in the call store."
        ) from None


async def _refill(settings: CallSettings, path: Path) -> int:
    added = 0
    async with open_store(settings) as store:
        with pq.ParquetFile(path) as table:
            fields = [name for name in Reply._fields if name not in DETAIL_NAMES or name in table.schema_arrow.names]
            for batch in table.iter_batches(4096, columns=["key", "answered_at", *fields]):
                places = {key: place for place, key in enumerate(batch["key"].to_pylist()) if key}
                rows = batch.take(pa.array(places.values(), pa.int64())).to_pylist()
                added += await _add(store, [_answer(row, fields) for row in rows])
    return added


def _answer(row: dict[str, Any], fields: list[str]) -> Answer:
    return Answer(row["key"], Reply(**{name: row[name] for name in fields}), row["answered_at"], replayed=True)


async def _add(store: Store, answers: list[Answer]) -> int:
    held = {record.key: decode(record, "") for record in await store.get_many([answer.key for answer in answers])}
    added = await store.add([encode(answer, "refill") for answer in answers if answer.key not in held])
    for answer in answers:
        if answer.key not in held:
            continue
        if (stored := held[answer.key]) is None or (is_in_doubt(stored.reply) and not is_in_doubt(answer.reply)):
            await store.put(encode(answer, "refill"))
            added += 1
    return added
