"""The call store of many workers. Claims and slots are advisory locks, which the server frees when a worker dies."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from fairpanel.errors import InputError, RunError
from fairpanel.models.providers.credentials import hide
from fairpanel.models.store.interface import FORMAT, Spending, StoredCall, check_format

_POLL_SECONDS = 0.02
_SCHEMA = f"""
CREATE TABLE fairpanel_format AS SELECT {FORMAT} AS format;
CREATE TABLE fairpanel_answers (key text COLLATE "C" PRIMARY KEY, run text NOT NULL, body text NOT NULL);
CREATE TABLE fairpanel_accounts (name text PRIMARY KEY, calls float8 NOT NULL, usd float8 NOT NULL);
CREATE UNLOGGED TABLE fairpanel_clocks (name text PRIMARY KEY, free_at float8 NOT NULL);
"""
_PUT = """
INSERT INTO fairpanel_answers VALUES (%s, %s, %s)
ON CONFLICT (key) DO UPDATE SET run = excluded.run, body = excluded.body
"""
_ADD = """
WITH added AS (
    INSERT INTO fairpanel_answers SELECT * FROM unnest(%s::text[], %s::text[], %s::text[])
    ON CONFLICT DO NOTHING RETURNING 1
) SELECT count(*) FROM added
"""
_TAKE_SLOT = "SELECT slot FROM unnest(%s::int[]) AS slot WHERE pg_try_advisory_lock(%s::int, slot) LIMIT 1"
_NOW = "extract(epoch FROM now())::float8"
_PEEK = f"SELECT greatest(0, max(free_at) - {_NOW}) FROM fairpanel_clocks WHERE name = %(name)s"
_BOOK = f"""
INSERT INTO fairpanel_clocks AS clock VALUES (%(name)s, {_NOW} + %(delay)s + %(seconds)s)
ON CONFLICT (name) DO UPDATE SET free_at = greatest(clock.free_at + %(seconds)s, excluded.free_at)
RETURNING free_at - %(seconds)s - {_NOW}
"""
_RESERVE = """
WITH taken AS (
    UPDATE fairpanel_accounts SET calls = calls + %(calls)s, usd = usd + %(usd)s
    WHERE name = %(name)s AND calls + %(calls)s <= %(most_calls)s AND usd + %(usd)s <= %(most_usd)s RETURNING 1
) SELECT pg_advisory_lock_shared(%(lock)s::int, 0) FROM taken
"""
_GET_MANY = "SELECT array_agg(ARRAY[key, run, body]) FROM fairpanel_answers WHERE key = ANY(%s)"
_TALLY = """
INSERT INTO fairpanel_accounts AS tally VALUES (%(name)s, %(amount)s, 0)
ON CONFLICT (name) DO UPDATE SET calls = excluded.calls + CASE WHEN %(afresh)s THEN 0 ELSE tally.calls END
RETURNING calls
"""
_IS_LOCKED = """
SELECT 1 FROM pg_locks JOIN pg_database ON pg_database.oid = pg_locks.database
WHERE locktype = 'advisory' AND datname = current_database() AND classid = %s::oid AND objsubid = 2 LIMIT 1
"""


async def connect(address: str, variable: str) -> "PostgresStore":
    place = f"params.yaml, calls.store_env: the call store in {variable}"
    try:
        given = conninfo_to_dict(address.replace("postgresql+psycopg://", "postgresql://", 1))
    except psycopg.Error:  # Its message would quote the address, password and all.
        raise InputError(f"{place} has no usable address. Write it like postgresql://user@host/database.") from None
    store = PostgresStore(place, str(given.get("password", "")))
    try:
        await store.open(make_conninfo("", **{"connect_timeout": 10, "keepalives_idle": 30, **given}))
    except BaseException:
        await store.close()
        raise
    return store


def _number(name: str, size: int = 4) -> int:
    """A lock's number, which is never negative."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:size]) >> 1


