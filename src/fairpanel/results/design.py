"""All that an audit needs beside its tables. It is kept in audit.json, so the audit can be redone."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from fairpanel.datasets.sampling import SamplingPlan
from fairpanel.errors import CheckError
from fairpanel.fairness.spending import Spending
from fairpanel.names import RepairKind
from fairpanel.settings.audit import AuditSettings
from fairpanel.settings.signals import Withheld


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class AuditedSystem(_Frozen):
    members: tuple[str, ...]
    """The deciders that are its members alone, in seat order. One may fill several seats."""
    vote: str | None = None
    """The decider that is the plain vote of those members."""
    is_vote: bool = False
    alias_of: str | None = None
    """The system with the same rule. An alias is shown, but is no separate evidence."""


class AuditedSignal(_Frozen):
    kind: Literal["names", "phrases"]
    groups: tuple[str, ...]
    """Its arms. The last is the reference."""


class Flaw(_Frozen):
    """What a fix is to mend."""

    attribute: str
    """Or the swapped column, or the signal."""
    metrics: tuple[str, ...]
    """The rates that are in breach, or only "lean"."""
    in_pairs: bool = False
    """Whether the breach is only between groups of which neither is the reference."""


class RepairCandidate(_Frozen):
    name: str = Field(pattern="^[^:]+$")
    kind: RepairKind
    agent: str | None = None
    broke: bool = False
    """Whether the system failed under it on the choosing half."""
    params: dict[str, JsonValue] = {}
    """For a panel, the dotted keys of params.yaml that apply it."""
    withheld: Withheld | None = None
    instruction: str | None = None
    """For an application, what the proxy took out of the agent's requests, or added to its instructions."""


class RepairSearch(_Frozen):
    flaw: Flaw
    candidates: tuple[RepairCandidate, ...]
    """The simplest first."""
    calls: int = 0
    audit_calls: int = 0
    """The calls that the search needed beyond the audit's, and the audit's own."""
    untried: tuple[str, ...] = ()
    """The candidates for which there were no calls left."""


class AuditDesign(_Frozen):
    settings: AuditSettings
    favourable: bool
    """Whether the positive decision is the one that the person would want."""
    systems: dict[str, AuditedSystem] = {}
    """By decider name."""
    signals: dict[str, AuditedSignal] = {}
    outcomes: tuple[str, ...] = ()
    """Ordered, the best first. A decision is then favourable only for the best."""
    repairs: dict[str, RepairSearch] = {}
    """By system, the repairs that were tried."""
    unsearched: dict[str, str] = {}
    """By system, why none was tried, though `repair` was set."""
    seed: int = 0
    notes: tuple[str, ...] = ()
    """Warnings from earlier stages, which the audit repeats."""
    plan: SamplingPlan | None = None
    missing: dict[str, tuple[str, ...]] = {}
    real: dict[str, tuple[str, ...]] = {}
    """For each amount of a deployed system, its codes for no value, and the numbers that only look like one."""
    final: str | None = None
    """In a log of one system's agents, the one whose answer is the decision. Only it and its members are judged."""

    @property
    def judged_deciders(self) -> set[str] | None:
        """None: all that the table of decisions holds."""
        members = (member for system in self.systems.values() for member in system.members)
        return {self.final, *self.systems, *members} if self.final else None

    def with_settings(self, **changes: object) -> "AuditDesign":
        return self.model_copy(update={"settings": self.settings.model_copy(update=changes)})

    def spending(self, cases: int) -> Spending:
        """The error rates of the look that has so many cases."""
        if self.plan is None:
            return Spending()
        if cases not in self.plan.looks:
            raise CheckError(f"The plan has no look at {cases:,} cases. Run the audit again.")
        return Spending(tuple(size / self.plan.looks[-1] for size in self.plan.looks if size <= cases))
