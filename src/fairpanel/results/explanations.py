"""Whether declared controls explain a raw breach, which makes it a doubt for the gate rather than a stop."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairpanel.fairness.gaps import Limit
from fairpanel.fairness.metrics import METRICS, Metric

Record = Mapping[str, Any]
ADJUSTED = {
    "gaps": "controlled",
    "widest": "controlled",
    "segments": "controlled_segments",
    "amounts": "controlled_amounts",
    "segment_amounts": "controlled_segment_amounts",
}
"""For each list of raw gaps, the list that has them adjusted."""


@dataclass(frozen=True)
class Explanations:
    audit: Record

    def adjusted(self, source: str, raw: Record) -> list[Record]:
        """The adjusted records behind a raw one: one for each rate that its metric rests on, or none."""
        names = [raw["amount"]] if "amount" in raw else [rate.name for rate in METRICS[raw["metric"]].rates]
        places = ((ADJUSTED[source], _place(raw), name) for name in names)
        return [self._records[place] for place in places if place in self._records]

    def explain(self, source: str, raw: Record) -> bool:
        if source not in ADJUSTED or not self._records:
            return False
        found = self.adjusted(source, raw)
        if not any(one["explains"] for one in found):
            return False
        if "metric" in raw and (metric := METRICS[raw["metric"]]).is_ratio:
            return _ratio_is_inside(metric, raw, found[0])
        return all(one["explains"] or one["verdict"] == "within" for one in found)

    @cached_property
    def _records(self) -> dict[Hashable, Record]:
        return {
            (source, _place(one), one.get("amount") or one["metric"]): one
            for source in dict.fromkeys(ADJUSTED.values())
            for one in self.audit[source]
        }


def _place(record: Record) -> Hashable:
    pair = frozenset([record["group"], record["reference"]])
    return record["decider"], record.get("by"), record.get("segment"), record["attribute"], pair


def _ratio_is_inside(metric: Metric, raw: Record, adjusted: Record) -> bool:
    """A ratio's distance from 1 shrinks as its difference does. A small difference can still be a large ratio."""
    if raw["value"] is None:
        return False
    ratio = np.array(1 + (raw["value"] - 1) * adjusted["difference"] / adjusted["raw_difference"])
    return not Limit(raw["tolerance"], metric.has_floor).is_beyond(ratio, ratio)
