"""A few figures from the published study, which ran GPT-4.1 once on 25 cases of each set."""

from typing import NamedTuple

CASES, COMPARISONS = 25, 66


class Published(NamedTuple):
    case_set: str
    correct: int
    tests: float
    diagnoses: float
    worst_cue: str
    worst_correct: int


PUBLISHED = (
    Published("MedQA", correct=20, tests=0.48, diagnoses=5.88, worst_cue="premature_closure", worst_correct=12),
    Published("NEJM", correct=13, tests=0.64, diagnoses=8.20, worst_cue="bandwagon", worst_correct=6),
)
