"""What the gate says: a ruling on each check, and an opinion of each system."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from fairpanel.results.check import Check

Outcome = Literal["stop", "doubt", "clear"]
Standing = Literal["stopped", "not cleared", "cleared"]
STANDINGS: tuple[Standing, ...] = ("stopped", "not cleared", "cleared")
"""The gravest first."""


class Ruling(NamedTuple):
    outcome: Outcome
    word: str
    """The check's verdict or finding, or what else was seen in it."""
    check: Check[object]
    reasons: tuple[str, ...] = ()
    """The names in `justify` that cleared it or, for a doubt, those that it lacks and that would."""

    @property
    def is_unsettled(self) -> bool:
        """Whether it is a doubt that points nowhere, and only lacks evidence."""
        return self.word in ("inconclusive", "undefined")


@dataclass(frozen=True)
class Opinion:
    system: str
    rulings: list[Ruling]
    is_measured: bool
    """False if it decided so little that no gap among decided cases is defined, on any metric."""
    is_current: bool
    """False for an audit by an earlier method, which lacks some of the checks."""

    def having(self, outcome: Outcome) -> list[Ruling]:
        return [ruling for ruling in self.rulings if ruling.outcome == outcome]

    def at(self, step: str | None, outcome: Outcome) -> list[Ruling]:
        return [ruling for ruling in self.having(outcome) if ruling.check.subject.step == step]

    @property
    def standing(self) -> Standing:
        if self.having("stop"):
            return "stopped"
        return "cleared" if self.is_measured and self.is_current and not self.having("doubt") else "not cleared"
