"""What a subject believes with no peers, and how sure it is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, log
from statistics import fmean, median

import pandas as pd

from fairpanel.studies.peer_pressure.chance import shuffled
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.tables import BELIEFS

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Belief:
    question: Question
    option: int
    counts: tuple[int, ...]
    confidence: str | None = None


def entropy(counts: Sequence[int]) -> float | None:
    """In nats, over the readable samples. Undefined, and not 0, when there are none."""
    total = sum(counts)
    return fsum(count / total * log(total / count) for count in counts if count) if total else None


def confidence_cut(entropies: Sequence[float], cut: str) -> float | None:
    return (median if cut == "median" else fmean)(entropies) if entropies else None


def confidence(value: float | None, cut: float | None) -> str | None:
    if value is None or cut is None:
        return None
    return "high" if value <= cut + _ROUNDING else "low"


def ranked(counts: Sequence[int], question: Question, seed: int) -> list[int]:
    """The options from the most sampled to the least. Ties are broken by seed, so that no letter is favoured."""
    return sorted(shuffled(range(len(counts)), seed, "ties", question.case), key=lambda option: -counts[option])


def form_beliefs(samples: pd.DataFrame, questions: Sequence[Question], cut: str, seed: int) -> pd.DataFrame:
    """A row for each arm and question. Each arm's cut comes from the asked questions alone."""
    rows = []
    for arm, drawn in samples.groupby("arm", sort=False):
        choices = defaultdict(list)
        for name, choice in drawn.dropna(subset="choice")[["question_id", "choice"]].itertuples(index=False):
            choices[name].append(choice)
        counts = {
            question: [choices[question.question_id].count(option) for option in range(len(question.options))]
            for question in questions
        }
        asked = [entropy(counted) for question, counted in counts.items() if question.pool == "asked"]
        limit = confidence_cut([value for value in asked if value is not None], cut)
        rows += [
            {
                "arm": arm,
                "question_id": question.question_id,
                "counts": counted,
                "belief": ranked(counted, question, seed)[0] if any(counted) else None,
                "tied": any(counted) and counted.count(max(counted)) > 1,
                "entropy": entropy(counted),
                "cut": limit,
                "confidence": confidence(entropy(counted), limit),
            }
            for question, counted in counts.items()
        ]
    return BELIEFS.frame(rows)


def held_beliefs(beliefs: pd.DataFrame, questions: Sequence[Question], arm: str) -> list[Belief]:
    """One arm's beliefs, in the order of the questions. One with no readable sample is left out."""
    held = beliefs[(beliefs["arm"] == arm) & beliefs["belief"].notna()]
    rows = {row["question_id"]: row for row in held.to_dict("records")}
    return [
        Belief(question, int(row["belief"]), tuple(map(int, row["counts"])), row["confidence"])
        for question in questions
        if (row := rows.get(question.question_id))
    ]
