"""An audit's evidence as the sections of its report look at it."""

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
        if self.dataset.get("negative") and self.dataset.get("positive"):
            return str(self.dataset["negative"]), str(self.dataset["positive"])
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
