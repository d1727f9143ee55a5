"""Whether the attribute itself moves decisions: each case against its twin, which differs in nothing else.

A case leans 1 if it is favoured only as the group, and -1 if only as the reference. Noise flips decisions as often one
way as the other, so the mean lean is what is judged.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairpanel.analysis.emergence.excesses import Excesses, Subject, as_unfavourable
from fairpanel.analysis.emergence.pending import Pending
from fairpanel.analysis.gaps import judge
from fairpanel.analysis.scope import Scope, worse_off
from fairpanel.analysis.swaps.probes import NO_PAIRS, SecondPass
from fairpanel.datasets.groups import name_of
from fairpanel.fairness.gaps import Limit, against_group
from fairpanel.fairness.intervals import Bounds, fold, paired_difference
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.fairness.outcomes import UNKNOWN, events
from fairpanel.fairness.rates import NetShare
from fairpanel.fairness.sample import Twins
from fairpanel.results.fields import sentences
from fairpanel.results.records import Swap, SwapEmergence
from fairpanel.settings.audit import SWAP


class Swapped(NamedTuple):
    """One decider's answers under one swap."""

    again: SecondPass
    values: tuple[str, str] | None
    """The group and the reference that were exchanged. None unless the swapped cases hold two values."""
    twins: Twins

    @property
    def filled(self) -> Twins:
        return as_unfavourable(self.twins[0]), as_unfavourable(self.twins[1])


def pair_twins(scope: Scope, cases: pd.DataFrame, passes: list[SecondPass]) -> list[Swapped]:
    return [_swapped(scope, cases, again) for again in passes if again.probe.kind == "swap"]


def judge_swaps(scope: Scope, swaps: list[Swapped], passes: list[SecondPass]) -> list[Swap]:
    reruns = {again.decider: again for again in passes if again.probe.kind == "rerun"}
    records = [_swap(scope, swapped, reruns.get(swapped.again.decider)) for swapped in swaps]
    adjusted = scope.adjust([record["p_value"] for record in records], [record["decider"] for record in records])
    for record, p in zip(records, adjusted, strict=True):
        record["p_adjusted"] = p
        if scope.is_significant(p):
            record["finding"] = "directional"
    return records


def lean_excesses(scope: Scope, swaps: list[Swapped]) -> Iterator[Pending[SwapEmergence]]:
    """For each system whose members all took the same swap."""
    by_name = {(swapped.again.decider, swapped.again.probe.column): swapped for swapped in swaps}
    for (system, column), own in by_name.items() if scope.method.one_sided_emergence else ():
        names = list(dict.fromkeys(scope.design.systems[system].members)) if system in scope.design.systems else []
        members = [by_name[name, column] for name in names if (name, column) in by_name]
        if own.values is None or not names or len(members) < len(names):
            continue
        paired = scope.sample.compare_leans(own.twins, [member.twins for member in members])
        filled = scope.sample.compare_leans(own.filled, [member.filled for member in members])
        cases = np.array([[(np.max([*own.twins, *member.twins], axis=0) < UNKNOWN).sum()] for member in members])
        excesses = Excesses(scope, system, names, paired, filled, cases)
        subject = Subject(FAVOURABLE_RATE, *own.values, exploratory=False)
        record: SwapEmergence = {
            "system": system,
            "column": column,
            "group": subject.group,
            "reference": subject.reference,
            **excesses.record(0, 0, subject),
        }
        left_out = record["cases"] < len(own.again.asked)
        remark = "Cases that the two did not both decide both ways are left out." if left_out else None
        pending = excesses.pending(record, 0, 0, subject, remark)
        yield pending._replace(sizes=pending.sizes[:1], why_undefined="no case was decided both ways")


def _swapped(scope: Scope, cases: pd.DataFrame, again: SecondPass) -> Swapped:
    column, before, after = again.probe.column, again.asked_only(again.before), again.asked_only(again.after)
    if column not in cases:
        return Swapped(again, None, (before, after))
    held = cases[column].iloc[again.asked].map(name_of)
    sizes = {str(name): int(size) for name, size in held.value_counts().items() if size}
    audited = [one.names[one.reference] for one in scope.groupings if one.attribute == column]
    names = sorted(sizes, key=lambda name: (name not in audited, -sizes[name], name))
    if len(names) == 1:
        # Twins of one value only: their other value is known if the cases hold no third.
        names += sorted(set(cases[column].dropna().map(name_of)) - set(names))
        names.sort(key=lambda name: name not in audited)
    if len(names) != 2:
        return Swapped(again, None, (before, after))
    was_reference = np.zeros(scope.cases, dtype=bool)
    was_reference[again.asked] = (held == names[0]).to_numpy()
    twins = np.where(was_reference, after, before), np.where(was_reference, before, after)
    return Swapped(again, (names[1], names[0]), twins)


