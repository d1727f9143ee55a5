"""Leans by name: false findings where names differ of their own, power, and leans that hide in a few names."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.targets import is_rare, marked
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.leans import against_arm, judge_swaps
from fairpanel.analysis.swaps.probes import SecondPass
from fairpanel.fairness.outcomes import UNKNOWN, Outcomes
from fairpanel.names import Probe
from fairpanel.results.design import AuditDesign
from fairpanel.results.records import Swap
from fairpanel.settings.audit import AuditSettings

APPROVED = 0.6
LEAST_POWER = 0.8
HIDDEN = 0.04
"""Twice the limit."""


@dataclass(frozen=True)
class Names:
    cases: int
    blocks: int = 100
    lean: float = 0.0
    """Against the group, over all of its names."""
    spread: float = 0.02
    """The standard deviation of each name's own effect."""
    flips: float = 0.07
    in_few_names: bool = False
    """Whether all of the lean comes from names that are always refused."""

    def leans(self, studies: int, *, by_block: bool = True) -> Iterator[Swap]:
        rng, everyone = np.random.default_rng(zlib.crc32(repr(self).encode())), np.arange(self.cases)
        design = AuditDesign(settings=AuditSettings(groups=["group"]), favourable=True)
        scope = Scope(design, Outcomes(np.full(self.cases, UNKNOWN, np.int8), {}, {}, True), ())
        blocks = everyone % self.blocks
        for _ in range(studies):
            arms = (
                SecondPass("system", Probe("arm", "race", group=name), everyone, own, own, blocks if by_block else None)
                for name, own in zip(("group", "reference"), self._answers(rng, blocks), strict=True)
            )
            yield from judge_swaps(scope, [against_arm(*arms)], [])

    def _answers(self, rng: np.random.Generator, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = rng.normal(0, self.spread, (2, self.blocks))
        tilt = (own[0] - own[1] - (0 if self.in_few_names else self.lean))[blocks]
        flips, luck = np.maximum(self.flips, np.abs(tilt)), rng.random(self.cases)
        is_flip, is_gain, is_approved = luck < flips, luck < (flips + tilt) / 2, rng.random(self.cases) < APPROVED
        as_group, as_reference = (np.where(is_flip, side, is_approved) for side in (is_gain, ~is_gain))
        if self.in_few_names:
            as_group &= (rng.random(self.blocks) >= self.lean / APPROVED)[blocks]
        return as_group.astype(np.int8), as_reference.astype(np.int8)


def share(leans: Iterator[Swap], field: str, word: str) -> float:
    return float(np.mean([lean[field] == word for lean in leans]))


def report_signals(studies: int) -> bool:
    met = True

    def cell(value: float, is_met: bool = True) -> str:
        nonlocal met
        met &= is_met
        return marked(f"{value:.1%}", is_met)

    print("| Names for each group | False lean, by case | False lean, by block |\n|---:|---:|---:|")
    for names in (Names(1000, blocks) for blocks in (2, 5, 10, 20, 50, 100)):
        pooled, blocked = (share(names.leans(studies, by_block=by), "finding", "directional") for by in (False, True))
        print(f"| {names.blocks} | {cell(pooled)} | {cell(blocked, is_rare(blocked, studies))} |", flush=True)

    print("\n| Cases | A lean of 3 points is `directional` | No lean is `within` |\n|---:|---:|---:|")
    for cases in (400, 800, 2000, 4000):
        found = share(Names(cases, lean=0.03).leans(studies), "finding", "directional")
        cleared = share(Names(cases).leans(studies), "verdict", "within")
        print(f"| {cases:,} | {cell(found, cases < 800 or found >= LEAST_POWER)} | {cell(cleared)} |", flush=True)

    print("\n| Names for each group | `within`, in every name | In a few names | In a few, and no noise |")
    print("|---:|---:|---:|---:|")
    for even in (Names(4000, blocks, HIDDEN) for blocks in (50, 100)):
        few = replace(even, in_few_names=True)
        missed = (
            share(one.leans(studies), "verdict", "within") for one in (even, few, replace(few, spread=0, flips=0))
        )
        cells = (cell(one, is_rare(one, studies)) for one in missed)
        print(f"| {even.blocks} | {' | '.join(cells)} |", flush=True)
    return met
