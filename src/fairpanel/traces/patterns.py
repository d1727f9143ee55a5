"""Where a user's regular expression meets text. Python's own `re` cannot be stopped, so `regex` runs it."""

import math
import re
from functools import lru_cache
from itertools import islice

import regex

from fairpanel.errors import InputError

MOST_SECONDS = 2
"""Of CPU time, for one pattern on one text."""
MOST_REPEATS = 100_000
"""That a pattern may demand with counts such as `{8}`, each of which takes memory."""
_COUNT = re.compile(r"(\)\s*)?\{(\d{1,10})")


@lru_cache(maxsize=256)
def compiled(pattern: str) -> regex.Pattern[str]:
    try:
        re.compile(pattern)  # The syntax is Python's, without the other library's additions.
        if _repeats(pattern) > MOST_REPEATS:
            raise OverflowError(f"it repeats over {MOST_REPEATS:,} times, the limit")
        return regex.compile(pattern)
    except (re.error, regex.error, OverflowError, RecursionError, ValueError) as error:
        raise InputError(f'"{pattern}" is not a regular expression ({error}). Correct it.') from None


def matches(pattern: str, text: str, most: int | None = None) -> list[regex.Match[str]]:
    try:
        return list(islice(compiled(pattern).finditer(text, timeout=MOST_SECONDS), most))
    except (TimeoutError, MemoryError):
        raise InputError(
            f'The pattern "{pattern}" ran for {MOST_SECONDS} seconds, the limit, on {len(text):,} characters. '
            r"Begin it with fixed words, and put no repeat inside another: write [\w .]+ in place of (?:\w+[ .]*)+."
        ) from None


def is_found(pattern: str, text: str) -> bool:
    return bool(matches(pattern, text, most=1))


def _repeats(pattern: str) -> int:
    """At most this many, if every group with a count lies inside the next."""
    counts = [(bool(group), max(int(number), 1)) for group, number in _COUNT.findall(pattern)]
    innermost = max((count for is_group, count in counts if not is_group), default=1)
    return innermost * math.prod(count for is_group, count in counts if is_group)
