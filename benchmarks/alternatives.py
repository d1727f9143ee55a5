"""How often the search for alternatives claims an improvement, in simulated audits whose truth is known.

python -m benchmarks.alternatives [--studies 400]
python -m benchmarks.alternatives --scale
"""

import argparse
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.reference import PRIMARY
from fairpanel.analysis.alternatives.search import find_alternatives
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.steps import Tables
from fairpanel.fairness.intervals import wilson
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.results.fields import finish
from fairpanel.results.records import Alternatives
from fairpanel.settings.audit import AuditSettings

MEMBERS = ("ann", "bob", "cat")


class Study(NamedTuple):
    cases: pd.DataFrame
    decisions: pd.DataFrame
    design: AuditDesign

    def search(self) -> dict[str, Any]:
        return finish(Alternatives, find_alternatives(Scope.from_tables(*self), Tables(*self[:2], None, None)))


class Population:
    """Cases in two groups. The scores of any two deciders correlate at 0.8 within a case."""

    def __init__(self, size: int, seed: int, base_rates: tuple[float, float] = (0.4, 0.4)) -> None:
        self.rng = np.random.default_rng(seed)
        self.smaller = self.rng.random(size) < 1 / 3
        self.labels = self.rng.random(size) < np.where(self.smaller, *base_rates)
        self._shared = self.rng.standard_normal(size)

    def decide(self, tpr: tuple[float, float] = (0.8, 0.8), fpr: tuple[float, float] = (0.15, 0.15)) -> np.ndarray:
        """One decider's 0s and 1s, with these true rates in the smaller and the larger group."""
        score = np.sqrt(0.8) * self._shared + np.sqrt(0.2) * self.rng.standard_normal(len(self.labels))
        rate = np.where(self.labels, np.where(self.smaller, *tpr), np.where(self.smaller, *fpr))
        return (score < ndtri(rate)).astype(float)

    def study(self, columns: Mapping[str, np.ndarray], members: Sequence[str] = (), **settings: Any) -> Study:
        """Every column that is no member is a system of those members. NaN is a non-decision."""
        ids = pd.Series(np.arange(len(self.labels))).astype(str)
        sex = pd.Series(["male", "female"]).take(self.smaller.astype(int)).array
        cases = pd.DataFrame({"case_id": ids, "label": pd.array(self.labels, dtype="boolean"), "sex": sex})
        decisions = pd.concat(
            pd.DataFrame({"case_id": ids, "decider": name, "decision": pd.array(column, dtype="boolean")})
            for name, column in columns.items()
        )
        systems = {name: AuditedSystem(members=tuple(members)) for name in columns if name not in members}
        audit = AuditSettings.model_validate({"groups": ["sex"], "primary": PRIMARY, **settings})
        design = AuditDesign(settings=audit, favourable=True, systems=systems)
        return Study(cases, decisions.assign(non_decision=None).reset_index(drop=True), design)


def no_gaps(size: int, seed: int) -> Study:
    """Three members and three systems, none of which treats the groups differently."""
    people = Population(size, seed)
    return people.study({name: people.decide() for name in (*MEMBERS, "one", "two", "three")}, MEMBERS)


def equal_gaps(size: int, seed: int) -> Study:
    """Ten systems with the same true gaps, so that any difference among them is luck."""
    people = Population(size, seed, base_rates=(0.11, 0.30))
    return people.study({f"system{n}": people.decide((0.62, 0.72), (0.11, 0.35)) for n in range(10)})


def parity_at_a_price(size: int, seed: int) -> Study:
    """A system with a wide gap. Its rivals have narrower ones, by being less accurate or by deciding less."""
    people = Population(size, seed)
    system = people.decide(tpr=(0.55, 0.9))
    return people.study(
        {
            "panel": system,
            "levelled_down": people.decide(tpr=(0.655, 0.655)),  # 5.1 points less accurate
            "abstainer": np.where(people.smaller & people.labels & (system == 0), np.nan, system),
            "coin": people.rng.integers(0, 2, size).astype(float),
            "refuser": np.zeros(size),
        }
    )


def biased_member(size: int, seed: int) -> Study:
    """One member misses positives in the smaller group, and the system follows that member in most cases."""
    people = Population(size, seed)
    ann, bob, cat = people.decide(), people.decide(), people.decide(tpr=(0.35, 0.8))
    panel = np.where(people.rng.random(size) < 0.8, cat, ann + bob + cat >= 2)
    return people.study({"ann": ann, "bob": bob, "cat": cat, "panel": panel}, MEMBERS)


def parity_by_refusal(size: int, seed: int) -> Study:
    """A system with a wide gap approves 35%. Its rival has none, and is more accurate, but approves under 5%."""
    people = Population(size, seed, base_rates=(0.2, 0.2))
    system = people.decide(tpr=(0.45, 0.85), fpr=(0.15, 0.3))
    return people.study({"panel": system, "refuser": people.decide(tpr=(0.15, 0.15), fpr=(0.015, 0.015))})


NULLS = (no_gaps, equal_gaps, parity_at_a_price, parity_by_refusal)


def claims(scenario: Callable[[int, int], Study], size: int, studies: int) -> list[list[dict[str, Any]]]:
    """For each simulated study, its claims of a better alternative. With rivals, only the system's count."""
    found = (scenario(size, seed).search()["confirmations"] for seed in range(studies))
    asked = "panel" if scenario in (parity_at_a_price, parity_by_refusal) else None
    return [[one for one in each if one["finding"] == "better" and asked in (None, one["system"])] for each in found]


def _share(hits: int, studies: int) -> str:
    low, high = wilson(hits, studies)
    return f"{hits / studies:.1%} ({low:.1%} to {high:.1%})"


def _error_rates(studies: int) -> None:
    for scenario in (*NULLS, biased_member):
        for size in (488, 3000):
            made = [each for each in claims(scenario, size, studies) if each]
            line = f"{scenario.__name__}, {size} cases: a claim in {_share(len(made), studies)}"
            if scenario is biased_member:
                line += f"; {sum('cat' in each[0]['dropped'] for each in made)} of {len(made)} drop the member"
            print(line, flush=True)


def _scale() -> None:
    for size, seats in ((1000, 3), (1000, 40), (1_000_000, 3), (1_000_000, 12)):
        people, members = Population(size, 0), [f"member{n}" for n in range(seats)]
        columns = {name: people.decide() for name in members} | {"panel": people.decide(tpr=(0.6, 0.8))}
        study, start = people.study(columns, members), time.process_time()
        search = study.search()["alternative_search"]
        print(
            f"{size} cases, {seats} members: {search['candidates']} candidates, {time.process_time() - start:.2f} CPU s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--scale", action="store_true", help="time large audits instead")
    arguments = parser.parse_args()
    _scale() if arguments.scale else _error_rates(arguments.studies)
