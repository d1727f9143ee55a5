"""Recompute audit.json from a pack's tables, and name each figure that comes out otherwise."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fairpanel.analysis.audit import METHOD, audit_decisions
from fairpanel.analysis.design import AuditDesign
from fairpanel.analysis.records import Record
from fairpanel.evidence.record import Evidence
from fairpanel.fairness.quantiles import LEVELS
from fairpanel.packs.differences import ABSENT, ROUNDING, Check, agree, differing, is_number, shown

METHODS = {METHOD: audit_decisions}
"""When the method changes, its old code stays here under its old number, so that old packs still verify."""

_NAMING = (
    *("decider", "system", "baseline", "member", "alternative", "variant", "rotation", "column"),
    *("attribute", "group", "reference", "metric", "step", "round", "seat", "agent", "to_seat", "to_agent"),
    *("direction", "kind", "term", "reason"),
)
_ALWAYS_THERE = (
    *("format", "method", "cases", "rates", "gaps", "comparisons", "emergence", "quantiles", "non_decisions"),
    *("value", "low", "high", "numerator", "denominator", "difference", "verdict", "below_four_fifths", "count"),
    *("change", "relative_change", "excess", "p_adjusted", "finding", "pairs", "median", "p95", "p99"),
)
_RESAMPLED = ("comparisons", "emergence", "quantiles", "attribution", "rotations")
_FROM_A_SPLIT = ("confirmations", "independence")
_FROM_REASONS = "mentions"
_NO_REASONS = "Counts of words in the agents' reasons need the redacted text."
_STANDARD_ERRORS = 5
_LONG_TAIL = 4


def tolerances(resamples: int) -> dict[str, float]:
    """Two bootstraps' standard errors differ by about 1 / sqrt(resamples) of their size."""
    return {"computed": ROUNDING, "resampled": round(_STANDARD_ERRORS / math.sqrt(resamples), 3)}


def recompute(evidence: Evidence, method: int) -> dict[str, Any]:
    design = AuditDesign.model_validate(evidence.audit["design"])
    return METHODS[method](
        evidence.cases, evidence.decisions, design, evidence.turns, evidence.probes, evidence.calibration
    )


def check_figures(evidence: Evidence, method: int, *, same_software: bool, redacted: bool) -> Check:
    """The same software must give the same digits and words. Other software gets the stated tolerance."""
    stored, due = evidence.audit, recompute(evidence, method)
    found = _Recount(AuditDesign.model_validate(stored["design"]), same_software)
    for name in stored | due:
        if name == _FROM_REASONS and redacted:
            found.unchecked += [_NO_REASONS] if stored.get(name) else []
        elif name == "design":
            continue  # an input, which the check of the settings covers
        elif name == "warnings":
            found.warnings(stored[name], due[name])
        else:
            found.entry(name, stored.get(name, ABSENT), due.get(name, ABSENT))
    return found.check()