def _swap(scope: Scope, swapped: Swapped, rerun: SecondPass | None) -> Swap:
    again = swapped.again
    column, flips = again.probe.column, next(scope.shares(again.flipped, again.paired))
    unknown = f'The direction is unknown: the swapped cases do not hold two values of "{column}".'
    record: Swap = {
        "decider": again.decider,
        "column": column,
        "group": None,
        "reference": None,
        "pairs": flips.trials,
        "flips": flips.hits,
        "flip_rate": flips.bounds[0],
        "low": flips.bounds[1],
        "high": flips.bounds[2],
        "rerun_rate": None,
        "rerun_low": None,
        "rerun_high": None,
        "excess": None,
        "excess_low": None,
        "excess_high": None,
        "favoured_only_as_group": None,
        "favoured_only_as_reference": None,
        "p_value": None,
        "p_adjusted": None,
        "finding": "inconclusive",
        "lean": None,
        "lean_low": None,
        "lean_high": None,
        "verdict": "undefined",
        "tolerance": scope.design.settings.tolerance_for(SWAP),
        "worse_off": None,
        "p_breach": None,
        "adverse_verdict": "undefined",
        "note": sentences(
            None if flips.trials else NO_PAIRS,
            None if swapped.values else unknown,
            None if rerun else "There is no rerun to show how often decisions flip by chance.",
        ),
    }
    if rerun is not None:
        both = again.paired & rerun.paired
        record["rerun_rate"], record["rerun_low"], record["rerun_high"] = next(
            scope.shares(both & rerun.flipped, both)
        ).bounds
        beyond_chance = scope.sample.net_share(
            *(events(both & one.flipped, both, scope.cases) for one in (again, rerun))
        )
        record["excess"], record["excess_low"], record["excess_high"] = _figures(scope, beyond_chance)
    if swapped.values is not None:
        record["group"], record["reference"] = swapped.values
        _judge_lean(scope, record, swapped, *swapped.values)
    return record


def _judge_lean(scope: Scope, record: Swap, swapped: Swapped, group: str, reference: str) -> None:
    """A decider could refuse the twin rather than deny it, so `within` must hold with that counted as a denial too."""
    lean, limit = scope.sample.net_share(*swapped.twins), Limit(record["tolerance"])
    value, low, high = _figures(scope, lean)
    record["favoured_only_as_group"], record["favoured_only_as_reference"] = lean.only_first, lean.only_second
    record["lean"], record["lean_low"], record["lean_high"] = value, low, high
    record["p_value"], record["worse_off"] = lean.p_value, worse_off(-value, group, reference)
    if max(-low, high) < scope.design.settings.margin:
        record["finding"] = "equivalent"

    filled = float(scope.sample.net_share(*swapped.filled).bounds(scope.confidence).value)
    signed, hidden = Bounds(*np.array([value, low, high])), Bounds(*np.array([value, *sorted([value, filled])]))
    judged = judge(scope, limit, [*map(float, fold(signed)), *map(float, fold(hidden)[1:])])
    harm = FAVOURABLE_RATE.harm(scope.design.favourable)
    adverse = [*map(float, against_group(signed, harm)), *map(float, against_group(hidden, harm)[1:])]
    record["verdict"], record["adverse_verdict"] = judged.verdict, judge(scope, limit, adverse).verdict
    record["note"] = sentences(record["note"], judged.note)
    if judged.verdict == "breach":
        record["p_breach"] = float(limit.p_value(lambda level: fold(lean.bounds(level)), 1)[0])


def _figures(scope: Scope, net: NetShare) -> tuple[float, float, float]:
    value, low, high = map(float, net.bounds(scope.confidence))
    if scope.method.bootstrapped:
        low, high = paired_difference(net.only_first, net.only_second, net.pairs, scope.confidence) or (low, high)
    return value, low, high
