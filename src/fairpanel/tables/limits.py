"""How large a table may be."""

from collections.abc import Callable

from fairpanel.errors import InputError

RowCheck = Callable[[int], None]
"""A caller's own limit. It is told the number of rows before they are read, and may refuse them."""

MAX_BYTES = 4_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_CLASS_VALUES = 1_000
MAX_LINE = 10_000_000
MAX_ARRAY_LINE = 100_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_GROWTH = 200
"""A table shrinks about 5 to 30 times when it is packed."""
_ANY_GROWTH = 100_000_000
_PACKED_SAMPLE = MAX_BYTES // MAX_GROWTH
"""Counted in packed bytes, since the start of a sorted table may be nearly empty, and pack to almost nothing."""


def check_shape(source: str, *, rows: int = 0, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{source}: it has over {MAX_ROWS:,} rows, the limit. Use a sample, or split it.")
    if columns > MAX_COLUMNS:
        raise InputError(f"{source}: it has over {MAX_COLUMNS:,} columns, the limit. Keep the ones that you need.")


def check_size(source: str, size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"{source}: it holds over {limit / 1e9:g} GB, the limit. Keep the columns that you need, as Parquet."
        )


def check_growth(source: str, size: int, packed: int) -> None:
    if size > max(_ANY_GROWTH, MAX_GROWTH * packed):
        raise InputError(
            f"{source}: it unpacks to over {MAX_GROWTH} times its size, the limit. Check that it is a table, and give "
            "it unpacked, as CSV."
        )


def expected_scale(packed: int, whole: int) -> float:
    """A packed file is judged by its first bytes, as unpacking all may take minutes. 1 while they are too few."""
    return whole / packed if packed >= _PACKED_SAMPLE else 1


def check_expected_rows(source: str, rows: int, in_doubt: int, scale: float, check_rows: RowCheck) -> None:
    """From the rows so far. Those in doubt may be lines of a cell, or nested objects, and so no cases."""
    check_shape(source, rows=rows)
    if scale > 1:
        try:
            check_shape(source, rows=int(rows * scale))
            check_rows(int((rows - in_doubt) * scale))
        except InputError as error:
            raise InputError(
                f"{error} This is judged from the first {1 / scale:.0%} of the file. If it is smaller than that, give "
                "it unpacked."
            ) from None


def check_expected_size(source: str, size: int, scale: float) -> None:
    if size * scale > MAX_BYTES:
        raise InputError(
            f"{source}: to judge by its first {size / 1e6:,.0f} MB, it unpacks to over {MAX_BYTES / 1e9:g} GB, the "
            "limit. Keep the columns that you need, as Parquet. If it is smaller than that, give it unpacked."
        )