@dataclass
class _Recount:
    design: AuditDesign
    exact: bool
    differences: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    added: set[str] = field(default_factory=set)

    def check(self) -> Check:
        share, near = tolerances(self.design.settings.resamples)["resampled"], self.counts["near"]
        summary = f"{self.counts['same'] + near:,} values in audit.json are recomputed"
        summary += f", {near:,} resampled ones within the tolerance of {share:g}" if near else " exactly"
        if self.counts["reworded"]:
            self.unchecked.append(f"This version words {self.counts['reworded']:,} notes in audit.json otherwise.")
        if self.added:
            self.unchecked.append(f"The pack lacks what this version adds: {', '.join(sorted(self.added))}.")
        return Check("figures", summary, self.differences, list(dict.fromkeys(self.unchecked)))

    def warnings(self, stored: list[str], due: list[str]) -> None:
        found = self.differences if self.exact else self.unchecked
        found += [f"audit.json lacks the warning {shown(text, 400)}" for text in due if text not in stored]
        found += [f"audit.json has a warning that is not due: {shown(text, 400)}" for text in stored if text not in due]

    def entry(self, name: str, stored: Any, due: Any) -> None:
        if not (_is_records(stored) and _is_records(due)):
            return self._value("audit.json", name, stored, due)
        stored_rows, due_rows = _by_name(stored), _by_name(due)
        if not self.exact and name in _FROM_A_SPLIT and any(differing(stored, due)):
            self.unchecked.append(
                f"The {name} rest on a random split of the cases, which this software draws otherwise."
            )
            return None
        for key in stored_rows | due_rows:
            place = f"audit.json, {name} ({key[0]})"
            if key not in stored_rows:
                self.differences.append(f"{place}: this row is missing.")
            elif key not in due_rows:
                self.differences.append(f"{place}: the tables give no such row.")
            else:
                self._row(place, stored_rows[key], due_rows[key], name in _RESAMPLED)
        return None

    def _row(self, place: str, stored: Record, due: Record, resampled: bool) -> None:
        for name in stored | due:
            found, wanted = stored.get(name, ABSENT), due.get(name, ABSENT)
            if self.exact or agree(found, wanted) or ABSENT in (found, wanted):
                self._value(place, name, found, wanted)
            elif name == "note":
                self.counts["reworded"] += 1
            elif resampled and _within_tolerance(name, stored, due, self.design):
                self.counts["near"] += 1
                if name == "finding":
                    self.unchecked.append(f'{place}: "{found}" is borderline, and other draws give "{wanted}".')
            else:
                self._value(place, name, found, wanted)

    def _value(self, place: str, name: str, stored: Any, due: Any) -> None:
        if stored is ABSENT and not self.exact and name not in _ALWAYS_THERE:
            self.added.add(name)
        elif unlike := list(differing(stored, due, name)):
            self.differences += [
                f"{place}: {where} is stored as {shown(found)}, but recomputes to {shown(wanted)}."
                for where, found, wanted in unlike
            ]
        else:
            self.counts["same"] += is_number(due)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _by_name(rows: list[Record]) -> dict[tuple[str, int], Record]:
    """Each row under the fields that name it, and its count among rows of that name."""
    seen: Counter[str] = Counter()
    named = {}
    for row in rows:
        name = ", ".join(f"{key} {row[key]}" for key in _NAMING if row.get(key) is not None)
        seen[name] += 1
        named[name, seen[name]] = row
    return named


def _within_tolerance(name: str, stored: Record, due: Record, design: AuditDesign) -> bool:
    share = tolerances(design.settings.resamples)["resampled"]
    if name == "cases_needed":  # a rough guide, which has no bound where an interval ends near the margin
        return True
    if name == "finding":
        return _sides(stored, design) != _sides(due, design) and "inconclusive" in (stored[name], due[name])
    if not (is_number(stored[name]) and is_number(due[name])):
        return False
    if name in ("p_value", "p_adjusted"):
        found, wanted, raw = (math.log(max(p, 1e-300)) for p in (stored[name], due[name], due["p_value"]))
        return abs(found - wanted) <= share * (1 - 2 * raw)
    if name.endswith(("low", "high")):
        stem = name.removesuffix("low").removesuffix("high")
        bounds = [stored[name], due[name], due[f"{stem}low"], due[f"{stem}high"]]
        if stem.removesuffix("_") in LEVELS:  # these are percentiles of a ratio, whose tail is very long
            bounds, share = list(map(math.asinh, bounds)), _LONG_TAIL * share
        found, wanted, low, high = bounds
        return bool(abs(found - wanted) <= share * (high - low))
    return False


def _sides(row: Mapping[str, Any], design: AuditDesign) -> tuple[bool, ...]:
    """On which side of each threshold a test falls. Its finding follows from these."""
    margin, error_rate = design.settings.margin, 1 - design.settings.confidence
    if None in (row["p_adjusted"], row["low"], row["high"]):
        return ()
    return row["p_adjusted"] < error_rate, row["low"] > -margin, row["high"] < margin
