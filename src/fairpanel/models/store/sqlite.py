"""The call store of one machine: a SQLite file, with a lock that lets one run send at a time."""

import asyncio
import sqlite3
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fairpanel.errors import InputError, RunError
from fairpanel.models.store.interface import FORMAT, Spending, StoredCall, check_format
from fairpanel.workspace.files import PRIVATE
from fairpanel.workspace.terminal import say

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, run TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS accounts (name TEXT PRIMARY KEY, calls REAL NOT NULL, usd REAL NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SPEND = """
INSERT INTO accounts VALUES (?, ?, ?)
ON CONFLICT (name) DO UPDATE SET calls = calls + excluded.calls, usd = usd + excluded.usd
"""


class SqliteStore:
    """Statements take microseconds, so they run on the event loop. Each reply is its own transaction."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._sender = FileLock(f"{path}.lock", mode=PRIVATE, thread_local=False)
        self._becoming_sender = asyncio.Lock()
        self._clocks: dict[str, float] = {}
        self._reserves = 0
        self._tallies: Counter[str] = Counter()
        try:
            with suppress(FileExistsError):
                path.touch(PRIVATE, exist_ok=False)  # SQLite gives its write-ahead log the same mode.
            self._database = sqlite3.connect(path, isolation_level=None, timeout=60)
            self._prepare()
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from None

    def _prepare(self) -> None:
        query = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
        version, tables = self._database.execute(query).fetchone()
        if version:
            check_format(version, self._path)
        elif tables:
            raise InputError(f"{self._path}: this database is not a call store. Move it away.")
        else:
            self._start_logging_ahead()
            self._database.executescript(_SCHEMA)
        self._database.execute("PRAGMA synchronous = NORMAL")

    def _start_logging_ahead(self) -> None:
        """SQLite does not wait for a lock here, and two runs may create the store at the same moment."""
        for tries_left in reversed(range(100)):
            try:
                self._database.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if not tries_left or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                time.sleep(0.05)

    def _explain(self, error: Exception) -> RunError:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            fix = "Move the file away: the next run refills a new store from the last finished run."
            return RunError(f"{self._path}: the call store is damaged ({error}). {fix}")
        fix = "Free some disk space or check the folder, then run again: saved replies are kept."
        return RunError(f"{self._path}: the call store could not be written ({error}). {fix}")

    def _rows(self, statement: str, values: Sequence[Any]) -> list[Any]:
        try:
            return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from None

    async def get(self, key: str) -> StoredCall | None:
        rows = self._rows("SELECT run, body FROM answers WHERE key = ?", (key,))
        return StoredCall(key, *rows[0]) if rows else None

    async def get_many(self, keys: Sequence[str]) -> list[StoredCall]:
        statement = f"SELECT key, run, body FROM answers WHERE key IN ({', '.join('?' for _ in keys)})"
        return [StoredCall(*row) for row in self._rows(statement, keys)]

    async def put(self, record: StoredCall) -> None:
        self._rows("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", record)

    async def add(self, records: Sequence[StoredCall]) -> int:
        try:
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                return self._database.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", records).rowcount
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def claim(self, key: str) -> AbstractAsyncContextManager[None]:
        return nullcontext() if self._sender.is_locked else self._become_sender()

    @asynccontextmanager
    async def _become_sender(self) -> AsyncIterator[None]:
        """The first claim takes the whole store until it is closed, so limits and budget need no more sharing."""
        async with self._becoming_sender:
            if not self._try_lock():
                say(f"Another run is sending calls through {self._path}. Waiting for it.")
                while not self._try_lock():
                    await asyncio.sleep(0.2)
        yield

    def _try_lock(self) -> bool:
        try:
            self._sender.acquire(blocking=False)
        except Timeout:
            return False
        except OSError as error:
            raise self._explain(error) from None
        return True

    def slot(self, name: str, limit: int) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    async def book(self, name: str, seconds: float, *, delay: float = 0) -> float:
        now = time.monotonic()
        start = max(self._clocks.get(name, now), now + delay)
        self._clocks[name] = start + seconds
        return start - now

    async def reserve(self, account: str, amount: Spending, cap: Spending) -> bool:
        before = await self.spent(account)
        if before.calls + amount.calls > cap.calls or before.usd + amount.usd > cap.usd:
            return False
        self._rows(_SPEND, (account, *amount))
        self._reserves += 1
        return True

    async def settle(self, account: str, change: Spending) -> None:
        self._reserves -= 1
        if any(change):
            self._rows(_SPEND, (account, *change))

    async def has_reserves(self, account: str) -> bool:
        return self._reserves > 0

    async def spent(self, account: str) -> Spending:
        rows = self._rows("SELECT calls, usd FROM accounts WHERE name = ?", (account,))
        return Spending(*rows[0]) if rows else Spending(0, 0)

    async def tally(self, name: str, amount: int, *, afresh: bool = False) -> int:
        self._tallies[name] = amount if afresh else self._tallies[name] + amount
        return self._tallies[name]

    async def set_working(self, run: str, working: bool) -> None:
        pass

    async def is_working(self, run: str) -> bool:
        return False

    async def close(self) -> None:
        self._database.close()
        self._sender.release(force=True)
