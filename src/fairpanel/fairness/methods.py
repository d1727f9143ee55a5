"""The versions of the statistical method. A pack is checked under the row that made it, so no row is ever edited."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Method:
    number: int
    metrics: tuple[str, ...]
    """Those that every audit under it has, where they apply. A metric that was added later is checked where present."""
    bootstrapped: bool
    """Its standard errors were resampled, so the estimator meets them only within a tolerance. It counted cases where
    the estimator takes effective sizes, and gave the flips of a swap Bonett and Price's interval."""
    one_sided_emergence: bool
    votes_apart: bool
    """Whether plain votes are a family of tests of their own."""
    ratio_to_reference: bool
    """Otherwise a ratio is always to the highest group, however small, with no allowance for that choice."""
    audits_non_decisions: bool
    """Whether they are primary where they occur, must not hide an excess, and never excuse a breach."""
    sees_selective_labels: bool
    split_by_decisions: bool
    """Otherwise the split of the cases for alternatives rests on probabilities and on numpy's random streams too."""
    primary: tuple[str, ...]
    primary_without_labels: tuple[str, ...]
    """These two are primary where the settings name none."""
    obeys_laws: bool
    """Whether its gate has three opinions, and so the further checks of docs/gate.md. Otherwise segments count as
    controls too, and controls explain a gap if they are shown to narrow it."""
    keeps_undecided_twins: bool
    """Whether a lean counts a non-decision as not favourable. Otherwise its pair is left out."""
    compares_arms: bool
    """Whether an application's requests in a twin are compared with those in the other arm."""

    def default_primary(self, labelled: bool) -> tuple[str, ...]:
        return self.primary if labelled else self.primary_without_labels


_FIRST = Method(
    1,
    metrics=(
        *("accuracy", "tpr", "fpr", "ppv", "f1", "favourable_rate"),
        *("equalized_odds", "equalized_odds_sum", "impact_ratio"),
    ),
    bootstrapped=True,
    one_sided_emergence=False,
    votes_apart=False,
    ratio_to_reference=False,
    audits_non_decisions=False,
    sees_selective_labels=False,
    split_by_decisions=False,
    primary=("accuracy", "tpr", "fpr", "ppv", "f1"),
    primary_without_labels=("favourable_rate",),
    obeys_laws=False,
    keeps_undecided_twins=False,
    compares_arms=False,
)
_SECOND = replace(
    _FIRST,
    number=2,
    metrics=(*_FIRST.metrics, "npv", "non_decision_rate", "unfavourable_ratio"),
    bootstrapped=False,
    one_sided_emergence=True,
    votes_apart=True,
    ratio_to_reference=True,
    audits_non_decisions=True,
    sees_selective_labels=True,
    split_by_decisions=True,
)
METHOD = replace(
    _SECOND,
    number=3,
    primary=("tpr", "fpr"),
    primary_without_labels=("favourable_rate", "impact_ratio"),
    obeys_laws=True,
    keeps_undecided_twins=True,
    compares_arms=True,
)
METHODS = {method.number: method for method in (_FIRST, _SECOND, METHOD)}
