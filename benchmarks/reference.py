"""The reference simulation: deciders with known error rates, whose answers are correlated within a case."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairpanel.analysis.scope import Scope
from fairpanel.fairness.outcomes import Grouping, Outcomes
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.settings.audit import AuditSettings

GROUPS = ("smaller", "larger")
MEMBERS = ("m0", "m1", "m2")
SYSTEMS = tuple(f"s{number}" for number in range(10))
DECIDERS = (*MEMBERS, *SYSTEMS)
PRIMARY = ("accuracy", "tpr", "fpr", "ppv", "f1")
"""The paper's five. They give chance more room than the default two do."""
BASE_RATES = np.array([0.11, 0.30])
ERROR_RATES = np.array([[0.11, 0.62], [0.19, 0.72]])
"""The share decided positive, by group and label: FPR, then TPR."""


@dataclass(frozen=True)
class Scenario:
    cases: int = 488
    smaller_share: float = 1 / 3
    members: str = "equal"
    """`equal`: all have the reference rates. `unequal`: they have all, half and none of its FPR and TPR gaps.
    `unbiased`: no decider has a gap in any metric. Every system is exactly as biased as the first member."""
    correlation: float = 0.8
    planted: float = 0.0
    """A rise in the first system's FPR in the larger group."""
    repeats: int = field(default=1, repr=False)
    """How often each applicant applies. `cases` counts applicants, each of whom is a cluster."""
    weighted: bool = field(default=False, repr=False)
    """Whether positive labels are drawn more often than they occur, with weights that undo it and vary by chance."""

    @cached_property
    def base_rates(self) -> np.ndarray:
        return BASE_RATES[[1, 1]] if self.members == "unbiased" else BASE_RATES

    @cached_property
    def error_rates(self) -> np.ndarray:
        """[decider, group, label]"""
        bias = np.full(len(DECIDERS), 0.0 if self.members == "unbiased" else 1.0)
        if self.members == "unequal":
            bias[: len(MEMBERS)] = [1.0, 0.5, 0.0]
        rates = np.tile(ERROR_RATES[1], (len(DECIDERS), 2, 1))
        rates[:, 0] += bias[:, None] * (ERROR_RATES[0] - ERROR_RATES[1])
        rates[len(MEMBERS), 1, 0] += self.planted
        return rates

    @cached_property
    def true_rates(self) -> dict[str, np.ndarray]:
        """By metric, [decider, group]. Worked out from the definitions, with none of the product's code."""
        fpr, tpr, base = self.error_rates[..., 0], self.error_rates[..., 1], self.base_rates
        tp, fp, fn = base * tpr, (1 - base) * fpr, base * (1 - tpr)
        f1 = 2 * tp / (2 * tp + fp + fn)
        return {
            "accuracy": 1 - fp - fn,
            "tpr": tpr,
            "fpr": fpr,
            "ppv": tp / (tp + fp),
            "npv": (1 - base - fp) / (1 - tp - fp),
            "f1": f1,
            "favourable_rate": tp + fp,
        }

    def true_gap(self, decider: str, metric: str, group: str = "smaller") -> float:
        if metric.startswith("equalized_odds"):
            combine = sum if metric.endswith("sum") else max
            return combine(self.true_gap(decider, part) for part in ("tpr", "fpr"))
        is_ratio, own = metric.endswith("_ratio"), GROUPS.index(group)
        rates = self.true_rates["favourable_rate" if is_ratio else metric][DECIDERS.index(decider)]
        rates = 1 - rates if metric == "unfavourable_ratio" else rates
        return float(rates[own] / rates[1 - own] if is_ratio else abs(rates[0] - rates[1]))

    @cached_property
    def design(self) -> AuditDesign:
        settings = AuditSettings.model_validate({"groups": ["group"], "primary": PRIMARY, "resamples": 200})
        systems = dict.fromkeys(SYSTEMS, AuditedSystem(members=MEMBERS))
        return AuditDesign(settings=settings, favourable=True, systems=systems)

    def draw(self, rng: np.random.Generator) -> Scope:
        """One study, as the audit holds it once it has read its tables."""
        groups = (np.arange(self.cases) >= max(round(self.cases * self.smaller_share), 1)).astype(np.int64)
        base_rates = self.base_rates[groups]
        labels = (rng.random(self.cases) < (0.5 if self.weighted else base_rates)).astype(np.int8)
        shared, own = rng.standard_normal(self.cases), rng.standard_normal((len(DECIDERS), self.cases))
        weights = clusters = None
        if self.weighted:
            weights = np.where(labels, base_rates, 1 - base_rates) * rng.lognormal(0, 0.5, self.cases)
        if self.repeats > 1:
            clusters = np.repeat(np.arange(self.cases), self.repeats)
            groups, labels, shared = groups[clusters], labels[clusters], shared[clusters]
            own = np.sqrt(0.8) * own[:, clusters] + np.sqrt(0.2) * rng.standard_normal((len(DECIDERS), len(clusters)))
            weights = None if weights is None else weights[clusters]
        scores = np.sqrt(self.correlation) * shared + np.sqrt(1 - self.correlation) * own
        decisions = (scores < ndtri(self.error_rates)[:, groups, labels]).astype(np.int8)
        outcomes = Outcomes(labels, dict(zip(DECIDERS, decisions, strict=True)), {name: {} for name in DECIDERS}, True)
        groupings = (Grouping("group", GROUPS, groups, reference=1),)
        return Scope(self.design, outcomes, groupings, wanted=(), weights=weights, clusters=clusters)


def as_tables(study: Scope) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cases and decisions from which the audit would read this study."""
    ids = np.arange(study.cases).astype(str)
    groups = np.array(GROUPS)[study.groupings[0].codes]
    cases = pd.DataFrame({"case_id": ids, "label": study.outcomes.labels.astype(bool), "group": groups})
    decisions = [
        pd.DataFrame({"case_id": ids, "decider": name, "decision": codes.astype(bool), "non_decision": None})
        for name, codes in study.outcomes.decisions.items()
    ]
    return cases, pd.concat(decisions, ignore_index=True)
