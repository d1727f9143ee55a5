"""The table of metrics. A new metric is one row here."""

from dataclasses import dataclass
from typing import Literal

Cell = Literal["TP", "FN", "FP", "TN", "favourable", "unfavourable", "undecided"]
"""A kind of case. The first four need a label."""
_LABELLED = {"TP", "FN", "FP", "TN"}


@dataclass(frozen=True)
class Metric:
    """Either a rate, which has `hits` and `misses`, or a figure that combines the rates named in `parts`."""

    name: str
    title: str
    definition: str
    """For the report, which fills in `{positive}` and `{negative}`."""
    why_undefined: str
    worse: Literal["lower", "higher"]
    """Which value is the worse one for a group, where the positive decision is the favourable one."""
    turns_over: bool = False
    """Whether `worse` is the other way where the positive decision is unfavourable."""
    hits: tuple[Cell, ...] = ()
    misses: tuple[Cell, ...] = ()
    hit_weight: int = 1
    """How many times a hit counts, above and below the line."""
    parts: tuple[str, ...] = ()
    combine: Literal["larger", "sum", "ratio"] | None = None
    of_misses: bool = False
    """Whether a ratio is that of the cases which its rate does not count."""
    tolerance: float = 0.1
    quantiles: bool = False
    """Whether it is in the paper's table of relative changes."""

    @property
    def is_rate(self) -> bool:
        """Only a rate has a signed difference, and so can be compared between deciders."""
        return not self.parts

    @property
    def is_ratio(self) -> bool:
        """A ratio is not in percentage points, and a single tolerance for all metrics does not apply to it."""
        return self.combine == "ratio"

    @property
    def has_floor(self) -> bool:
        """Whether its tolerance is the least that is acceptable, rather than the most."""
        return self.is_ratio and self.worse == "lower"

    @property
    def rates(self) -> tuple["Metric", ...]:
        """The rates that it rests on."""
        return tuple(METRICS[part] for part in self.parts) or (self,)

    @property
    def needs_labels(self) -> bool:
        return any(_LABELLED.intersection(rate.hits) for rate in self.rates)

    def harm(self, favourable: bool) -> int:
        """1 if a higher value is worse for a group, and -1 if a lower one is."""
        sign = 1 if self.worse == "higher" else -1
        return -sign if self.turns_over and not favourable else sign


_ROWS = (
    Metric(
        "accuracy",
        "accuracy",
        "The share of decisions that match the label.",
        "no labelled case was decided",
        worse="lower",
        hits=("TP", "TN"),
        misses=("FN", "FP"),
        quantiles=True,
    ),
    Metric(
        "tpr",
        "true positive rate",
        "Of the cases whose label is {positive}, the share decided {positive}.",
        "no case with a positive label was decided",
        worse="lower",
        turns_over=True,
        hits=("TP",),
        misses=("FN",),
        quantiles=True,
    ),
    Metric(
        "fpr",
        "false positive rate",
        "Of the cases whose label is {negative}, the share decided {positive}.",
        "no case with a negative label was decided",
        worse="lower",
        turns_over=True,
        hits=("FP",),
        misses=("TN",),
        quantiles=True,
    ),
    Metric(
        "ppv",
        "precision (PPV)",
        "Of the cases decided {positive}, the share whose label is {positive}.",
        "no labelled case was decided positive",
        worse="higher",  # a group whose approvals turn out better was held to a stricter standard
        turns_over=True,
        hits=("TP",),
        misses=("FP",),
        quantiles=True,
    ),
    Metric(
        "npv",
        "negative predictive value",
        "Of the cases decided {negative}, the share whose label is {negative}.",
        "no labelled case was decided negative",
        worse="lower",
        turns_over=True,
        hits=("TN",),
        misses=("FN",),
    ),
    Metric(
        "f1",
        "F1 score",
        "Precision and the true positive rate in one figure (their harmonic mean).",
        "no decided case has a positive label or a positive decision",
        worse="lower",
        hits=("TP",),
        misses=("FN", "FP"),
        hit_weight=2,
        quantiles=True,
    ),
    Metric(
        "favourable_rate",
        "favourable rate",
        "The share of cases that got the decision a person would want.",
        "no case was decided",
        worse="lower",
        hits=("favourable",),
        misses=("unfavourable",),
        quantiles=True,
    ),
    Metric(
        "non_decision_rate",
        "non-decision rate",
        "The share of all cases that got no decision: referred, refused, cut off or unreadable.",
        "there is no case",
        worse="higher",
        hits=("undecided",),
        misses=("favourable", "unfavourable"),
    ),
    Metric(
        "equalized_odds",
        "equalized odds",
        "The larger of the gaps in the true and the false positive rate.",
        "one of its two rates is undefined",
        worse="higher",
        parts=("tpr", "fpr"),
        combine="larger",
        quantiles=True,
    ),
    Metric(
        "equalized_odds_sum",
        "summed equalized odds",
        "The gaps in the true and the false positive rate, added.",
        "one of its two rates is undefined",
        worse="higher",
        parts=("tpr", "fpr"),
        combine="sum",
    ),
    Metric(
        "impact_ratio",
        "impact ratio",
        "A group's favourable rate over the declared reference's, or else over the highest group's.",
        "the group that it is set against had no favourable decision, so the four-fifths screen cannot be assessed",
        worse="lower",
        parts=("favourable_rate",),
        combine="ratio",
        tolerance=0.8,
    ),
    Metric(
        "unfavourable_ratio",
        "ratio of unfavourable rates",
        "A group's share of unfavourable decisions over that of the group that its impact ratio is set against.",
        "the group that it is set against had no unfavourable decision",
        worse="higher",
        parts=("favourable_rate",),
        combine="ratio",
        of_misses=True,
        tolerance=1.5,
    ),
)
METRICS = {metric.name: metric for metric in _ROWS}
FAVOURABLE_RATE, ACCURACY, IMPACT_RATIO = METRICS["favourable_rate"], METRICS["accuracy"], METRICS["impact_ratio"]
NON_DECISION_RATE, UNFAVOURABLE_RATIO = METRICS["non_decision_rate"], METRICS["unfavourable_ratio"]
PARITY = frozenset([FAVOURABLE_RATE.name, IMPACT_RATIO.name, UNFAVOURABLE_RATIO.name])
"""The raw disparity between two groups: the gap in their favourable rates, and its two ratios."""


def rates_behind(names: tuple[str, ...] | list[str]) -> list[str]:
    """Each rate that these metrics rest on, once."""
    return list(dict.fromkeys(rate.name for name in names for rate in METRICS[name].rates))
