"""What changes when the same cases are decided again: unchanged, with an attribute swapped, or in other seats."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.analysis.records import Record, rounded_p, sentences, share
from fairpanel.analysis.scope import Scope
from fairpanel.datasets.groups import name_of
from fairpanel.errors import InputError
from fairpanel.fairness.contrasts import FLOOR, Contrast, View, contrast_groups
from fairpanel.fairness.intervals import paired_difference
from fairpanel.fairness.outcomes import FAVOURABLE, UNKNOWN, Codes, Integers, encode, locate, spread
from fairpanel.fairness.significance import half_width, holm_with_repeats, mcnemar_exact, two_sided_p

_NO_PAIRS = "Undefined: no case was decided both times."


class Probe(NamedTuple):
    """One decider's second pass over some of the cases."""

    decider: str
    variant: str
    asked: Integers
    before: Codes
    after: Codes

    @property
    def paired(self) -> NDArray[np.bool_]:
        return np.asarray((self.before != UNKNOWN) & (self.after != UNKNOWN))

    @property
    def flipped(self) -> NDArray[np.bool_]:
        return np.asarray(self.paired & (self.before != self.after))


def read_probes(scope: Scope, case_ids: pd.Series, table: pd.DataFrame | None) -> list[Probe]:
    if table is None or table.empty:
        return []
    places, codes = locate(table["case_id"], case_ids), encode(table["decision"], scope.design.favourable)
    if (places < 0).any():
        stray = table["case_id"].iloc[int(places.argmin())]
        raise InputError(f'The probes hold case "{stray}", which is not among the cases. Run the audit again.')
    rows_of = table.groupby(["decider", "variant"], observed=True).indices
    variants = sorted(set(table["variant"].unique()), key=lambda name: (name.partition(":")[0], len(name), name))
    return [
        Probe(decider, variant, places[rows], scope.outcomes.decisions[decider], after)
        for decider in scope.deciders
        for variant in variants
        if (rows := rows_of.get((decider, variant))) is not None
        for after in [spread(codes[rows], places[rows], scope.cases)]
    ]


def count_flips(scope: Scope, probes: list[Probe]) -> Iterator[Record]:
    for probe in probes:
        sets = (probe.asked, probe.paired, probe.flipped, probe.flipped & (probe.after == FAVOURABLE))
        for place, (asked, pairs, flips, gained) in scope.count_by_group(*sets):
            if asked:
                yield {
                    "decider": probe.decider,
                    "variant": probe.variant,
                    **place,
                    "pairs": pairs,
                    "undecided": asked - pairs,
                    "flips": flips,
                    **share(flips, pairs, scope.confidence),
                    "to_favourable": gained,
                    "to_unfavourable": flips - gained,
                    "note": None if pairs else _NO_PAIRS,
                }


def judge_swaps(scope: Scope, cases: pd.DataFrame, probes: list[Probe]) -> list[Record]:
    """Noise flips decisions as often towards one value as towards the other, so the direction is what is tested."""
    reruns = {probe.decider: probe for probe in probes if probe.variant == "rerun"}
    records = [
        _swap(scope, cases, probe, reruns.get(probe.decider)) for probe in probes if probe.variant.startswith("swap:")
    ]
    aliases = {name for name, system in scope.design.systems.items() if system.alias_of}
    counted = [record["decider"] not in aliases for record in records]
    for record, p in zip(records, holm_with_repeats([one["p_value"] for one in records], counted), strict=True):
        record["p_adjusted"] = p
        record["finding"] = "directional" if scope.is_significant(record) else _without_direction(scope, record)
    return records


def judge_rotations(scope: Scope, probes: list[Probe]) -> list[Record]:
    """How far each signed difference moves when the same members take other seats."""
    rotated = [one for one in probes if one.variant.startswith("rotation:") and one.decider in scope.distinct_systems]
    records = [record for probe in rotated for record in _rotation(scope, probe)]
    scope.adjust(records)
    margin = scope.design.settings.margin
    for record in records:
        settled = "equivalent" if -margin < record["low"] and record["high"] < margin else "inconclusive"
        record["finding"] = "shifted" if scope.is_significant(record) else settled
    return records


