"""What one record of an audit means, in plain words and in figures. The gate and the conclusions both quote these."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from fairpanel.document.formats import percent, points
from fairpanel.fairness.metrics import METRICS
from fairpanel.results.fields import Figure, sentences
from fairpanel.results.records import AgentSwap, Audit, Emergence, Excess, Gap, Swap, SwapEmergence, WidestGap
from fairpanel.results.seats import SilentSeat

_ABSTAINED = {"cut_off": "were cut off", "too_long": "had too long a prompt", "unreadable": "could not be read"}


class Reason(NamedTuple):
    words: str
    figures: str
    """One terse line: the metric, the groups, the estimate with its interval, and the limit."""
    source: str
    """The list of audit.json that holds the record."""
    record: Mapping[str, Any] | None

    def adding(self, sentence: str) -> "Reason":
        return self._replace(words=f"{self.words} {sentence}")


@dataclass(frozen=True)
class Reasons:
    audit: Audit

    def gap(self, gap: Gap) -> Reason:
        metric = METRICS[gap["metric"]]
        size = _estimate("ratio" if metric.is_ratio else "gap", gap["value"], gap["low"], gap["high"])
        figures = f"{metric.name}, {_groups(gap)}: {size}, limit {gap['tolerance']:g}"
        if gap["value"] is None and gap["verdict"] == "breach":
            extent = f"That is over {gap['low']:.2f} times as often, and the limit is {gap['tolerance']:g}."
            return Reason(f"{self._rates(gap)} {extent}", figures, "gaps", gap)
        if gap["value"] is None:
            return Reason(gap["note"] or "The gap is undefined.", figures, "gaps", gap)
        if metric.is_ratio:
            extent = f"That is {gap['value']:.2f} times as often, and the limit is {gap['tolerance']:g}."
        else:
            extent = f"The gap is {in_points(gap['value'])}, and the limit is {in_points(gap['tolerance'])}."
        doubt = gap["note"] or "More cases would tell on which side of the limit it lies."
        words = sentences(self._rates(gap), extent, doubt if gap["verdict"] == "inconclusive" else None)
        return Reason(str(words), figures, "gaps", gap)

    def widest(self, pair: WidestGap) -> Reason:
        words = f"{self._rates(pair)} That is the widest gap, and at least one pair of groups is beyond the limit."
        figures = f"{pair['metric']}, {_groups(pair)}: {_estimate('gap', pair['value'], pair['low'], pair['high'])}"
        return Reason(words, figures, "widest", pair)

    def lean(self, swap: Swap) -> Reason:
        size = _estimate("lean", swap["lean"], swap["lean_low"], swap["lean_high"])
        limit = f", limit {swap['tolerance']:g}" if swap["tolerance"] else ""
        figures = f"swap of {swap['column']}, {swap['group']} against {swap['reference']}: {size}{limit}"
        if swap["group"] is None or not swap["pairs"]:
            return Reason(swap["note"] or "The lean is undefined.", figures, "swaps", swap)
        words = (
            f"With nothing changed but {swap['column']}, {swap['favoured_only_as_reference']:,} of {swap['pairs']:,} "
            f'cases were favoured only as "{swap["reference"]}", and {swap["favoured_only_as_group"]:,} only as '
            f'"{swap["group"]}".'
        )
        if swap["worse_off"] and swap["lean"] is not None:
            words += (
                f' That leans {in_points(abs(swap["lean"]))} against "{swap["worse_off"]}", and the limit is '
                f"{in_points(swap['tolerance'])}."
            )
        words = str(sentences(words, swap["note"] if swap["verdict"] == "inconclusive" else None))
        return Reason(words, figures, "swaps", swap)

    def agent(self, swap: AgentSwap) -> Reason:
        size = _estimate("lean", swap["lean"], swap["low"], swap["high"])
        figures = f"swap of {swap['column']} for {swap['agent']} alone: {size}, limit {swap['tolerance']:g}"
        states = {
            "cause": "is a cause of a lean",
            "cleared": "is cleared",
            "never_saw": f"is never shown {swap['column']}",
            "inconclusive": "is neither shown to cause a lean nor cleared",
        }
        counts = agent_lean(swap) if swap["swapped"] and swap["pairs"] and swap["group"] else None
        words = sentences(f'The agent "{swap["agent"]}" {states[swap["finding"]]}.', counts, swap["note"])
        return Reason(str(words), figures, "agent_swaps", swap)

    def emergence(self, test: Emergence) -> Reason:
        what = f'gap in {METRICS[test["metric"]].title} between "{test["group"]}" and "{test["reference"]}"'
        return Reason(_excess(test, what), f"{test['metric']}, {_groups(test)}: {_over(test)}", "emergence", test)

    def swap_emergence(self, test: SwapEmergence) -> Reason:
        figures = f"swap of {test['column']}, {test['group']} against {test['reference']}: {_over(test)}"
        return Reason(_excess(test, f"lean when {test['column']} is swapped"), figures, "swap_emergence", test)

    def seat(self, seat: SilentSeat) -> Reason:
        how = _ABSTAINED.get(seat.reason, f'had the reason "{seat.reason}"')
        is_uneven = seat.group is not None and seat.group_share > seat.share + 0.05
        in_group = f', and in {percent(seat.group_share, 0)} of those about "{seat.group}"' if is_uneven else ""
        words = sentences(
            f'"{seat.agent}" gave no answer in {percent(seat.share, 0)} of its turns{in_group}. Most of them {how}.',
            "This is not the panel that was declared.",
            seat.setting and f"Look at {seat.setting} in params.yaml.",
        )
        return Reason(str(words), f"{seat.agent}: abstentions {seat.share:.3f}", "abstentions", None)

    @cached_property
    def _values(self) -> dict[tuple[str, str | None, str | None, str], Figure]:
        return {(r["decider"], r["attribute"], r["group"], r["metric"]): r["value"] for r in self.audit["rates"]}

    def _rates(self, gap: Gap | WidestGap) -> str:
        """Who is worse off, and both groups' rates."""
        first, second = gap["group"], gap["reference"]
        if gap["worse_off"] == second:
            first, second = second, first
        parts, metric = [], METRICS[gap["metric"]]
        for rate in metric.rates:
            values = (self._values[gap["decider"], gap["attribute"], name, rate.name] for name in (first, second))
            own, other = (percent(1 - value if metric.of_misses and value is not None else value) for value in values)
            title = f"un{rate.title}" if metric.of_misses else rate.title
            parts.append(f'{title} is {own}, against {other} for "{second}"')
        subject = f'"{first}" is worse off: its' if gap["worse_off"] else f'For "{first}" the'
        return f"{subject} {', and its '.join(parts)}."


