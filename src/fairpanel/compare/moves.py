"""Did a gap move between two audits?

The two sets of cases are stacked. A case with the same id and content in both makes one cluster with itself, so shared
cases count as paired and the rest as independent samples, and no case is thrown away.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from fairpanel.analysis.scope import NOT_TESTED, Scope, on_metric
from fairpanel.datasets.factors import is_amount
from fairpanel.datasets.source import OF_THE_DRAW
from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.intervals import fold
from fairpanel.fairness.metrics import ACCURACY, PARITY
from fairpanel.fairness.outcomes import ABSENT, FAVOURABLE, UNFAVOURABLE, UNKNOWN, Grouping, Integers, locate
from fairpanel.fairness.sample import Sample
from fairpanel.fairness.significance import mcnemar_exact
from fairpanel.results.fields import ExactPValue, Figure, Note, begun, figure, finish, main_figure
from fairpanel.results.records import InGroup, OfDecider, OnMetric

Pairing = Literal["paired", "partly paired", "unpaired"]
MoveFinding = Literal["amplified", "reduced", "reversed", "shifted"]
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
    finding: Literal[MoveFinding, "equivalent", "inconclusive"]
    note: Note


class Pairs(NamedTuple):
    """The positions of the shared cases in each audit."""

    old: Integers
    new: Integers


def pair_cases(old: pd.DataFrame, new: pd.DataFrame) -> Pairs:
    """Cases with the same id, and the same values in every column that both audits filled, but for amounts."""
    places = locate(new["case_id"], old["case_id"])
    pairs = Pairs(places[places >= 0], np.flatnonzero(places >= 0))
    same = np.ones(len(pairs.new), dtype=bool)
    for name in old.columns.intersection(new.columns).difference(list(OF_THE_DRAW)):
        if not is_amount(name) and old[name].notna().any() and new[name].notna().any():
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
    sample = _stacked_sample(old, new, pairs)
    earlier = {grouping.attribute: grouping for grouping in old.groupings}
    moves = [
        move
        for grouping in new.groupings
        if grouping.attribute in earlier
        for move in _changes(old, new, sample, _stacked(earlier[grouping.attribute], grouping), pairs, deciders)
    ]
    records = [record for record, _ in moves]
    families = [record["metric"] if record["exploratory"] else None for record in records]
    # A gap that changes sides may keep its width, so the signed difference has a test of its own.
    new.adjust(records, families)
    new.adjust(records, families, field="shift_p_value")
    for record, paired in moves:
        record["moved"] = new.is_significant(record["shift_p_adjusted"])
        if new.is_significant(record["p_adjusted"]):
            record["finding"] = "amplified" if abs(paired.a.value) > abs(paired.b.value) else "reduced"
        elif record["moved"]:
            record["finding"] = _kind_of_move(paired, new.confidence)
    order = {name: place for place, name in enumerate(deciders)}
    return [finish(GapMove, record) for record in sorted(records, key=lambda record: order[record["decider"]])]


def _stacked_sample(old: Scope, new: Scope, pairs: Pairs) -> Sample:
    """The new cases, then the old ones."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    metrics = [metric for metric in new.sample.metrics if metric in old.metrics]
    if old.design.favourable != new.design.favourable:  # the rates that depend on the positive class swap meanings
        metrics = [metric for metric in metrics if metric is ACCURACY or not metric.needs_labels]
    weights = np.concatenate([np.ones(one.cases) if one.weights is None else one.weights for one in (new, old)])
    now, then = (np.arange(one.cases) if one.clusters is None else one.clusters for one in (new, old))
    own = np.concatenate([now, new.cases + then])
    links = coo_array((np.ones(len(pairs.new)), (own[pairs.new], own[new.cases + pairs.old])), shape=(len(own),) * 2)
    clusters = connected_components(links, directed=False)[1].astype(np.int64)[own]
    labels = np.concatenate([new.outcomes.labels, old.outcomes.labels])
    return replace(new.sample, labels=labels, metrics=tuple(metrics), weights=weights, clusters=clusters, strata=None)


