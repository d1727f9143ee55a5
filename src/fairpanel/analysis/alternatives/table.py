"""The table of alternatives: each on all cases, with those that no other beats marked. It only describes."""

from collections.abc import Sequence

import numpy as np

from fairpanel.analysis.alternatives.candidates import Candidate
from fairpanel.analysis.alternatives.scores import Scores
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.intervals import Floats, fold
from fairpanel.results.fields import blank, figure
from fairpanel.results.records import Alternative, AlternativeGap


def tabulate(candidates: Sequence[Candidate], scores: Scores) -> tuple[list[Alternative], list[AlternativeGap]]:
    """A record for each alternative, and one for its widest gap on each attribute and metric."""
    audited = [candidate.audited for candidate in candidates]
    # All are judged on the same gaps, so that none looks better for having too few cases in one.
    shared = np.flatnonzero(np.median(scores.trials[:, audited], axis=1) >= FLOOR)
    multiples = scores.gap_over_tolerance[shared]
    worst = multiples.max(axis=0) if len(shared) else np.full(len(candidates), np.nan)
    ranked = ~scores.trivial & ~np.isnan(worst)
    winners, twins, gaps = _beaten_by(candidates, scores, worst, ranked), _twins(candidates), fold(scores.signed)
    records: list[Alternative] = []
    for place, candidate in enumerate(candidates):
        record: Alternative = {
            **blank(Alternative),
            "alternative": candidate.name,
            "kind": candidate.kind,
            "members": list(candidate.members),
            "calls_per_case": candidate.calls,
            "decided": scores.decided[place],
            "favourable_rate": scores.favourable_rate[place],
            **figure("accuracy", scores.accuracy.at(place)),
            "gap_over_tolerance": worst[place],
            "unbeaten": bool(ranked[place]) and winners[place] is None,
            "beaten_by": winners[place],
            "same_as": twins[place],
            "note": None if ranked[place] else _why_unranked(scores, place, len(shared)),
        }
        if not np.isnan(worst[place]):
            widest = shared[multiples[:, place].argmax()]
            record = {**record, **scores.gaps[widest], **figure("gap", gaps.at(widest, place))}
        records.append(record)
    return records, _gap_records(candidates, scores, shared)


def _beaten_by(candidates: Sequence[Candidate], scores: Scores, worst: Floats, ranked: np.ndarray) -> list[str | None]:
    """For each, an unbeaten one that is at least as good in every way and better in one.

    One whose calls are unknown is compared without them, and never beats one whose calls are known.
    """
    calls = np.array([np.inf if candidate.calls is None else candidate.calls for candidate in candidates])
    costs = np.stack([worst, -np.nan_to_num(scores.accuracy.value), -scores.decided, calls]).round(12)
    first, second = costs[:, :, None], costs[:, None, :]
    differ = (first[:3] < second[:3]).any(axis=0) | ((first[3] < second[3]) & np.isfinite(second[3]))
    beats = (first <= second).all(axis=0) & differ & ranked[:, None] & ranked
    beats &= ~beats.any(axis=0)[:, None]
    return [candidates[column.argmax()].name if column.any() else None for column in beats.T]


def _twins(candidates: Sequence[Candidate]) -> list[str | None]:
    """For each, an earlier one that has the same members, calls and decisions."""
    first: dict[tuple[object, ...], str] = {}
    keys = [
        (frozenset(each.members), each.calls and round(each.calls, 12), each.decisions.tobytes()) for each in candidates
    ]
    names = [first.setdefault(key, candidate.name) for key, candidate in zip(keys, candidates, strict=True)]
    return [None if name == candidate.name else name for name, candidate in zip(names, candidates, strict=True)]


def _why_unranked(scores: Scores, place: int, gaps: int) -> str:
    if scores.decided[place] <= 0.5:
        return "It decides no more than half of the cases."
    if scores.trivial[place]:
        return "It gives every case the same decision."
    return "One of its primary gaps is undefined." if gaps else f"No gap rests on {FLOOR} cases in each group."


def _gap_records(candidates: Sequence[Candidate], scores: Scores, shared: np.ndarray) -> list[AlternativeGap]:
    families: dict[tuple[str, str], list[int]] = {}
    for gap in shared:
        families.setdefault((scores.gaps[gap]["attribute"], scores.gaps[gap]["metric"]), []).append(gap)
    widths = np.abs(scores.signed.value)
    records: list[AlternativeGap] = []
    for place, candidate in enumerate(candidates):
        for family in families.values():
            widest = family[widths[family, place].argmax()]  # an undefined gap wins, as it might be the widest
            records.append({"alternative": candidate.name, **scores.gaps[widest], "value": widths[widest, place]})
    return records
