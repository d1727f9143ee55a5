"""Counts and lists as they stand in a sentence."""

from collections.abc import Sequence


def counted(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 12) -> str:
    """As in "ann, bob and cat". A single name over `most` is no longer than "1 more", so it stays."""
    if len(names) > most + 1:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def a_few(names: Sequence[str]) -> str:
    """As `listed`, for a conclusion or a warning, which must stay short."""
    return listed(names, 5)