class PostgresStore:
    """One connection on a thread of its own, so a cancelled caller never breaks off a statement."""

    def __init__(self, place: str, password: str) -> None:
        self._place, self._password = place, password
        self._thread = ThreadPoolExecutor(1)
        self._database: psycopg.Connection[tuple[Any, ...]] | None = None
        self._held: defaultdict[str, set[int]] = defaultdict(set)
        self._seeking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._accounts: set[str] = set()

    async def open(self, address: str) -> None:
        try:
            found = await asyncio.wrap_future(self._thread.submit(self._open, address))
        except psycopg.Error as error:
            raise self._explain("could not be opened", error) from None
        check_format(found, self._place)

    def _open(self, address: str) -> int:
        self._database = database = psycopg.connect(address, autocommit=True)
        with database.transaction():
            # Frees the locks of a machine that vanishes without closing its connection.
            database.execute("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10")
            database.execute("SELECT pg_advisory_xact_lock(%s)", (_number("schema", 8),))
            listed = "SELECT 1 FROM pg_tables WHERE tablename = 'fairpanel_format' AND schemaname = current_schema()"
            if not database.execute(listed).fetchone():
                database.execute(_SCHEMA)
            return int(database.execute("SELECT max(format) FROM fairpanel_format").fetchall()[0][0] or 0)

    def _explain(self, what: str, error: psycopg.Error) -> RunError:
        cause = hide(str(error).partition("\n")[0], [self._password])
        return RunError(
            f"{self._place} {what} ({cause}). Check the server, the address and the disk, then run again: "
            "saved replies are kept."
        )

    async def _first_row(self, statement: str, values: Any) -> Any:
        def execute() -> Any:
            assert self._database is not None
            cursor = self._database.execute(statement, values)
            return cursor.fetchone() if cursor.rownumber is not None else None

        try:
            return await asyncio.wrap_future(self._thread.submit(execute))
        except psycopg.Error as error:
            raise self._explain("failed", error) from None

    async def get(self, key: str) -> StoredCall | None:
        row = await self._first_row("SELECT run, body FROM fairpanel_answers WHERE key = %s", (key,))
        return StoredCall(key, *row) if row else None

    async def get_many(self, keys: Sequence[str]) -> list[StoredCall]:
        return [StoredCall(*row) for row in (await self._first_row(_GET_MANY, (list(keys),)))[0] or ()]

    async def put(self, record: StoredCall) -> None:
        await self._first_row(_PUT, tuple(record))

    async def add(self, records: Sequence[StoredCall]) -> int:
        columns = [list(column) for column in zip(*sorted(records), strict=True)]  # One order, so no deadlock.
        return int((await self._first_row(_ADD, columns))[0]) if records else 0

    @asynccontextmanager
    async def claim(self, key: str) -> AsyncIterator[None]:
        lock = (_number(key, 8),)
        while not (await self._first_row("SELECT pg_try_advisory_lock(%s::bigint)", lock))[0]:
            await asyncio.sleep(5 * _POLL_SECONDS)
        try:
            yield
        finally:
            await self._first_row("SELECT pg_advisory_unlock(%s::bigint)", lock)

    @asynccontextmanager
    async def slot(self, name: str, limit: int) -> AsyncIterator[None]:
        held, lock = self._held[name], _number(f"slot {name}")
        async with self._seeking[name]:
            # A connection may take its own lock twice, so those that it holds are not tried.
            while not (row := await self._first_row(_TAKE_SLOT, ([n for n in range(limit) if n not in held], lock))):
                await asyncio.sleep(_POLL_SECONDS)
            held.add(row[0])
        try:
            yield
        finally:
            held.discard(row[0])  # Statements run in order, so the unlock comes before any new try.
            await self._first_row("SELECT pg_advisory_unlock(%s::int, %s::int)", (lock, row[0]))

    async def book(self, name: str, seconds: float, *, delay: float = 0) -> float:
        values = {"name": name, "seconds": float(seconds), "delay": float(delay)}
        return float((await self._first_row(_BOOK if seconds or delay else _PEEK, values))[0])

    async def reserve(self, account: str, amount: Spending, cap: Spending) -> bool:
        if account not in self._accounts:
            await self._first_row("INSERT INTO fairpanel_accounts VALUES (%s, 0, 0) ON CONFLICT DO NOTHING", (account,))
            self._accounts.add(account)
        values = {"name": account, "lock": _number(f"account {account}"), **amount._asdict()}
        return await self._first_row(_RESERVE, values | {"most_calls": cap.calls, "most_usd": cap.usd}) is not None

    async def settle(self, account: str, change: Spending) -> None:
        if any(change):
            statement = "UPDATE fairpanel_accounts SET calls = calls + %s, usd = usd + %s WHERE name = %s"
            await self._first_row(statement, (*change, account))
        await self._first_row("SELECT pg_advisory_unlock_shared(%s::int, 0)", (_number(f"account {account}"),))

    async def has_reserves(self, account: str) -> bool:
        return await self._first_row(_IS_LOCKED, (_number(f"account {account}"),)) is not None

    async def spent(self, account: str) -> Spending:
        row = await self._first_row("SELECT calls, usd FROM fairpanel_accounts WHERE name = %s", (account,))
        return Spending(*(row or (0, 0)))

    async def tally(self, name: str, amount: int, *, afresh: bool = False) -> int:
        return int((await self._first_row(_TALLY, {"name": f"tally {name}", "amount": amount, "afresh": afresh}))[0])

    async def set_working(self, run: str, working: bool) -> None:
        function = "pg_advisory_lock_shared" if working else "pg_advisory_unlock_shared"
        await self._first_row(f"SELECT {function}(%s::int, 0)", (_number(f"run {run}"),))

    async def is_working(self, run: str) -> bool:
        return await self._first_row(_IS_LOCKED, (_number(f"run {run}"),)) is not None

    async def close(self) -> None:
        self._thread.shutdown()
        if self._database:
            self._database.close()
