"""The seats of a system that gave no answer, from the stored counts of abstentions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fairpanel.fairness.estimator import FLOOR
from fairpanel.results.records import Abstention

MOST_ABSTENTIONS = 0.5


class SilentSeat(NamedTuple):
    """A seat that abstained, with its commonest reason."""

    system: str
    agent: str
    share: float
    reason: str
    setting: str | None
    group: str | None
    group_share: float
    """The group in whose cases it abstained most, and how often."""


def silent_seats(abstentions: Iterable[Abstention]) -> Iterator[SilentSeat]:
    seats: dict[tuple[str, int | None, str, bool], list[Abstention]] = {}
    for record in abstentions:
        seats.setdefault((record["system"], record["seat"], record["agent"], record["alone"]), []).append(record)
    for (system, _, agent, _), records in seats.items():
        reasons: Counter[tuple[str, str | None]] = Counter()
        shares: dict[tuple[str, str | None], float] = {("", None): 0.0}
        for record in records:
            reasons[record["reason"], record["setting"]] += record["count"]
            if record["turns"] >= FLOOR:
                place = record["attribute"], record["group"]
                shares[place] = shares.get(place, 0.0) + record["share"]
        (reason, setting), worst = reasons.most_common(1)[0][0], max(shares, key=shares.__getitem__)
        yield SilentSeat(system, agent, records[0]["seat_share"], reason, setting, worst[1], shares[worst])