def _swap(scope: Scope, cases: pd.DataFrame, probe: Probe, rerun: Probe | None) -> Record:
    column = probe.variant.removeprefix("swap:")
    pairs, flips = int(probe.paired.sum()), int(probe.flipped.sum())
    record: Record = {"decider": probe.decider, "column": column, "pairs": pairs, "flips": flips, "p_value": None}
    record |= share(flips, pairs, scope.confidence, "flip_rate low high")
    if rerun is not None:
        both = probe.paired & rerun.paired
        swap_only, rerun_only = (
            int((both & a.flipped & ~b.flipped).sum()) for a, b in ((probe, rerun), (rerun, probe))
        )
        shared = int(both.sum())
        record |= share(int((both & rerun.flipped).sum()), shared, scope.confidence, "rerun_rate rerun_low rerun_high")
        if interval := paired_difference(swap_only, rerun_only, shared, scope.confidence):
            record |= {"excess": (swap_only - rerun_only) / shared, "excess_low": interval.low}
            record["excess_high"] = interval.high

    direction = _direction(scope, cases, column, probe)
    record["note"] = sentences(
        None if pairs else _NO_PAIRS,
        None if direction else f'The direction is unknown: the swapped cases do not hold two values of "{column}".',
        None if rerun else "There is no rerun to show how often decisions flip by chance.",
    )
    if direction and pairs:
        p = mcnemar_exact(direction["favoured_only_as_group"], direction["favoured_only_as_reference"])
        record["p_value"] = rounded_p(p)
    return record | direction


def _without_direction(scope: Scope, swap: Record) -> str:
    """Equivalent if the swap is shown to move the favourable rate by less than the margin."""
    if swap["p_value"] is None:
        return "inconclusive"
    sides = swap["favoured_only_as_group"], swap["favoured_only_as_reference"]
    lean = paired_difference(*sides, swap["pairs"], scope.confidence)
    return "equivalent" if lean and max(-lean.low, lean.high) < scope.design.settings.margin else "inconclusive"


def _direction(scope: Scope, cases: pd.DataFrame, column: str, probe: Probe) -> Record:
    """The two values that were exchanged, and the pairs that were favourable under each of them only."""
    if column not in cases:
        return {}
    held = cases[column].iloc[probe.asked].map(name_of)
    sizes = {str(name): int(size) for name, size in held.value_counts().items() if size}
    audited = [one.names[one.reference] for one in scope.groupings if one.attribute == column]
    names = sorted(sizes, key=lambda name: (name not in audited, -sizes[name], name))
    if len(names) == 1:
        # Twins of one value only: their other value is known if the cases hold no third.
        names += sorted(set(cases[column].dropna().map(name_of)) - set(names))
        names.sort(key=lambda name: name not in audited)
    if len(names) != 2:
        return {}
    flipped, was_favoured = probe.flipped[probe.asked], probe.before[probe.asked] == FAVOURABLE
    as_reference = int((flipped & (was_favoured == (held == names[0]).to_numpy())).sum())
    return {
        "group": names[1],
        "reference": names[0],
        "favoured_only_as_group": int(flipped.sum()) - as_reference,
        "favoured_only_as_reference": as_reference,
    }


def _rotation(scope: Scope, probe: Probe) -> Iterator[Record]:
    before, after = View("before", "after"), View("after", "before")
    contrasts: list[Contrast] = [[(before, 1.0)], [(after, 1.0)], [(after, 1.0), (before, -1.0)]]
    columns = {"before": probe.before, "after": probe.after}
    for grouping in scope.groupings:
        for group, found in contrast_groups(scope.outcomes.labels, columns, grouping, contrasts, scope.sampling):
            for row, metric in scope.signed:
                original, difference, shift = found.value[row].tolist()
                error, freedom = found.error[row, -1], found.freedom[row, -1]
                reach = float(half_width(error, freedom, scope.confidence))
                few = f"Not tested: fewer than {FLOOR} cases in a group count towards this rate."
                yield {
                    "system": probe.decider,
                    "rotation": int(probe.variant.removeprefix("rotation:")),
                    **grouping.place(group),
                    "metric": metric,
                    "cases": found.cases[-1],
                    "original_difference": original,
                    "difference": difference,
                    "shift": shift,
                    "low": shift - reach,
                    "high": shift + reach,
                    "p_value": float(two_sided_p(shift / error, freedom)),
                    "note": few if math.isnan(error) else None,
                }
