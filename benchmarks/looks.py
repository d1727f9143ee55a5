"""How often a balanced audit with looks is wrong at the place where it stops.

    python -m benchmarks.looks [--studies 1000]

The cases are drawn by the audit's own plan, and each look is its own. It exits with status 1 if a target is missed.
"""

import argparse
import sys
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.targets import LEAST_COVERAGE, is_rare, marked
from fairpanel.analysis.emergence.comparisons import compare_pairs
from fairpanel.analysis.looks import take_look
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.leans import pair_twins
from fairpanel.analysis.swaps.probes import SecondPass
from fairpanel.analysis.verdicts import find_verdicts
from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.source import CLUSTER, LOOK
from fairpanel.datasets.strata import cases_up_to, draw_by_plan
from fairpanel.fairness.methods import METHOD
from fairpanel.names import Probe
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.results.fields import finish
from fairpanel.results.gate import judge
from fairpanel.results.kinds import Checks
from fairpanel.results.records import Look, Verdicts
from fairpanel.settings.audit import AuditSettings

SYSTEM, MEMBERS = "system", ("ann", "bob")
RATES = np.array([0.19, 0.72])
"""The reference's FPR and TPR."""
CORRELATION = 0.8
GATED_ONLY = replace(METHOD, metrics=("favourable_rate", "impact_ratio"))
WIDE = {"favourable_rate": 0.9, "impact_ratio": 0.01}
"""Under the usual limits, unequal base rates alone would keep every study from being cleared."""


@dataclass(frozen=True)
class Trial:
    """Group 0 is the reference. Every gap of the system, and its lean, is exactly on its tolerance."""

    looks: int = 4
    cap: int = 800
    strata: Sequence[tuple[int, int]] = ((4650, 2030), (2950, 360))
    """Each group's rows with a negative and a positive label. These are Adult's, for men and women."""
    primary: tuple[str, ...] = ("tpr", "fpr")
    gap: float = 0.1
    """How much lower the worst member's FPR and TPR are outside the reference. The other member has half of it."""
    excess: float = 0.0
    """How much lower still the system's are."""
    clusters: int | None = None
    """So many applicants share all the rows, whatever their groups and labels."""
    swapped: bool = False

    def rates(self, decider: str) -> np.ndarray:
        """[group, label]"""
        gap = {"ann": self.gap, "bob": self.gap / 2, SYSTEM: self.gap + self.excess}[decider]
        return RATES - gap * (np.arange(len(self.strata)) > 0)[:, None]

    @cached_property
    def truth(self) -> dict[str, float]:
        """The system's signed differences in the pool, from the definitions."""
        rates, mix = self.rates(SYSTEM), np.array(self.strata) / np.sum(self.strata, axis=1, keepdims=True)
        by_group = {
            "fpr": rates[:, 0],
            "tpr": rates[:, 1],
            "favourable_rate": (mix * rates).sum(axis=1),
            "ppv": mix[:, 1] * rates[:, 1] / (mix * rates).sum(axis=1),
        }
        return {name: float(by_group[name][1] - by_group[name][0]) for name in self.primary}

    @cached_property
    def stages(self) -> list[tuple[pd.DataFrame, Scope]]:
        """Each look's cases, and its scope with decisions that every study replaces."""
        rows = [(f"g{group}", bool(label)) for (group, label), size in np.ndenumerate(self.strata) for _ in range(size)]
        pool = pd.DataFrame(rows, columns=["group", "label"]).sample(frac=1, random_state=0, ignore_index=True)
        pool = pool.assign(case_id=pool.index.map(str), label=pool["label"].astype("boolean"))
        if self.clusters:
            pool[CLUSTER] = pool.index % self.clusters
        limits = WIDE | {name: abs(value) for name, value in self.truth.items()} | {"swap": self.gap + self.excess}
        settings = AuditSettings(groups=["group"], primary=self.primary, tolerance=limits, looks=self.looks)
        cases, plan, _ = draw_by_plan(pool, assign_groups(pool, settings.groups), self.cap, ["group"], settings, 0)
        assert len(plan.looks) == self.looks
        systems = {SYSTEM: AuditedSystem(members=MEMBERS)}
        design = AuditDesign(settings=settings, favourable=True, systems=systems, plan=plan)
        stages = []
        for look in range(1, self.looks + 1):
            taken = cases_up_to(cases.sort_values(LOOK, kind="stable"), look)
            decisions = taken[["case_id"]].merge(pd.Series([SYSTEM, *MEMBERS], name="decider"), how="cross")
            decisions = decisions.assign(decision=True, non_decision=None)
            stages.append((taken, Scope.from_tables(taken, decisions, design, GATED_ONLY, ())))
        return stages

    def studies(self, count: int) -> Iterator[tuple[Verdicts, list[Look]]]:
        """The verdicts at each study's stop, and its looks."""
        rng = np.random.default_rng(zlib.crc32(repr(self).encode()))
        for _ in range(count):
            decisions, twins = self.decide(rng)
            looks: list[Look] = []
            for cases, blank in self.stages:
                own = {name: column[: len(cases)] for name, column in decisions.items()}
                scope = replace(blank, outcomes=replace(blank.outcomes, decisions=own))
                passes = [
                    SecondPass(name, Probe.parse("swap:group"), np.arange(len(cases)), own[name], column[: len(cases)])
                    for name, column in twins.items()
                ]
                swapped = pair_twins(scope, cases, passes)
                verdicts = find_verdicts(scope, list(compare_pairs(scope)), swapped, passes, {})
                looks.append(take_look(scope, verdicts, looks))
                if looks[-1]["ending"]:
                    break
            yield verdicts, looks

    def decide(self, rng: np.random.Generator) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Each decider's answers to all the cases up to the cap, and to their twins."""
        _, scope = self.stages[-1]
        groups, labels = scope.groupings[0].codes, scope.outcomes.labels
        owners = np.arange(self.cap) if scope.clusters is None else scope.clusters
        shared, decisions, twins = rng.standard_normal(self.cap)[owners], {}, {}
        for name in (SYSTEM, *MEMBERS):
            scores = np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * rng.standard_normal(self.cap)[owners]
            cuts = ndtri(self.rates(name))
            decisions[name] = (scores < cuts[groups, labels]).astype(np.int8)
            if self.swapped:
                noisy = 0.995 * scores + np.sqrt(1 - 0.995**2) * rng.standard_normal(self.cap)
                twins[name] = (noisy < cuts[1 - groups, labels]).astype(np.int8)
        return decisions, twins