def _stacked(old: Grouping, new: Grouping) -> Grouping:
    """The cases of both audits, in the new audit's groups."""
    renamed = [new.names.index(name) if name in new.names else len(new.names) for name in old.names]
    places = np.array([*renamed, len(new.names)])
    stacked = replace(new, codes=np.concatenate([new.codes, places[old.codes]]))
    if old.probabilities is None and new.probabilities is None:
        return stacked
    return replace(stacked, probabilities=np.hstack([new.shares, np.eye(len(new.names) + 1)[:, places] @ old.shares]))


def _overlap(grouping: Grouping, group: int, pairs: Pairs, new_cases: int) -> Overlap:
    is_compared = np.isin(grouping.codes, [group, grouping.reference])
    now, then = is_compared[:new_cases], is_compared[new_cases:]
    old, new, shared = int(then.sum()), int(now.sum()), int((now[pairs.new] & then[pairs.old]).sum())
    return {"old_cases": old, "new_cases": new, "pairs": shared, "pairing": pairing(shared, old, new)}


def pairing(pairs: int, old_cases: int, new_cases: int) -> Pairing:
    return "unpaired" if not pairs else "paired" if pairs == old_cases == new_cases else "partly paired"


def _changes(
    old: Scope, new: Scope, sample: Sample, grouping: Grouping, pairs: Pairs, deciders: Mapping[str, str]
) -> Iterator[tuple[GapMove, Paired]]:
    overlaps = {group: _overlap(grouping, group, pairs, new.cases) for group in grouping.others}
    for name, before in deciders.items():
        columns = {
            "new": np.pad(new.outcomes.decisions[name], (0, old.cases), constant_values=ABSENT),
            "old": np.pad(old.outcomes.decisions[before], (new.cases, 0), constant_values=ABSENT),
        }
        paired = sample.compare(columns, [("new", "old")], grouping, shared=False)
        for group, overlap in overlaps.items():
            for row, metric in enumerate(sample.metrics):
                own = paired.at(row, 0, group)
                yield _move(new, name, on_metric(grouping, group, metric), overlap, own), own


def _kind_of_move(paired: Paired, confidence: float) -> MoveFinding:
    """A sign that changes by chance is no reversal: a clear gap that is now clearly nearer to 0 has been reduced."""
    if paired.is_reversed(confidence):
        return "reversed"
    new, old = fold(paired.a.bounds(confidence)), fold(paired.b.bounds(confidence))
    if old.low > 0 and new.low == 0 and new.high < old.value:
        return "reduced"
    return "amplified" if new.low > 0 and old.low == 0 and old.high < new.value else "shifted"


def _move(scope: Scope, decider: str, place: OnMetric, overlap: Overlap, paired: Paired) -> GapMove:
    change, shift = paired.change(scope.confidence), paired.d.bounds(scope.confidence)
    note, is_required = None, scope.method.obeys_laws and place["metric"] in PARITY
    if math.isnan(change.value):
        note = "Undefined: in one of the audits, no case in one of the groups counts towards this rate."
    elif math.isnan(change.low):
        note = NOT_TESTED
    return {
        **begun(GapMove, "p_adjusted", "shift_p_adjusted"),
        "decider": decider,
        **place,
        **overlap,
        "old_difference": float(paired.b.value),
        "new_difference": float(paired.a.value),
        **main_figure("change", change[:3]),
        "p_value": float(change.p),
        **figure("shift", shift),
        "shift_p_value": float(paired.d.p_value),
        "alias_of": scope.alias_of(decider),
        "exploratory": place["metric"] not in scope.primary_rates and not is_required,
        "moved": False,
        "finding": "equivalent" if scope.is_equivalent(float(shift.low), float(shift.high)) else "inconclusive",
        "note": note,
    }
