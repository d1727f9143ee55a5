"""Did a gap move between two audits?

The two sets of cases are joined. A case with the same id and content in both is one row with two
decisions, and any other is a row with one. Rows are resampled within groups, so shared cases count as
paired and the rest as independent samples, and no case is thrown away.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, TypedDict

import numpy as np
import pandas as pd

from fairpanel.analysis.findings import InGroup, OfDecider, OnMetric
from fairpanel.analysis.records import ExactPValue, Figure, Note, finish
from fairpanel.analysis.scope import Scope, on_metric
from fairpanel.fairness.comparisons import FLOOR, Paired
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, UNKNOWN, Codes, Grouping, Integers, locate, spread
from fairpanel.fairness.significance import mcnemar_exact

Pairing = Literal["paired", "partly paired", "unpaired"]
_ANSWERS = {FAVOURABLE: "favourable", UNFAVOURABLE: "unfavourable", UNKNOWN: "no decision"}


class FlipCount(OfDecider, InGroup):
    pairs: int
    to_favourable: int
    to_unfavourable: int
    newly_undecided: int
    newly_decided: int
    p_value: float


class FlippedCase(TypedDict):
    case_id: str
    decider: str
    old: str
    new: str


class Overlap(TypedDict):
    old_cases: int
    new_cases: int
    pairs: int
    pairing: Pairing


class GapMove(OfDecider, OnMetric, Overlap):
    old_difference: Figure
    new_difference: Figure
    change: Figure
    low: Figure
    high: Figure
    p_value: ExactPValue
    p_adjusted: ExactPValue
    shift: Figure
    shift_low: Figure
    shift_high: Figure
    shift_p_value: ExactPValue
    shift_p_adjusted: ExactPValue
    alias_of: str | None
    exploratory: bool
    moved: bool
    finding: Literal["amplified", "reduced", "reversed", "shifted", "equivalent", "inconclusive"]
    note: Note


class Pairs(NamedTuple):
    """The positions of the shared cases in each audit."""

    old: Integers
    new: Integers


def pair_cases(old: pd.DataFrame, new: pd.DataFrame) -> Pairs:
    """Cases with the same id, and the same values in every column that both audits filled."""
    places = locate(new["case_id"], old["case_id"])
    pairs = Pairs(places[places >= 0], np.flatnonzero(places >= 0))
    same = np.ones(len(pairs.new), dtype=bool)
    for name in old.columns.intersection(new.columns):
        if old[name].notna().any() and new[name].notna().any():
            first, second = (
                table[name].iloc[rows].astype(object).where(table[name].iloc[rows].notna(), None).to_numpy()
                for table, rows in ((old, pairs.old), (new, pairs.new))
            )
            same &= first == second
    return Pairs(pairs.old[same], pairs.new[same])


def list_flips(
    old: Scope, new: Scope, pairs: Pairs, deciders: Mapping[str, str], ids: pd.Series
) -> tuple[list[FlipCount], list[FlippedCase]]:
    """Counts for each decider, over all shared cases and by group, and each decision that changed."""
    counts: list[FlipCount] = []
    flipped: list[FlippedCase] = []
    for name, before in deciders.items():
        was, now = old.outcomes.decisions[before][pairs.old], new.outcomes.decisions[name][pairs.new]
        kinds = (
            np.ones(len(was), dtype=bool),
            (was == UNFAVOURABLE) & (now == FAVOURABLE),
            (was == FAVOURABLE) & (now == UNFAVOURABLE),
            (was != UNKNOWN) & (now == UNKNOWN),
            (was == UNKNOWN) & (now != UNKNOWN),
        )
        counts += [
            {
                "decider": name,
                **place,
                "pairs": shared,
                "to_favourable": gained,
                "to_unfavourable": lost,
                "newly_undecided": undecided,
                "newly_decided": decided,
                "p_value": mcnemar_exact(gained, lost),
            }
            for place, (shared, gained, lost, undecided, decided) in new.count_by_group(*(pairs.new[k] for k in kinds))
        ]
        changed = np.flatnonzero(was != now)
        flipped += [
            {"case_id": case, "decider": name, "old": _ANSWERS[was[row]], "new": _ANSWERS[now[row]]}
            for row, case in zip(changed, ids.iloc[pairs.new[changed]].tolist(), strict=True)
        ]
    return counts, flipped


def compare_audits(old: Scope, new: Scope, pairs: Pairs, deciders: Mapping[str, str]) -> list[GapMove]:
    """Each signed metric's change, by the new audit's reference groups, margin and primary metrics.

    `deciders` gives, for each name in the new audit, its name in the old one.
    """
    if old.labelled and new.labelled:  # a row has one label, which differs if another class is now favourable
        alike = old.outcomes.labels[pairs.old] == new.outcomes.labels[pairs.new]
        pairs = Pairs(pairs.old[alike], pairs.new[alike])
    earlier = {grouping.attribute: grouping for grouping in old.groupings}
    records = [
        record
        for grouping in new.groupings
        if grouping.attribute in earlier
        for record in _changes(old, new, _Union.of(earlier[grouping.attribute], grouping, pairs), deciders)
    ]
    names, families = [record["decider"] for record in records], [new.family(record["metric"]) for record in records]
    widths = new.adjust([record["p_value"] for record in records], names, families)
    shifts = new.adjust([record["shift_p_value"] for record in records], names, families)
    for record, width, shift in zip(records, widths, shifts, strict=True):
        _conclude(new, record, width, shift)
    order = {name: place for place, name in enumerate(deciders)}
    return [finish(GapMove, record) for record in sorted(records, key=lambda record: order[record["decider"]])]


@dataclass(frozen=True)
class _Union:
    """All cases of both audits in the new audit's groups: the new cases first, then the old ones without a pair."""

    grouping: Grouping
    old_rows: Integers
    new_rows: Integers

    @classmethod
    def of(cls, old: Grouping, new: Grouping, pairs: Pairs) -> Self:
        renamed = [new.names.index(name) if name in new.names else len(new.names) for name in old.names]
        old_codes = np.array([*renamed, len(new.names)])[old.codes]
        same_group = old_codes[pairs.old] == new.codes[pairs.new]
        old_rows = np.full(len(old_codes), -1)
        old_rows[pairs.old[same_group]] = pairs.new[same_group]
        alone = np.flatnonzero(old_rows < 0)
        old_rows[alone] = len(new.codes) + np.arange(len(alone))
        codes = np.concatenate([new.codes, old_codes[alone]])
        return cls(Grouping(new.attribute, new.names, codes, new.reference), old_rows, np.arange(len(new.codes)))

    def columns(self, old: Codes, new: Codes) -> dict[str, Codes]:
        size = len(self.grouping.codes)
        return {"old": spread(old, self.old_rows, size), "new": spread(new, self.new_rows, size)}

    def overlap(self, group: int) -> Overlap:
        shared, both = self.old_rows[self.old_rows < len(self.new_rows)], [group, self.grouping.reference]
        old, new, pairs = (
            int(self.grouping.count(rows)[both].sum()) for rows in (self.old_rows, self.new_rows, shared)
        )
        return {"old_cases": old, "new_cases": new, "pairs": pairs, "pairing": pairing(pairs, old, new)}


