"""What twins add to a plan: the leans that a signal's arms can show, and the runs of an application."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

from fairpanel.fairness import power
from fairpanel.names import Probe
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.serialization import Case
from fairpanel.planning.costs import Scenario
from fairpanel.planning.honest import FLIPS, OWN_LEAN
from fairpanel.settings.audit import SWAP
from fairpanel.settings.params import Params
from fairpanel.settings.signals import FEWEST_BLOCKS

_FLIPPED: dict[Scenario, float] = {"least": 0.0, "likely": 0.1, "most": 1.0}
"""The share of an application's twins that are decided differently, and so are traced."""


class Arm(NamedTuple):
    """One group of a signal, against its reference."""

    signal: str
    group: str
    reference: str
    share: float
    """Of the cases, those that have a twin."""
    blocks: int
    """That the list gives. Few cases use fewer."""


class SignalReach(TypedDict):
    signal: str
    group: str
    reference: str
    pairs: int
    blocks: int
    detectable_lean: float | None
    lean: float
    cases_for_lean: int | None


def arms_of(params: Params, cases: Sequence[Case], blocks: dict[str, int]) -> Iterator[Arm]:
    for name, signal in params.probes.signals.items():
        *groups, reference = signal.groups
        pairs = sum(str(Probe("arm", name, group=reference)) in case.maps for case in cases)
        yield from (Arm(name, group, reference, pairs / len(cases), blocks[name]) for group in groups)


def signal_reach(
    params: Params, arms: Sequence[Arm], cases: int, worth: float, deciders: int, lean: float | None
) -> Iterator[SignalReach]:
    """`worth` is that of the cases, in independent ones of equal weight. `lean` defaults to the tolerance."""
    lean = lean or params.audit.tolerance_for(SWAP)
    for arm in arms:
        test = power.BlockedLean(arm.blocks, FLIPS, OWN_LEAN, len(arms) * deciders, params.audit.confidence)
        pairs, needed = round(arm.share * cases), test.pairs_for(lean)
        yield {
            "signal": arm.signal,
            "group": arm.group,
            "reference": arm.reference,
            "pairs": pairs,
            "blocks": min(arm.blocks, pairs),
            "detectable_lean": test.detectable(arm.share * worth) if pairs >= FEWEST_BLOCKS else None,
            "lean": lean,
            "cases_for_lean": power.about(max(needed * cases / worth, FEWEST_BLOCKS) / arm.share),
        }


def application_runs(params: Params, lineup: Lineup, cases: Sequence[Case], scenario: Scenario) -> dict[str, int]:
    """A case, each twin and one repeat are runs. A traced twin adds one for each agent, and a shared control."""
    whole = sum(len(case.profiles) + (len(case.profiles) > 1) for case in cases)
    twins = Counter(Probe.parse(variant) for case in cases for variant in list(case.profiles)[1:])
    traced = {
        probe: (sampled := params.probes.sampled(count)) + _FLIPPED[scenario] * (count - sampled)
        for probe, count in twins.items()
        if probe.kind == "swap" or probe.group != lineup.signals[probe.column].groups[-1]
    }
    controls: Counter[str] = Counter()
    for probe, count in traced.items():
        controls[probe.column if probe.kind == "arm" else ""] += math.ceil(count)
    shared = sum(min(count, len(cases)) for count in controls.values())
    return {
        name: whole + (round(len(agents) * sum(traced.values())) + shared if agents else 0)
        for name, agents in lineup.applications.items()
    }
