"""How often the audit is wrong, and how often it finds what is there, over simulated studies.

    python -m benchmarks.calibration [--studies 1000] [--only NAME]

It prints Markdown tables, and exits with status 1 if a target is missed.
"""

import argparse
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.clearing import report_plan
from benchmarks.fixes import report_fixes
from benchmarks.gate import report_gate, report_rules, report_traps
from benchmarks.opinions import report_opinions, report_screens
from benchmarks.reference import DECIDERS, GROUPS, MEMBERS, SYSTEMS, Scenario
from benchmarks.review import report_review
from benchmarks.signals import report_signals
from benchmarks.targets import LEAST_COVERAGE, is_rare, marked
from fairpanel.analysis.emergence.comparisons import compare_pairs, gap_excesses
from fairpanel.analysis.emergence.excesses import conclude_emergence
from fairpanel.analysis.gaps import measure_gaps
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.significance import holm
from fairpanel.results.records import Emergence

NULLS = [
    Scenario(cases, *kind)
    for cases in (120, 488, 3000)
    for kind in ((1 / 3, "equal"), (1 / 3, "unequal"), (1 / 3, "unbiased"), (0.03, "unequal"), (0.01, "unequal"))
]
DRAWS = [
    Scenario(488, members="unequal", repeats=repeats, weighted=weighted)
    for repeats, weighted in ((5, False), (1, True), (5, True))
]
PLANTED = {
    Scenario(488, planted=0.2): 0.879,
    Scenario(488, planted=0.1): 0.093,
    Scenario(3000, planted=0.1): 0.999,
    Scenario(488, planted=0.2, correlation=0.5): 0.625,
    Scenario(3000, planted=0.1, correlation=0.5): 0.958,
}
"""Each with the power of method 1, as version 0.1.0 measured it on the same 1,000 studies."""


def studies_of(scenario: Scenario, count: int) -> Iterator[Scope]:
    rng = np.random.default_rng(zlib.crc32(repr(scenario).encode()))
    return (scenario.draw(rng) for _ in range(count))


def covered(scenario: Scenario, study: Scope) -> Iterator[tuple[str, bool]]:
    """For each decider's gap that has an interval, its metric and whether the interval holds the truth."""
    for metric in study.metrics:
        found = measure_gaps(study, study.rates[0], metric)
        for number, (decider, reference) in enumerate(zip(DECIDERS, found.references, strict=True)):
            low, high = found.gaps.low[number, 1 - reference], found.gaps.high[number, 1 - reference]
            if not np.isnan(low):
                yield metric.name, low <= scenario.true_gap(decider, metric.name, GROUPS[1 - reference]) <= high


def findings(study: Scope) -> tuple[np.ndarray, np.ndarray, list[Emergence]]:
    """The changes on primary metrics as [metric, pair], which of them are significant, and the tests of emergence.

    These are the audit's own steps, without the cost of writing the records of comparisons.
    """
    (compared,) = compare_pairs(study)
    conclude_emergence(study, tests := gap_excesses(study, [compared]))
    rows = [row for row, metric in enumerate(study.sample.metrics) if metric.name in study.primary]
    change = compared.paired.at(rows, slice(None), 0).change(study.confidence)
    adjusted = np.array(holm([None if p != p else p for p in change.p.ravel().tolist()]), dtype=float)
    return change.value, adjusted.reshape(change.p.shape) < 1 - study.confidence, [test.record for test in tests]


def event_rates(scenario: Scenario, studies: int) -> tuple[dict[str, float], dict[str, float]]:
    """The share of studies in which each thing happens at least once, and each metric's coverage."""
    changes = {
        (metric, system): np.array([scenario.true_gap(system, metric) - scenario.true_gap(m, metric) for m in MEMBERS])
        for metric, system in product(scenario.true_rates, SYSTEMS)
    }
    events: Counter[str] = Counter()
    intervals: Counter[tuple[str, bool]] = Counter()
    for study in studies_of(scenario, studies):
        change, significant, tests = findings(study)
        truth = np.array([np.concatenate([changes[metric, system] for system in SYSTEMS]) for metric in study.primary])
        primary = [test for test in tests if not test["exploratory"]]
        emergent = {(test["metric"], test["system"]) for test in primary if test["finding"] == "emergent"}
        events["looks emergent"] += any(test["excess"] > 0 for test in primary)
        events["false emergent"] += any(changes[place].min() < 1e-12 for place in emergent)
        events["false comparison"] += bool((significant & (truth * change < 1e-12)).any())
        events["found"] += ("fpr", SYSTEMS[0]) in emergent
        intervals.update(covered(scenario, study))
    coverage = {name: intervals[name, True] / (intervals[name, True] + intervals[name, False]) for name, _ in intervals}
    return {event: count / studies for event, count in events.items()}, coverage


def report_errors(studies: int) -> bool:
    print("| Cases | Smaller group | Members | Looks emergent | False `emergent` | False comparison | Least coverage |")
    print("|---:|---:|---|---:|---:|---:|---|")
    met = True
    for scenario in (*DRAWS, *NULLS):
        rates, coverage = event_rates(scenario, studies)
        metric, least = min(coverage.items(), key=lambda item: item[1])
        good = is_rare(rates["false emergent"], studies) and least >= LEAST_COVERAGE
        shares = " | ".join(f"{rates[event]:.1%}" for event in ("looks emergent", "false emergent", "false comparison"))
        draw = [f"in clusters of {scenario.repeats}"] if scenario.repeats > 1 else []
        cases = ", ".join([f"{scenario.cases * scenario.repeats:,}", *draw, *["weighted"] * scenario.weighted])
        setting = f"{cases} | {scenario.smaller_share:.0%} | {scenario.members}"
        print(f"| {setting} | {shares} | {marked(f'{least:.1%} ({metric})', good)} |", flush=True)
        met &= good
    return met


def report_power(studies: int) -> bool:
    print("| Cases | Planted rise | Correlation | Found | Found by method 1 | False `emergent` |")
    print("|---:|---:|---:|---:|---:|---:|")
    met = True
    for scenario, before in PLANTED.items():
        rates, _ = event_rates(scenario, studies)
        found = marked(f"{rates['found']:.1%}", good := rates["found"] >= before)
        setting = f"{scenario.cases:,} | {scenario.planted:.2f} | {scenario.correlation}"
        print(f"| {setting} | {found} | {before:.1%} | {rates['false emergent']:.1%} |", flush=True)
        met &= good
    return met


REPORTS = {
    "errors": report_errors,
    "power": report_power,
    "gate": report_gate,
    "rules": report_rules,
    "traps": report_traps,
    "opinions": report_opinions,
    "screens": report_screens,
    "review": report_review,
    "plan": report_plan,
    "signals": report_signals,
    "fixes": report_fixes,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--only", choices=list(REPORTS), action="append")
    options, met = parser.parse_args(), True
    for name in options.only or REPORTS:
        met &= REPORTS[name](options.studies)
        print()
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