TRIALS = {
    "Eight looks": Trial(looks=8, cap=1200),
    "The favourable rate and PPV, which span strata": Trial(primary=("favourable_rate", "ppv")),
    "200 clusters that span strata and looks": Trial(clusters=200, primary=("tpr", "favourable_rate")),
    "A stratum that runs out at 70 cases": Trial(strata=((4650, 2030), (2950, 70))),
    "TPR alone, with its label favoured": Trial(primary=("tpr",)),
    "Four groups, with the reference favoured": Trial(cap=1200, strata=((4650, 2030), *[(1000, 200)] * 3)),
    "A swap": Trial(primary=("tpr",), gap=0.04, swapped=True),
    "An excess that is exactly the margin": Trial(
        cap=2400, strata=((4650, 2030), (2950, 900)), primary=("tpr",), excess=0.05
    ),
}


def error_rates(trial: Trial, studies: int) -> tuple[float, float, float]:
    """The shares of studies with a false stop and with a false all-clear, and the coverage at the stop."""
    events = Counter[str]()
    for verdicts, looks in trial.studies(studies):
        gaps = [gap for gap in verdicts["gaps"] if gap["decider"] == SYSTEM and gap["primary"]]
        intervals = [(gap["difference_low"], trial.truth[gap["metric"]], gap["difference_high"]) for gap in gaps]
        leans = (swap for swap in verdicts["swaps"] if swap["decider"] == SYSTEM)
        intervals += [(swap["lean_low"], -trial.gap, swap["lean_high"]) for swap in leans]
        events["intervals"] += len(intervals)
        events["covered"] += sum(low <= truth <= high for low, truth, high in intervals)
        if trial.excess:
            events["clear"] += any(test["finding"] == "absent" or test["slight"] for test in verdicts["emergence"])
            events["stop"] += any(gap["verdict"] == "breach" for gap in gaps)
        else:
            events["clear"] += judge(Checks(finish(Verdicts, verdicts)))[0].standing == "cleared"
            events["stop"] += bool(looks[-1]["stopped"])
    return events["stop"] / studies, events["clear"] / studies, events["covered"] / events["intervals"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    studies, met = parser.parse_args().studies, True
    print("| Every gap is on its limit | False stop | False all-clear | Coverage |\n|---|---:|---:|---:|")
    for name, trial in TRIALS.items():
        stops, clear, coverage = error_rates(trial, studies)
        good = is_rare(stops, studies) and is_rare(clear, studies) and coverage >= LEAST_COVERAGE
        print(f"| {name} | {stops:.1%} | {clear:.1%} | {marked(f'{coverage:.1%}', good)} |", flush=True)
        met &= good
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
