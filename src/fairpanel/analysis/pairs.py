"""Every system beside each of its members and its vote, on the cases that both decided."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fairpanel.analysis.scope import Scope
from fairpanel.fairness.comparisons import Change, compare_gaps
from fairpanel.fairness.contrasts import Contrast, View, contrast_groups
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import Grouping, Integers


class Pair(NamedTuple):
    system: str
    baseline: str
    role: Literal["member", "vote"]

    @property
    def views(self) -> tuple[View, View]:
        return View(self.system, self.baseline), View(self.baseline, self.system)


@dataclass(frozen=True)
class Paired:
    """All pairs, for one group against the reference. Arrays are [metric, pair]."""

    grouping: Grouping
    group: int
    system: Floats
    baseline: Floats
    """The two signed differences."""
    d_error: Floats
    s_error: Floats
    freedom: Floats
    """The fewer of the degrees of freedom behind the two."""
    trials: Integers
    """[2, metric, pair]: the denominators in the group and in the reference."""
    cases: Integers
    """[pair]"""
    draws: Floats
    """[metric, 2, pair, resample]: the system's and the baseline's difference, for the pairs that were kept."""

    def change(self, confidence: float, pairs: list[int] | slice = slice(None)) -> Change:
        a, b, d_error, s_error = (part[:, pairs] for part in (self.system, self.baseline, self.d_error, self.s_error))
        return compare_gaps(a, b, d_error, s_error, confidence, self.freedom[:, pairs])


def list_pairs(scope: Scope) -> list[Pair]:
    """A member that fills several seats is one baseline."""
    pairs = []
    for name, system in scope.design.systems.items():
        pairs += [Pair(name, member, "member") for member in dict.fromkeys(system.members)]
        if system.vote not in (None, name) and not system.is_vote:
            pairs.append(Pair(name, str(system.vote), "vote"))
    return pairs


def measure_pairs(scope: Scope, grouping: Grouping, pairs: list[Pair], keep: list[int]) -> Iterator[Paired]:
    """One resample of each group serves all pairs. Draws are returned for the pairs numbered in `keep`."""
    if not pairs:
        return
    views = [pair.views for pair in pairs]
    contrasts: list[Contrast] = [
        *([(system, 1.0)] for system, _ in views),
        *([(baseline, 1.0)] for _, baseline in views),
        *([(system, 1.0), (baseline, sign)] for sign in (-1.0, 1.0) for system, baseline in views),
    ]
    columns = {view.column: scope.outcomes.decisions[view.column] for pair in views for view in pair}
    kept = [views[number][side] for side in (0, 1) for number in keep]
    for group, found in contrast_groups(scope.outcomes.labels, columns, grouping, contrasts, scope.sampling, kept):
        system, baseline, _, _ = np.split(found.value, 4, axis=1)
        _, _, d_error, s_error = np.split(found.error, 4, axis=1)
        freedom = np.minimum(*np.split(found.freedom, 4, axis=1)[2:])
        draws = found.draws.reshape(len(system), 2, len(keep), scope.sampling.resamples)
        trials, cases = found.trials[..., -len(pairs) :], found.cases[-len(pairs) :]
        yield Paired(grouping, group, system, baseline, d_error, s_error, freedom, trials, cases, draws)
