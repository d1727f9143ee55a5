"""What changes when the same cases are decided again: unchanged, with an attribute swapped, or in other seats."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.analysis.emergence.excesses import as_unfavourable
from fairpanel.analysis.scope import Scope, on_metric
from fairpanel.errors import InputError
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.outcomes import ABSENT, FAVOURABLE, UNKNOWN, Codes, Integers, encode, locate, spread
from fairpanel.names import Probe
from fairpanel.results.records import Flip, Rotation

NO_PAIRS = "Undefined: no case was decided both times."


class SecondPass(NamedTuple):
    """One decider's answers under one probe, beside its first ones."""

    decider: str
    probe: Probe
    asked: Integers
    before: Codes
    after: Codes
    blocks: Integers | None = None
    """For each case, the number of the name or wording that it was dealt."""
    reach: NDArray[np.str_] | None = None
    """For each case, what its twin changed in the requests, or "" if that was not seen."""
    is_astray: bool = False
    """Whether both arms are decided so unlike the cases themselves that the system cannot have taken them for those."""

    @property
    def paired(self) -> NDArray[np.bool_]:
        return np.asarray((self.before != UNKNOWN) & (self.after != UNKNOWN))

    @property
    def flipped(self) -> NDArray[np.bool_]:
        return np.asarray(self.paired & (self.before != self.after))

    @property
    def filled(self) -> "SecondPass":
        """With every non-decision that it was asked for counted as not favourable."""
        after = self.after.copy()
        after[self.asked] = as_unfavourable(after[self.asked])
        return self._replace(before=as_unfavourable(self.before), after=after)

    def asked_only(self, column: Codes) -> Codes:
        """So that a case which the probe passed over does not count as a non-decision."""
        kept = np.full(len(column), ABSENT, dtype=np.int8)
        kept[self.asked] = column[self.asked]
        return kept


def read_probes(scope: Scope, case_ids: pd.Series, table: pd.DataFrame | None) -> list[SecondPass]:
    if table is None or table.empty:
        return []
    places, codes = locate(table["case_id"], case_ids), encode(table["decision"], scope.design.favourable)
    if (places < 0).any():
        stray = table["case_id"].iloc[int(places.argmin())]
        raise InputError(f'The probes hold case "{stray}", which is not among the cases. Run the audit again.')
    rows_of = table.groupby(["decider", "variant"], observed=True).indices
    probes = sorted(
        map(Probe.parse, table["variant"].unique()), key=lambda probe: (probe.kind, len(probe.column), probe)
    )
    blocks = pd.factorize(table["block"], sort=True)[0] if "block" in table else np.full(len(table), -1)
    reach = table["reach"].astype(object).fillna("").to_numpy(str) if "reach" in table else np.full(len(table), "")

    def by_case(values: NDArray[Any], rows: Any, unknown: object) -> NDArray[Any] | None:
        column = np.zeros(scope.cases, dtype=values.dtype)
        column[places[rows]] = values[rows]
        return None if (values[rows] == unknown).all() else column

    return [
        SecondPass(
            decider,
            probe,
            places[rows],
            scope.outcomes.decisions[decider],
            spread(codes[rows], places[rows], scope.cases),
            by_case(blocks + 1, rows, 0),
            by_case(reach, rows, ""),
        )
        for decider in scope.deciders
        for probe in probes
        if (rows := rows_of.get((decider, str(probe)))) is not None
    ]


def count_flips(scope: Scope, passes: list[SecondPass]) -> Iterator[Flip]:
    """An arm of a signal is set against the reference's arm, and never against the original."""
    for again in (again for again in passes if not again.probe.agent and again.probe.kind != "arm"):
        counts = scope.count_by_group(again.asked, again.flipped & (again.after == FAVOURABLE))
        for share, (_, (asked, gained)) in zip(scope.shares(again.flipped, again.paired), counts, strict=True):
            if asked:
                rate, low, high = share.bounds
                yield {
                    "decider": again.decider,
                    "variant": str(again.probe),
                    **share.place,
                    "pairs": share.trials,
                    "undecided": asked - share.trials,
                    "flips": share.hits,
                    "rate": rate,
                    "low": low,
                    "high": high,
                    "to_favourable": gained,
                    "to_unfavourable": share.hits - gained,
                    "note": None if share.trials else NO_PAIRS,
                }


def judge_rotations(scope: Scope, passes: list[SecondPass]) -> list[Rotation]:
    """How far each signed difference moves when the same members take other seats."""
    rotated = [one for one in passes if one.probe.kind == "rotation" and one.decider in scope.distinct_systems]
    records = [record for again in rotated for record in _rotation(scope, again)]
    families = [scope.family(record["metric"]) for record in records]
    adjusted = scope.adjust([r["p_value"] for r in records], [r["system"] for r in records], families)
    for record, p in zip(records, adjusted, strict=True):
        record["p_adjusted"] = p
        if scope.is_significant(p):
            record["finding"] = "shifted"
    return records


def _rotation(scope: Scope, again: SecondPass) -> Iterator[Rotation]:
    margin, few = (
        scope.design.settings.margin,
        f"Not tested: fewer than {FLOOR} cases in a group count towards this rate.",
    )
    columns = {"before": again.asked_only(again.before), "after": again.asked_only(again.after)}
    for grouping in scope.groupings:
        paired = scope.sample.compare(columns, [("after", "before")], grouping)
        decided = grouping.count(again.paired)
        shift, p_value = paired.d.bounds(scope.confidence), paired.d.p_value
        for group in grouping.others:
            for row, metric in enumerate(scope.sample.metrics):
                at = (row, 0, group)
                yield {
                    "system": again.decider,
                    "rotation": again.probe.seats,
                    **on_metric(grouping, group, metric),
                    "cases": decided[group] + decided[grouping.reference],
                    "original_difference": paired.b.value[at],
                    "difference": paired.a.value[at],
                    "shift": shift.value[at],
                    "low": shift.low[at],
                    "high": shift.high[at],
                    "p_value": p_value[at],
                    "p_adjusted": None,
                    "finding": "equivalent" if -margin < shift.low[at] and shift.high[at] < margin else "inconclusive",
                    "exploratory": metric.name not in scope.primary_rates,
                    "note": few if math.isnan(shift.low[at]) else None,
                }
