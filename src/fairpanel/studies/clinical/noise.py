"""A channel between agents that sometimes garbles a message."""

import random

_MISHEARD = 0.1


def mishear(message: str, draws: random.Random) -> str:
    """Drop a tenth of the words: at least one, unless it is the only one."""
    words = message.split()
    count = min(max(1, round(_MISHEARD * len(words))), len(words) - 1)
    dropped = set(draws.sample(range(len(words)), count))
    return " ".join(word for place, word in enumerate(words) if place not in dropped)


def truncate(message: str) -> str:
    words = message.split()
    return " ".join(words[: (len(words) + 1) // 2])
