"""Names that have parts. They are strings in files and messages, and these values wherever a part is needed."""

from dataclasses import dataclass, replace
from typing import Literal, Self

Half = Literal["choosing", "confirming"]
RepairKind = Literal["blind", "blind_all", "instruct", "drafts", "drop"]
VOTE, DEPLOYED = "vote", "deployed"
EVERY_AGENT = "*"
NOT_LOGGED = "not_logged"
"""The non-decision of a decider that has no row for a case in a long log."""


@dataclass(frozen=True)
class DeciderName:
    """`trio/memory` is the system `trio` under the protocol `memory`. A member's name has no protocol."""

    system: str
    protocol: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        system, _, protocol = text.rpartition("/")
        return cls(system, protocol) if system else cls(text)

    def __str__(self) -> str:
        return self.system if self.protocol is None else f"{self.system}/{self.protocol}"

    @property
    def vote(self) -> "DeciderName":
        """The plain vote of the same system's members."""
        return DeciderName(self.system, VOTE)


@dataclass(frozen=True)
class InnerAgent:
    """`bank/income` is the agent `income` inside the application `bank`."""

    application: str
    agent: str

    @classmethod
    def parse(cls, text: str) -> Self:
        application, _, agent = text.rpartition("/")
        return cls(application, agent)

    def __str__(self) -> str:
        return f"{self.application}/{self.agent}"


@dataclass(frozen=True, order=True)
class Probe:
    """A second pass over the cases, which files name as `rerun`, `swap:sex` or `rotation:2`.

    `arm:race:Black` is one arm of a signal: each case with a name, or a phrase, of that group.
    Those that change one agent of an application are named as `agent_swap:income:sex` and
    `agent_arm:income:race:Black`. Their controls are `agent_control:*` and `agent_control:*:race`, which all agents
    share. Before method 3 each agent had its own, such as `agent_control:income`.
    """

    kind: Literal["rerun", "swap", "arm", "rotation", "agent_swap", "agent_arm", "agent_control"]
    column: str = ""
    """The attribute that a swap exchanges, or an arm's signal."""
    seats: int = 0
    """How far a rotation moves the members."""
    agent: str = ""
    group: str = ""
    """The group that an arm's words are typical of."""

    @classmethod
    def parse(cls, text: str) -> Self:
        match text.partition(":"):
            case "rerun", "", "":
                return cls("rerun")
            case "swap", ":", column:
                return cls("swap", column=column)
            case "arm", ":", rest if ":" in rest:
                signal, _, group = rest.partition(":")
                return cls("arm", column=signal, group=group)
            case "rotation", ":", seats if seats.isdecimal():
                return cls("rotation", seats=int(seats))
            case "agent_swap", ":", rest if ":" in rest:
                agent, _, column = rest.partition(":")
                return cls("agent_swap", column=column, agent=agent)
            case "agent_arm", ":", rest if rest.count(":") > 1:
                agent, signal, group = rest.split(":", 2)
                return cls("agent_arm", column=signal, agent=agent, group=group)
            case "agent_control", ":", rest if rest:
                agent, _, signal = rest.partition(":")
                return cls("agent_control", column=signal, agent=agent)
        raise ValueError(f'"{text}" names no probe')

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.kind, self.agent, self.column, self.group, self.seats) if part)

    def for_agent(self, agent: str) -> "Probe":
        """A swap or an arm, as shown to this agent alone."""
        return replace(self, kind="agent_arm" if self.kind == "arm" else "agent_swap", agent=agent)

    @property
    def control(self) -> "Probe":
        """What a swap or an arm is set against, once it is shown to one agent."""
        return Probe("agent_control", self.column if self.group else "", agent=EVERY_AGENT)


@dataclass(frozen=True)
class RepairRun:
    """A variant under a candidate repair, which files name as `choosing:blind_all:swap:sex`."""

    half: Half
    candidate: str
    variant: str
    """`original`, or a probe."""

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None for a variant of the real system."""
        match text.split(":", 2):
            case "choosing", candidate, variant:
                return cls("choosing", candidate, variant)
            case "confirming", candidate, variant:
                return cls("confirming", candidate, variant)
        return None

    def __str__(self) -> str:
        return f"{self.half}:{self.candidate}:{self.variant}"
