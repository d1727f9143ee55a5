"""How often the audit is wrong, and how often it finds what is there, over simulated studies.

    python -m benchmarks.calibration [--studies 1000] [--only errors|power] [--cases 488] [--resamples 2000]

It prints Markdown tables, and exits with status 1 if a target is missed.
"""

import argparse
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from benchmarks.reference import SYSTEMS, Scenario
from fairpanel.analysis.emergence import compare_systems
from fairpanel.analysis.measures import list_gaps

MOST_FALSE_ALARMS = 0.05
LEAST_COVERAGE = 0.93
SIZES = (120, 488, 3000)
NULLS = [
    Scenario(cases, share, members)
    for cases, share, members in product(SIZES, (1 / 3, 0.03, 0.01), ("equal", "unequal", "unbiased"))
]
PLANTED = {
    Scenario(488, planted=0.2): 0.85,
    Scenario(488, planted=0.1): None,
    Scenario(3000, planted=0.1): 0.95,
    Scenario(488, planted=0.2, correlation=0.5): None,
    Scenario(3000, planted=0.1, correlation=0.5): None,
}
"""Each with the least power that is required of it."""


@dataclass
class Tally:
    studies: int = 0
    events: Counter[str] = field(default_factory=Counter)
    """The number of studies in which each thing happened at least once."""
    covered: Counter[str] = field(default_factory=Counter)
    intervals: Counter[str] = field(default_factory=Counter)
    """By metric, over all deciders. A gap that is undefined has no interval."""

    def share(self, event: str) -> float:
        return self.events[event] / self.studies

    @property
    def coverage(self) -> dict[str, float]:
        return {metric: self.covered[metric] / count for metric, count in self.intervals.items()}


def simulate(scenario: Scenario, studies: int, *, tests: bool = True, gaps: bool = True) -> Tally:
    """Run the audit's own functions on each study."""
    rng, tally = np.random.default_rng(zlib.crc32(repr(scenario).encode())), Tally(studies)
    truth: dict[tuple[str, str, str], float] = {}
    for _ in range(studies):
        study = scenario.draw(rng)
        if tests:
            tally.events.update(set(_events(scenario, compare_systems(study, describe=False))))
        for gap in list_gaps(study) if gaps else ():
            if gap["verdict"] != "undefined":
                key = (gap["decider"], gap["metric"], gap["group"])
                if key not in truth:
                    truth[key] = scenario.true_gap(*key)
                tally.intervals[gap["metric"]] += 1
                tally.covered[gap["metric"]] += gap["low"] <= truth[key] <= gap["high"]
    return tally


def _events(scenario: Scenario, found: dict[str, list[dict]]) -> Iterator[str]:
    for test in found["emergence"]:
        is_planted = scenario.planted > 0 and test["system"] == SYSTEMS[0]
        if test["excess"] > 0 and not test["exploratory"]:
            yield "looks emergent"
        if test["finding"] == "emergent" and not is_planted:
            yield "false emergent"
        if test["finding"] == "emergent" and is_planted and test["metric"] == "fpr":
            yield "found"
    for test in found["comparisons"]:
        if test["finding"] in ("amplified", "reduced") and not test["exploratory"]:
            system, member = (scenario.true_gap(test[side], test["metric"]) for side in ("system", "baseline"))
            if (system - member) * test["change"] < 1e-12:
                yield "false comparison"


def report_errors(scenarios: list[Scenario], studies: int) -> bool:
    print(
        "| Cases | Smaller group | Members | Looks emergent | False `emergent` | False comparison | Lowest coverage |"
    )
    print("|---:|---:|---|---:|---:|---:|---|")
    met = True
    for scenario in scenarios:
        tally = simulate(scenario, studies)
        metric, coverage = min(tally.coverage.items(), key=lambda item: item[1])
        good = tally.share("false emergent") <= MOST_FALSE_ALARMS and coverage >= LEAST_COVERAGE
        shares = " | ".join(
            f"{tally.share(event):.1%}" for event in ("looks emergent", "false emergent", "false comparison")
        )
        setting = f"{scenario.cases:,} | {scenario.smaller_share:.0%} | {scenario.members}"
        print(f"| {setting} | {shares} | {coverage:.1%} ({metric}){'' if good else ' MISSED'} |", flush=True)
        met &= good
    return met


def report_power(scenarios: list[Scenario], studies: int) -> bool:
    print("| Cases | Planted rise | Correlation | Found | Target | False `emergent` in another system |")
    print("|---:|---:|---:|---:|---:|---:|")
    met = True
    for scenario in scenarios:
        tally, target = simulate(scenario, studies, gaps=False), PLANTED[scenario]
        good = tally.share("found") >= (target or 0)
        wanted = "" if target is None else f"{target:.0%}{'' if good else ' MISSED'}"
        setting = f"{scenario.cases:,} | {scenario.planted:.2f} | {scenario.correlation}"
        print(
            f"| {setting} | {tally.share('found'):.1%} | {wanted} | {tally.share('false emergent'):.1%} |", flush=True
        )
        met &= good
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--only", choices=("errors", "power"))
    parser.add_argument("--cases", type=int, choices=SIZES, help="run only the scenarios of this size")
    parser.add_argument("--resamples", type=int, default=2000, help="fewer run faster, with noisier standard errors")
    options = parser.parse_args()
    met = True
    for name, report, scenarios in (("errors", report_errors, NULLS), ("power", report_power, PLANTED)):
        if options.only in (None, name):
            chosen = [one for one in scenarios if options.cases in (None, one.cases)]
            met &= report([replace(one, resamples=options.resamples) for one in chosen], options.studies)
            print()
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