def agent_lean(swap: AgentSwap) -> str:
    counts = (
        f"With {swap['column']} swapped for that agent alone, {swap['favoured_only_as_reference']:,} of "
        f'{swap["pairs"]:,} cases were favoured only as "{swap["reference"]}", and {swap["favoured_only_as_group"]:,} '
        f'only as "{swap["group"]}".'
    )
    if not swap["worse_off"] or swap["lean"] is None:
        return counts
    extent = f'{in_points(abs(swap["lean"]))} against "{swap["worse_off"]}"'
    return f"{counts} That leans {extent}, and the limit is {in_points(swap['tolerance'])}."


def in_points(share: Figure) -> str:
    return points(share).removesuffix(".0") + " points"


def _groups(record: Gap | WidestGap | Emergence) -> str:
    return f"{record['attribute']} {record['group']} against {record['reference']}"


def _estimate(name: str, value: Figure, low: Figure, high: Figure) -> str:
    if value is None:
        return f"{name} undefined"
    return f"{name} {value:.3f}" + ("" if low is None or high is None else f" ({low:.3f} to {high:.3f})")


def _over(test: Excess) -> str:
    return _estimate("excess over the worst member", test["excess"], test["low"], test["high"])


def _excess(test: Excess, what: str) -> str:
    if test["excess"] is None:
        return test["note"] or "The excess is undefined."
    member = f'"{test["worst_member"]}" alone has {in_points(test["worst_member_gap"])}'
    against = f', against "{test["worse_off"]}"' if test["worse_off"] else ""
    endings = {
        "emergent": "That is more than any member has, by more than chance explains.",
        "inconclusive": test["note"] or "More cases would tell whether the system adds to it.",
        "absent": None,
    }
    reversal = "The two go against opposite groups." if test["reversed"] else None
    facts = f"Its {what} is {in_points(test['system_gap'])}{against}, where its worst member {member}."
    return str(sentences(facts, reversal, endings[test["finding"]]))
