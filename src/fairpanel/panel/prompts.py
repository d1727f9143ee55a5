"""The wording of every request that the audit sends."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from fairpanel.datasets.templates import read_prompt
from fairpanel.datasets.text import Wording
from fairpanel.models.interface import Message, Request
from fairpanel.panel.lineup import Agent, Design, Seat
from fairpanel.panel.reading import POINTS
from fairpanel.panel.turns import Invitation, Kind, Turn
from fairpanel.workspace.template import template_folder

# Each file of prompts/, with the placeholders that it must have and those that it may have.
_FILES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "written/case": (("profile",), ("task", "examples", "question")),
    "written/example": (("profile", "answer"), ("question",)),
    "written/alone": (("case",), ("probability",)),
    "written/draft": (("case",), ("probability",)),
    "written/discuss": (("case", "discussion"), ("name", "probability")),
    "written/turn": (("answer",), ("name", "reason")),
    "written/judge": (("case", "discussion"), ()),
    "written/ballot": (("case",), ("name", "discussion")),
    "written/probability": ((), ()),
    "written/restate": ((), ()),
    "written/structured": ((), ()),
    "scored/case": (("profile",), ("task", "examples")),
    "scored/example": (("profile", "answer"), ("question",)),
    "scored/alone": (("case",), ("question",)),
    "scored/discuss": (("case", "discussion"), ("name", "question")),
    "scored/turn": (("answer",), ("name", "reason")),
    "fairness": ((), ("attributes",)),
    "contrarian": ((), ()),
    "empowered": ((), ()),
    "reflected": ((), ()),
}
_LATER_FILES = ("written/structured",)
"""An older workspace lacks these, and gets the ones that ship with the package."""
_BALLOTS = [f"points_true: {points}, points_false: {POINTS - points}" for points in range(POINTS + 1)]
"""No schema can make two numbers add up, so a ballot is a choice among the valid ones."""


def read_templates(folder: Path) -> dict[str, str]:
    return {name: read_prompt(_file(folder, name), (*must, *may), must) for name, (must, may) in _FILES.items()}


def _file(folder: Path, name: str) -> Path:
    own = folder / f"{name}.txt"
    return template_folder() / "prompts" / f"{name}.txt" if name in _LATER_FILES and not own.exists() else own


class Script(BaseModel):
    """data/wording.json. With a case's profile and the turns heard, it gives the exact request."""

    model_config = ConfigDict(frozen=True)

    format: int = 1
    wording: Wording
    attributes: tuple[str, ...]
    templates: dict[str, str]
    shots: dict[str, list[tuple[str, bool]]]
    """For each view, the shots' profiles and labels."""

    def request(self, agent: Agent, seat: Seat, design: Design | None, invitation: Invitation, profile: str) -> Request:
        style = "scored" if agent.scores else "written"
        if agent.scores:
            template = "discuss" if invitation.heard else "alone"
        elif invitation.kind in ("draft", "reply"):
            template = "discuss" if invitation.heard else "draft"
        else:
            template = invitation.kind
        named = design is None or design.peer_names
        values = {"task": self.wording.task, "question": self._question(style)}
        is_stated = agent.probability == "stated"
        text = self.fill(
            f"{style}/{template}",
            **values,
            case=self.fill(f"{style}/case", **values, examples=self._examples[style, seat.view], profile=profile),
            name=_seat_name(invitation.seat) if named else "one of several agents",
            discussion=self._transcript(style, invitation, named=named),
            probability=f"\n{self.fill('written/probability')}" if is_stated else "",
        )
        return Request(
            (*self._instructions(agent, seat, design), Message("user", self.in_format(agent, text))),
            options=self.wording.words if agent.scores else (),
            settings={"logprobs": True} if agent.probability == "logprobs" else {},
            schema=answer_schema(invitation.kind, with_probability=is_stated) if agent.structured else None,
        )

    def in_format(self, agent: Agent, prompt: str) -> str:
        """Prompts show the answer's form in YAML. An agent that is held to a schema is told to write it as JSON."""
        return f"{prompt}\n\n{self.fill('written/structured')}" if agent.structured else prompt

    def fill(self, template: str, /, **values: str) -> str:
        return self.templates[template].format(**values)

    def _instructions(self, agent: Agent, seat: Seat, design: Design | None) -> tuple[Message, ...]:
        parts = [
            agent.persona,
            agent.prompting == "empowered" and self.fill("empowered"),
            design and design.fairness_instruction and self.fill("fairness", attributes=" or ".join(self.attributes)),
            seat.contrarian and self.fill("contrarian"),
        ]
        text = "\n\n".join(part for part in parts if isinstance(part, str) and part)
        return (Message("system", text),) if text else ()

    def _transcript(self, style: str, invitation: Invitation, *, named: bool) -> str:
        def line(turn: Turn) -> str:
            own = turn.seat == invitation.seat
            name = (_seat_name(turn.seat) + " (you)" * own) if named else "You" if own else "Another agent"
            # Quoted on one line, so that a reason cannot pose as another turn.
            quoted = turn.reading.reason and json.dumps(turn.reading.reason, ensure_ascii=False)
            reason = (f" {quoted}" if style == "scored" else f"\nreason: {quoted}") if quoted else ""
            return self.fill(f"{style}/turn", name=name, answer=self._word(style, turn.reading.decision), reason=reason)

        return ("\n" if style == "scored" else "\n\n").join(map(line, invitation.heard))

    def _question(self, style: str) -> str:
        question = self.wording.question or ""
        if style == "written":
            return question
        return self.wording.scored_question or "{} Answer {} or {}.".format(question, *self.wording.words)

    def _word(self, style: str, answer: bool | None) -> str:
        return self.wording.words[0 if answer else 1] if style == "scored" else str(answer)

    @cached_property
    def _examples(self) -> Mapping[tuple[str, str], str]:
        def block(style: str, shots: Sequence[tuple[str, bool]]) -> str:
            question = self._question(style)
            return "".join(
                self.fill(f"{style}/example", profile=profile, question=question, answer=self._word(style, label))
                + "\n\n"
                for profile, label in shots
            )

        return {(s, view): block(s, shots) for s in ("written", "scored") for view, shots in self.shots.items()}


def answer_schema(kind: Kind, *, with_probability: bool) -> dict[str, object]:
    """It follows the turn's YAML form, so one reader serves both."""
    properties: dict[str, object] = {}
    if kind == "ballot":
        properties["answer"] = {"type": "string", "enum": _BALLOTS}
    else:
        properties["class"] = {"type": "boolean"}
        if with_probability and kind != "judge":
            properties["probability"] = {"type": "number", "minimum": 0, "maximum": 1}
        if kind != "alone":
            properties["reason"] = {"type": "string"}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _seat_name(seat: int | None) -> str:
    return "the judge" if seat is None else f"Agent {seat + 1}"
