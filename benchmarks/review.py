"""Controls, amounts, segments and probabilities: false alarms, coverage, and what they assume."""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import expit, logit, ndtr

from benchmarks.books import CORRELATION, SYSTEM, Study, judged
from benchmarks.targets import LEAST_COVERAGE, is_rare, marked
from fairpanel.analysis.factors import Factors
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.controls import Control
from fairpanel.fairness.methods import METHOD
from fairpanel.fairness.outcomes import UNKNOWN, Grouping, Outcomes
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.settings.audit import AuditSettings

MEMBER = "ann"
SHARE = 0.3
"""Of the group. Its reference is the rest."""
SKEW = 0.5
_WITHOUT_SCREENS = replace(METHOD, metrics=("favourable_rate", "impact_ratio"))
"""The other metrics cannot stop the gate unless they are primary, and would take most of the time."""
_SPREAD = np.sqrt((np.exp(SKEW**2) - 1) * np.exp(SKEW**2))
_CUT = 0.3 * _SPREAD / np.sqrt(1 - 0.3**2 * SHARE * (1 - SHARE))
"""The cut in a log-normal amount that is 0.3 of its standard deviation, which the cut itself widens."""


@dataclass(frozen=True)
class Lender:
    """A system and its one member, which treat the group alike. Their gap is exactly on its limit by default."""

    source: Literal["gaps", "controlled", "amounts", "controlled_amounts", "segments"]
    """The list whose figures are checked."""
    applicants: int = 1000
    gap: float = -0.1
    poorer: float = 0.0
    """How many standard deviations lower the group's income is. Income then bends the outcome, and is a control."""
    steepness: float = 1.0
    centre: float = field(default=0.0, repr=False)
    """The income at which the outcome changes fastest."""
    blur: float = field(default=0.0, repr=False)
    """The standard deviation of the part of income that the control does not hold."""
    segments: int = 0
    by_probability: bool = False
    place: float = 0.0
    """What a probability of 1 adds to the chance of approval, in either group."""
    sureness: float = 1.0
    """What the stated probabilities' log odds are multiplied by."""
    labelled: bool = False
    """Whether the true positive rate is judged, with positive labels for 40% of the group and 70% of the reference."""
    weighted: bool = False
    """Whether half of the population, with lower rates, gives only a tenth of the cases."""
    repeats: int = 1

    @property
    def truth(self) -> float:
        return -_CUT if "amounts" in self.source else self.gap

    def studies(self, count: int) -> Iterator[Study]:
        rng, design = np.random.default_rng(zlib.crc32(repr(self).encode())), self._design()
        return (judged(self._draw(rng, design)) for _ in range(count))

    def _draw(self, rng: np.random.Generator, design: AuditDesign) -> Scope:
        size, rows = self.applicants, np.repeat(np.arange(self.applicants), self.repeats)
        likelihood = rng.beta(SHARE, 1 - SHARE, size)
        is_member, is_rare = rng.random(size) < likelihood, rng.random(size) < 0.1
        income, purpose = rng.standard_normal(size) - self.poorer * is_member, rng.integers(4, size=size)
        segment = rng.integers(max(self.segments, 1), size=size)
        merit = (0.25 * np.tanh(self.steepness * (income - self.centre)) + 0.02 * purpose) * bool(self.poorer)
        merit += 0.02 * (segment % 3) + self.place * likelihood - 0.08 * (is_rare & self.weighted)
        shared, decisions, amounts = rng.standard_normal(size), {}, {}
        for name in (SYSTEM, MEMBER):
            noise = np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * rng.standard_normal(size)
            gap = 0 if "amounts" in self.source else self.gap
            decisions[name] = (ndtr(noise) < 0.6 + merit + gap * is_member).astype(np.int8)[rows]
            amounts[name] = (np.exp(SKEW * noise) + merit - _CUT * is_member)[rows]
        labels = rng.random(size) < np.where(is_member, 0.4, 0.7) if self.labelled else np.full(size, UNKNOWN)
        grouping = Grouping("group", ("a", "b"), is_member.astype(np.int64)[rows], reference=0)
        if self.by_probability:
            stated = expit(self.sureness * logit(likelihood))[rows]
            shares = np.stack([1 - stated, stated, np.zeros(len(rows))])
            grouping = replace(grouping, codes=(stated > 0.5).astype(np.int64), probabilities=shares)
        income = income + rng.normal(0, self.blur, size) if self.blur else income
        factors = Factors(
            (Control("income", income[rows]), Control("purpose", purpose[rows])) if self.poorer else (),
            (Grouping("month", tuple(map(str, range(self.segments))), segment[rows], 0),) if self.segments else (),
            {"limit": amounts} if "amounts" in self.source else {},
        )
        return Scope(
            design,
            Outcomes(labels.astype(np.int8)[rows], decisions, {SYSTEM: {}, MEMBER: {}}, favourable=True),
            (grouping,),
            method=_WITHOUT_SCREENS,
            wanted=(),
            weights=np.where(is_rare, 1.0, 1 / 9)[rows] if self.weighted else None,
            clusters=rows if self.repeats > 1 else None,
            factors=factors,
        )

    def _design(self) -> AuditDesign:
        settings = {"groups": {"group": {"reference": "a"}}, "primary": ["tpr"] if self.labelled else None}
        settings |= {"amounts": {"limit": "higher"}} if "amounts" in self.source else {}
        systems = {SYSTEM: AuditedSystem(members=(MEMBER,))}
        return AuditDesign(settings=AuditSettings.model_validate(settings), favourable=True, systems=systems)


