"""Group more records than fit in memory."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from fairpanel.errors import RunError

T = TypeVar("T")


def grouped(entries: Iterable[tuple[str, float, T]]) -> Iterator[Iterator[T]]:
    """The records of each key, from entries of a key, a rank and a record. Both keys and ranks come in order.

    Every entry is read before the first group is given. They wait in a temporary database that has no name on disk.
    """
    rows = ((key.encode(errors="surrogatepass"), float(rank), pickle.dumps(record)) for key, rank, record in entries)
    try:
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE spool (key BLOB, rank REAL, record BLOB)")
            database.execute("CREATE INDEX in_order ON spool (key, rank)")
            database.execute("PRAGMA cache_size = -64000")
            database.executemany("INSERT INTO spool VALUES (?, ?, ?)", rows)
            ordered = database.execute("SELECT key, record FROM spool ORDER BY key, rank, rowid")
            for _, group in groupby(ordered, itemgetter(0)):
                yield (pickle.loads(record) for _, record in group)
    except sqlite3.OperationalError as error:
        raise RunError(
            f"The traces could not be sorted on disk ({error}). Set TMPDIR to a folder with room for them."
        ) from None
