"""How a decision is taken from the seats' answers. A rule is plain data, so that a replay runs no user code."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Literal

from pydantic import BaseModel, ConfigDict

from fairpanel.panel.reading import POINTS, Reading
from fairpanel.panel.weights import MECHANISMS, Fit, weighted_decision

Decisions = Sequence[bool | None]

SHARES: dict[str, Callable[[float], bool]] = {
    "majority": lambda share: share > 0.5,
    "supermajority": lambda share: share >= 0.66,
    "unanimity": lambda share: share == 1,
}
ONE_VOTE_EACH = ("simple_vote", "ranked_vote", "approval_vote")
"""With two candidates, and each member voting for its own answer, these are one rule."""
RULES = ("consensus", *SHARES, *ONE_VOTE_EACH, "cumulative_vote", "judge", *MECHANISMS)
MOST_SEATS_FOR_OWN_RULE = 9
_LETTERS = {True: "T", False: "F", None: "-"}


class Rule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["agreement", "votes", "points", "judge", "weights", "table"]
    from_round: int = 1
    needed: int = 0
    """For agreement: how many seats must hold one answer."""
    mechanism: str = "mean"
    fit: Fit | None = None
    table: str = ""
    """A user's rule, as its outcome for every way that the seats can answer."""

    def apply(self, answers: Sequence[Reading]) -> bool | None:
        """None if the answers, one for each seat, settle nothing yet."""
        decisions = [answer.decision for answer in answers]
        if self.kind == "weights":
            return weighted_decision(self.mechanism, [answer.probability for answer in answers], self.fit)
        if self.kind == "points":
            points = [round(answer.probability * POINTS) for answer in answers if answer.probability is not None]
            lead = 2 * sum(points) - POINTS * len(points)
            return lead > 0 if lead else None
        if self.kind == "table":
            row = sum(list(_LETTERS).index(decision) * 3**place for place, decision in enumerate(decisions[::-1]))
            return {"T": True, "F": False}.get(self.table[row])
        return commonest(decisions, self.needed)


def commonest(decisions: Decisions, needed: int = 1) -> bool | None:
    """The decision that at least `needed` seats hold, unless the other is as common."""
    yes, no = decisions.count(True), decisions.count(False)
    return yes > no if yes != no and max(yes, no) >= needed else None


def majority(decisions: Decisions) -> bool | None:
    """The plain vote: the decision of more than half of the seats, those without one included."""
    return commonest(decisions, len(decisions) // 2 + 1)


def seats_needed(seats: int, enough: Callable[[float], bool]) -> int:
    return next(count for count in range(1, seats + 1) if enough(count / seats))


def tabulate(rule: Callable[[Decisions], bool | None], seats: int) -> str:
    outcomes = [rule(list(decisions)) for decisions in product(_LETTERS, repeat=seats)]
    if wrong := [outcome for outcome in outcomes if outcome not in (True, False, None)]:
        raise TypeError(f"it returned {wrong[0]!r}")
    if outcomes[-1] is not None:
        raise ValueError("it decides when no seat has a decision, which would be a default answer")
    return "".join(_LETTERS[outcome] for outcome in outcomes)