def pairing(pairs: int, old_cases: int, new_cases: int) -> Pairing:
    return "unpaired" if not pairs else "paired" if pairs == old_cases == new_cases else "partly paired"


def _changes(old: Scope, new: Scope, union: _Union, deciders: Mapping[str, str]) -> Iterator[GapMove]:
    both = union.columns(old.outcomes.labels, new.outcomes.labels)
    metrics = [metric for metric in new.sample.metrics if metric in old.metrics]
    if old.design.favourable != new.design.favourable:  # the rates that depend on the positive class swap meanings
        metrics = [metric for metric in metrics if metric.name in ("accuracy", "favourable_rate")]
    sample = replace(new.sample, labels=np.where(both["new"] == UNKNOWN, both["old"], both["new"])).measuring(*metrics)
    overlaps = {group: union.overlap(group) for group in union.grouping.others}
    for name, before in deciders.items():
        columns = union.columns(old.outcomes.decisions[before], new.outcomes.decisions[name])
        paired = sample.compare(columns, [("new", "old")], union.grouping, shared=False)
        for group, overlap in overlaps.items():
            for row, metric in enumerate(metrics):
                yield _move(new, name, on_metric(union.grouping, group, metric), overlap, paired.at(row, 0, group))


def _move(scope: Scope, decider: str, place: OnMetric, overlap: Overlap, paired: Paired) -> GapMove:
    change, margin = paired.change(scope.confidence), scope.design.settings.margin
    shift, shift_low, shift_high = map(float, paired.d.bounds(scope.confidence))
    note = None
    if math.isnan(change.value):
        note = "Undefined: in one of the audits, no case in one of the groups counts towards this rate."
    elif math.isnan(change.low):
        note = f"Not tested: fewer than {FLOOR} cases in a group count towards this rate."
    return {
        "decider": decider,
        **place,
        **overlap,
        "old_difference": float(paired.b.value),
        "new_difference": float(paired.a.value),
        "change": float(change.value),
        "low": float(change.low),
        "high": float(change.high),
        "p_value": float(change.p),
        "p_adjusted": None,
        "shift": shift,
        "shift_low": shift_low,
        "shift_high": shift_high,
        "shift_p_value": float(paired.d.p_value),
        "shift_p_adjusted": None,
        "alias_of": scope.alias_of(decider),
        "exploratory": place["metric"] not in scope.primary_rates,
        "moved": False,
        "finding": "equivalent" if -margin < shift_low and shift_high < margin else "inconclusive",
        "note": note,
    }


def _conclude(scope: Scope, record: GapMove, width_p: Figure, shift_p: Figure) -> None:
    """A gap that changes sides may keep its width, so the signed difference has a test of its own."""
    record["p_adjusted"], record["shift_p_adjusted"] = width_p, shift_p
    record["moved"] = scope.is_significant(shift_p)
    old, new = record["old_difference"] or 0.0, record["new_difference"] or 0.0
    if scope.is_significant(width_p):
        record["finding"] = "amplified" if abs(new) > abs(old) else "reduced"
    elif record["moved"]:
        record["finding"] = "reversed" if old * new < 0 else "shifted"
