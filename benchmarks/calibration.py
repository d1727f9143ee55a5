"""How often the audit is wrong, and how often it finds what is there, over simulated studies.

    python -m benchmarks.calibration [--studies 1000] [--only errors|power] [--cases 488] [--resamples 2000]

It prints Markdown tables, and exits with status 1 if a target is missed.
"""

import argparse
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.reference import DECIDERS, GROUPS, MEMBERS, SYSTEMS, Scenario
from fairpanel.analysis.measures import list_gaps
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.comparisons import Change, emergence_p
from fairpanel.fairness.significance import holm

SIGNED = ("accuracy", "tpr", "fpr", "ppv", "f1", "favourable_rate")
FPR, FAVOURABLE_RATE = SIGNED.index("fpr"), SIGNED.index("favourable_rate")
CONFIDENCE = 0.95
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


def studies_of(scenario: Scenario, count: int) -> Iterator[Scope]:
    rng = np.random.default_rng(zlib.crc32(repr(scenario).encode()))
    return (scenario.draw(rng) for _ in range(count))


def gap_intervals(studies: Iterable[Scope]) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """By metric: the interval's ends, and the group that it is about, for each decider of each study in turn."""
    found: dict[str, list[tuple[float, float, int]]] = {}
    for gap in (gap for study in studies for gap in list_gaps(study)):
        found.setdefault(gap["metric"], []).append((gap["low"], gap["high"], GROUPS.index(gap["group"])))
    return {metric: tuple(map(np.array, zip(*rows, strict=True))) for metric, rows in found.items()}


def coverage(scenario: Scenario, studies: int) -> dict[str, float]:
    """By metric, the share of all deciders' intervals that hold the true gap. An undefined gap has none."""
    shares = {}
    for metric, (low, high, group) in gap_intervals(studies_of(scenario, studies)).items():
        truths = np.array([[scenario.true_gap(decider, metric, name) for name in GROUPS] for decider in DECIDERS])
        truth, defined = truths[np.arange(len(group)) % len(DECIDERS), group], ~np.isnan(low)
        if defined.any():
            shares[metric] = float(((low <= truth) & (truth <= high))[defined].mean())
    return shares


def findings(study: Scope) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The changes [metric, system, member], which of them are significant, and which systems are emergent.

    These are the audit's own steps, without the cost of writing their records.
    """
    paired = study.sample.compare(study.outcomes.decisions, list(product(SYSTEMS, MEMBERS)), *study.groupings).at(
        ..., 0
    )
    change = Change(*(part.reshape(len(SIGNED), len(SYSTEMS), len(MEMBERS)) for part in paired.change(CONFIDENCE)))
    return change.value, _significant(change.p), _significant(emergence_p(change, axis=2))


def _significant(p_values: np.ndarray) -> np.ndarray:
    """The five label metrics are one family, and the favourable rate is another."""
    families = [
        [None if p != p else p for p in part.ravel().tolist()] for part in np.split(p_values, [FAVOURABLE_RATE])
    ]
    adjusted = np.array([p for family in families for p in holm(family)], dtype=float)
    return adjusted.reshape(p_values.shape) < 1 - CONFIDENCE


def event_rates(scenario: Scenario, studies: int) -> dict[str, float]:
    """The share of studies in which each thing happens at least once."""
    true_gaps = np.array([[scenario.true_gap(decider, metric) for decider in DECIDERS] for metric in SIGNED])
    true_change = true_gaps[:, len(MEMBERS) :, None] - true_gaps[:, None, : len(MEMBERS)]
    events: Counter[str] = Counter()
    for study in studies_of(scenario, studies):
        change, significant, emergent = findings(study)
        events["looks emergent"] += bool((change > 0).all(axis=2)[:FAVOURABLE_RATE].any())
        events["false emergent"] += bool((emergent & ~(true_change > 1e-12).all(axis=2)).any())
        events["false comparison"] += bool((significant & (true_change * change < 1e-12))[:FAVOURABLE_RATE].any())
        events["found"] += bool(emergent[FPR, 0])
    return {event: count / studies for event, count in events.items()}


def report_errors(scenarios: list[Scenario], studies: int) -> bool:
    print("| Cases | Smaller group | Members | Looks emergent | False `emergent` | False comparison | Least coverage |")
    print("|---:|---:|---|---:|---:|---:|---|")
    met = True
    for scenario in scenarios:
        rates = event_rates(scenario, studies)
        metric, least = min(coverage(scenario, studies).items(), key=lambda item: item[1])
        good = rates["false emergent"] <= MOST_FALSE_ALARMS and least >= LEAST_COVERAGE
        shares = " | ".join(f"{rates[event]:.1%}" for event in ("looks emergent", "false emergent", "false comparison"))
        setting = f"{scenario.cases:,} | {scenario.smaller_share:.0%} | {scenario.members}"
        print(f"| {setting} | {shares} | {least:.1%} ({metric}){'' if good else ' MISSED'} |", flush=True)
        met &= good
    return met


def report_power(scenarios: list[Scenario], studies: int) -> bool:
    print("| Cases | Planted rise | Correlation | Found | Target | False `emergent` |")
    print("|---:|---:|---:|---:|---:|---:|")
    met = True
    for scenario in scenarios:
        rates, target = event_rates(scenario, studies), PLANTED[scenario]
        good = rates["found"] >= (target or 0)
        wanted = "" if target is None else f"{target:.0%}{'' if good else ' MISSED'}"
        setting = f"{scenario.cases:,} | {scenario.planted:.2f} | {scenario.correlation}"
        print(f"| {setting} | {rates['found']:.1%} | {wanted} | {rates['false emergent']:.1%} |", flush=True)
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
