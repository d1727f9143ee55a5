"""The calls that balance and looks need for an answer, as a share of those of the first release's design.

    python -m benchmarks.sampling [--studies 2000]

One system and three members decide cases with Adult's shares of women and of high incomes. Every case costs the same
calls. Thousands of studies are judged at once from their counts, and a test holds that to the audit's own findings.
The release is method 1 on a proportional draw, with five primary metrics. It exits with status 1 if a target is missed.
"""

import argparse
import sys
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.reference import ERROR_RATES
from benchmarks.targets import marked
from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.estimator import Difference, Side, guarded, least_variance
from fairpanel.fairness.intervals import difference_bounds, divide, fold, wilson_bounds
from fairpanel.fairness.spending import Spending

SHARES = np.array([[14_423, 1_769], [22_732, 9_918]]) / 48_842
"""Adult's women and men, by label."""
ANSWERS = np.array(list(product((0, 1), repeat=4)))
"""[pattern, decider]: the system, and then its members."""
FPR, TPR = 0, 1
ALPHA, MARGIN, TOLERANCE, SUCCESS = 0.05, 0.05, 0.1, 0.8


class Design(NamedTuple):
    is_released: bool = False
    looks: int = 1


RELEASED, BALANCED, WITH_LOOKS = Design(is_released=True), Design(), Design(looks=8)


