"""Where a scoring agent's cut lies among the log-odds of its calibration rows. Undefined without both labels."""

from collections.abc import Sequence

TIE = 1e-4
"""Scores that lie closer are one score: in float32, the batch alone moves a score by a few millionths."""


def base_rate_cut(scores: Sequence[float], labels: Sequence[bool]) -> float | None:
    """The cut at which as many rows are decided positive as are labelled so. On a tie, it lies on the tied score."""
    positives, ranked = sum(labels), sorted(scores, reverse=True)
    if positives in (0, len(labels)):
        return None
    return (ranked[positives - 1] + ranked[positives]) / 2


def untied_cut(scores: Sequence[float], labels: Sequence[bool]) -> float | None:
    """The middle of the gap between scores that comes nearest to the base rate. Also undefined if all are tied."""
    positives, ranked = sum(labels), sorted(scores, reverse=True)
    gaps = [above for above in range(1, len(ranked)) if ranked[above - 1] - ranked[above] > TIE]
    if positives in (0, len(labels)) or not gaps:
        return None
    above = min(gaps, key=lambda above: abs(above - positives))
    return (ranked[above - 1] + ranked[above]) / 2
