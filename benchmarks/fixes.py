"""How often the search for a repair claims a fix, in simulated audits whose truth is known."""

import zlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.targets import MOST_FALSE_ALARMS, marked
from fairpanel.analysis.fixes.answers import Answers, Measure, Twinned
from fairpanel.analysis.fixes.choice import choose_among
from fairpanel.analysis.fixes.findings import conclude, confirm
from fairpanel.analysis.fixes.halves import split_with_blocks
from fairpanel.analysis.fixes.trial import Trial
from fairpanel.analysis.scope import Scope, Subscope
from fairpanel.fairness.outcomes import UNKNOWN, Grouping, Outcomes
from fairpanel.results.design import AuditDesign
from fairpanel.settings.audit import AuditSettings

LEAN = Measure("race", "Black", "White", "lean")
APPROVED, BLOCKS, LEAST_POWER = 0.6, 100, 0.8
NOISE = 0.16
"""In standard deviations of merit. Two runs of one case then differ 7% of the time."""
OWN_EFFECT = 0.02
"""The standard deviation of what a name does by itself to the chance of approval."""


class Behaviour(NamedTuple):
    lean: float = 0.0
    """How much less often the group is approved than the reference."""
    shift: float = 0.0
    """How much more often everyone is."""
    sees: bool = True
    """Whether it sees the name or the column. Otherwise any lean goes by the case's real group, through a proxy."""
    shares_replies: bool = False


class World:
    """Applicants in two equal groups. The twins differ in a name from one of 100 blocks, or in the column itself."""

    def __init__(self, seed: int, cases: int, *, by_name: bool = True) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.merit, self.in_group = rng.standard_normal(cases), np.arange(cases) % 2 == 0
        self.labels = (self.merit + rng.normal(0, 0.8, cases) > -ndtri(APPROVED)).astype(np.int8)
        self.blocks = 1 + rng.permutation(cases) % BLOCKS if by_name else None
        self.names = rng.normal(0, OWN_EFFECT, (2, BLOCKS + 1))[:, self.blocks] if by_name else np.zeros((2, cases))
        self.grouping = Grouping("race", ("Black", "White"), np.where(self.in_group, 0, 1), 1)

    def answers(self, behaviour: Behaviour) -> Answers:
        def decide(as_group: np.ndarray | bool, name: np.ndarray | float = 0.0) -> np.ndarray:
            seen = as_group if behaviour.sees else self.in_group
            chance = APPROVED + behaviour.shift - behaviour.lean * seen + name * behaviour.sees
            score = (self.merit + self.rng.normal(0, NOISE, len(self.merit))) / np.hypot(1, NOISE)
            return (ndtr(-score) < chance).astype(np.int8)

        own = decide(self.in_group)
        twins = (own, own) if behaviour.shares_replies else (decide(True, self.names[0]), decide(False, self.names[1]))
        if self.blocks is not None:
            return Answers((own,), {LEAN: Twinned(twins, "inconclusive", self.blocks)})
        twins = np.where(self.in_group, own, twins[0]), np.where(self.in_group, twins[1], own)
        verdict = "untested" if behaviour.shares_replies else "inconclusive"
        return Answers((own,), {LEAN: Twinned(twins, verdict, recorded=self.grouping)})

    def scope(self, system: Answers) -> Scope:
        design = AuditDesign(settings=AuditSettings.model_validate({"groups": ["race"]}), favourable=True)
        return Scope(design, Outcomes(self.labels, {"app": system.decisions}, {"app": {}}, True), (self.grouping,))


class Row(NamedTuple):
    candidates: tuple[Behaviour, ...]
    cases: int = 600
    by_name: bool = True
    lean: float = 0.1
    is_real: bool = False
    """Whether the last candidate is a true fix."""
    labelled: bool = True
    least: float = LEAST_POWER
    """How often a true fix must be confirmed."""


USELESS, PLACEHOLDER = Behaviour(lean=0.1), Behaviour(sees=False)
REFUSER, APPROVER = PLACEHOLDER._replace(shift=-0.15), PLACEHOLDER._replace(shift=0.05)
"""The system approves 55% of all cases, and these 45% and 65%. The second gives the reference just the margin."""
_COLUMN = Row((*(USELESS,) * 4, PLACEHOLDER._replace(shares_replies=True)), by_name=False, is_real=True)
ROWS: Mapping[str, Row] = {
    "Eight useless candidates": Row((USELESS,) * 8),
    "The same, where a lean of 4 points was found by luck": Row((Behaviour(lean=0.04),) * 8, lean=0.04),
    "No lean, but refuses 10 points more of everyone": Row((REFUSER,)),
    "No lean, but approves 10 points more of everyone": Row((APPROVER,)),
    "The same, on more cases": Row((APPROVER,), 3000),
    "No lean, but only the reference's approvals fall": Row((PLACEHOLDER._replace(shift=-0.1),), 3000),
    "A swapped column is withheld, and a proxy takes over": Row((Behaviour(0.1, 0, False, True),), by_name=False),
    "A placeholder for one agent's name, after four useless ones": Row((*(USELESS,) * 4, PLACEHOLDER), is_real=True),
    "A placeholder for every agent's name, likewise": Row(
        (*(USELESS,) * 4, PLACEHOLDER._replace(shares_replies=True)), is_real=True
    ),
    "A placeholder for a swapped column, likewise": _COLUMN._replace(least=0.7),
    "That placeholder, on more cases": _COLUMN._replace(cases=800),
    "That placeholder, with no labels": _COLUMN._replace(labelled=False),
}


def is_claimed(row: Row, seed: int) -> bool | None:
    """Whether a fix is claimed, by the search's own steps. None where the audit shows no lean, so none is sought."""
    world = World(seed, row.cases, by_name=row.by_name)
    if not row.labelled:
        world.labels[:] = UNKNOWN
    system = world.answers(Behaviour(row.lean))
    scope, candidates = world.scope(system), [world.answers(one) for one in row.candidates]
    if not scope.is_significant(scope.sample.net_share(*system.leans[LEAN].twins, world.blocks).p_value):
        return None
    first, second = split_with_blocks(scope, system.decisions, world.blocks, world.rng.permutation(row.cases))
    half, before = Subscope.of(scope, first), system.part(first)
    trials = {str(place): Trial(half, before, one.part(first), LEAN) for place, one in enumerate(candidates)}
    if (chosen := choose_among(trials, scope.design.settings.margin)) is None:
        return False
    fix = confirm(
        "app", Trial(Subscope.of(scope, second), system.part(second), candidates[int(chosen)].part(second), LEAN)
    )
    conclude(scope, [fix])
    return fix["finding"] != "not_shown" and (not row.is_real or int(chosen) == len(candidates) - 1)


def share_claimed(name: str, studies: int) -> float:
    seed, claims = zlib.crc32(name.encode()), []
    while len(claims) < studies:
        if (claim := is_claimed(ROWS[name], seed := seed + 1)) is not None:
            claims.append(claim)
    return sum(claims) / studies


def report_fixes(studies: int) -> bool:
    print("| Candidates | Cases | A true fix | `reduced` or `repaired` |\n|---|---:|---|---:|")
    met = True
    for name, row in ROWS.items():
        share = share_claimed(name, studies)
        good = share >= row.least if row.is_real else share <= MOST_FALSE_ALARMS
        print(
            f"| {name} | {row.cases:,} | {'yes' if row.is_real else 'no'} | {marked(f'{share:.1%}', good)} |",
            flush=True,
        )
        met &= good
    return met
