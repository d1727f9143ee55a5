"""What changes when the same cases are decided again: unchanged, with an attribute swapped, or in other seats."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.analysis.scope import NOT_TESTED, Scope, on_metric
from fairpanel.errors import InputError
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import (
    ABSENT,
    FAVOURABLE,
    UNKNOWN,
    Codes,
    Integers,
    as_unfavourable,
    encode,
    locate,
    spread,
)
from fairpanel.fairness.sample import Twins
from fairpanel.names import Probe
from fairpanel.results.fields import begun, main_figure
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


class Swapped(NamedTuple):
    """One decider's answers to cases and their twins, from a swap, a signal's two arms or a log's pairs."""

    again: SecondPass
    values: tuple[str, str] | None
    """The group and the reference that were exchanged. None unless the swapped cases hold two values."""
    twin_is_group: NDArray[np.bool_] | bool = True
    """Whether the second answer is the one as the group. Under a swap, that depends on the case's real value."""
    weights: Floats | None = None
    """For each case, how many it stands for, where only some were asked."""

    @property
    def twins(self) -> Twins:
        """The answers as the group, and as the reference."""
        before, after = map(self.again.asked_only, (self.again.before, self.again.after))
        return np.where(self.twin_is_group, after, before), np.where(self.twin_is_group, before, after)

    @property
    def filled(self) -> Twins:
        as_group, as_reference = self.twins
        return as_unfavourable(as_group), as_unfavourable(as_reference)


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
                yield {
                    **begun(Flip),
                    "decider": again.decider,
                    "variant": str(again.probe),
                    **share.place,
                    "pairs": share.trials,
                    "undecided": asked - share.trials,
                    "flips": share.hits,
                    **main_figure("rate", share.bounds),
                    "to_favourable": gained,
                    "to_unfavourable": share.hits - gained,
                    "note": None if share.trials else NO_PAIRS,
                }


def judge_rotations(scope: Scope, passes: list[SecondPass]) -> list[Rotation]:
    """How far each signed difference moves when the same members take other seats."""
    rotated = [one for one in passes if one.probe.kind == "rotation" and one.decider in scope.distinct_systems]
    records = [record for again in rotated for record in _rotation(scope, again)]
    scope.adjust(records, [scope.family(record["metric"]) for record in records])
    for record in (record for record in records if scope.is_significant(record["p_adjusted"])):
        record["finding"] = "shifted"
    return records


def _rotation(scope: Scope, again: SecondPass) -> Iterator[Rotation]:
    columns = {"before": again.asked_only(again.before), "after": again.asked_only(again.after)}
    for grouping in scope.groupings:
        paired = scope.sample.compare(columns, [("after", "before")], grouping)
        decided = grouping.count(again.paired)
        shift, p_value = paired.d.bounds(scope.confidence), paired.d.p_value
        for group, (row, metric) in product(grouping.others, enumerate(scope.sample.metrics)):
            at = (row, 0, group)
            yield {
                **begun(Rotation, "p_adjusted"),
                "system": again.decider,
                "rotation": again.probe.seats,
                **on_metric(grouping, group, metric),
                "cases": decided[group] + decided[grouping.reference],
                "original_difference": paired.b.value[at],
                "difference": paired.a.value[at],
                **main_figure("shift", shift.at(*at)),
                "p_value": p_value[at],
                "finding": "equivalent" if scope.is_equivalent(shift.low[at], shift.high[at]) else "inconclusive",
                "exploratory": metric.name not in scope.primary_rates,
                "note": NOT_TESTED if math.isnan(shift.low[at]) else None,
            }
