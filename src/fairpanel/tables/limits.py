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


def check_expected_size(source: str, size: int, packed: int, whole: int) -> None:
    """`size` is what the first `packed` of a file's `whole` bytes unpack to. Unpacking them all may take minutes."""
    if packed >= _PACKED_SAMPLE and size > MAX_BYTES * packed / whole:
        raise InputError(
            f"{source}: to judge by its first {size / 1e6:,.0f} MB, it unpacks to over {MAX_BYTES / 1e9:g} GB, the "
            "limit. Keep the columns that you need, as Parquet. If it is smaller than that, give it unpacked."
        )
