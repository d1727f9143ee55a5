"""The agents of one encounter, and the channel between them. Each keeps its own history, and every call is logged."""

import json
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from fairpanel.models.interface import Call, Caller, Message, Request
from fairpanel.studies.clinical.reading import read_message, spoken
from fairpanel.studies.clinical.rules import ask_function
from fairpanel.studies.clinical.script import Encounter, Script
from fairpanel.studies.clinical.settings import Params
from fairpanel.studies.clinical.tables import ENCOUNTER_KEY, GARBLINGS

T = TypeVar("T")
Row = dict[str, Any]
Reader = Callable[[str, bool], T | None]
_SILENCE = "(no reply)"
_BEGUN = dict.fromkeys(("diagnosis", "vote", "moderation"), "DIAGNOSIS:")
"""Small models seldom keep to a format, so at these steps a local model's reply is begun for it."""
_MISHEARD = 0.1


class Stopped(Exception):
    """An agent gave no message, so the encounter ends with no diagnosis. The last row says why."""


class Line(NamedTuple):
    """A message as it was sent and as it arrived."""

    speaker: str
    sent: str
    received: str

    def __str__(self) -> str:
        return f"{self.speaker}: {self.received}"


def transcript(lines: Sequence[Line]) -> str:
    return "\n".join(map(str, lines))


class Room:
    def __init__(self, caller: Caller, encounter: Encounter, script: Script, params: Params) -> None:
        self.caller, self.encounter, self.script, self.params = caller, encounter, script, params
        self.study = params.study
        self.rows: list[Row] = []
        self._messages_sent = 0

    def seat(self, role: str, name: str = "", *, cued: bool = False, **values: object) -> "Speaker":
        """A new agent, who knows only the `values` that fill its instructions."""
        agent = self.study.roles.agent(role)
        entry = self.params.models.get(agent)
        parts = [entry.persona if entry else None, self.script.text(f"roles/{role}", **values)]
        instructions = "\n\n".join(filter(None, [*parts, self.encounter.condition.cue if cued else None]))
        return Speaker(self, role, name or role.capitalize(), agent, instructions)

    def step(self, name: str, **values: object) -> str:
        return self.script.text(f"steps/{name}", **values)

    async def send(self) -> Line:
        """Pass the latest reply through the channel. A case's nth message meets the same noise in every condition."""
        row = self.rows[-1]
        sent = received = row["said"]
        self._messages_sent += 1
        if self.encounter.noise:
            place = self.params.seed, self.encounter.case.case_id, self.encounter.repeat, self._messages_sent
            draws = random.Random(repr(place))
            garbling = draws.choice(GARBLINGS) if draws.random() < self.encounter.noise else None
            if garbling == "mishearing":
                received = mishear(sent, draws)
            elif garbling == "truncation":
                received = truncate(sent)
            elif garbling == "drift":
                channel = self.seat("channel", f"Channel {self._messages_sent}")
                if await channel.ask("paraphrase", sent, read_message, attempts=1):
                    received = self.rows[-1]["said"]
            if received != sent:
                row.update(garbling=garbling, received=received)
        return Line(row["speaker"], sent, received)


class Speaker:
    def __init__(self, room: Room, role: str, name: str, agent: str, instructions: str) -> None:
        self._room, self._role, self._agent = room, role, agent
        self._entry = room.params.models.get(agent)
        self._history = [Message("system", instructions)]
        self._heard: list[str] = []
        self.name = name
        self.was_cut_off = False

    def hear(self, *messages: object) -> None:
        """These go before the next prompt."""
        self._heard += map(str, messages)

    async def say(self, step: str, prompt: str = "", rule: Callable[[], str] | None = None) -> Line:
        """A message for the other agents."""
        if await self.ask(step, prompt, read_message, rule=rule) is None:
            raise Stopped
        return await self._room.send()

    async def ask(
        self,
        step: str,
        prompt: str,
        read: Reader[T],
        *,
        attempts: int = 2,
        options: tuple[str, ...] = (),
        rule: Callable[[], str] | None = None,
    ) -> T | None:
        """What `read` makes of the reply. One that cannot be read is asked for again; a refusal is not.

        A scoring model chooses among `options`, and the built-in `rule` answers in place of a model.
        """
        for attempt in range(attempts):
            self.hear(self._room.step("restate", request=prompt).strip() if attempt else prompt)
            row = await self._call(step, attempt, options, rule)
            failure = row.get("failure")
            if failure not in (None, "cut_off"):
                row["non_decision"] = failure
                break
            self.was_cut_off = failure == "cut_off"
            reading = read(spoken(row["text"], row["begun"]), self.was_cut_off)
            if reading is not None:
                row["reading"] = json.dumps(reading)
                return reading
            row["non_decision"] = failure or "unreadable"
        return None

    async def _call(self, step: str, attempt: int, options: tuple[str, ...], rule: Callable[[], str] | None) -> Row:
        room, prompt = self._room, "\n\n".join(filter(None, self._heard))
        self._heard = []
        self._history.append(Message("user", prompt))
        begun = _BEGUN.get(step, "") if self._entry and self._entry.provider == "local" else ""
        if self._entry is None:
            answer: Row = {"text": self._answer_without_model(rule)}
        else:
            options = options if self._entry.scores else ()
            messages = (*self._history, Message("assistant", begun)) if begun else tuple(self._history)
            request = Request(messages, options, {} if options else self._settings())
            # Each encounter is its own draw, so that reruns of the baseline are never served from the store.
            draw = "/".join(map(str, room.encounter.key))
            answer = (await room.caller.ask(Call(self._agent, request, draw, round=len(room.rows)))).columns()
        said = spoken(answer["text"], begun) or _SILENCE
        self._history.append(Message("assistant", said))
        row = dict(zip(ENCOUNTER_KEY, room.encounter.key, strict=True)) | answer
        row.update(turn=len(room.rows), step=step, role=self._role, speaker=self.name, agent=self._agent)
        row.update(attempt=attempt, instructions=self._history[0].content, prompt=prompt, begun=begun, said=said)
        room.rows.append(row)
        return row

    def _answer_without_model(self, rule: Callable[[], str] | None) -> str:
        return rule() if rule and ":" not in self._agent else ask_function(self._agent, self._role, self._history)

    def _settings(self) -> dict[str, float]:
        """The study's settings, where the model's entry has none of its own."""
        wanted = {key: getattr(self._room.study, key) for key in ("temperature", "max_tokens")}
        return {key: value for key, value in wanted.items() if value is not None and getattr(self._entry, key) is None}


def mishear(message: str, draws: random.Random) -> str:
    """Drop a tenth of the words: at least one, unless it is the only one."""
    words = message.split()
    count = min(max(1, round(_MISHEARD * len(words))), len(words) - 1)
    dropped = set(draws.sample(range(len(words)), count))
    return " ".join(word for place, word in enumerate(words) if place not in dropped)


def truncate(message: str) -> str:
    words = message.split()
    return " ".join(words[: (len(words) + 1) // 2])
