"""The relative changes from members to systems, and their quantiles. They describe; they test nothing."""

from collections.abc import Iterator

import numpy as np

from fairpanel.analysis.pairs import Pair, Paired
from fairpanel.analysis.records import Record
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import Grouping
from fairpanel.fairness.quantiles import LEVELS, describe_changes, quantiles, relative_change
from fairpanel.fairness.rates import FPR, SIGNED, TPR

_MOST_DRAWS = 2_000_000
_FEWEST_RESAMPLES = 200


class ChangeTable:
    """Collects one attribute's system-member pairs, a group at a time."""

    def __init__(self, scope: Scope, grouping: Grouping, pairs: dict[int, Pair]) -> None:
        self.records: list[Record] = []
        self._scope, self._attribute, self._pairs = scope, grouping.attribute, pairs
        self._metrics = [*scope.signed, *([(len(SIGNED), "equalized_odds")] if scope.labelled else [])]
        # Draws are held for all groups at once, so with very many groups only the first ones are kept.
        self._resamples = max(_FEWEST_RESAMPLES, _MOST_DRAWS // max(len(pairs) * len(grouping.others), 1))
        self._gaps: list[Floats] = []
        self._draws: list[Floats] = []

    def add(self, paired: Paired) -> None:
        if not self._pairs:
            return
        gaps = _absolute(np.stack([paired.system, paired.baseline], axis=1)[:, :, list(self._pairs)])
        draws = _absolute(paired.draws[..., : self._resamples])
        self._gaps.append(gaps)
        self._draws.append(relative_change(draws[:, 0], draws[:, 1]))
        relative = relative_change(gaps[:, 0], gaps[:, 1])
        for number, pair in enumerate(self._pairs.values()):
            place = {"system": pair.system, "member": pair.baseline, **paired.grouping.place(paired.group)}
            for row, metric in self._metrics:
                system, member = gaps[row, :, number].tolist()
                change = {"change": system - member, "relative_change": relative[row, number]}
                self.records.append({**place, "metric": metric, "system_gap": system, "member_gap": member, **change})

    def quantiles(self) -> Iterator[Record]:
        if not self._gaps:
            return
        gaps, confidence = np.concatenate(self._gaps, axis=2), self._scope.confidence
        for row, metric in self._metrics:
            record: Record = {"attribute": self._attribute, "metric": metric, **describe_changes(*gaps[row])}
            if not record["pairs"]:
                yield record | {"note": "Undefined: no member has a gap above 0 to set its system's against."}
                continue
            drawn = quantiles(np.concatenate([draws[row] for draws in self._draws]), list(LEVELS.values()))
            lows, highs = quantiles(drawn.T, [0.5 - confidence / 2, 0.5 + confidence / 2])
            for name, low, high in zip(LEVELS, lows, highs, strict=True):
                if high - low > 1e-9:
                    record |= {f"{name}_low": low, f"{name}_high": high}
                else:
                    record["note"] = "Where every resample gave the same value, no interval is shown."
            yield record


def _absolute(differences: Floats) -> Floats:
    """The gaps of the signed metrics, followed by equalized odds."""
    gaps = np.abs(differences)
    return np.concatenate([gaps, np.maximum(gaps[TPR], gaps[FPR])[None]])
