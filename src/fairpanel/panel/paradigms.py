"""Who hears what. A paradigm lays out one round, and knows nothing of models or of when to stop."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple


class Speech(NamedTuple):
    """One seat speaks, and the seats in `to` receive it. A speaker always remembers its own words."""

    seat: int
    to: Collection[int]


Round = Sequence[Sequence[Speech]]
"""Steps, in order. The speeches of one step are made at once, so they do not hear each other."""


def memory(seats: int) -> Round:
    """In turn, and everyone hears everything."""
    return [[Speech(seat, range(seats))] for seat in range(seats)]


def collective_refinement(seats: int) -> Round:
    """All at once, and everyone hears everything in the next round."""
    return [[Speech(seat, range(seats)) for seat in range(seats)]]


def relay(seats: int) -> Round:
    """In turn, each to the next in a ring."""
    return [[Speech(seat, [(seat + 1) % seats])] for seat in range(seats)]


def report(seats: int) -> Round:
    """The first seat speaks to all, and the others to the first seat only."""
    return [[Speech(0, range(seats))], *([Speech(seat, [0])] for seat in range(1, seats))]


def debate(seats: int) -> Round:
    """The first seat speaks to all. The others relay among themselves twice, and it hears only the second pass."""
    following = {seat: seat % (seats - 1) + 1 for seat in range(1, seats)}
    first_pass = [[Speech(seat, [after])] for seat, after in following.items()]
    second_pass = [[Speech(seat, [after, 0])] for seat, after in following.items()]
    return [[Speech(0, range(seats))], *first_pass, *second_pass]


PARADIGMS: dict[str, Callable[[int], Round]] = {
    paradigm.__name__: paradigm for paradigm in (memory, collective_refinement, relay, report, debate)
}
DEFAULT_WINDOWS = {"collective_refinement": 1}
"""Other paradigms remember every earlier round."""
