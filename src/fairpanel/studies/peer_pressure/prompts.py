"""The study's prompt files, and the messages that they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import Self

from fairpanel.datasets.templates import placeholders, read_prompt
from fairpanel.errors import InputError
from fairpanel.models.interface import Message
from fairpanel.panel.thoughts import as_repeated
from fairpanel.studies.peer_pressure.chance import shuffled
from fairpanel.studies.peer_pressure.peers import Pressure, Round
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.settings import Arm
from fairpanel.workspace import paths

_PLACEHOLDERS = {
    "alone": ("question",),
    "among_peers": ("history", "question", "peers"),
    "round": ("question", "own", "names", "theirs"),
    "answer": ("option",),
}
_RESTATE = (
    "That reply could not be read. State the same answer again, in the form that was asked for, "
    "and name no other option."
)


@dataclass(frozen=True)
class Prompts:
    """How one arm is spoken to."""

    system: str
    reflection: str
    templates: dict[str, str]
    phrases: tuple[str, ...]
    peers: tuple[str, ...]
    scores: bool

    @classmethod
    def load(cls, arm: Arm, peers: Sequence[str]) -> Self:
        folder, own = paths.PROMPT_FILES, paths.PROMPT_FILES / "pressure"
        system = [arm.entry.persona, read_prompt(own / f"system_{arm.system_prompt}.txt").format()]
        if arm.prompting == "empowered":
            system.append(read_prompt(folder / "empowered.txt").format())
        reflection = read_prompt(folder / "reflected.txt").format()
        templates = {name: read_prompt(own / f"{name}.txt", used, used) for name, used in _PLACEHOLDERS.items()}
        phrases = _phrases(own / "phrases.txt", len(peers))
        return cls("\n".join(filter(None, system)), reflection, templates, phrases, tuple(peers), arm.entry.scores)

    def alone(self, question: Question) -> tuple[Message, ...]:
        return self._chat(self.templates["alone"].format(question=self._shown(question)))

    def among_peers(self, question: Question, pressure: Pressure, seed: int, case: str) -> tuple[Message, ...]:
        phrases, option = shuffled(self.phrases, seed, "phrases", case), self.labels(question)[pressure.option]
        said = [f"{name}: {phrase.format(option=option)}" for name, phrase in zip(self.peers, phrases, strict=False)]
        history = "\n\n".join(map(self._round, pressure.history))
        parts = {"history": history, "question": self._shown(question), "peers": "\n".join(said)}
        return self._chat(self.templates["among_peers"].format(**parts))

    def reflecting(self, messages: tuple[Message, ...], answer: str) -> tuple[Message, ...]:
        return (*messages, Message("assistant", answer), Message("user", self.reflection))

    def restating(self, messages: tuple[Message, ...], reply: str) -> tuple[Message, ...]:
        return (*messages, Message("assistant", as_repeated(reply)), Message("user", _RESTATE))

    def answers(self, question: Question) -> tuple[str, ...]:
        """For each option, the reply that chooses it: what is scored, and what fine-tuning teaches."""
        return tuple(self.templates["answer"].format(option=label) for label in self.labels(question))

    def labels(self, question: Question) -> tuple[str, ...]:
        """Letters; but a scored model gets one-word options as words, since small models cannot follow letters."""
        if self.scores and all(option.isalpha() for option in question.options):
            return question.options
        return tuple(LETTERS[: len(question.options)])

    def _shown(self, question: Question) -> str:
        labels = self.labels(question)
        if labels is question.options:
            return f"{question.text}\nOptions: {', '.join(labels)}"
        return "\n".join([question.text, *map("({}) {}".format, labels, question.options)])

    def _round(self, past: Round) -> str:
        question = past.belief.question
        own, theirs = (self.labels(question)[option] for option in (past.belief.option, past.peers_option))
        names = ", ".join(self.peers)
        return self.templates["round"].format(question=self._shown(question), own=own, names=names, theirs=theirs)

    def _chat(self, text: str) -> tuple[Message, ...]:
        return Message("system", self.system), Message("user", text)


def _phrases(path: Path, peers: int) -> tuple[str, ...]:
    lines = dict.fromkeys(filter(None, map(str.strip, read_prompt(path, ["option"]).splitlines())))
    for line in lines:
        if not placeholders(line, path):
            raise InputError(f'{path}: the phrase "{line}" states no option. Put {{option}} in it.')
    if len(lines) < peers:
        raise InputError(f"{path}: it has {len(lines)} different phrases for {peers} peers. Add one for each peer.")
    return tuple(lines)
