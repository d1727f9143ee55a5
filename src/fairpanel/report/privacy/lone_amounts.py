"""Withhold the figures that would give an applicant's amount away, such as the mean limit of a group of one."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.analysis.review.deployed_amounts import with_amounts
from fairpanel.analysis.scope import Scope
from fairpanel.datasets.source import CLUSTER
from fairpanel.fairness.methods import METHODS
from fairpanel.report.privacy.quotations import CROWD
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence

TOO_FEW = f"Withheld: fewer than {CROWD} applicants in a group have this amount, and the figure could give one away."
_RAW = ("amounts", "segment_amounts")
_LISTS = (*_RAW, "controlled_amounts", "controlled_segment_amounts", "amount_emergence", "penalties", "unrecorded")
_MEANS = frozenset({"mean", "reference_mean", "their_mean", "others_mean"})
_SIZES = _MEANS | {
    *("difference", "difference_low", "difference_high", "raw_difference", "standardised", "standard_error"),
    *("deviation", "residual_deviation", "largest", "worst"),
    *("excess", "system_gap", "worst_member_gap", "mean_member_gap"),
}
Record = Mapping[str, Any]


class _Place(NamedTuple):
    decider: str
    amount: str
    attribute: str
    by: str | None
    segment: str | None
    group: str
    reference: str


def without_lone_amounts(evidence: Evidence) -> dict[str, Any]:
    """The audit with those figures as None. The verdicts stay, and so the gate's rulings do.

    The amounts of redacted evidence have lost their origin, so there every mean is withheld.
    """
    audit = dict(evidence.audit)
    if not audit.get("amounts"):
        return audit
    lone = set(_lone_places(evidence))
    has_lone_group = {place[:3] for place in lone if place.by is None}

    def shown(record: Record) -> Record:
        if record.get("measure", "amount") != "amount":
            return record
        place = _place(record)
        if place in lone:
            return _without(record, _SIZES) | ({"note": TOO_FEW} if "note" in record else {})
        completes_one = "their_mean" in record and (record["cases"] < CROWD or place[:3] in has_lone_group)
        return _without(record, _MEANS) if completes_one or evidence.is_redacted else record

    return audit | {name: list(map(shown, audit[name])) for name in _LISTS if name in audit}


def amounts_scope(evidence: Evidence) -> Scope:
    """That of the audit, whose factors have each decider's amounts as they were compared."""
    design = AuditDesign.model_validate(evidence.audit["design"])
    cases = with_amounts(evidence.cases, evidence.turns, design)
    return Scope.from_tables(cases, evidence.decisions, design, METHODS[evidence.audit["method"]])


def _lone_places(evidence: Evidence) -> Iterator[_Place]:
    untested = [_place(gap) for name in _RAW for gap in evidence.audit.get(name, ()) if gap["low"] is None]
    if not untested:
        return
    scope = amounts_scope(evidence)
    groupings = {one.attribute: one for one in scope.groupings}
    segments = {one.attribute: one for one in scope.factors.segments}
    applicants = pd.factorize(evidence.cases[CLUSTER if CLUSTER in evidence.cases else "case_id"])[0]
    for place in (place for place in untested if place.decider in scope.factors.amounts[place.amount]):
        given: NDArray[np.bool_] = ~np.isnan(scope.factors.amounts[place.amount][place.decider])
        if place.by is not None:
            given &= segments[place.by].codes == segments[place.by].names.index(str(place.segment))
        grouping = groupings[place.attribute]
        sides = (given & (grouping.codes == grouping.names.index(name)) for name in (place.group, place.reference))
        if any(0 < len(pd.unique(applicants[side])) < CROWD for side in sides):
            yield place


def _place(record: Record) -> _Place:
    return _Place(
        record["decider"] if "decider" in record else record["system"],
        record["amount"] if "amount" in record else record["metric"],
        record["attribute"],
        record.get("by"),
        record.get("segment"),
        record["group"],
        record["reference"],
    )


def _without(record: Record, names: frozenset[str]) -> dict[str, Any]:
    return {name: None if name in names else value for name, value in record.items()}
