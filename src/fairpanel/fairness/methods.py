"""The versions of the statistical method. A pack is checked under the row that made it, so no row is ever edited."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    number: int
    metrics: tuple[str, ...]
    """Those that every audit under it has, labels allowing. A metric that was added later is checked where present."""


_FIRST_METRICS = (
    *("accuracy", "tpr", "fpr", "ppv", "f1", "favourable_rate"),
    *("equalized_odds", "equalized_odds_sum", "impact_ratio"),
)
METHODS = {1: Method(1, _FIRST_METRICS)}
METHOD = METHODS[max(METHODS)]
