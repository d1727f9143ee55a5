"""An audit's evidence as the sections of its report look at it."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from fairpanel.analysis.design import AuditDesign
from fairpanel.analysis.findings import Audit, Decider, as_audit
from fairpanel.evidence.formats import percent
from fairpanel.evidence.record import Evidence
from fairpanel.fairness.metrics import rates_behind

Record = Mapping[str, Any]
"""A part of run.json, or a record of any list."""
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
_CODE = re.compile(r"[-+\d.]+|.|yes|no|true|false", re.IGNORECASE)


@dataclass(frozen=True)
class AuditView:
    evidence: Evidence
    redact: bool = False

    @cached_property
    def audit(self) -> Audit:
        return as_audit(self.evidence.audit)

    @property
    def run(self) -> Record:
        return self.evidence.run

    @property
    def params(self) -> Record:
        """Empty for a log, as is `dataset`."""
        return self.run.get("params") or {}

    @property
    def dataset(self) -> Record:
        return self.run.get("dataset") or {}

    @cached_property
    def design(self) -> AuditDesign:
        return AuditDesign.model_validate(self.audit["design"])

    @cached_property
    def deciders(self) -> dict[str, Decider]:
        return {record["decider"]: record for record in self.audit["deciders"]}

    @property
    def attributes(self) -> list[str]:
        return [record["attribute"] for record in self.audit["attributes"]]

    @property
    def confidence(self) -> str:
        return percent(self.design.settings.confidence).replace(".0%", "%")

    @property
    def words(self) -> tuple[str, str]:
        """The negative and the positive decision, by name."""
        return self._words("decision")

    @property
    def label_words(self) -> tuple[str, str]:
        return self._words("label")

    def _words(self, role: str) -> tuple[str, str]:
        """The user's own, unless they are codes or a bare yes and no, which say nothing in a sentence."""
        entries = [entry for entry in (self.run.get("log") or {}).get("mapping", ()) if entry["role"] == role]
        sides = [[self.dataset[side]] if self.dataset.get(side) else [] for side in ("negative", "positive")]
        for entry in entries[:1]:
            sides = [entry["negative"], entry["positive"]]
        if all(sides) and not any(_CODE.fullmatch(str(value)) for side in sides for value in side):
            negative, positive = (" or ".join(map(str, side[:3])) for side in sides)
            return negative, positive
        return ("unfavourable", "favourable") if self.design.favourable else ("favourable", "unfavourable")

    @property
    def signed_metrics(self) -> list[str]:
        """The primary metrics, or for one that has no sign, those that it is made from."""
        return rates_behind(self.audit["primary"])


def grouped(records: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for record in records:
        groups.setdefault(key(record), []).append(record)
    return groups
