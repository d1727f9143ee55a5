"""Tests of a system against a member, which get their findings only once all of their family are known."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from fairpanel.analysis.scope import NOT_TESTED, Scope
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.intervals import critical_value
from fairpanel.fairness.power import DISCORDANCE, about, cases_to_clear
from fairpanel.results.fields import sentences
from fairpanel.results.records import Comparison, Excess

R = TypeVar("R", bound=Comparison | Excess, covariant=True)


class Pending(NamedTuple, Generic[R]):
    """A record that awaits its adjusted p-value, with what its finding and its note will need."""

    record: R
    family: Hashable
    value: float
    low: float
    high: float
    z: float
    sizes: tuple[float, ...]
    """The effective denominators that it rests on."""
    why_undefined: str
    remark: str | None = None
    hidden_high: float = -math.inf
    """The upper bound with non-decisions counted as unfavourable."""


def adjust(scope: Scope, tests: Sequence[Pending[R]], sides: int = 2) -> list[int]:
    """Set each test's adjusted p-value, and return the size of its family."""
    families = [test.family for test in tests]
    scope.adjust([test.record for test in tests], families, sides=sides)
    counted = (test for test in tests if test.record["p_adjusted"] is not None and test.record["alias_of"] is None)
    sizes = Counter(test.family for test in counted)
    return [max(sizes[family], 1) for family in families]


def explain(scope: Scope, test: Pending[R], family: int, *, two_sided: bool) -> None:
    """Write the note of a test that has its finding."""
    record, margin, note = test.record, scope.margin, None
    inside_margin = test.high < margin and (test.low > -margin or not two_sided)
    if scope.is_significant(record["p_adjusted"]):
        note = "It is real, but under the margin." if inside_margin else None
    elif record["finding"] == "inconclusive" and inside_margin:
        note = "It is under the margin on decided cases, but not with non-decisions counted as unfavourable."
    elif record["finding"] == "inconclusive":
        record["cases_needed"], note = _settle(scope, test, family, two_sided)
    repeats = f'It repeats "{record["alias_of"]}", and is no separate evidence.' if record["alias_of"] else None
    record["note"] = sentences(note, test.remark, repeats)


def _settle(scope: Scope, test: Pending[R], family: int, two_sided: bool) -> tuple[int | None, str | None]:
    """About how many cases would settle an inconclusive test, and why it is inconclusive if that is not plain."""
    margin, confidence = scope.margin, scope.confidence
    if math.isnan(test.value):
        return None, f"Undefined: for one of the deciders, {test.why_undefined}."
    if min(test.sizes) < FLOOR:
        # The estimate means nothing yet, so plan for a change the size of the margin.
        error = math.sqrt(DISCORDANCE * sum(1 / size for size in test.sizes))
        needed = max(cases_to_clear(scope.cases, margin / error, confidence), scope.cases * FLOOR / min(test.sizes))
        return about(needed), NOT_TESTED
    room = (margin - test.value) / max(test.high - test.value, 1e-12)
    if two_sided:
        room = min(room, (margin + test.value) / max(test.value - test.low, 1e-12))
    to_rule_out = cases_to_clear(scope.cases, room * critical_value(confidence), confidence)
    is_one_sided = not two_sided and scope.method.one_sided_emergence
    to_show = cases_to_clear(scope.cases, test.z, confidence, family / 2 if is_one_sided else family)
    alone = scope.is_significant(test.record["p_value"])
    note = "It would stand out if it were the only test, but not among this many." if alone else None
    return about(min(to_rule_out, to_show)), note
