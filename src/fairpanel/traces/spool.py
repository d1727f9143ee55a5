"""Group more records than fit in memory."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from tempfile import TemporaryFile
from typing import TypeVar

from fairpanel.errors import RunError

T = TypeVar("T")


def grouped(entries: Iterable[tuple[str, float, T]]) -> Iterator[Iterator[T]]:
    """The records of each key, from entries of a key, a rank and a record. Both keys and ranks come in order.

    Every entry is read before the first group is given. They wait in a file that has no name on disk, and only their
    places are sorted. Inside a database, each would cost more once they had outgrown its cache.
    """
    try:
        with TemporaryFile() as file, closing(sqlite3.connect("")) as database:

            def places() -> Iterator[tuple[bytes, float, int]]:
                for key, rank, record in entries:
                    yield key.encode(errors="surrogatepass"), float(rank), file.tell()
                    pickle.dump(record, file)

            def record_at(place: int) -> T:
                file.seek(place)
                record: T = pickle.load(file)
                return record

            database.execute("CREATE TABLE spool (key BLOB, rank REAL, place INTEGER)")
            database.executemany("INSERT INTO spool VALUES (?, ?, ?)", places())
            file.flush()
            ordered = database.execute("SELECT key, place FROM spool ORDER BY key, rank, place")
            for _, group in groupby(ordered, itemgetter(0)):
                yield (record_at(place) for _, place in group)
    except (sqlite3.OperationalError, OSError) as error:
        raise RunError(
            f"The traces could not be sorted on disk ({error}). Set TMPDIR to a folder with room for them."
        ) from None
