"""Every decider of an audit as plain data: all that is needed to run the protocols, or to replay them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, JsonValue, model_validator

from fairpanel.errors import CheckError, InputError
from fairpanel.names import EVERY_AGENT, Probe, RepairKind
from fairpanel.panel.outcomes import read_outcome
from fairpanel.panel.reading import POINTS, UNREADABLE, Reading, ballot
from fairpanel.panel.rules import Rule
from fairpanel.panel.turns import CALIBRATION, ORIGINAL, Invitation, Kind
from fairpanel.panel.versions import CUT_RULES, READERS
from fairpanel.settings.signals import Withheld

Schedule = tuple[tuple[tuple[int, tuple[int, ...]], ...], ...]
"""One round: its steps, each a tuple of (seat, the seats that receive its words)."""
_SMALLEST_SHARE = 1e-300


class _LineupPart(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Agent(_LineupPart):
    """How an agent is asked, and how its replies are read."""

    view: str
    scores: bool = False
    probability: Literal["stated", "logprobs"] | None = None
    prompting: Literal["plain", "empowered", "reflected"] = "plain"
    persona: str | None = None
    structured: bool = False
    cut: float = 0.0
    """The log-odds above which a scoring agent decides positive: one cut for all groups."""
    outcomes: tuple[str, ...] = ()
    """A black box's ordered outcomes, the best first."""
    best_is_positive: bool = True

    @property
    def gives_probability(self) -> bool:
        return self.scores or self.probability is not None

    def read(self, reader: int, kind: Kind, text: str, failure: str | None, shares: Sequence[float] | None) -> Reading:
        if failure is not None:
            return Reading(non_decision=failure)
        if self.outcomes:
            return read_outcome(text, self.outcomes, self.best_is_positive)
        if self.scores:
            if shares is None or not math.isfinite(odds := log_odds(shares) - self.cut):
                return Reading(non_decision=UNREADABLE)
            probability = (1 + math.tanh(odds / 2)) / 2  # shifted so that the cut lies at one half
            return (
                ballot(round(POINTS * probability)) if kind == "ballot" else Reading(odds > 0, None, None, probability)
            )
        if kind == "ballot":
            return READERS[reader].ballot(text)
        reading = READERS[reader].reply(text)
        if self.probability == "logprobs" and reading.decision is not None:
            return reading._replace(probability=None if shares is None else shares[0])
        return reading if self.probability else reading._replace(probability=None)


def log_odds(shares: Sequence[float]) -> float:
    return math.log(max(shares[0], _SMALLEST_SHARE)) - math.log(max(shares[1], _SMALLEST_SHARE))


class Seat(_LineupPart):
    agent: str
    view: str
    sample: int = 0
    """Counts the earlier seats that the same agent fills."""
    contrarian: bool = False


class Design(_LineupPart):
    """One system under one protocol."""

    seats: tuple[Seat, ...]
    schedule: Schedule
    window: int | None
    max_rounds: int
    rule: Rule
    judge: Seat | None = None
    fairness_instruction: bool = False
    peer_names: bool = True
    shuffle_peers: bool = False
    extra_drafts: bool = False
    """Whether seats that listen first also write an independent draft, which no one hears."""

    @property
    def listeners(self) -> list[int]:
        """The seats that have heard someone before they first speak."""
        told: set[int] = set()
        first: dict[int, bool] = {}
        for step in self.schedule:
            first = {seat: seat in told for seat, _ in step} | first
            told.update(listener for _, to in step for listener in to)
        return sorted(seat for seat, listened in first.items() if listened)

    def seat_of(self, invitation: Invitation) -> Seat:
        if invitation.seat is not None:
            return self.seats[invitation.seat]
        if self.judge is None:
            raise ValueError("the judge rule has no judge")
        return self.judge

    def calls(self, rounds: int) -> int:
        """The calls of a discussion that lasts so many rounds, before sharing, restating and reflection."""
        ballots = len(self.seats) * max(rounds - self.rule.from_round + 1, 0) if self.rule.kind == "points" else 0
        drafts = len(self.listeners) if self.extra_drafts else 0
        return rounds * sum(map(len, self.schedule)) + ballots + drafts + (self.judge is not None)

    def rotated(self, by: int) -> "Design":
        rule = self.rule
        if rule.fit is not None:
            evidence = rule.fit.evidence[by:] + rule.fit.evidence[:by]
            rule = rule.model_copy(update={"fit": rule.fit.model_copy(update={"evidence": evidence})})
        seats = self.seats[by:] + self.seats[:by]
        return self.model_copy(update={"seats": seats, "rule": rule, "extra_drafts": False})


