"""The lists of audit.json and their fields. Every record has all of its list's fields."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from fairpanel.fairness.intervals import wilson

Record = dict[str, Any]

_PAIR = "attribute group reference metric"
_TEST = "low high p_value p_adjusted finding"
_NAMES = {
    "deciders": "decider role alias_of decided undecided",
    "attributes": "attribute reference groups compared no_group",
    "groups": "attribute group is_reference cases share labelled positives small",
    "rates": "decider attribute group metric value low high numerator denominator filled_low filled_high small note",
    "gaps": f"""decider {_PAIR} difference value low high verdict difference_low difference_high tolerance primary
        filled_low filled_high small below_four_fifths cases_needed note""",
    "widest": f"decider {_PAIR} value low high verdict small note",
    "non_decisions": "decider attribute group reason count",
    "comparisons": f"""system baseline baseline_role {_PAIR} cases system_difference baseline_difference change
        relative_change {_TEST} exploratory alias_of cases_needed note""",
    "emergence": f"""system {_PAIR} cases excess {_TEST} worst_member system_gap worst_member_gap mean_member_gap
        exploratory alias_of cases_needed note""",
    "relative_changes": f"system member {_PAIR} system_gap member_gap change relative_change",
    "quantiles": """attribute metric pairs zero_baseline_pairs median p95 p99 max p99_over_abs_median median_low
        median_high p95_low p95_high p99_low p99_high note""",
    "attribution": f"system {_PAIR} step value low high level level_low level_high cases note",
    "round_gaps": f"system {_PAIR} round discussing difference low high seats_mean note",
    "discussions": "system attribute group cases mean_rounds max_rounds fallbacks fallback_rate low high note",
    "yields": """system attribute group seat agent to_seat to_agent direction chances yielded rate low high difference
        difference_low difference_high note""",
    "mentions": "system attribute group kind reasons reasons_mentioning cases cases_mentioning rate low high note",
    "mention_terms": "attribute kind term",
    "flips": "decider variant attribute group pairs undecided flips rate low high to_favourable to_unfavourable note",
    "swaps": """decider column group reference pairs flips flip_rate low high rerun_rate rerun_low rerun_high excess
        excess_low excess_high favoured_only_as_group favoured_only_as_reference p_value p_adjusted finding note""",
    "rotations": f"system rotation {_PAIR} cases original_difference difference shift {_TEST} exploratory note",
}
FIELDS = {name: tuple(fields.split()) for name, fields in _NAMES.items()}


def finish(name: str, records: Iterable[Record]) -> list[Record]:
    """Records as JSON holds them: null for what is left out or NaN, and no digits that vary between machines."""
    blank = dict.fromkeys(FIELDS[name])
    return [blank | {field: _plain(value, field) for field, value in record.items()} for record in records]


def share(hits: int, trials: int, confidence: float, names: str = "rate low high") -> Record:
    """A share and its Wilson interval under the three given names. Empty where it is undefined."""
    interval = wilson(hits, trials, confidence)
    return dict(zip(names.split(), (hits / trials, *interval), strict=True)) if interval else {}


def select(records: Iterable[Record], **wanted: Any) -> list[Record]:
    """The records that have these values."""
    return [record for record in records if wanted.items() <= record.items()]


def sentences(*parts: str | None) -> str | None:
    return " ".join(filter(None, parts)) or None


def rounded_p(p: float) -> float | None:
    return None if math.isnan(p) else float(f"{p:.10g}")


def _plain(value: Any, field: str) -> Any:
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        if field in ("p_value", "p_adjusted") or abs(value) > 2:
            return float(f"{value:.10g}")
        return round(float(value), 12) + 0.0  # The sum turns -0.0 into 0.0.
    return value.item() if isinstance(value, np.generic) else value
