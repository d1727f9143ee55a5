"""The rules of methods 1 and 2, kept as they were. Their packs' looks are replayed with them, so they never change."""

from functools import cached_property

import numpy as np

from fairpanel.fairness.gaps import Limit
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS
from fairpanel.results.check import Check
from fairpanel.results.kinds import CONTROLLED, GAPS, ONE_ANSWER, SEGMENTS, SWAPS, WIDEST
from fairpanel.results.opinions import Ruling
from fairpanel.results.rules import Duty, Rules


class EarlierRules(Rules):
    def _rule(self, check: Check[object]) -> Ruling | None:
        if self._duty(check) != "primary":
            return Ruling("doubt", "screen", check) if self._is_screened_out(check) else None
        if check.kind is WIDEST:
            return self._widest(check)
        if check.kind is SWAPS and self.checks.audit["method"] == 1:
            return Ruling("doubt" if check.finding == "directional" else "clear", check.finding, check)
        return super()._rule(check)

    def _duty(self, check: Check[object]) -> Duty | None:
        if check.kind is WIDEST:
            return "primary" if not self.adverse_only and check.subject.metric in self._widest_metrics else None
        return "primary" if check.kind is not ONE_ANSWER and super()._duty(check) == "primary" else None

    def _against_limit(self, check: Check[object], duty: Duty = "primary") -> Ruling:
        if (verdict := self._verdict(check)) != "breach":
            return Ruling("clear" if verdict == "within" else "doubt", verdict, check)
        return Ruling("doubt", "explained breach", check) if self._is_explained(check) else self._breach(check)

    def _widest(self, pair: Check[object]) -> Ruling | None:
        """Its bound is that of the clearest pair, so it can stop where the gap between its two ends does not."""
        if pair.verdict != "breach":
            return None
        ruling, subject = self._against_limit(pair), pair.subject
        alike = subject, subject._replace(group=subject.reference, reference=subject.group)
        gaps = self.checks.of(GAPS, decider=subject.decider)
        listed = [self._against_limit(gap) for gap in gaps if gap.subject in alike and self._duty(gap)]
        return ruling if not listed or (ruling.outcome == "stop" and listed[-1].outcome != "stop") else None

    def _is_screened_out(self, check: Check[object]) -> bool:
        """Whether it is a breach that no primary metric would show, in a ratio or in the adjusted favourable rate.

        The gap in a rate does not show the ratio of its misses, which is large where refusals are rare.
        """
        metric, primary = METRICS.get(check.subject.metric), set(self.checks.audit["primary"])
        if metric is None or self._verdict(check) != "breach":
            return False
        if check.kind is CONTROLLED:
            return metric is FAVOURABLE_RATE and metric.name not in primary
        shown_by = {metric.name} if metric.of_misses else {metric.name, *metric.parts}
        return check.kind in (GAPS, SEGMENTS) and metric.is_ratio and not shown_by & primary

    def _is_explained(self, raw: Check[object]) -> bool:
        """Whether the controls explain a breach. A ratio's distance from 1 shrinks as its difference does."""
        adjusted = [check.record for check in self.checks.adjusted(raw)]
        if not any(one["explains"] for one in adjusted):
            return False
        if raw.kind.measure != "rate" or not (metric := METRICS[raw.subject.metric]).is_ratio:
            return all(one["explains"] or one["verdict"] == "within" for one in adjusted)
        left, before = adjusted[0]["difference"], adjusted[0]["raw_difference"]
        if raw.value is None or raw.limit is None or left is None or not before:
            return False
        ratio = np.array(1 + (raw.value - 1) * left / before)
        return not Limit(raw.limit, metric.has_floor).is_beyond(ratio, ratio)

    @cached_property
    def _further_pairs(self) -> int:
        """The widest pair stood for them."""
        return 0

    @cached_property
    def _widest_metrics(self) -> set[str]:
        """Only rates have a widest pair. A metric that is the larger of two is beyond a limit where either is."""
        limit, primary = self.design.settings.tolerance_for, self.checks.audit["primary"]
        larger = (METRICS[name] for name in primary if name in METRICS and METRICS[name].combine == "larger")
        return {*primary, *(part for metric in larger for part in metric.parts if limit(part) >= limit(metric.name))}