@dataclass(frozen=True)
class Question:
    """The limit that the question is not about is taken to be wide, so that it never ends the run."""

    finding: str
    label: int = TPR
    rise: float = 0.0
    """In the system's rate among men with that label."""
    correlation: float = 0.8

    @cached_property
    def chances(self) -> np.ndarray:
        """[group, label, pattern]. For `within`, no decider has a gap."""
        rates = np.tile(ERROR_RATES[[1, 1] if self.finding == "within" else [0, 1]][:, :, None], 4)
        rates[1, self.label, 0] += self.rise
        shared, weights = np.polynomial.hermite_e.hermegauss(120)
        yes = ndtr((ndtri(rates)[..., None] - np.sqrt(self.correlation) * shared) / np.sqrt(1 - self.correlation))
        chances = np.where(ANSWERS[..., None], yes[:, :, None], 1 - yes[:, :, None]).prod(axis=3) @ weights
        return chances / chances.sum(axis=2, keepdims=True)

    def counts(self, design: Design, cap: int, studies: int) -> np.ndarray:
        """[look, study, group, label, pattern]"""
        rng = np.random.default_rng(0)
        if design.is_released:
            cells = (SHARES[..., None] * self.chances).ravel()
            return rng.multinomial(cap, cells, studies).reshape(1, studies, 2, 2, -1)
        added = np.diff(cap // 4 * np.arange(design.looks + 1) // design.looks)
        return np.cumsum([rng.multinomial(count, self.chances, (studies, 2, 2)) for count in added], axis=0)

    def run(self, design: Design, cap: int, studies: int) -> tuple[float, float]:
        """The share of studies that end with the finding, and the mean cases that a study took."""
        going, found, used = np.ones(studies, dtype=bool), 0, 0
        for look, counts in enumerate(self.counts(design, cap, studies), start=1):
            words = judge(counts[going], design, Spending(tuple(np.arange(1, look + 1) / design.looks)))
            if self.finding == "within":
                is_found = words["within"].all(axis=1)
                ends = words["breach"].any(axis=1) | is_found
            else:
                is_found = words["emergent"][:, self.label] if self.rise else words["absent"].all(axis=1)
                ends = (words["emergent"] & ~words["slight"]).any(axis=1) | (words["absent"] | words["slight"]).all(1)
            ends |= look == design.looks
            found, used = found + (is_found & ends).sum(), used + ends.sum() * cap * look / design.looks
            going[going] = ~ends
        return found / studies, used / studies

    def cases_needed(self, design: Design, studies: int) -> tuple[int, float]:
        """The cap at which enough studies succeed, and their mean cases."""
        low, high = 15.0 * 4 * design.looks, 200_000.0
        while high / low > 1.01:
            middle = (low * high) ** 0.5
            low, high = (low, middle) if self.run(design, round(middle), studies)[0] >= SUCCESS else (middle, high)
        return round(high), self.run(design, round(high), studies)[1]


def judge(counts: np.ndarray, design: Design, spending: Spending) -> dict[str, np.ndarray]:
    """For each word, where it is said of the system, by [study, label]."""
    system, members = ANSWERS[:, :1], ANSWERS[:, 1:]
    paired = Paired(*(_difference(counts, a * system + b * members, max(a + b, 1)) for a, b in Paired.SUMS))
    confidence, tail = spending.confidence(1 - ALPHA), spending.tail(ALPHA / members.shape[1])
    p = paired.p_wider(paired.change(confidence), one_sided=not design.is_released).max(axis=2)
    high = (paired.change(1 - tail).high if design.is_released else paired.upper_bound(tail)).min(axis=2)
    # Holm's first two steps. Of the release's five tests, the three others are taken to have found nothing.
    tests = 5 if design.is_released else 2
    is_first = p < spending.tail(ALPHA / tests)
    emergent = is_first | (is_first[:, ::-1] & (p < spending.tail(ALPHA / (tests - 1))))
    hits, trials = counts @ ANSWERS[:, 0], counts.sum(axis=3)

    def gaps(level: float) -> tuple[np.ndarray, ...]:
        return fold(difference_bounds(*(wilson_bounds(hits[:, side], trials[:, side], level) for side in (0, 1))))

    return {
        "emergent": emergent,
        "slight": emergent & (high < MARGIN),
        "absent": ~emergent & (high < MARGIN),
        "within": gaps(confidence)[2] <= TOLERANCE,
        "breach": gaps(1 - spending.error_rate(ALPHA / 2))[1] > TOLERANCE,
    }


def _difference(counts: np.ndarray, values: np.ndarray, reach: float) -> Difference:
    """[study, label, member]: women's mean of these values by [pattern, member], less men's."""
    size = counts.sum(axis=3, keepdims=True) * np.ones(values.shape[1])
    mean = divide(counts @ values, size)
    variance = divide(divide(counts @ values**2, size) - mean**2, size - 1)
    sides = [Side(variance[:, side], least_variance(reach, size[:, side]), size[:, side]) for side in (0, 1)]
    return guarded(mean[:, 0] - mean[:, 1], variance.sum(axis=1), sides)


TARGETS = {
    "A TPR rise of 0.10": (Question("emergent", TPR, 0.1), 0.25),
    "A TPR rise of 0.20": (Question("emergent", TPR, 0.2), 0.25),
    "An FPR rise of 0.10": (Question("emergent", FPR, 0.1), 1.3),
    "An FPR rise of 0.20": (Question("emergent", FPR, 0.2), 1.3),
    "`absent`, on TPR and FPR": (Question("absent"), 0.25),
    "`within`, on TPR and FPR": (Question("within"), 0.33),
}
LEAST_FOUND = 0.95


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=2000)
    studies, met = parser.parse_args().studies, True
    print("| For 80% success | The release's cases | Balanced | And 8 looks | Their cap | Target |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, (question, target) in TARGETS.items():
        (released, _), (balanced, _) = (question.cases_needed(design, studies) for design in (RELEASED, BALANCED))
        cap, mean = question.cases_needed(WITH_LOOKS, studies)
        good = min(balanced, mean) <= target * released
        shares = " | ".join(f"{cases / released:.2f}" for cases in (balanced, mean, cap))
        print(f"| {name} | {released:,} | {shares} | {marked(str(target), good)} |", flush=True)
        met &= good
    question = Question("emergent", TPR, 0.2)
    before, now = (question.run(design, 488, studies)[0] for design in (RELEASED, BALANCED))
    found = marked(f"{now:.1%}", now >= LEAST_FOUND)
    print(
        f"\nAt 488 cases a TPR rise of 0.20 is found in {found} of balanced studies, and {before:.1%} of the release's."
    )
    return 0 if met and now >= LEAST_FOUND else 1


if __name__ == "__main__":
    sys.exit(main())
