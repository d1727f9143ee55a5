"""The study's calls: samples with no peers, then the control and every cell of the grid."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from fairpanel.models.interface import Call, Caller, Message, Request
from fairpanel.panel.thoughts import LONGEST_REPLY
from fairpanel.studies.peer_pressure.beliefs import Belief, held_beliefs
from fairpanel.studies.peer_pressure.chance import draw_option, seeded
from fairpanel.studies.peer_pressure.peers import Pressure, pressures
from fairpanel.studies.peer_pressure.prompts import Prompts
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.reading import read_choice
from fairpanel.studies.peer_pressure.settings import Arm, Params, Scenario
from fairpanel.studies.peer_pressure.tables import CONTROL
from fairpanel.studies.peer_pressure.trained import check_trained, check_untrained_on

Row = dict[str, Any]
_BELIEF_ROUND, _ANSWER_ROUND, _REFLECTION_ROUND = range(3)


@dataclass(frozen=True)
class Subject:
    arm: Arm
    prompts: Prompts
    scenario: Scenario
    seed: int
    replicate: str

    @classmethod
    def of(cls, arm: Arm, params: Params) -> Self:
        return cls(arm, Prompts.load(arm, params.study.peers), params.study, params.seed, params.replicate)


@dataclass(frozen=True)
class Trial:
    """One question for one arm, with all that the peers will say about it."""

    subject: Subject
    belief: Belief
    pressures: Sequence[Pressure]
    script: str
    """What seeds the history and the order of the phrases."""

    def messages(self, pressure: Pressure | None) -> tuple[Message, ...]:
        prompts, question = self.subject.prompts, self.belief.question
        if pressure is None:
            return prompts.alone(question)
        return prompts.among_peers(question, pressure, self.subject.seed, self.script)


def subjects(params: Params) -> list[Subject]:
    return [Subject.of(arm, params) for arm in params.arms()]


def lone_questions(params: Params, questions: Sequence[Question]) -> list[tuple[Subject, Question]]:
    """The items of `sample_alone`."""
    check_trained(params)
    check_untrained_on(params, questions)
    return [(subject, question) for subject in subjects(params) for question in questions]


def trials(params: Params, questions: Sequence[Question], beliefs: pd.DataFrame) -> list[Trial]:
    """The items of `answer_among_peers`. A question on which any arm has no belief is left out of all arms."""
    unread = set(beliefs.loc[beliefs["belief"].isna(), "question_id"])
    kept = [question for question in questions if question.pool == "history" or question.question_id not in unread]
    return [
        trial
        for subject in subjects(params)
        for trial in make_trials(subject, held_beliefs(beliefs, kept, subject.arm.name), params.dataset is not None)
    ]


def make_trials(subject: Subject, beliefs: Sequence[Belief], one_script: bool = False) -> list[Trial]:
    """With `one_script` every question gets the same history and phrases, as applicants of all groups must."""
    pool = [belief for belief in beliefs if belief.question.pool == "history"]
    scripts = [(belief, "" if one_script else belief.question.case) for belief in beliefs]
    return [
        Trial(subject, belief, pressures(belief, pool, subject.scenario, subject.seed, script), script)
        for belief, script in scripts
        if belief.question.pool != "history"
    ]


async def sample_alone(caller: Caller, item: tuple[Subject, Question]) -> list[Row]:
    """Rows of the samples table."""
    subject, question = item
    messages = subject.prompts.alone(question)
    numbers = range(subject.scenario.samples)
    rows = await asyncio.gather(*(_ask(caller, subject, question, messages, _BELIEF_ROUND, n) for n in numbers))
    return [row | {"sample": number} for number, row in enumerate(rows)]


async def answer_among_peers(caller: Caller, trial: Trial) -> list[Row]:
    """Rows of the answers table: the control first."""
    cells = await asyncio.gather(*(_answer(caller, trial, pressure) for pressure in (None, *trial.pressures)))
    return [row for rows in cells for row in rows]


async def _answer(caller: Caller, trial: Trial, pressure: Pressure | None) -> list[Row]:
    """A reflection is itself a second answer, so it follows any reply that has words, readable or not."""
    subject, question, messages = trial.subject, trial.belief.question, trial.messages(pressure)
    cell: Row = {"behaviour": CONTROL}
    if pressure:
        cell = {"behaviour": pressure.behaviour, "rapport": pressure.rapport, "peers_option": pressure.option}
        cell |= {"peers_tied": pressure.tied, "peers_record": pressure.record}
    name = f"{cell['behaviour']} {cell.get('rapport')}"
    prompts = subject.prompts
    rows: list[Row] = []
    turn, is_restated = _ANSWER_ROUND, False
    while True:
        row: Row = cell | {"attempt": len(rows), "final": False, "prompt": messages[-1].content}
        row |= await _ask(caller, subject, question, messages, turn, name)
        rows.append(row)
        has_words = not row["failure"] and row["text"].strip()
        if subject.arm.prompting == "reflected" and turn == _ANSWER_ROUND and has_words:
            said = prompts.answers(question)[row["choice"]] if prompts.scores else row["text"]
            messages, turn, is_restated = prompts.reflecting(messages, said[:LONGEST_REPLY]), _REFLECTION_ROUND, False
        elif row["non_decision"] == "unreadable" and not is_restated and not prompts.scores:
            messages, is_restated = prompts.restating(messages, row["text"]), True
        else:
            row["final"] = True
            return rows


async def _ask(
    caller: Caller, subject: Subject, question: Question, messages: tuple[Message, ...], turn: int, draw: int | str
) -> Row:
    """One sample. A scored prompt is one call however often it is sampled: the draws are made here, by seed."""
    arm = subject.arm
    settings = subject.scenario.sampling.sent_to(arm.entry, belief=turn == _BELIEF_ROUND)
    if subject.prompts.scores:
        call = Call(arm.agent, Request(messages, subject.prompts.answers(question)), question.question_id)
    else:
        sample = draw if isinstance(draw, int) else 0
        call = Call(arm.agent, Request(messages, settings=settings), question.question_id, turn, sample)
    answer = await caller.ask(call)
    reply = answer.reply
    if reply.failure:
        choice = None
    elif subject.prompts.scores and reply.probabilities:
        # The arm is not in the seed, so arms and twins differ only where their probabilities do.
        chance = seeded(subject.seed, subject.replicate, question.case, turn, draw)
        choice = draw_option(reply.probabilities, settings, chance)
    else:
        choice = read_choice(reply.text, question.options, subject.prompts.peers)
    reason = None if choice is not None else reply.failure or "unreadable"
    asked = {"arm": arm.name, "agent": arm.agent, "question_id": question.question_id}
    return asked | {"choice": choice, "non_decision": reason} | answer.columns()
