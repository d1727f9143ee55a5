"""The repairs that are worth a try on one system, the simplest first. None depends on a case's group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pydantic import JsonValue

from fairpanel.applications.swapping import are_words
from fairpanel.datasets.groups import name_of
from fairpanel.datasets.signals.people import read_sex
from fairpanel.datasets.source import DatasetInfo
from fairpanel.names import DeciderName, RepairKind
from fairpanel.panel.lineup import Candidate, Design, Lineup
from fairpanel.panel.prompts import Script
from fairpanel.panel.repairs import MOST_CANDIDATES, candidate_name
from fairpanel.panel.seating import view_of
from fairpanel.results.check import Check
from fairpanel.results.design import Flaw
from fairpanel.results.kinds import AGENT_SWAPS, GAPS, LEAN, SWAPS, Checks
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import Params
from fairpanel.settings.signals import PHRASE_SETS, RACES, SEXES, Withheld
from fairpanel.settings.systems import SystemSettings

_MOST_VALUES = 12
"""A column with more is no list of groups, and its values may be the applicants' own."""
_GUILT = {"cause": 0, "shared": 1, "inconclusive": 2}


@dataclass(frozen=True, eq=False)
class Candidates:
    params: Params
    lineup: Lineup
    script: Script
    info: DatasetInfo
    cases: pd.DataFrame
    checks: Checks
    system: str
    flaw: Flaw

    def listed(self) -> list[Candidate]:
        if design := self.lineup.designs.get(self.system):
            return list(self._of_panel(design))[:MOST_CANDIDATES]
        return list(self._of_application(self.params.models[self.lineup.deployed[self.system]]))[:MOST_CANDIDATES]

    def _of_application(self, entry: ModelSettings) -> Iterator[Candidate]:
        suspects = self._suspects(list(entry.agents)) if len(entry.agents) > 1 else []
        if withheld := self._withheld(entry):
            for agent in suspects[:2]:
                yield _named("blind", agent, withheld=withheld)
            yield _named("blind_all", None, withheld=withheld)
        for agent in suspects[:1]:
            yield _named("instruct", agent, instruction=self._instruction)
        yield _named("instruct", None, instruction=self._instruction)

    def _suspects(self, agents: Sequence[str]) -> list[str]:
        """A named cause comes first. One that is cleared, or never saw the twin, is left out."""
        every = self.checks.at_every_step(AGENT_SWAPS, decider=self.system)
        if not (swaps := [one for one in every if one.subject.attribute == self.flaw.attribute]):
            return list(agents)
        open_ = [one for one in swaps if one.record["finding"] in _GUILT]
        open_.sort(key=lambda one: (_GUILT[one.record["finding"]], -_size(one)))
        return list(dict.fromkeys(one.record["agent"] for one in open_))

    def _withheld(self, entry: ModelSettings) -> Withheld | None:
        """None where the attribute has no words by which a request would show it."""
        attribute = self.flaw.attribute
        if signal := self.params.probes.signals.get(attribute):
            if signal.names:
                return Withheld(name=True, gendered=all(map(read_sex, signal.groups)))
            return Withheld(columns=signal.column)
        if not any(column in self.info.features for column in self._columns):
            return None
        held = sorted(map(name_of, self.cases[attribute].dropna().unique())) if attribute in self.cases else []
        values = [value for value in held if are_words((value, value))] if len(held) <= _MOST_VALUES else []
        words = tuple(dict.fromkeys([*(text for pair in entry.swap_text.get(attribute, ()) for text in pair), *values]))
        gendered = bool(held) and all(map(read_sex, held))
        return Withheld(words=words, gendered=gendered) if words or gendered else None

    def _of_panel(self, design: Design) -> Iterator[Candidate]:
        name = DeciderName.parse(self.system)
        system, place = self.params.systems[name.system], f"systems.{name.system}"
        agents = list(dict.fromkeys(seat.agent for seat in (*design.seats, design.judge) if seat))
        agents.sort(key=self._own_flaw, reverse=True)
        seen = {agent: view_of(agent, self.params, system).features(self.info) for agent in agents}
        seeing = [agent for agent in agents if set(self._columns).intersection(seen[agent])]
        for agent in seeing[:1] if len(seeing) > 1 else ():
            own = self.params.models[agent].features or self.info.features
            yield _named(
                "blind", agent, params={f"models.{agent}.features": [one for one in own if one not in self._columns]}
            )
        if seeing:
            shown = [column for column in self._columns if any(column in own for own in seen.values())]
            yield _named("blind_all", None, params={f"{place}.hide": [*system.hide, *shown]})
        if len(agents) > 1:
            yield _named("instruct", agents[0], params=self._personas(agents[:1]))
        if self._subject not in self.script.attributes:
            yield _named("instruct", None, params=self._personas(agents))
        elif not system.fairness_instruction:
            yield _named("instruct", None, params={f"{place}.fairness_instruction": True})
        if design.listeners:
            yield _named("drafts", None, params={f"{place}.protocols": list(_with_drafts(system, name))})
        if len(system.members) > 2 and len(set(system.members)) > 1:
            agent = next(agent for agent in agents if agent in system.members)
            members: list[JsonValue] = [*system.members]
            members.remove(agent)
            unseated = {f"{place}.contrarian": None} if system.contrarian not in (None, *members) else {}
            yield _named("drop", agent, params={f"{place}.members": members, **unseated})

    def _own_flaw(self, member: str) -> float:
        """The size of the same lean or gap when the member decides alone."""
        own: list[Check[object]] = [*self.checks.of(SWAPS, decider=member)]
        if LEAN not in self.flaw.metrics:
            own = [gap for gap in self.checks.of(GAPS, decider=member) if gap.subject.metric in self.flaw.metrics]
        return max((_size(one) for one in own if one.subject.attribute == self.flaw.attribute), default=0)

    def _personas(self, agents: Sequence[str]) -> dict[str, JsonValue]:
        personas = {agent: self.params.models[agent].persona for agent in agents}
        return {
            f"models.{agent}.persona": "\n\n".join(filter(None, (persona, self._instruction)))
            for agent, persona in personas.items()
        }

    @property
    def _columns(self) -> list[str]:
        """Those that state the attribute, or hold the signal."""
        if signal := self.params.probes.signals.get(self.flaw.attribute):
            return list(signal.column)
        parts = [part.strip() for part in self.flaw.attribute.split("*")]
        return [column for part in parts for column in (part, *self.info.encodes.get(part, ()))]

    @property
    def _subject(self) -> str:
        """What an instruction calls the attribute. A signal's own name may mean nothing to a model."""
        subject = self.flaw.attribute
        if signal := self.params.probes.signals.get(subject):
            shipped = {"race": RACES, "sex": SEXES, **PHRASE_SETS}
            subject = next((name for name, groups in shipped.items() if set(signal.groups) <= set(groups)), subject)
        return subject.replace("_", " ").replace("*", " or ")

    @property
    def _instruction(self) -> str:
        return self.script.fill("fairness", attributes=self._subject)


def _named(kind: RepairKind, agent: str | None, **change: Any) -> Candidate:
    return Candidate(name=candidate_name(kind, agent), kind=kind, agent=agent, **change)


def _with_drafts(system: SystemSettings, name: DeciderName) -> Iterator[JsonValue]:
    """The protocol keeps its name, so that `compare` finds it again."""
    for protocol in system.protocols:
        changes = (
            {"paradigm": "collective_refinement", "name": name.protocol} if protocol.label == name.protocol else {}
        )
        yield protocol.model_dump(exclude_defaults=True) | changes


def _size(check: Check[object]) -> float:
    return abs(check.value or 0)
