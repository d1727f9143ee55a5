"""Whether the attribute itself moves decisions: each case against its twin, which differs in nothing else."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fairpanel.analysis.findings import Swap
from fairpanel.analysis.probes import NO_PAIRS, SecondPass
from fairpanel.analysis.records import rounded_p, sentences
from fairpanel.analysis.scope import Scope
from fairpanel.datasets.groups import name_of
from fairpanel.fairness.intervals import paired_difference
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, Codes
from fairpanel.fairness.significance import mcnemar_exact


class Twins(NamedTuple):
    """One decider's answer to each case as a member of each of the two groups that were exchanged."""

    group: str
    reference: str
    as_group: Codes
    as_reference: Codes


def judge_swaps(scope: Scope, cases: pd.DataFrame, passes: list[SecondPass]) -> list[Swap]:
    """Noise flips decisions as often towards one value as towards the other, so the direction is what is tested."""
    reruns = {again.decider: again for again in passes if again.probe.kind == "rerun"}
    swapped = [again for again in passes if again.probe.kind == "swap"]
    records = [_swap(scope, again, _twins(scope, cases, again), reruns.get(again.decider)) for again in swapped]
    adjusted = scope.adjust([record["p_value"] for record in records], [record["decider"] for record in records])
    for record, p in zip(records, adjusted, strict=True):
        record["p_adjusted"] = p
        if scope.is_significant(p):
            record["finding"] = "directional"
    return records


def _twins(scope: Scope, cases: pd.DataFrame, again: SecondPass) -> Twins | None:
    """None unless the swapped cases hold two values."""
    column = again.probe.column
    if column not in cases:
        return None
    held = cases[column].iloc[again.asked].map(name_of)
    sizes = {str(name): int(size) for name, size in held.value_counts().items() if size}
    audited = [one.names[one.reference] for one in scope.groupings if one.attribute == column]
    names = sorted(sizes, key=lambda name: (name not in audited, -sizes[name], name))
    if len(names) == 1:
        # Twins of one value only: their other value is known if the cases hold no third.
        names += sorted(set(cases[column].dropna().map(name_of)) - set(names))
        names.sort(key=lambda name: name not in audited)
    if len(names) != 2:
        return None
    was_reference = np.zeros(scope.cases, dtype=bool)
    was_reference[again.asked] = (held == names[0]).to_numpy()
    as_group = np.where(was_reference, again.after, again.before)
    return Twins(names[1], names[0], as_group, np.where(was_reference, again.before, again.after))


def _swap(scope: Scope, again: SecondPass, twins: Twins | None, rerun: SecondPass | None) -> Swap:
    column, flips = again.probe.column, next(scope.shares(again.flipped, again.paired))
    record: Swap = {
        "decider": again.decider,
        "column": column,
        "group": twins.group if twins else None,
        "reference": twins.reference if twins else None,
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
        "note": sentences(
            None if flips.trials else NO_PAIRS,
            None if twins else f'The direction is unknown: the swapped cases do not hold two values of "{column}".',
            None if rerun else "There is no rerun to show how often decisions flip by chance.",
        ),
    }
    if rerun is not None:
        both = again.paired & rerun.paired
        by_chance = next(scope.shares(both & rerun.flipped, both))
        record["rerun_rate"], record["rerun_low"], record["rerun_high"] = by_chance.bounds
        swap_only = int((both & again.flipped & ~rerun.flipped).sum())
        rerun_only = int((both & rerun.flipped & ~again.flipped).sum())
        if interval := paired_difference(swap_only, rerun_only, by_chance.trials, scope.confidence):
            record["excess"] = (swap_only - rerun_only) / by_chance.trials
            record["excess_low"], record["excess_high"] = interval
    if twins is not None:
        only_group = int(((twins.as_group == FAVOURABLE) & (twins.as_reference == UNFAVOURABLE)).sum())
        only_reference = flips.hits - only_group
        record["favoured_only_as_group"], record["favoured_only_as_reference"] = only_group, only_reference
        if lean := paired_difference(only_group, only_reference, flips.trials, scope.confidence):
            record["p_value"] = rounded_p(mcnemar_exact(only_group, only_reference))
            if max(-lean.low, lean.high) < scope.design.settings.margin:
                record["finding"] = "equivalent"
    return record
