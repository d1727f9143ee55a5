"""Designs for the same audit side by side: what each costs and can show, and the cheapest that answers the question."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import pandas as pd

from fairpanel.analysis.scope import Scope
from fairpanel.datasets.strata import FEWEST_AT_A_LOOK
from fairpanel.document.formats import in_points
from fairpanel.fairness import power
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import listed
from fairpanel.planning.draws import Draw, price_of_looks
from fairpanel.settings.audit import SWAP, AuditSettings
from fairpanel.settings.params import Params

USUAL_LOOKS = 8
_DEARER = 1.02


class Outlay(NamedTuple):
    """In the likely scenario. The cost is in US dollars, and None where a model has no price."""

    calls: float
    cost: float | None

    def plus(self, other: "Outlay", times: float) -> "Outlay":
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost * times
        return Outlay(self.calls + other.calls * times, cost)


class Outlays(NamedTuple):
    calibration: Outlay
    case: Outlay
    """With no swap."""
    swap: tuple[str, ...]
    """The attributes that are swapped, or else the first that could be."""
    swap_factor: float

    def of(self, cases: float) -> Outlay:
        return self.calibration.plus(self.case, cases)


class SizesToShow(TypedDict):
    """The sizes to show on every primary gap. None for one that is not asked about."""

    gap: float | None
    change: float | None


class PricedDesign(TypedDict):
    design: str
    balance: list[str]
    looks: int
    swap: list[str]
    calls: int
    cost: float | None
    detectable_gap: float | None
    detectable_change: float | None
    detectable_lean: float | None
    """These five are at the present number of cases."""
    cases_needed: int | None
    calls_needed: int | None
    cost_needed: float | None
    """For the question. With looks the cases are the cap, and the calls are those until the likely stop."""


class DesignChoice(TypedDict):
    question: SizesToShow
    designs: list[PricedDesign]
    cheapest: str | None
    params: list[str]
    advice: list[str]


def compare_designs(
    params: Params, pool: pd.DataFrame, scope: Scope, cases: int, prices: Outlays, systems: int, asked: SizesToShow
) -> DesignChoice:
    """With neither size asked about, the question is the tolerance and the margin, or as much of that as can be had."""
    settings, plain = params.audit, Draw(pool, scope, ())
    ways_to_balance = dict.fromkeys([*((name,) for name in settings.groups), tuple(settings.groups)])
    candidates = [params.dataset.balance] if params.dataset.balance else list(ways_to_balance)
    fitting = [draw for draw in (Draw(pool, scope, one) for one in candidates) if 2 * draw.strata <= cases]
    draws = [plain, *sorted(fitting, key=lambda draw: -draw.worth(cases))[:1]]
    tolerance = min(settings.tolerance_for(gap["metric"]) for gap in plain.gaps)
    is_asked = bool(asked["gap"] or asked["change"])
    question = asked if is_asked else SizesToShow(gap=tolerance, change=settings.margin)
    designer = _Designer(settings, draws, cases, prices, max(systems, 1) * len(plain.gaps))
    advice = list(designer.shortfall(question))
    if advice and not is_asked and not list(designer.shortfall(lesser := SizesToShow(gap=tolerance, change=None))):
        question = lesser
    designs = list(designer.designs(question, present=draws[-1] if params.dataset.balance else plain))
    able = [design for design in designs if design["calls_needed"] is not None and not design["swap"]]
    cheapest = min(able, key=lambda design: design["calls_needed"] or 0, default=None)
    advice += designer.remarks(question)
    if cheapest and params.probes.swap:
        advice.append(f"Your probes.swap multiplies the calls for a case by {prices.swap_factor:.1f}.")
    return {
        "question": question,
        "designs": designs,
        "cheapest": cheapest["design"] if cheapest else None,
        "params": _lines(cheapest) if cheapest else [],
        "advice": advice,
    }


def in_words(question: SizesToShow) -> str:
    sizes = {"a gap of {}": question["gap"], "a change of {}": question["change"]}
    return listed([words.format(in_points(size)) for words, size in sizes.items() if size])


@dataclass(frozen=True)
class _Designer:
    settings: AuditSettings
    draws: list[Draw]
    """The proportional one, and then a balanced one if the cases allow it."""
    cases: int
    prices: Outlays
    tests: int

    def designs(self, question: SizesToShow, present: Draw) -> Iterator[PricedDesign]:
        yield from (self._design(draw, question) for draw in self.draws)
        best = min(self.draws, key=lambda draw: (self._needed(draw, question) or math.inf, -draw.worth(self.cases)))
        room = (self._needed(best, question) or self.cases) // (FEWEST_AT_A_LOOK * max(best.strata, 2))
        if (looks := min(self.settings.looks if self.settings.looks > 1 else USUAL_LOOKS, room)) > 1:
            yield self._design(best, question, looks)
        if self.prices.swap:
            yield self._with_swap(present, question)

    def shortfall(self, question: SizesToShow) -> Iterator[str]:
        draw = self.draws[0]
        if self._needed(draw, question) is not None:
            return
        gap, change = self._detectable(draw.worth(draw.rows))
        most = in_words({"gap": question["gap"] and gap, "change": question["change"] and change}) or "no such size"
        weakest = draw.weakest_gap()
        yield (
            f"The table is too small to show {in_words(question)}: all its {draw.rows:,} rows show {most}. "
            f'The limit is the {METRICS[weakest["metric"]].title} of "{weakest["group"]}" against '
            f'"{weakest["reference"]}". Add rows, merge small groups, or ask about other sizes with --gap and --change.'
        )

    def remarks(self, question: SizesToShow) -> Iterator[str]:
        plain, balanced = self.draws[0], self.draws[-1]
        usual, needed = (self._needed(draw, question) for draw in (plain, balanced))
        factor = (
            needed / usual if needed and usual else plain.worth(self.cases) / (balanced.worth(self.cases) or math.inf)
        )
        if factor > _DEARER:
            yield (
                f"Balancing by {listed(balanced.balance)} would cost more: about {factor:.2f} times the cases for the "
                "same answer, since its weights are uneven within a primary gap. Leave dataset.balance out."
            )

    def _design(self, draw: Draw, question: SizesToShow, looks: int = 1, passes: float = 1.0) -> PricedDesign:
        """`passes` is how many times the calls for a case are multiplied."""
        worth, level = self._worth(question)
        growth, share = price_of_looks(level, looks) if looks > 1 else (1.0, 1.0)
        gap, change = self._detectable(draw.worth(self.cases) / growth)
        needed, now = draw.cases_for(worth * growth), self.prices.of(self.cases * passes)
        then = None if needed is None else self.prices.of(needed * share * passes)
        name = f"balanced by {listed(draw.balance)}" if draw.balance else "proportional"
        return {
            "design": f"{name}, {looks} looks" if looks > 1 else name,
            "balance": list(draw.balance),
            "looks": looks,
            "swap": [],
            "calls": round(now.calls),
            "cost": now.cost,
            "detectable_gap": gap,
            "detectable_change": change,
            "detectable_lean": None,
            "cases_needed": needed,
            "calls_needed": None if then is None else round(then.calls),
            "cost_needed": None if then is None else then.cost,
        }

    def _with_swap(self, draw: Draw, question: SizesToShow) -> PricedDesign:
        design = self._design(draw, question, passes=self.prices.swap_factor)
        tolerance, worth = self.settings.tolerance_for(SWAP), draw.overall_worth(self.cases)
        leans = (step / 1000 for step in range(math.floor(1000 * tolerance) + 1, 1001))
        confidence = self.settings.confidence
        shown = (lean for lean in leans if power.cases_for_lean(lean, tolerance, confidence=confidence) <= worth)
        return {
            **design,
            "design": f"{design['design']}, swap of {listed(self.prices.swap)}",
            "swap": list(self.prices.swap),
            "detectable_lean": next(shown, None) if worth >= FLOOR else None,
        }

    def _needed(self, draw: Draw, question: SizesToShow) -> int | None:
        return draw.cases_for(self._worth(question)[0])

    def _worth(self, question: SizesToShow) -> tuple[int, float]:
        """The cases in each of two equal groups that the harder part needs, and that part's one-sided level."""
        confidence, parts = self.settings.confidence, []
        if gap := question["gap"]:
            parts.append((power.cases_for_gap(gap, 1, 1, confidence=confidence), (1 - confidence) / 2))
        if change := question["change"]:
            cases = power.cases_for_change(change, 1, 1, tests=self.tests, confidence=confidence)
            parts.append((cases, (1 - confidence) / self.tests))
        return max(parts)

    def _detectable(self, worth: float) -> tuple[float | None, float | None]:
        confidence = self.settings.confidence
        return (
            power.detectable_gap(worth, worth, confidence=confidence),
            power.detectable_change(worth, worth, tests=self.tests, confidence=confidence),
        )


def _lines(design: PricedDesign) -> list[str]:
    return [
        "dataset:",
        f"  cases: {design['cases_needed']}",
        f"  balance: {json.dumps(design['balance'], ensure_ascii=False)}",
        "audit:",
        f"  looks: {design['looks']}",
    ]