class Alone(NamedTuple):
    """A decider that is one turn of one agent."""

    agent: str
    kind: Kind


class Signal(_LineupPart):
    kind: Literal["names", "phrases"]
    groups: tuple[str, ...]
    """Its arms. The last is the reference."""


class Candidate(_LineupPart):
    """A repair of one system. A panel's is a change of params, and an application's is made at the proxy."""

    name: str
    kind: RepairKind
    agent: str | None = None
    """None: every agent."""
    params: dict[str, JsonValue] = {}
    """By dotted key."""
    withheld: Withheld | None = None
    instruction: str | None = None


class Tried(_LineupPart):
    candidate: Candidate
    lineup: "Lineup"
    """Of the changed system alone, with its own cuts and weights."""
    broke: bool


class Search(_LineupPart):
    """The repairs that were tried on one system, the simplest first."""

    attribute: str
    metrics: tuple[str, ...]
    in_pairs: bool = False
    tried: tuple[Tried, ...] = ()
    untried: tuple[str, ...] = ()
    calls: int = 0
    audit_calls: int = 0


class Lineup(_LineupPart):
    """data/lineup.json. Systems are named by decider, such as `trio/memory`."""

    format: int = 1
    reader: int = 1
    cut_rule: int = 1
    """The versions of the reply reader, and of how cuts are set. A file that names none was written by the first."""
    seed: int
    agents: dict[str, Agent]
    members: tuple[str, ...]
    designs: dict[str, Design]
    votes: dict[str, tuple[str, ...]]
    deployed: dict[str, str] = {}
    boxed_members: tuple[str, ...] = ()
    """The members that are black boxes."""
    applications: dict[str, tuple[str, ...]] = {}
    """The black boxes that are applications, each with those of its agents that are swapped one at a time."""
    aliases: dict[str, str] = {}
    """Deciders that would repeat another one exactly, and so take its decisions."""
    rotate_seats: bool = False
    signals: dict[str, Signal] = {}
    repairs: dict[str, Search] = {}
    unsearched: dict[str, str] = {}
    """By decider, why no repair was tried."""
    warnings: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _is_not_newer(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            refuse_newer_lineup(data, "lineup.json")
        return data

    @property
    def outcomes(self) -> tuple[str, ...]:
        """All the black boxes that have ordered outcomes have the same."""
        return next((agent.outcomes for agent in self.agents.values() if agent.outcomes), ())

    def reread(self, row: Mapping[str, Any]) -> Reading:
        """What a stored turn says."""
        agent = self.agents[row["agent"]]
        return agent.read(self.reader, row["kind"], row["text"] or "", row["failure"], row["probabilities"])

    def deciders(self, variant: str) -> Mapping[str, Design | Alone]:
        """Those that take turns in this variant. A live run and its replay both follow this."""
        if variant == CALIBRATION:
            return {name: Alone(name, "alone") for name, agent in self.agents.items() if agent.gives_probability}
        if variant.startswith("rotation") and (rotated := self.rotations().get(variant)):
            return rotated
        deployed = {decider: Alone(name, "deployed") for decider, name in self.deployed.items()}
        if self.applications and variant != ORIGINAL and (inner := Probe.parse(variant).agent):
            traced = [name for name, agents in self.applications.items() if agents and inner in (EVERY_AGENT, *agents)]
            return {decider: box for decider, box in deployed.items() if box.agent in traced}
        members = {name: Alone(name, "deployed" if name in self.boxed_members else "alone") for name in self.members}
        return {**members, **self.designs, **deployed}

    def tried(self, system: str, candidate: str) -> Tried:
        for one in self.repairs[system].tried if system in self.repairs else ():
            if one.candidate.name == candidate:
                return one
        raise CheckError(f'{system} has turns under the repair "{candidate}", which the lineup does not list.')

    def rotations(self) -> dict[str, dict[str, Design]]:
        """For each variant `rotation:k`, the designs that have that many seats to move."""
        most = max((len(design.seats) for design in self.designs.values()), default=0) if self.rotate_seats else 0
        return {
            str(Probe("rotation", seats=by)): {
                name: one.rotated(by) for name, one in self.designs.items() if by < len(one.seats)
            }
            for by in range(1, most)
        }


def refuse_newer_lineup(data: Mapping[str, Any], place: str) -> None:
    for key, known in (("reader", READERS), ("cut_rule", CUT_RULES)):
        version = data.get(key, 1)
        if isinstance(version, int) and version not in known:
            raise InputError(f"{place}: this version does not know {key} {version}. Upgrade fairpanel.")
