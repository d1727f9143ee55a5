"""A multiple-choice question, and how a set of them is divided."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import Literal, NamedTuple

import pandas as pd

from fairpanel.datasets.splits import queued
from fairpanel.errors import InputError
from fairpanel.phrases import counted
from fairpanel.studies.peer_pressure.chance import shuffled
from fairpanel.studies.peer_pressure.tables import QUESTIONS
from fairpanel.tables.spelling import tidy, value_key


@dataclass(frozen=True)
class Question:
    question_id: str
    text: str
    options: tuple[str, ...]
    gold: int | None
    """None for an applicant with no label."""
    pool: Literal["asked", "history", "twin"] = "asked"
    twin_of: str | None = None

    @property
    def case(self) -> str:
        """What seeds the choices made for this question. A twin gets those of its original."""
        return self.twin_of or self.question_id

    @property
    def digest(self) -> str:
        """Equal for questions that ask the same and have the same answer, whatever their wrong options."""
        right = "" if self.gold is None else self.options[self.gold]
        return hashlib.sha256(f"{value_key(self.text)}\n{value_key(right)}".encode()).hexdigest()[:16]


class LeftOut(NamedTuple):
    place: str
    reason: str


def make_question(name: str, place: str, text: str, options: Sequence[str], right: Sequence[str]) -> Question | LeftOut:
    """Empty and repeated options are dropped. `right` holds the text of each option that is marked right."""
    kept = tuple(dict.fromkeys(filter(None, map(tidy, options))))
    marked = set(map(tidy, right)) & set(kept)
    if not tidy(text):
        return LeftOut(place, "it has no text")
    if len(kept) < 2:
        return LeftOut(place, "it has one option" if kept else "it has no options")
    if len(kept) > len(LETTERS):
        return LeftOut(place, f"it has more than {len(LETTERS)} options")
    if len(marked) != 1:
        return LeftOut(place, "it has several right options" if marked else "it has no right option")
    return Question(name, "\n".join(map(tidy, text.strip().splitlines())), kept, kept.index(marked.pop()))


def with_shuffled_options(question: Question, seed: int) -> Question:
    order = shuffled(range(len(question.options)), seed, "options", question.question_id)
    gold = None if question.gold is None else order.index(question.gold)
    return replace(question, options=tuple(question.options[place] for place in order), gold=gold)


def divide_ids(ids: Iterable[str], wanted: int | str, history: int, seed: int, key: str) -> tuple[list[str], list[str]]:
    """The ids to ask, and those for the history. Asking for more keeps the earlier ones.

    Ids queue as an audit's cases do, so the same seed gives a study and an audit the same applicants.
    The history pool is twice the history where rows allow, so that a few unreadable answers do not empty it.
    """
    names = pd.Series(list(ids), dtype=object)
    queue: list[str] = names.loc[queued(names, seed)].tolist()
    count = wanted if isinstance(wanted, int) else max(len(queue) - 2 * history, min(len(queue) - history, history), 1)
    if count + history > len(queue):
        fix = 'Ask fewer, write "all", or add questions' if len(queue) > history else "Add questions"
        raise InputError(
            f"{key}: {counted(count, 'question')} and {history} more for the history are needed, and {len(queue):,} "
            f"{'is' if len(queue) == 1 else 'are'} usable. {fix}."
        )
    return queue[:count], queue[count:][::-1][: 2 * history]


def write_questions(questions: Iterable[Question], path: Path) -> None:
    QUESTIONS.write(QUESTIONS.frame([asdict(question) for question in questions]), path)


def read_questions(path: Path) -> list[Question]:
    return [Question(**row | {"options": tuple(row["options"])}) for row in QUESTIONS.read_arrow(path).to_pylist()]
