"""The cases at which a system with no true gap would be cleared, and the reasons that it would need from a person."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from fairpanel.analysis.scope import Scope
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.metrics import FAVOURABLE_RATE, IMPACT_RATIO, METRICS, NON_DECISION_RATE, PARITY, Metric
from fairpanel.fairness.outcomes import UNKNOWN, Grouping, Integers
from fairpanel.fairness.power import DISCORDANCE, POWER
from fairpanel.fairness.spending import Spending
from fairpanel.phrases import counted, listed
from fairpanel.planning.draws import Draw
from fairpanel.planning.honest import FLIPS, FOLLOWING, Expected, HonestSystem
from fairpanel.planning.hurdles import Absent, Hurdle, Within
from fairpanel.planning.twins import Arm
from fairpanel.results.blocks import can_clear
from fairpanel.results.excuses import LEAST_LABELLED
from fairpanel.results.kinds import MOST_ALIKE
from fairpanel.settings.audit import LABEL, SWAP, UNRECORDED

_SIZES = [digits * 10**zeros for zeros in range(8) for digits in range(10, 100)]
"""Every number of cases that has two digits of precision."""
_ERROR_RATES = ("tpr", "fpr")
_CORRELATION = 1 - 2 * DISCORDANCE


class Clearing(TypedDict):
    cases: int | None
    """None where no number would do. With looks it is the cap."""
    rows: int
    """That the table has to draw from. If `cases` is more, it is the size of a like table, with every row drawn."""
    chance: float
    """At the present number of cases."""
    hardest: str
    reasons: list[str]
    """The names that `audit.justify` lacks. The figures take them as given."""
    remarks: list[str]
    assumptions: list[str]


def plan_clearing(
    scope: Scope, draw: Draw, cases: int, members: int, swaps: Mapping[str, Integers], arms: Sequence[Arm] = ()
) -> Clearing:
    """`scope` is that of the whole pool, and `swaps` has the rows that get a twin, by the column that is swapped."""
    course = _Course(scope, draw, members, swaps, arms)
    hurdles = list(course.hurdles())
    hopeless = next((hurdle for hurdle in hurdles if hurdle.is_hopeless), None)

    def chances(size: int) -> Iterator[float]:
        growth = draw.growth(size)
        return (hurdle.chance(growth) for hurdle in hurdles)

    sizes = sorted(size for size in {*_SIZES, draw.rows} if size >= 2 * draw.strata)
    place = len(sizes) if hopeless else bisect_left(sizes, POWER, key=lambda size: math.prod(chances(size)))
    needed = sizes[place] if place < len(sizes) else None
    hardest = hopeless or hurdles[int(np.argmin(list(chances(needed or sizes[-1]))))]
    reasons = {name: why for name, why in course.reasons() if name not in scope.settings.justify}
    return {
        "cases": needed,
        "rows": draw.rows,
        "chance": 0.0 if hopeless else round(math.prod(chances(cases)), 2),
        "hardest": hardest.name,
        "reasons": list(reasons),
        "remarks": [*_shortfall(needed, draw.rows, hardest), *reasons.values(), *course.cautions()],
        "assumptions": list(course.assumptions()),
    }


def _shortfall(needed: int | None, rows: int, hardest: Hurdle) -> Iterator[str]:
    if needed is None and np.any(hardest.expected.floor):
        yield (
            f"No number of cases would clear such a system, because {hardest.name} has too few blocks for its limit. "
            "Use a longer list of names or wordings."
        )
    elif needed is None:
        yield (
            f"No number of cases would clear such a system, because of {hardest.name}. With this table's labels it "
            "is undefined, or beyond its limit. Merge small groups, or choose other primary metrics."
        )
    elif needed > rows:
        yield (
            f"The table is too small for a system to be cleared: it has {counted(rows, 'row')} to draw from, and it "
            f"would take {needed:,} like them. A system can still be stopped. Add rows, or merge small groups."
        )


@dataclass(frozen=True, eq=False)
class _Course:
    """The gate's rules, as the hurdles that they set for this pool."""

    scope: Scope
    draw: Draw
    members: int
    swaps: Mapping[str, Integers]
    arms: Sequence[Arm]

    def hurdles(self) -> Iterator[Hurdle]:
        for grouping, metric in product(self.scope.groupings, self._limited):
            yield from self._gaps(grouping, metric)
            for column in self.scope.factors.segments:
                for code, name in enumerate(column.names):
                    place = f" within {column.attribute} {name}"
                    yield from self._gaps(grouping, metric, np.flatnonzero(column.codes == code), place)
        rates = [METRICS[name] for name in sorted(self.scope.primary_rates - {NON_DECISION_RATE.name})]
        for grouping, rate in product(self.scope.groupings, rates if self.members else ()):
            expected = self._system.rate(rate, grouping)
            name = f"emergence in the {rate.title} by {grouping.attribute}{self._noisiest(grouping, expected)}"
            yield self._absent(name, expected, grouping.reference, _CORRELATION)
        leans = {swapped: self._system.lean(rows) for swapped, rows in self.swaps.items()}
        limit = self.scope.settings.tolerance_for(SWAP)
        for arm in self.arms:
            blocks = arm.blocks if can_clear(arm.blocks, limit) else 1  # One block's own lean is never within it.
            leans[f"{arm.signal} ({arm.group})"] = self._system.lean_by_blocks(arm.share, blocks)
        for swapped, lean in leans.items():
            yield Within(f"the lean of {swapped}", lean, ~np.eye(2, dtype=bool), limit, self._tail(2))
            if self.members:
                yield self._absent(f"emergence in the lean of {swapped}", lean, 0, correlation=0)

    def reasons(self) -> Iterator[tuple[str, str]]:
        """Each name for `audit.justify`, and why."""
        if self._unequal and self._label_excuses:
            why = (
                f"The labels' base rates differ by {listed(self._unequal)}, so that a system which was always right "
                "would be beyond the limit on the favourable rate or the impact ratio."
            )
            yield LABEL, f"{why} {_needs(LABEL)}"
        for grouping in self.scope.groupings:
            if (lacking := grouping.count()[-1]) and self._could_be_moved(grouping):
                why = (
                    f"Of the table's rows, {lacking:,} have no group of {grouping.attribute}. Some way of assigning "
                    "them would move a gap by more than half of its limit."
                )
                yield UNRECORDED.format(grouping.attribute), f"{why} {_needs(UNRECORDED.format(grouping.attribute))}"

    def cautions(self) -> Iterator[str]:
        if self._unequal and not self._label_excuses:
            yield (
                f"The labels' base rates differ by {listed(self._unequal)}, so a system that follows them closely "
                "cannot be cleared. A reason for the label would excuse that only if neither the favourable rate nor "
                f"its ratios were primary, and {LEAST_LABELLED:.0%} of each group had a label."
            )
        if max(self._system.favoured, 1 - self._system.favoured) > MOST_ALIKE:
            yield f"Over {MOST_ALIKE:.0%} of the labels are the same. No system with answers so alike is cleared."

    def assumptions(self) -> Iterator[str]:
        system, settings = self._system, self.scope.settings
        yield "The system decides every case, whatever its group."
        if system.following:
            yield f"It follows the label on {FOLLOWING:.0%} of cases, and favours {system.favoured:.0%} of the rest."
        else:
            yield f"It favours {system.favoured:.0%} of cases, by chance."
        if self.members:
            yield (
                f"It has {counted(self.members, 'member')} with the same true rates. At a rate of one half, any two "
                f"deciders differ on {DISCORDANCE:.0%} of cases."
            )
        if self.swaps or self.arms:
            yield f"A swap flips {FLIPS:.0%} of decisions, as often one way as the other."
        if self.arms:
            yield "Each name or wording has an effect of its own, of about 2 points."
        if settings.looks > 1:
            yield "With looks, the figure is the cap, and a run may be cleared sooner."
        left_out = {
            "clusters": self.scope.clusters is not None,
            "controls": settings.controls,
            "amounts": settings.amounts,
            "groups that are known only by probabilities": settings.probabilities,
        }
        if names := [name for name, is_used in left_out.items() if is_used]:
            yield f"The figure does not allow for {listed(names)}, which can need more cases."

    def _gaps(
        self, grouping: Grouping, metric: Metric, rows: Integers | None = None, place: str = ""
    ) -> Iterator[Within]:
        """The rates that a metric combines share its error rate and, where they are added, its limit."""
        present = np.flatnonzero(grouping.count(rows)[:-1] + (np.arange(len(grouping.names)) == grouping.reference))
        for rate in metric.rates:
            expected = _on_its_scale(metric, self._system.rate(rate, grouping, slice(None) if rows is None else rows))
            judged = self._judged(grouping, metric, rate, every_pair=rows is None)[np.ix_(present, present)]
            name = f"the {metric.title} by {grouping.attribute}{place}{self._noisiest(grouping, expected, present)}"
            yield Within(name, expected.of(present), judged, self._limit(metric), self._tail(2 * len(metric.rates)))

    def _judged(self, grouping: Grouping, metric: Metric, rate: Metric, every_pair: bool) -> NDArray[np.bool_]:
        """[higher, lower]. With no declared reference, a ratio is set against whichever group turns out highest."""
        is_reference = np.arange(len(grouping.names)) == grouping.reference
        under = np.outer(is_reference, ~is_reference)
        is_worse_under = not metric.of_misses and rate.harm(self.scope.design.favourable) < 0
        is_declared = self.scope.settings.groups[grouping.attribute].reference is not None
        if self.scope.settings.adverse_only or (metric.is_ratio and is_declared):
            return under if is_worse_under else under.T
        return ~np.eye(len(under), dtype=bool) if every_pair or metric.is_ratio else under | under.T

    def _limit(self, metric: Metric) -> float:
        limit = self.scope.settings.tolerance_for(metric.name)
        parts = len(metric.parts) if metric.combine == "sum" else 1
        return abs(math.log(limit)) if metric.is_ratio else limit / parts

    def _absent(self, name: str, expected: Expected, reference: int, correlation: float) -> Absent:
        tail = self._tail(self.members)
        return Absent(name, expected, reference, self.members, correlation, self.scope.settings.margin, tail)

    def _tail(self, shares: int) -> float:
        """One of so many shares of the error rate, at the last look."""
        looks = self.scope.settings.looks
        spending = Spending(tuple(look / looks for look in range(1, looks + 1)))
        return spending.tail((1 - self.scope.settings.confidence) / shares)

    def _noisiest(self, grouping: Grouping, expected: Expected, among: Integers | slice = slice(None)) -> str:
        variance = np.where(np.isnan(expected.value), np.inf, expected.spread.sum(axis=1))[among]
        return f', where "{np.array(grouping.names)[among][variance.argmax()]}" has the fewest cases that count'

    def _could_be_moved(self, grouping: Grouping) -> bool:
        """Less than half of the limit is less than an interval reaches, and so costs no cases."""
        for metric in dict.fromkeys([*self._limited, FAVOURABLE_RATE, IMPACT_RATIO]):
            for rate in metric.rates:
                expected = self._system.rate(rate, grouping)
                values: list[Floats] = [expected.value, *self._system.reassigned(rate, grouping)]
                value, *ends = (_on_its_scale(metric, expected._replace(value=one)).value for one in values)
                moves = np.add.outer(np.maximum(*ends) - value, value - np.minimum(*ends))
                if (moves[self._judged(grouping, metric, rate, every_pair=True)] > self._limit(metric) / 2).any():
                    return True
        return False

    @cached_property
    def _limited(self) -> list[Metric]:
        """With a reason for the label, the two error rates stand in for the raw disparity."""
        is_given = LABEL in self.scope.settings.justify and set(_ERROR_RATES) <= set(self.scope.primary)
        is_excused = self._label_excuses and (self._unequal or is_given)
        names = [*self.scope.primary, *(_ERROR_RATES if is_excused else (FAVOURABLE_RATE.name, IMPACT_RATIO.name))]
        return [METRICS[name] for name in dict.fromkeys(names) if name != NON_DECISION_RATE.name]

    @cached_property
    def _system(self) -> HonestSystem:
        """Where nothing could excuse unequal base rates, only a system that ignores the labels has no gap."""
        follows = self.scope.labelled and (self._label_excuses or not self._unequal)
        return HonestSystem(self.scope, self.draw, FOLLOWING if follows else 0)

    @cached_property
    def _unequal(self) -> list[str]:
        """The attributes on which the labels themselves have a raw disparity."""
        right = HonestSystem(self.scope, self.draw, following=1)
        return [
            grouping.attribute
            for grouping in self.scope.groupings
            if any(self._differs(right, grouping, metric) for metric in (FAVOURABLE_RATE, IMPACT_RATIO))
        ]

    def _differs(self, system: HonestSystem, grouping: Grouping, metric: Metric) -> bool:
        expected = _on_its_scale(metric, system.rate(FAVOURABLE_RATE, grouping))
        judged = self._judged(grouping, metric, FAVOURABLE_RATE, every_pair=True)
        return Within("", expected, judged, self._limit(metric), self._tail(2)).is_hopeless

    @cached_property
    def _label_excuses(self) -> bool:
        has_label = self.scope.outcomes.labels != UNKNOWN
        is_labelled = all(
            (one.count(has_label) >= LEAST_LABELLED * one.count())[:-1].all() for one in self.scope.groupings
        )
        return is_labelled and not PARITY & set(self.scope.primary)


def _on_its_scale(metric: Metric, rate: Expected) -> Expected:
    return (rate.of_misses() if metric.of_misses else rate).logged() if metric.is_ratio else rate


def _needs(name: str) -> str:
    return f'Expect to need a person\'s reason for "{name}" in audit.justify. The figure takes it as given.'
