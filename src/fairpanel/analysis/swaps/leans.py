"""Whether a column or a signal itself moves decisions: each case against its twin, which differs in nothing else."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fairpanel.analysis.emergence.excesses import Excesses
from fairpanel.analysis.emergence.pending import Pending
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.judging import figures_of, judge_lean
from fairpanel.analysis.swaps.logged import logged_twins
from fairpanel.analysis.swaps.probes import NO_PAIRS, SecondPass, Swapped
from fairpanel.analysis.swaps.reach import are_astray, rule_on_reach
from fairpanel.datasets.groups import name_of
from fairpanel.errors import InputError
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.fairness.outcomes import UNKNOWN, events
from fairpanel.names import Probe
from fairpanel.results.blocks import has_few_blocks
from fairpanel.results.fields import blank, figure, main_figure, sentences
from fairpanel.results.records import Swap, SwapEmergence
from fairpanel.settings.audit import SWAP


def pair_twins(scope: Scope, cases: pd.DataFrame, passes: list[SecondPass]) -> list[Swapped]:
    swaps = [_swapped(scope, cases, again) for again in passes if again.probe.kind == "swap"]
    return [*swaps, *_paired_arms(scope, passes), *logged_twins(scope, cases)]


def judge_swaps(scope: Scope, swaps: list[Swapped], passes: list[SecondPass]) -> list[Swap]:
    """All columns, signals, groups and deciders are one family of tests."""
    reruns = {again.decider: again for again in passes if again.probe.kind == "rerun"}
    records = [_swap(scope, swapped, reruns.get(swapped.again.decider)) for swapped in swaps]
    scope.adjust(records)
    for record, swapped in zip(records, swaps, strict=True):
        if scope.is_significant(record["p_adjusted"]):
            record["finding"] = "directional"
        rule_on_reach(record, swapped.again)
    return records


def lean_excesses(scope: Scope, swaps: list[Swapped], records: Sequence[Swap]) -> Iterator[Pending[SwapEmergence]]:
    """For each system whose members were all tested by the same swap, and whose own lean can speak for a group."""
    tested = (one for one, lean in zip(swaps, records, strict=True) if lean["verdict"] != "untested")
    by_name = {(one.again.decider, one.again.probe): one for one in tested}
    for own, lean in zip(swaps, records, strict=True) if scope.method.one_sided_emergence else ():
        system, probe = own.again.decider, own.again.probe
        names = list(dict.fromkeys(scope.design.systems[system].members)) if system in scope.design.systems else []
        members = [by_name[name, probe] for name in names if (name, probe) in by_name]
        if own.values is None or not names or len(members) < len(names):
            continue
        if lean["verdict"] in ("untested", "blind") or has_few_blocks(lean["blocks"]):
            continue
        filled = [one.filled for one in (own, *members)]
        counted = filled if scope.method.keeps_undecided_twins else [one.twins for one in (own, *members)]
        paired, hidden = (scope.sample.compare_leans(view[0], view[1:], own.again.blocks) for view in (counted, filled))
        cases = np.array([[(np.max([*counted[0], *member], axis=0) < UNKNOWN).sum()] for member in counted[1:]])
        place = {"column": probe.column, "group": own.values[0], "reference": own.values[1]}
        test = Excesses(scope, system, names, paired, hidden, cases).test(place, FAVOURABLE_RATE)
        left_out = test.record["cases"] < len(own.again.asked)
        remark = "Cases that the two did not both decide both ways are left out." if left_out else None
        yield test._replace(sizes=test.sizes[:1], why_undefined="no case was decided both ways", remark=remark)


def against_arm(arm: SecondPass, reference: SecondPass) -> Swapped:
    """A group's arm against the reference's. A real value that is left in either spoils the pair."""
    reach = arm.reach
    if reach is not None and reference.reach is not None:
        reach = np.where(reference.reach == "leaked", reference.reach, reach)
    asked = np.intersect1d(arm.asked, reference.asked)
    is_astray = are_astray(arm.before[asked], arm.after[asked], reference.after[asked])
    again = arm._replace(asked=asked, before=reference.after, reach=reach, is_astray=is_astray)
    return Swapped(again, (arm.probe.group, reference.probe.group))


def _paired_arms(scope: Scope, passes: list[SecondPass]) -> Iterator[Swapped]:
    """A signal that was declared must have been run, or the gate would pass over it in silence."""
    arms = {(again.decider, again.probe): again for again in passes if again.probe.kind == "arm"}
    for decider in scope.deciders:
        for name, signal in sorted(scope.design.signals.items()):
            own = [arms.get((decider, Probe("arm", name, group=group))) for group in signal.groups]
            if not all(own):
                if decider in scope.gated:
                    raise InputError(f'The probes lack an arm of "{name}" for "{decider}". Run the audit again.')
                continue
            *others, reference = filter(None, own)
            yield from (against_arm(arm, reference) for arm in others)


def _swapped(scope: Scope, cases: pd.DataFrame, again: SecondPass) -> Swapped:
    if (column := again.probe.column) not in cases:
        return Swapped(again, None, twin_is_group=False)
    held = cases[column].iloc[again.asked].map(name_of)
    sizes = {str(name): int(size) for name, size in held.value_counts().items() if size}
    audited = scope.references.get(column)
    names = sorted(sizes, key=lambda name: (name != audited, -sizes[name], name))
    if len(names) == 1:
        # Twins of one value only: their other value is known if the cases hold no third.
        names += sorted(set(cases[column].dropna().map(name_of)) - set(names))
        names.sort(key=lambda name: name != audited)
    if len(names) != 2:
        return Swapped(again, None, twin_is_group=False)
    was_reference = np.zeros(scope.cases, dtype=bool)
    was_reference[again.asked] = (held == names[0]).to_numpy()
    return Swapped(again, (names[1], names[0]), twin_is_group=was_reference)


def _swap(scope: Scope, swapped: Swapped, rerun: SecondPass | None) -> Swap:
    again = swapped.again
    if scope.method.keeps_undecided_twins and (np.minimum(again.before, again.after)[again.asked] < UNKNOWN).any():
        again, rerun = again.filled, rerun.filled if rerun else None
    column, flips = again.probe.column, next(scope.shares(again.flipped, again.paired))
    unknown = f'The direction is unknown: the swapped cases do not hold two values of "{column}".'
    record: Swap = {
        **blank(Swap),
        "decider": again.decider,
        "column": column,
        "pairs": flips.trials,
        "flips": flips.hits,
        **main_figure("flip_rate", flips.bounds),
        "finding": "inconclusive",
        "verdict": "undefined",
        "adverse_verdict": "undefined",
        "tolerance": scope.settings.tolerance_for(SWAP),
        "note": sentences(
            None if flips.trials else NO_PAIRS,
            None if swapped.values else unknown,
            None if rerun or again.probe.group else "There is no rerun to show how often decisions flip by chance.",
        ),
    }
    if rerun is not None:
        both = again.paired & rerun.paired
        by_chance = next(scope.shares(both & rerun.flipped, both))
        record["rerun_rate"], record["rerun_low"], record["rerun_high"] = by_chance.bounds
        on_swap, on_rerun = (events(both & one.flipped, both, scope.cases) for one in (again, rerun))
        record.update(figure("excess", figures_of(scope, scope.sample.net_share(on_swap, on_rerun))))
    if swapped.values is not None:
        judge_lean(scope, record, swapped, *swapped.values)
    return record
