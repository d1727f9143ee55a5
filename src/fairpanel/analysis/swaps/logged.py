"""Twins that were decided elsewhere. Each is a case of its own, and the cases say which belong together."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.probes import SecondPass, Swapped
from fairpanel.datasets.source import BLOCK, PAIR
from fairpanel.errors import InputError
from fairpanel.fairness.outcomes import Grouping, Integers, spread
from fairpanel.names import Probe
from fairpanel.phrases import counted

Fault = Callable[[int, str], InputError]
"""From a case, and what is wrong with its pair, to the error."""


def logged_twins(scope: Scope, cases: pd.DataFrame) -> Iterator[Swapped]:
    """For each decider and group, the group's cases beside their twins in the reference group."""
    if PAIR not in cases:
        return
    grouping, twin = match_twins(cases[PAIR], scope.groupings, _changed_table)
    blocks = pd.factorize(cases[BLOCK], sort=True)[0] if BLOCK in cases else None
    for decider in scope.deciders:
        answers = scope.outcomes.decisions[decider]
        for group in grouping.others:
            asked = np.flatnonzero(grouping.codes == group)
            probe = Probe("swap", grouping.attribute, group=grouping.names[group])
            again = SecondPass(decider, probe, asked, answers[twin], spread(answers[asked], asked, scope.cases), blocks)
            yield Swapped(again, (probe.group, grouping.reference_name))


def match_twins(pairs: pd.Series, groupings: Sequence[Grouping], fault: Fault) -> tuple[Grouping, Integers]:
    """The attribute in which twins differ, and for each case the place of its twin in the reference group."""
    pair, _ = pd.factorize(pairs, use_na_sentinel=False)
    sizes = np.bincount(pair)[pair]
    if (is_alone := sizes == 1).any():
        raise fault(int(is_alone.argmax()), "has one case, and no twin. Add the twin, or leave the case out.")
    grouping = _differing(pair, groupings, fault)
    groups, name = len(grouping.names), f'"{grouping.attribute}"'
    if (is_odd := (sizes != 2) & (sizes != groups)).any():
        case = int(is_odd.argmax())
        fix = f"Give a pair two, or one for each of the {groups} groups of {name}." if groups > 2 else "Give it two."
        raise fault(case, f"has {counted(int(sizes[case]), 'case')}. {fix}")
    is_reference = grouping.codes == grouping.reference
    twin = np.full(pair.max() + 1, -1)
    twin[pair[is_reference]] = np.flatnonzero(is_reference)
    wrong = {
        f"has a case with no {name}. Give each twin its group.": grouping.codes == groups,
        f"has two cases with the same {name}. Give each twin its own group.": pd.Index(
            pair * (groups + 1) + grouping.codes
        ).duplicated(),
        f'has no case of the reference, "{grouping.reference_name}". Add one, or choose with --reference.': (
            twin[pair] < 0
        ),
    }
    for cause, is_so in wrong.items():
        if is_so.any():
            raise fault(int(is_so.argmax()), cause)
    return grouping, twin[pair]


def _differing(pair: Integers, groupings: Sequence[Grouping], fault: Fault) -> Grouping:
    """An intersection differs wherever one of its parts does, so it counts only if no plain attribute differs."""
    first = np.unique(pair, return_index=True)[1][pair]
    differing = [one for one in groupings if one.probabilities is None and (one.codes != one.codes[first]).any()]
    differing = [one for one in differing if "*" not in one.attribute] or differing
    if not differing:
        raise fault(0, "is like all the others: its twins are in one group. Name what they differ in with --group.")
    most, *others = sorted(differing, key=lambda one: -(one.codes != one.codes[first]).sum())
    for other in others:
        cause = f'differs in "{other.attribute}", and twins also differ in "{most.attribute}".'
        fix = "A lean is of one attribute, so make each pair alike in the others."
        raise fault(int((other.codes != other.codes[first]).argmax()), f"{cause} {fix}")
    return most


def _changed_table(case: int, cause: str) -> InputError:
    return InputError(f'The cases, column "{PAIR}": the pair of row {case + 1:,} {cause}')
