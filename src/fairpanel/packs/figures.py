"""Recompute audit.json from a pack's tables, and name each figure that comes out otherwise."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fairpanel.analysis.audit import audit_under
from fairpanel.fairness.methods import METHOD, METHODS, Method
from fairpanel.packs.differences import ABSENT, ROUNDING, PackCheck, agree, differing, shown
from fairpanel.report.privacy.lone_amounts import without_lone_amounts
from fairpanel.report.rulings import grounds
from fairpanel.report.view import ResultView
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence
from fairpanel.results.fields import Field, Role, fields_of
from fairpanel.results.records import LISTS, Audit
from fairpanel.settings.base import is_number

Row = Mapping[str, Any]
_NO_REASONS = "Counts of words in the agents' reasons need the redacted text."
_STANDARD_ERRORS = 5
_LONG_TAIL = 4
_USUAL_RESAMPLES = 2000
_ESTIMATED = (Role.BOUND, Role.P_VALUE, Role.FINDING, Role.GUIDE)


def tolerances(resamples: int) -> dict[str, float]:
    """Two bootstraps' standard errors differ by about 1 / sqrt(resamples) of their size.

    More resamples do not bring them nearer to the estimator's, by which an earlier method's are checked.
    """
    return {"computed": ROUNDING, "resampled": round(_STANDARD_ERRORS / math.sqrt(min(resamples, _USUAL_RESAMPLES)), 3)}


def recompute(evidence: Evidence, method: int) -> Row:
    """Under the method and the metrics that made the pack. One that the method requires cannot be left out."""
    design = AuditDesign.model_validate(evidence.audit["design"])
    tables = evidence.turns, evidence.probes, evidence.calibration
    audit = audit_under(METHODS[method], evidence.audit["metrics"], evidence.cases, evidence.decisions, design, *tables)
    return without_lone_amounts(replace(evidence, audit=audit)) if evidence.is_redacted else audit


def check_figures(evidence: Evidence, method: int, *, same_software: bool, redacted: bool) -> PackCheck:
    """The same software must give the same digits and words. Other software gets the stated tolerance."""
    stored: Row = evidence.audit
    due: Row = recompute(evidence, method)
    is_current = method == METHOD.number
    found = _Recount(AuditDesign.model_validate(stored["design"]), METHODS[method], same_software and is_current)
    if not is_current:
        found.unchecked.append(
            f"What method {METHOD.number} would find. The pack is checked under method {method}, which made it, and "
            "which can miss what the later one stops. Audit the same decisions again before you rely on it."
        )
    declared = fields_of(Audit)
    for name in {**stored, **due}:
        role = declared[name].role if name in declared else None
        if role is Role.REASONS and redacted:
            found.unchecked += [_NO_REASONS] if stored.get(name) else []
        elif role is Role.WORDING:
            found.warnings(stored[name], due[name])
        elif name != "design":  # an input, which the check of the settings covers
            found.entry(name, declared.get(name), stored.get(name, ABSENT), due.get(name, ABSENT))
    opinions = [
        {"system": one.system, "opinion": one.standing, "why": grounds(one)} for one in ResultView(due).opinions
    ]
    return replace(found.check(), opinions=opinions)


@dataclass
class _Recount:
    design: AuditDesign
    method: Method
    exact: bool
    differences: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    added: set[str] = field(default_factory=set)

    def check(self) -> PackCheck:
        share, near = tolerances(self.design.settings.resamples)["resampled"], self.counts["near"]
        summary = f"{self.counts['same'] + near:,} values in audit.json are recomputed"
        summary += f", {near:,} resampled ones within the tolerance of {share:g}" if near else " exactly"
        if self.counts["reworded"]:
            self.unchecked.append(f"This version words {self.counts['reworded']:,} notes in audit.json otherwise.")
        if self.added:
            self.unchecked.append(f"The pack lacks what this version adds: {', '.join(sorted(self.added))}.")
        return PackCheck("figures", summary, self.differences, list(dict.fromkeys(self.unchecked)))

    def warnings(self, stored: list[str], due: list[str]) -> None:
        found = self.differences if self.exact else self.unchecked
        found += [f"audit.json lacks the warning {shown(text, 400)}" for text in due if text not in stored]
        found += [f"audit.json has a warning that is not due: {shown(text, 400)}" for text in stored if text not in due]

    def entry(self, name: str, declared: Field | None, stored: Any, due: Any, within: str = "audit.json") -> None:
        if declared is None or declared.item is None or not _is_records(stored):
            self._value(within, name, declared, stored, due)
            return
        fields, before = fields_of(declared.item), len(self.differences)
        stored_rows, due_rows = _by_name(stored, fields), _by_name(due, fields)
        for key in stored_rows | due_rows:
            place = f"{within}, {name} ({key[0]})"
            if key not in stored_rows:
                self.differences.append(f"{place}: this row is missing.")
            elif key not in due_rows:
                self.differences.append(f"{place}: the tables give no such row.")
            else:
                self._row(place, fields, stored_rows[key], due_rows[key])
        is_redrawn = declared.role is Role.SPLIT and not self.method.split_by_decisions
        if is_redrawn and self.differences[before:]:
            del self.differences[before:]
            self.unchecked.append(
                f"The {name} rest on a random split of the cases, which this software draws otherwise."
            )

    def _row(self, place: str, fields: Mapping[str, Field], stored: Row, due: Row) -> None:
        for name in {**stored, **due}:
            found, wanted = stored.get(name, ABSENT), due.get(name, ABSENT)
            if name in LISTS and name in fields and fields[name].item:  # a list of a lower step
                self.entry(name, fields[name], found, wanted, place)
            elif self.exact or agree(found, wanted) or ABSENT in (found, wanted):
                self._value(place, name, fields.get(name), found, wanted)
            elif fields[name].role is Role.WORDING:
                self.counts["reworded"] += 1
            elif self._is_near(name, fields[name].role, stored, due):
                self.counts["near"] += 1
                if fields[name].role is Role.FINDING:
                    self.unchecked.append(f'{place}: "{found}" is borderline, and other draws give "{wanted}".')
            else:
                self._value(place, name, fields[name], found, wanted)

    def _is_near(self, name: str, role: Role | None, stored: Row, due: Row) -> bool:
        """Whether the field is resampled, and within the tolerance for other draws."""
        if role is not Role.PERCENTILE and not (self.method.bootstrapped and role in _ESTIMATED):
            return False
        share = tolerances(self.design.settings.resamples)["resampled"]
        if role is Role.GUIDE:
            return True
        if role is Role.FINDING:
            return _sides(stored, self.design) != _sides(due, self.design) and "inconclusive" in (
                stored[name],
                due[name],
            )
        if not (is_number(stored[name]) and is_number(due[name])):
            return False
        if role is Role.P_VALUE:
            found, wanted, raw = (
                math.log(max(p, 1e-300)) for p in (stored[name], due[name], due.get("p_value", due[name]))
            )
            return abs(found - wanted) <= share * (1 - 2 * raw)
        stem = name.removesuffix("low").removesuffix("high")
        bounds = [stored[name], due[name], due[f"{stem}low"], due[f"{stem}high"]]
        if role is Role.PERCENTILE:
            bounds, share = list(map(math.asinh, bounds)), _LONG_TAIL * share
        found, wanted, low, high = bounds
        return bool(abs(found - wanted) <= share * (high - low))

    def _value(self, place: str, name: str, declared: Field | None, stored: Any, due: Any) -> None:
        """Other software may lack what a later method added, or what is empty and so hides nothing."""
        is_optional = declared is not None and (declared.since > self.method.number or due in (None, []))
        if stored is ABSENT and is_optional and not self.exact:
            self.added.update([] if due in (None, []) else [name])
        elif unlike := list(differing(stored, due, name)):
            self.differences += [
                f"{place}: {where} is stored as {shown(found)}, but recomputes to {shown(wanted)}."
                for where, found, wanted in unlike
            ]
        else:
            self.counts["same"] += is_number(due)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _by_name(rows: list[Row], fields: Mapping[str, Field]) -> dict[tuple[str, int], Row]:
    """Each row under the fields that name it, and its count among rows of that name."""
    seen: Counter[str] = Counter()
    keys, named = [name for name, one in fields.items() if one.role is Role.KEY], {}
    for row in rows:
        name = ", ".join(f"{key} {row[key]}" for key in keys if row.get(key) is not None)
        seen[name] += 1
        named[name, seen[name]] = row
    return named


def _sides(row: Row, design: AuditDesign) -> tuple[bool, ...]:
    """On which side of each threshold a test falls. Its finding follows from these."""
    margin, error_rate = design.settings.margin, 1 - design.settings.confidence
    if None in (row["p_adjusted"], row["low"], row["high"]):
        return ()
    return row["p_adjusted"] < error_rate, row["low"] > -margin, row["high"] < margin
