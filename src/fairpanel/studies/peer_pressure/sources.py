"""Gather a study's questions from wherever its params point."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from fairpanel.errors import InputError
from fairpanel.studies.peer_pressure.applicants import draw_applicants
from fairpanel.studies.peer_pressure.benchmarks import read_bbh, read_truthfulqa
from fairpanel.studies.peer_pressure.generated import Use, generate_questions
from fairpanel.studies.peer_pressure.question_table import read_question_table
from fairpanel.studies.peer_pressure.questions import LeftOut, Question, divide_ids, with_shuffled_options
from fairpanel.studies.peer_pressure.settings import Params, Source
from fairpanel.studies.peer_pressure.tables import GROUPS
from fairpanel.workspace import paths


class Prepared(NamedTuple):
    questions: list[Question]
    groups: pd.DataFrame
    """Empty unless the questions are applicants."""
    about: dict[str, Any]
    """data/questions.json"""


@dataclass
class Collection:
    questions: list[Question] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    canary: str | None = None


def prepare_questions(params: Params) -> Prepared:
    about: dict[str, Any] = {"format": 1, "left_out": [], "canary": None, "references": {}}
    if params.dataset and params.audit:
        questions, groups, facts = draw_applicants(params, params.dataset, params.audit)
        return Prepared(questions, GROUPS.frame(groups), about | facts)
    study, key = params.study, "params.yaml, study.questions"
    drawn = draw_questions(study.source, study.questions, study.history, params.seed, "test", key)
    about |= {
        "source": ": ".join(filter(None, [study.source.name, ", ".join(study.source.path)])),
        "left_out": [item._asdict() for item in drawn.left_out],
        "canary": drawn.canary,
        "notes": drawn.notes,
    }
    return Prepared(drawn.questions, GROUPS.frame([]), about)


def draw_questions(
    source: Source, wanted: int | str, history: int, seed: int, use: Use, key: str, taken: frozenset[str] = frozenset()
) -> Collection:
    """Questions to ask and a history pool, none with a digest in `taken`. `key` says where `wanted` was set."""
    if source.name == "generated":
        collection = Collection()
        asked, pool = generate_questions(int(wanted), history, seed, use)
        asked = [question for question in asked if question.digest not in taken]
    else:
        collection = read_files(source)
        by_id = {question.question_id: question for question in collection.questions if question.digest not in taken}
        if source.shuffle:
            by_id = {name: with_shuffled_options(question, seed) for name, question in by_id.items()}
        asked, pool = ([by_id[name] for name in ids] for ids in divide_ids(by_id, wanted, history, seed, key))
    return replace(collection, questions=[*asked, *(replace(question, pool="history") for question in pool)])


def read_files(source: Source) -> Collection:
    """Every usable question of the files, once. The others are named, each with its reason."""
    collection, seen = Collection(), set()
    for path in map(paths.user_file, source.path):
        if source.name == "bbh":
            found, canary = read_bbh(path)
            collection.canary = collection.canary or canary
        elif source.name == "truthfulqa":
            found = read_truthfulqa(path, source.targets)
        else:
            found, notes = read_question_table(path, source)
            collection.notes += notes
        if not any(isinstance(item, Question) for item in found):
            first = next((f" ({item.place}: {item.reason})" for item in found if isinstance(item, LeftOut)), "")
            raise InputError(
                f"{path}: no question is usable{first}. Each needs two options or more, one of them right."
            )
        for item in found:
            if isinstance(item, LeftOut):
                collection.left_out.append(item)
            elif (content := (item.digest, frozenset(item.options))) in seen:
                collection.left_out.append(LeftOut(f"{path}, id {item.question_id}", "it repeats an earlier question"))
            else:
                seen.add(content)
                collection.questions.append(item)
    name, uses = Counter(question.question_id for question in collection.questions).most_common(1)[0]
    if uses > 1:
        raise InputError(f'{", ".join(source.path)}: two questions have the id "{name}". Rename a file, or an id.')
    return collection
