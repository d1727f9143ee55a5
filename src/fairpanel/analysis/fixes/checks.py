"""The checks on a fix. docs/repair.md states them."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from fairpanel.analysis.fixes.answers import Measure, Twinned
from fairpanel.analysis.fixes.measures import limit_of
from fairpanel.analysis.fixes.trial import LEAST_AGREEMENT, Trial
from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.intervals import fold
from fairpanel.fairness.metrics import FAVOURABLE_RATE, IMPACT_RATIO
from fairpanel.fairness.outcomes import ABSENT
from fairpanel.fairness.rates import NetShare
from fairpanel.results.records import Obstacle


def failures(trial: Trial) -> list[Obstacle]:
    """All that stands against the fix but the test of its `p`, which is corrected among the other fixes."""
    confidence, margin = trial.scope.confidence, trial.scope.margin

    def is_bounded(gain: NetShare) -> bool:
        return bool(gain.bounds(2 * confidence - 1).low > -margin)

    prices = _prices(trial, is_bounded, lambda gain: is_bounded(gain) and bool(gain.bounds(confidence).high >= 0))
    failed: dict[Obstacle, bool] = {
        "tested": not _is_tested(trial),
        "too_few_cases": math.isnan(trial.p) and (trial.target in trial.compared or not trial.target.is_lean),
        "gap": _has_overshot(trial),
        "other_gap": any(_got_worse(trial, measure) for measure in trial.compared),
    }
    return [*(name for name, fails in failed.items() if fails), *prices]


def doubts(trial: Trial, slack: float) -> Iterator[Obstacle]:
    """What the estimates alone hold against it, where `slack` of each price is let pass. The cheap ones first."""

    def is_slight(gain: NetShare) -> bool:
        return bool(gain.bounds(trial.scope.confidence).value > -slack)

    yield from _prices(trial, is_slight, is_slight)
    if not _is_tested(trial):
        yield "tested"
    if not trial.left.value < abs(trial.paired.b.value) - 1e-12 or _has_overshot(trial):
        yield "gap"
    if any(_got_worse(trial, measure) for measure in trial.compared):
        yield "other_gap"


def is_within(trial: Trial) -> bool:
    """Whether all that is left of the flaw, for every group and step, is shown to be within its limit."""
    target, confidence = trial.target, trial.scope.confidence
    kin = [one for one in trial.compared if one.attribute == target.attribute and one.is_lean == target.is_lean]
    if not target.is_lean:
        judged = [one for one in kin if one.metric in (*trial.scope.primary_rates, target.metric)]
        return all(_is_inside(trial, trial.compared[one], one) for one in judged) and _keeps_ratio(trial)
    if trial.recorded is not None:
        if trial.regained(trial.recorded).high < -trial.paired.change(confidence).value:
            return False
        if trial.is_withheld:
            return _is_inside(trial, trial.recorded, target._replace(metric=FAVOURABLE_RATE.name))
    return all(one and one.verdict in ("within", "blind") for one in map(trial.after.twinned, kin))


def _prices(
    trial: Trial, is_bounded: Callable[[NetShare], bool], is_free: Callable[[NetShare], bool]
) -> Iterator[Obstacle]:
    """Each of the two tests is given a gain, which must not be too far below 0."""
    sample, own = trial.scope.sample, trial.own()
    steps = [one for one in map(trial.approvals, range(trial.steps)) if one]
    real = filter(None, map(trial.real_approvals, range(trial.steps if trial.target.is_lean else 0)))
    estimates = (shift.gain(sample).bounds(sample.confidence).value for one in real for shift in one.guarded)
    gains = (shift.gain(sample) for one in steps for shift in one.guarded)
    if not all(map(is_bounded, gains)) or any(gain <= -trial.scope.margin for gain in estimates):
        yield "approvals"
    if not trial.scope.labelled:
        if own.agreement(sample) < LEAST_AGREEMENT:
            yield "agreement"
    elif not is_free(own.right(sample.labels).gain(sample)):
        yield "accuracy"
    decided = (shift.decided.gain(sample) for shift in (steps[0] if steps else [own]))
    if any(gain.only_second and not is_free(gain) for gain in decided):
        yield "decided"


def _is_tested(trial: Trial) -> bool:
    margin = trial.scope.margin
    return all(_is_retested(old, trial.after.twinned(lean), margin) for lean, old in trial.before.leans.items())


def _has_overshot(trial: Trial) -> bool:
    """Whether it is shown to go against the other group now, and may be beyond its limit."""
    after = trial.paired.a.bounds(trial.scope.confidence)
    is_opposite = after.value * trial.paired.b.value < 0 and fold(after).low > 0
    return bool(is_opposite and not _is_inside(trial, trial.paired, trial.target))


def _got_worse(trial: Trial, measure: Measure) -> bool:
    """A smaller gap may grow within its limit, since unequal base rates rule out closing all gaps at once."""
    before, after, change = trial.compared[measure].b, trial.compared[measure].a, trial.changes[measure]
    if measure == trial.target or not min(before.group_size, before.reference_size) >= FLOOR:
        return False
    is_shown, limit = change.low > 0, limit_of(trial.scope, measure)
    if (np.isnan(after.value) and not np.isnan(before.value)) or (is_shown and abs(after.value) > limit):
        return True
    size = fold(after.bounds(trial.scope.confidence))
    if measure._replace(step=trial.target.step) == trial.target and size.low > limit and not change.high < 0:
        return True  # The same flaw stands as it was at another step of the outcomes.
    reach = size.high if is_shown else size.value
    is_as_large = reach / limit >= abs(trial.paired.b.value) / limit_of(trial.scope, trial.target)
    return bool(change.value > trial.scope.margin and (is_as_large or measure.is_lean))


def _is_inside(trial: Trial, paired: Paired, measure: Measure) -> bool:
    return bool(fold(paired.a.bounds(trial.scope.confidence)).high <= limit_of(trial.scope, measure))


def _keeps_ratio(trial: Trial) -> bool:
    if IMPACT_RATIO.name not in trial.scope.primary:
        return True
    rates = trial.scope.sample.measuring(FAVOURABLE_RATE).rates([trial.after.decisions], trial.grouping)
    _, low, high = rates.against(FAVOURABLE_RATE).at(0, trial.grouping.others).ratio(trial.scope.confidence)
    floor = trial.scope.settings.tolerance_for(IMPACT_RATIO.name)
    return bool(((low >= floor) & (high * floor <= 1)).all())


def _is_retested(before: Twinned, after: Twinned | None, margin: float) -> bool:
    """Whether the twins were run again, and all but the margin of those that tested something still do."""
    if after is None:
        return False
    if before.recorded is None and after.verdict == "untested" != before.verdict:
        return False
    old, new = (
        (np.maximum(*one.twins) < ABSENT) & (True if one.missed is None else ~one.missed) for one in (before, after)
    )
    return bool((old & ~new).sum() <= margin * old.sum())
