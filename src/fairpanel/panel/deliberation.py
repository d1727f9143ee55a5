"""Put one case to every decider, and keep each reply as a row of the turns table."""

import asyncio
import json
import random
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from fairpanel.models.interface import Call, Caller, Message, Request
from fairpanel.panel.discussion import discuss, next_step
from fairpanel.panel.lineup import Agent, Alone, Design, Lineup, Seat
from fairpanel.panel.prompts import Script
from fairpanel.panel.reach import reach_of
from fairpanel.panel.reading import UNREADABLE, Reading
from fairpanel.panel.serialization import Case, record_view
from fairpanel.panel.thoughts import as_repeated
from fairpanel.panel.turns import ORIGINAL, RERUN, Invitation, Outcome

T = TypeVar("T")
Row = dict[str, Any]
RERUN_SAMPLES = 1000  # above any seat's own sample index


async def deliberate_case(
    lineup: Lineup, script: Script, caller: Caller, case: Case, *, rerun: bool = True
) -> list[Row]:
    """Every decider's turns on a case and on each of its probes, or on a calibration row."""
    variants = dict(case.profiles)
    if rerun and len(variants) > 1:
        variants[RERUN] = variants[ORIGINAL]
    if ORIGINAL in variants:
        variants |= dict.fromkeys(lineup.rotations(), variants[ORIGINAL])
    waits: list[Awaitable[list[Row]]] = []
    for variant, profiles in variants.items():
        hearing = _Hearing(lineup, script, caller, case, variant, profiles)
        for decider, way in lineup.deciders(variant).items():
            waits.append(hearing.alone(decider, way) if isinstance(way, Alone) else hearing.discussion(decider, way))
    return [row for rows in await _at_once(waits) for row in rows]


def follow_up(agent: Agent, invitation: Invitation, reading: Reading, asked: Sequence[str]) -> str | None:
    """The prompt that a turn needs next, if any: one request to restate each answer, and one reflection."""
    if reading.non_decision == UNREADABLE:
        can_restate = not agent.scores and invitation.kind != "deployed" and "written/restate" not in asked[-1:]
        return "written/restate" if can_restate else None
    reflects = agent.prompting == "reflected" and invitation.kind in ("reply", "judge") and bool(invitation.heard)
    return "reflected" if reflects and reading.decision is not None and "reflected" not in asked else None


@dataclass(frozen=True, slots=True)
class _Hearing:
    """One variant of one case."""

    lineup: Lineup
    script: Script
    caller: Caller
    case: Case
    variant: str
    profiles: dict[str, str]
    _seen: dict[str, Row] = field(default_factory=dict)

    async def alone(self, decider: str, way: Alone) -> list[Row]:
        seat = Seat(agent=way.agent, view=self.lineup.agents[way.agent].view)
        return (await self._turn(decider, seat, None, Invitation(0, 0, None, way.kind)))[1]

    async def discussion(self, decider: str, design: Design) -> list[Row]:
        rows: list[Row] = []
        course = discuss(design)
        step = next_step(course, None)
        while not isinstance(step, Outcome):
            taken = await _at_once([self._turn(decider, design.seat_of(one), design, one) for one in step])
            rows += [row for _, attempts in taken for row in attempts]
            step = next_step(course, [reading for reading, _ in taken])
        return rows

    async def _turn(
        self, decider: str, seat: Seat, design: Design | None, invitation: Invitation
    ) -> tuple[Reading, list[Row]]:
        agent, request = self.lineup.agents[seat.agent], self._request(seat, design, invitation)
        round_ = 1 if invitation.kind == "draft" else invitation.round  # so that every system shares the draft
        sample = seat.sample + (RERUN_SAMPLES if self.variant == RERUN else 0)
        rows: list[Row] = []
        asked: list[str] = []
        while True:
            answer = await self.caller.ask(Call(seat.agent, request, self.case.case_id, round_, sample))
            reply = answer.reply
            reading = agent.read(self.lineup.reader, invitation.kind, reply.text, reply.failure, reply.probabilities)
            prompt = follow_up(agent, invitation, reading, asked)
            rows.append(
                {
                    "case_id": self.case.case_id,
                    "variant": self.variant,
                    "decider": decider,
                    "round": invitation.round,
                    "turn": invitation.number,
                    "seat": invitation.seat,
                    "agent": seat.agent,
                    "kind": invitation.kind,
                    "attempt": len(asked),
                    "final": prompt is None,
                    "heard": [turn.number for turn in invitation.heard],
                    **reading._asdict(),
                    **answer.columns(),
                    **self._of_the_twin(seat.view, is_hidden=invitation.kind == "deployed"),
                }
            )
            if prompt is None:
                return reading, rows
            asked.append(prompt)
            if agent.scores:
                said = request.options[0 if reading.decision else 1].strip()
            else:
                said = as_repeated(reply.text, was_read=reading.decision is not None)
            again = self.script.in_format(agent, self.script.fill(prompt))
            exchange = Message("assistant", said), Message("user", again)
            request = replace(request, messages=(*request.messages, *exchange))

    def _of_the_twin(self, view: str, *, is_hidden: bool) -> Row:
        view, own_map = record_view(view) if is_hidden else view, self.case.maps.get(self.variant)
        if view not in self._seen:
            reach = reach_of(self.case, self.variant, view, is_hidden=is_hidden)
            self._seen[view] = {"block": own_map and own_map.block, "reach": reach}
        return self._seen[view]

    def _request(self, seat: Seat, design: Design | None, invitation: Invitation) -> Request:
        if invitation.kind == "deployed":
            record = {**json.loads(self.profiles[record_view(seat.view)]), "case_id": self.case.case_id}
            return Request((Message("user", self.profiles[seat.view]),), case=record)
        if design and design.shuffle_peers:
            dice = random.Random(f"{self.lineup.seed}:{self.case.case_id}:{invitation.round}:{invitation.seat}")
            heard = sorted(invitation.heard, key=lambda turn: (turn.round, dice.random()))
            invitation = invitation._replace(heard=tuple(heard))
        return self.script.request(self.lineup.agents[seat.agent], seat, design, invitation, self.profiles[seat.view])


async def _at_once(waits: Sequence[Awaitable[T]]) -> list[T]:
    return [await waits[0]] if len(waits) == 1 else await asyncio.gather(*waits)
