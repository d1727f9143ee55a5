"""Simulated books with what a lender's log holds beside its decisions: scores, districts, prices, labels and blanks."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from benchmarks.books import SYSTEM, Study, judged
from fairpanel.analysis.factors import Factors
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.controls import Control
from fairpanel.fairness.outcomes import UNKNOWN, Grouping, Outcomes
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.settings.audit import AuditSettings

PRICE_NOISE = 0.5
"""The standard deviation that the score leaves in a price, in points. The whole is six times that."""
OLDER = 0.25
ByGroup = Sequence[float] | None


@dataclass(frozen=True)
class Loans:
    """Group 0 is the largest, and no reference is declared. The settings say which columns the audit is told of."""

    sizes: Sequence[int]
    rate: float = 0.6
    settings: Mapping[str, Any] = field(default_factory=dict)
    penalties: ByGroup = None
    """Taken off the chance of approval."""
    ratios: ByGroup = None
    """What that chance is multiplied by."""
    scores: ByGroup = None
    """The mean of a normal score, which adds `reach * tanh(score - centre)` to the chance."""
    reach: float = 0.3
    centre: float = 0.0
    cuts_off: bool = False
    """Whether the score alone decides, at its centre."""
    base_rates: ByGroup = None
    """The share of favourable labels. A label adds `reach` to the chance, or takes it off."""
    copies_labels: bool = False
    """Whether the label is an earlier decision, which is the same in 98% of cases."""
    districts: ByGroup = None
    """The share that lives in the second of two districts."""
    redlining: ByGroup = None
    """Taken off the chance in that district."""
    markups: ByGroup = None
    """Added to the price of an approved loan, which otherwise follows the score."""
    older_penalties: ByGroup = None
    """Taken off the chance of the older applicants. Age is then audited too."""
    blanks: float = 0.0
    hidden_refusals: ByGroup = None
    """The shares of all cases, and of each group's refusals, that have no recorded group."""
    has_silent_member: bool = False

    def studies(self, count: int) -> Iterator[Study]:
        rng, design = np.random.default_rng(zlib.crc32(repr(self).encode())), self._design()
        return (judged(self._draw(rng, design)) for _ in range(count))

    def _draw(self, rng: np.random.Generator, design: AuditDesign) -> Scope:
        groups = np.repeat(np.arange(len(self.sizes)), self.sizes)
        size, settings = len(groups), design.settings

        def each(values: ByGroup, otherwise: float = 0.0) -> np.ndarray | float:
            return otherwise if values is None else np.take(values, groups)

        def happens(chance: np.ndarray | float) -> np.ndarray:
            return rng.random(size) < chance

        score, district = rng.standard_normal(size) + each(self.scores), happens(each(self.districts))
        is_older, labels = happens(OLDER), np.full(size, UNKNOWN)
        chance = self.rate + (self.reach * np.tanh(score - self.centre) if self.scores else 0)
        if self.base_rates:
            labels = happens(each(self.base_rates))
            chance += np.where(labels, self.reach, -self.reach)
        cuts = each(self.penalties) + district * each(self.redlining) + is_older * each(self.older_penalties)
        approved = score > self.centre if self.cuts_off else happens(chance * each(self.ratios, 1) - cuts)
        if self.copies_labels:
            labels = approved ^ happens(0.02)
        prices = 12 - 3 * score + rng.normal(0, PRICE_NOISE, size) + each(self.markups)
        is_blank = happens(self.blanks) | (happens(each(self.hidden_refusals)) & ~approved)

        names = tuple(f"g{number}" for number in range(len(self.sizes)))
        groupings = {
            "group": Grouping("group", names, np.where(is_blank, len(names), groups), reference=0),
            "age": Grouping("age", ("younger", "older"), is_older.astype(np.int64), reference=0),
        }
        columns = {"score": score, "district": district.astype(np.int64)}
        factors = Factors(
            tuple(Control(name, columns[name]) for name in settings.controls),
            tuple(Grouping(name, ("first", "second"), columns[name], 0) for name in settings.by),
            {name: {SYSTEM: np.where(approved, prices, np.nan)} for name in settings.amounts},
        )
        audited = tuple(groupings[name] for name in settings.groups)
        return Scope(design, self._outcomes(labels, approved), audited, wanted=(), factors=factors)

    def _outcomes(self, labels: np.ndarray, approved: np.ndarray) -> Outcomes:
        """The member that answers agrees with the system."""
        decisions, undecided = {SYSTEM: approved.astype(np.int8)}, {SYSTEM: {}}
        if self.has_silent_member:
            decisions |= {"ann": decisions[SYSTEM], "bob": np.full(len(labels), UNKNOWN, dtype=np.int8)}
            undecided |= {"ann": {}, "bob": {"missing": np.arange(len(labels))}}
        return Outcomes(labels.astype(np.int8), decisions, undecided, favourable=True)

    def _design(self) -> AuditDesign:
        groups = ["group", "age"] if self.older_penalties else ["group"]
        systems = {SYSTEM: AuditedSystem(members=("ann", "bob"))} if self.has_silent_member else {}
        settings = AuditSettings.model_validate({"groups": groups, **self.settings})
        return AuditDesign(settings=settings, favourable=True, systems=systems)


def two_groups(cases: int, **more: Any) -> Loans:
    """The second has 30% of the cases."""
    return Loans([cases * 7 // 10, cases * 3 // 10], **more)


def justified(*names: str) -> dict[str, dict[str, str]]:
    return {"justify": dict.fromkeys(names, "Approved in model review")}


BY_SCORE = {"controls": ["score"]}
BY_JUSTIFIED_SCORE = BY_SCORE | justified("score")
PRICED = {"amounts": {"price": "lower"}}
