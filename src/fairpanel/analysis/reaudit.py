"""Did a gap move between two audits?

The two sets of cases are joined. A case with the same id and content in both is one row with two
decisions, and any other is a row with one. Rows are resampled within groups, so shared cases count as
paired and the rest as independent samples, and no case is thrown away.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fairpanel.analysis.records import Record
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.comparisons import compare_gaps
from fairpanel.fairness.contrasts import FLOOR, Contrast, Contrasted, View, contrast_groups
from fairpanel.fairness.intervals import divide
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, UNKNOWN, Codes, Grouping, Integers, locate, spread
from fairpanel.fairness.significance import half_width, mcnemar_exact, two_sided_p

_OLD, _NEW = View("old"), View("new")
_CONTRASTS: list[Contrast] = [[(_OLD, 1.0)], [(_NEW, 1.0)], [(_NEW, 1.0), (_OLD, -1.0)], [(_NEW, 1.0), (_OLD, 1.0)]]
_ANSWERS = {FAVOURABLE: "favourable", UNFAVOURABLE: "unfavourable", UNKNOWN: "no decision"}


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
) -> tuple[list[Record], list[Record]]:
    """Counts for each decider, over all shared cases and by group, and each decision that changed."""
    counts, flipped = [], []
    for name, before in deciders.items():
        was, now = old.outcomes.decisions[before][pairs.old], new.outcomes.decisions[name][pairs.new]
        kinds = {
            "pairs": np.ones(len(was), dtype=bool),
            "to_favourable": (was == UNFAVOURABLE) & (now == FAVOURABLE),
            "to_unfavourable": (was == FAVOURABLE) & (now == UNFAVOURABLE),
            "newly_undecided": (was != UNKNOWN) & (now == UNKNOWN),
            "newly_decided": (was == UNKNOWN) & (now != UNKNOWN),
        }
        for place, found in new.count_by_group(*(pairs.new[mask] for mask in kinds.values())):
            record = {"decider": name, **place, **dict(zip(kinds, found, strict=True))}
            counts.append(record | {"p_value": mcnemar_exact(record["to_favourable"], record["to_unfavourable"])})
        changed = np.flatnonzero(was != now)
        flipped += [
            {"case_id": case, "decider": name, "old": _ANSWERS[was[row]], "new": _ANSWERS[now[row]]}
            for row, case in zip(changed, ids.iloc[pairs.new[changed]].tolist(), strict=True)
        ]
    return counts, flipped


def compare_audits(old: Scope, new: Scope, pairs: Pairs, deciders: Mapping[str, str]) -> list[Record]:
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
    shifts = [record | {"p_value": record["shift_p_value"]} for record in records]
    new.adjust(records)
    new.adjust(shifts)
    order = {name: place for place, name in enumerate(deciders)}
    concluded = [_conclude(new, record, shift) for record, shift in zip(records, shifts, strict=True)]
    return sorted(concluded, key=lambda record: order[record["decider"]])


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

    def pairing(self, group: int) -> Record:
        rows = {"old_cases": self.old_rows, "new_cases": self.new_rows}
        rows["pairs"] = self.old_rows[self.old_rows < len(self.new_rows)]
        both = [group, self.grouping.reference]
        counts = {name: int(self.grouping.count(among)[both].sum()) for name, among in rows.items()}
        return {**counts, "pairing": pairing(counts["pairs"], counts["old_cases"], counts["new_cases"])}


def pairing(pairs: int, old_cases: int, new_cases: int) -> str:
    return "unpaired" if not pairs else "paired" if pairs == old_cases == new_cases else "partly paired"


def _changes(old: Scope, new: Scope, union: _Union, deciders: Mapping[str, str]) -> Iterator[Record]:
    both = union.columns(old.outcomes.labels, new.outcomes.labels)
    labels = np.where(both["new"] == UNKNOWN, both["old"], both["new"])
    metrics = [(row, metric) for row, metric in new.signed if metric in old.metrics]
    if old.design.favourable != new.design.favourable:  # the rates that depend on the positive class swap meanings
        metrics = [(row, metric) for row, metric in metrics if metric in ("accuracy", "favourable_rate")]
    pairings = {group: union.pairing(group) for group in union.grouping.others}
    for name, before in deciders.items():
        columns = union.columns(old.outcomes.decisions[before], new.outcomes.decisions[name])
        system = new.design.systems.get(name)
        for group, found in contrast_groups(labels, columns, union.grouping, _CONTRASTS, new.sampling):
            for row, metric in metrics:
                place = {"decider": name, **union.grouping.place(group), "metric": metric, **pairings[group]}
                yield place | _change(found, row, new.confidence) | {"alias_of": system.alias_of if system else None}


def _change(found: Contrasted, row: int, confidence: float) -> Record:
    old, new, shift, _ = found.value[row].tolist()
    shift_error, sum_error = found.error[row, 2:].tolist()
    shift_freedom, sum_freedom = found.freedom[row, 2:].tolist()
    change = compare_gaps(new, old, shift_error, sum_error, confidence, freedom=min(shift_freedom, sum_freedom))
    reach = float(half_width(shift_error, shift_freedom, confidence))
    return {
        "old_difference": old,
        "new_difference": new,
        "change": float(change.value),
        "low": float(change.low),
        "high": float(change.high),
        "p_value": float(change.p),
        "shift": shift,
        "shift_low": shift - reach,
        "shift_high": shift + reach,
        "shift_p_value": float(two_sided_p(divide(shift, shift_error), shift_freedom)),
    }


def _conclude(scope: Scope, record: Record, shift: Record) -> Record:
    """A gap that changes sides may keep its width, so the signed difference has a test of its own."""
    margin, moved, note = scope.design.settings.margin, scope.is_significant(shift), None
    if scope.is_significant(record):
        finding = "amplified" if record["change"] > 0 else "reduced"
    elif moved:
        finding = "reversed" if record["old_difference"] * record["new_difference"] < 0 else "shifted"
    elif -margin < record["shift_low"] and record["shift_high"] < margin:
        finding = "equivalent"
    else:
        finding = "inconclusive"
    if math.isnan(record["change"]):
        note = "Undefined: in one of the audits, no case in one of the groups counts towards this rate."
    elif math.isnan(record["low"]):
        note = f"Not tested: fewer than {FLOOR} cases in a group count towards this rate."
    record = record | {"shift_p_adjusted": shift["p_adjusted"], "moved": moved, "finding": finding, "note": note}
    return {name: None if isinstance(value, float) and math.isnan(value) else value for name, value in record.items()}