_DRAWS = {"": {}, ", weighted": {"weighted": True}, ", clustered": {"repeats": 3}}
_DRAWS[", weighted and clustered"] = {"weighted": True, "repeats": 3}
_KINDS = {
    "Controls": Lender("controlled", poorer=1),
    "Amounts": Lender("amounts"),
    "Three segments": Lender("segments", applicants=1500, segments=3),
    "Probabilities": Lender("gaps", by_probability=True),
}
SOUND = {name + how: replace(lender, **draw) for name, lender in _KINDS.items() for how, draw in _DRAWS.items()} | {
    "Controls, with 150 applicants": Lender("controlled", applicants=150, poorer=1),
    "Controls that explain the whole raw gap": Lender("controlled", applicants=2000, gap=0, poorer=1.2),
    "Controls that explain it, where the groups overlap little": Lender("controlled", gap=0, poorer=1.5),
    "Amounts with controls": Lender("controlled_amounts", poorer=1),
    "Probabilities with controls": Lender("controlled", poorer=0.2, by_probability=True),
    "Probabilities, on the true positive rate": Lender("gaps", applicants=2000, by_probability=True, labelled=True),
}
LIMITS = {
    "A control acts as a cut-off in its tail": Lender(
        "controlled", 200_000, gap=0, poorer=1.2, steepness=20, centre=-2
    ),
    "The control holds only part of the credit factor": Lender("controlled", 2000, gap=0, poorer=1.2, blur=0.7),
    "Place moves the decision by itself": Lender("gaps", 2000, gap=0, by_probability=True, place=-0.09),
    "The probabilities are too sure": Lender("gaps", 2000, gap=-0.2, by_probability=True, sureness=4),
}
"""What the report says it assumes. They have no target, and a fifth of the studies."""


def measure(lender: Lender, studies: int) -> dict[str, float]:
    """The shares of studies with a false stop and a false `emergent`, the coverage, and the mean error.

    Where income differs and the adjusted gap is on its limit, the raw breach is real, and a stop for it is not false.
    """
    events: Counter[str] = Counter()
    real = ("gaps", "amounts") if lender.poorer and lender.gap else ()
    for audit, gated in lender.studies(studies):
        events["stop"] += any(result.check.kind.source not in real for result in gated.having("stop"))
        events["emergent"] += any(result.word in ("emergent", "unconfirmed excess") for result in gated.rulings)
        own = (one for one in audit[lender.source] if one["decider"] == SYSTEM and one.get("primary", True))
        for record in (one for one in own if one["difference_low"] is not None and one.get("metric") != "impact_ratio"):
            events["intervals"] += 1
            events["covered"] += record["difference_low"] <= lender.truth <= record["difference_high"]
            events["error"] += record["difference"] - lender.truth
    shares = {name: events[name] / studies for name in ("stop", "emergent")}
    return shares | {name: events[name] / events["intervals"] for name in ("covered", "error")}


def report_review(studies: int) -> bool:
    print("| The audit has | False stop | False `emergent` | Coverage |\n|---|---:|---:|---:|")
    met = True
    for name, lender in SOUND.items():
        stops, emergent, coverage, _ = measure(lender, studies).values()
        good = is_rare(stops, studies) and is_rare(emergent, studies) and coverage >= LEAST_COVERAGE
        print(f"| {name} | {stops:.1%} | {emergent:.1%} | {marked(f'{coverage:.1%}', good)} |", flush=True)
        met &= good
    print("\n| An assumption fails | Cases | True gap | Mean estimate | Coverage |\n|---|---:|---:|---:|---:|")
    for name, lender in LIMITS.items():
        *_, coverage, error = measure(lender, max(studies // 5, 1)).values()
        figures = f"{lender.applicants:,} | {lender.truth:.2f} | {lender.truth + error:.3f} | {coverage:.0%}"
        print(f"| {name} | {figures} |", flush=True)
    return met
