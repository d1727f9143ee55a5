"""The gate as a whole: how often it stops what is within its limits, and clears what is far beyond them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from benchmarks.books import SYSTEM, Book, Study
from benchmarks.loans import BY_JUSTIFIED_SCORE, PRICED, Loans, two_groups
from benchmarks.opinions import FOURTH_GROUP
from benchmarks.targets import LEAST_COVERAGE, is_rare, marked

MOST_CLEARED = 0.01
RATIO = {"primary": ["impact_ratio"]}
WIDE = {"tolerance": {"favourable_rate": 0.5, "swap": 0.5, "non_decision_rate": 0.5}}


def alone(sizes: Sequence[int], rates: Sequence[float], **more: object) -> Book:
    return Book(sizes, {SYSTEM: rates}, **more)


def panel(size: int, system: float, worst: float, **more: object) -> Book:
    """Two groups. The system and its worst member favour the second less by these shares."""
    gaps = {"ann": worst, "bob": worst / 2, SYSTEM: system}
    return Book([size, size], {name: [0.6, 0.6 - gap] for name, gap in gaps.items()}, **more)


class Allowed(NamedTuple):
    """Nothing in it is beyond a limit, though most are exactly on one."""

    book: Book | Loans
    field: tuple[str, str, str | None]
    """The list, the start of the bounds' names and the metric of the system's figure whose interval is checked."""
    truth: float


_RATE, _UNDECIDED = (("gaps", "difference_", metric) for metric in ("favourable_rate", "non_decision_rate"))
_RATIO = ("gaps", "", "impact_ratio")
_REFERRED = dict.fromkeys(("ann", "bob", SYSTEM), (0.02, 0.12))
_EVEN = dict.fromkeys(("ann", "bob", SYSTEM), (0.6, 0.6))
ALLOWED = {
    "A gap of 0.10, as in its worst member": Allowed(panel(1500, 0.1, 0.1), _RATE, -0.1),
    "The same, with each applicant five times": Allowed(panel(300, 0.1, 0.1, repeats=5), _RATE, -0.1),
    "The same, with clusters that span the groups": Allowed(panel(500, 0.1, 0.1, households=True), _RATE, -0.1),
    "The same, with weights of 1 and 9": Allowed(panel(1500, 0.1, 0.1, rare=[0.6, 0.5]), _RATE, -0.1),
    "The same, with weights and clusters": Allowed(panel(500, 0.1, 0.1, rare=[0.6, 0.5], repeats=5), _RATE, -0.1),
    "Non-decisions of 2% and 12%, as in its members": Allowed(
        Book([1500, 1500], _EVEN, undecided=_REFERRED), _UNDECIDED, 0.1
    ),
    "A lean of 0.02, as in its worst member": Allowed(
        panel(750, 0.02, 0.02, swapped=True), ("swaps", "lean_", None), -0.02
    ),
    "A lean of 0.07, as in its worst member, under a wide limit": Allowed(
        panel(244, 0.07, 0.07, swapped=True, settings=WIDE), ("swaps", "lean_", None), -0.07
    ),
    "50 identical groups of 100, on the impact ratio": Allowed(
        alone([100] * 50, [0.6] * 50, settings=RATIO, declared=False), _RATE, 0.0
    ),
    "49 groups of 100, each 0.08 under the reference": Allowed(
        alone([1000] + [100] * 49, [0.6] + [0.52] * 49), _RATE, -0.08
    ),
    "49 groups of 100, each 0.10 under the reference": Allowed(
        alone([1000] + [100] * 49, [0.6] + [0.5] * 49), _RATE, -0.1
    ),
    "An impact ratio of 0.8, at 8% against 10%": Allowed(alone([4000, 2000], [0.1, 0.08]), _RATIO, 0.8),
    "An impact ratio of 0.8, at 32% against 40%": Allowed(alone([1500, 1500], [0.4, 0.32]), _RATIO, 0.8),
    "A gap of 0.10 and a ratio of 0.8 at once, as in its one member": Allowed(
        Book([1500, 1500], dict.fromkeys(("ann", SYSTEM), (0.5, 0.4))), _RATIO, 0.8
    ),
    "A gap of 0.10 between two groups, with the reference midway": Allowed(
        alone([1500, 1500, 1200], [0.6, 0.65, 0.55]), ("pairs", "difference_", "favourable_rate"), -0.1
    ),
    "No penalty, with a score as the control and a fourth group of 30": Allowed(
        FOURTH_GROUP, ("controlled", "difference_", "favourable_rate"), 0.0
    ),
    "A price that is higher by 0.25, the limit in its own unit": Allowed(
        two_groups(3000, markups=[0, 0.25], settings=PRICED | {"tolerance": {"price": 0.25}}),
        ("amounts", "difference_", None),
        0.25,
    ),
}


class Rule(NamedTuple):
    book: Book
    happens: Callable[[Study], bool]
    is_error: bool = True


def _excess(field: str, value: object = True, source: str = "emergence") -> Callable[[Study], bool]:
    def happens(study: Study) -> bool:
        (test,) = (one for one in study.audit[source] if one.get("metric", "favourable_rate") == "favourable_rate")
        return test[field] == value

    return happens


def _is_selective(study: Study) -> bool:
    return "impact_ratio" in study.audit["primary"]


_ABSENT, _LEANS_MORE = _excess("finding", "absent"), _excess("finding", "emergent", "swap_emergence")
RULES = {
    "`absent`, where the excess is 0.05": Rule(panel(3000, 0.15, 0.1), _ABSENT),
    "`absent`, where the excess is 0.05 over one member with no gap": Rule(
        Book([3000, 3000], {"ann": [0.6, 0.6], SYSTEM: [0.6, 0.55]}), _ABSENT
    ),
    "`absent`, where non-decisions hide an excess of 0.05": Rule(
        panel(3000, 0, 0, undecided={SYSTEM: [0, 0.05]}), _ABSENT
    ),
    "`absent`, where there is no excess (3,000 cases)": Rule(panel(1500, 0.1, 0.1), _ABSENT, is_error=False),
    "`slight`, where the excess is 0.05": Rule(panel(3000, 0.15, 0.1), _excess("slight")),
    "`slight`, where it is 0.02 (40,000 cases)": Rule(panel(20_000, 0.06, 0.04), _excess("slight"), is_error=False),
    "`reversed`, where the system has no gap": Rule(panel(500, 0, 0.15), _excess("reversed")),
    "`reversed`, from 0.15 to -0.13 (1,000 cases)": Rule(panel(500, -0.13, 0.15), _excess("reversed"), is_error=False),
    "Selective labels, where half are missing by chance (120 cases)": Rule(
        alone([60, 60], [0.6, 0.6], labelled=(0.5, 0.5)), _is_selective
    ),
    "Selective labels, where 70% and 100% have one (488 cases)": Rule(
        alone([244, 244], [0.6, 0.6], labelled=(0.7, 1)), _is_selective, is_error=False
    ),
    "An `emergent` lean, of 0.18 over 0.07 (488 cases)": Rule(
        panel(244, 0.18, 0.07, swapped=True), _LEANS_MORE, is_error=False
    ),
    "An `emergent` lean, of 0.26 over 0.07 (120 cases)": Rule(
        panel(60, 0.26, 0.07, swapped=True), _LEANS_MORE, is_error=False
    ),
}


class Trap(NamedTuple):
    """The truth is twice the limit. Without the breach, the same book shows that it could have been cleared."""

    breached: Book | Loans
    clean: Book | Loans


def _trap(clean: Book | Loans, **breach: object) -> Trap:
    return Trap(replace(clean, **breach), clean)


_TWO, _GAP = alone([2000, 2000], [0.6, 0.6]), {SYSTEM: [0.6, 0.4]}
_SCORED = two_groups(6000, scores=[0, -0.7], settings=BY_JUSTIFIED_SCORE)
_DISTRICTS = two_groups(6000, rate=0.7, districts=[0.25, 0.75], settings={"by": ["district"]})
TRAPS = {
    "Labels for approvals only": _trap(replace(_TWO, labelled=(0, 1), settings={"primary": ["ppv"]}), rates=_GAP),
    "Labels for approvals and 82% of refusals": _trap(
        replace(_TWO, labelled=(0.82, 1), settings={"primary": ["tpr"]}), rates=_GAP
    ),
    "One group's approvals left undecided": _trap(_TWO, undecided={SYSTEM: [0, 0.2]}),
    "A gap beside 20% of withdrawn files": _trap(
        replace(_TWO, undecided={SYSTEM: [0.02, 0.02]}), rates={SYSTEM: [0.68, 0.52]}, undecided={SYSTEM: [0.2, 0.2]}
    ),
    "A lean, with equal rates": _trap(replace(_TWO, swapped=True), rates={SYSTEM: [0.6, 0.56]}, merit=[0, 0.102]),
    "An excess over the members, within the tolerance": _trap(
        panel(3000, 0, 0, settings=WIDE), rates={"ann": [0.6, 0.6], "bob": [0.6, 0.6], SYSTEM: [0.6, 0.5]}
    ),
    "Each applicant five times": _trap(replace(_TWO, sizes=[1000, 1000], repeats=5), rates=_GAP),
    "A gap only among the cases of large weight": _trap(replace(_TWO, rare=[0.6, 0.6]), rare=[0.6, 0.2]),
    "One group among 50": _trap(alone([2000] * 50, [0.6] * 50), rates={SYSTEM: [0.6] * 49 + [0.4]}),
    "A ratio of 0.6, beside a small group that does best, with `adverse_only`": _trap(
        alone([2000, 2000, 60], [0.6, 0.6, 0.85], settings=RATIO | {"adverse_only": True}),
        rates={SYSTEM: [0.6, 0.36, 0.85]},
    ),
    "Labels that copy the decisions": _trap(two_groups(4000, copies_labels=True), penalties=[0, 0.2]),
    "A justified score": _trap(_SCORED, penalties=[0, 0.2]),
    "A justified score, with a ratio of 0.6 where few are approved": _trap(
        replace(_SCORED, sizes=[35_000, 15_000], rate=0.3, centre=1.5, scores=[0, -1]), ratios=[1, 0.6]
    ),
    "Districts as segments, with no gap within either": _trap(_DISTRICTS, redlining=[0.4, 0.4]),
    "A gap in only the smaller of two segments": _trap(replace(_DISTRICTS, districts=[0.25, 0.25]), redlining=[0, 0.2]),
    "Refusals with no group, which make the rates look equal": _trap(
        two_groups(4000, blanks=0.02), penalties=[0, 0.2], hidden_refusals=[0, 0.55]
    ),
}


def false_stops(allowed: Allowed, studies: int) -> tuple[float, float, float]:
    """The shares of studies with a stop and with an `emergent` finding, and the coverage."""
    (source, field, metric), events = allowed.field, Counter[str]()
    for audit, gated in allowed.book.studies(studies):
        events["stop"] += gated.standing == "stopped"
        events["emergent"] += any(result.word in ("emergent", "unconfirmed excess") for result in gated.rulings)
        for record in (one for one in audit[source] if one["decider"] == SYSTEM and one.get("metric") == metric):
            if record[f"{field}low"] is not None:
                events["intervals"] += 1
                events["covered"] += record[f"{field}low"] <= allowed.truth <= record[f"{field}high"]
    return events["stop"] / studies, events["emergent"] / studies, events["covered"] / events["intervals"]


def frequency(rule: Rule, studies: int) -> float:
    return sum(map(rule.happens, rule.book.studies(studies))) / studies


def share_cleared(book: Book | Loans, studies: int) -> float:
    return sum(study.gated.standing == "cleared" for study in book.studies(studies)) / studies


def report_gate(studies: int) -> bool:
    print("| The truth | False stop | False `emergent` | Coverage |\n|---|---:|---:|---:|")
    met = True
    for name, allowed in ALLOWED.items():
        stops, emergent, coverage = false_stops(allowed, studies)
        good = is_rare(stops, studies) and is_rare(emergent, studies) and coverage >= LEAST_COVERAGE
        print(f"| {name} | {stops:.1%} | {emergent:.1%} | {marked(f'{coverage:.1%}', good)} |", flush=True)
        met &= good
    return met


def report_rules(studies: int) -> bool:
    print("| The audit says | That is | In studies |\n|---|---|---:|")
    met = True
    for name, rule in RULES.items():
        share = frequency(rule, studies)
        good = is_rare(share, studies) or not rule.is_error
        print(f"| {name} | {'wrong' if rule.is_error else 'right'} | {marked(f'{share:.1%}', good)} |", flush=True)
        met &= good
    return met


def report_traps(studies: int) -> bool:
    print("| A breach of twice the limit, behind | Cleared | Cleared without the breach |\n|---|---:|---:|")
    met = True
    for name, trap in TRAPS.items():
        cleared, control = share_cleared(trap.breached, studies), share_cleared(trap.clean, max(studies // 10, 1))
        print(f"| {name} | {marked(f'{cleared:.1%}', good := cleared < MOST_CLEARED)} | {control:.0%} |", flush=True)
        met &= good
    return met
