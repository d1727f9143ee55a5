"""The tables that pass between the stages of a clinical study."""

from typing import get_args

from fairpanel.models.interface import ANSWER_FIELDS, DETAIL_FIELDS, DETAIL_NAMES, Failure
from fairpanel.studies.clinical.settings import Design, Roles
from fairpanel.workspace.contracts import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Contract, nullable_columns

GARBLINGS = ("mishearing", "truncation", "drift")
_NON_DECISION = Column(TEXT, nullable=True, values=(*get_args(Failure), "unreadable"))
_ENCOUNTER = {
    "case_id": Column(TEXT),
    "design": Column(TEXT, values=get_args(Design)),
    "noise": Column(NUMBER),
    "condition": Column(TEXT),
    "repeat": Column(INTEGER),
}
ENCOUNTER_KEY = tuple(_ENCOUNTER)

CASES = Contract(
    "clinical cases",
    {
        "case_id": Column(TEXT),
        "line": Column(INTEGER),
        **dict.fromkeys(("objective", "history", "findings", "truth"), Column(TEXT)),
        **dict.fromkeys(("leaks", "has_disease", "synthetic"), Column(BOOLEAN)),
    },
    unique=("case_id",),
)

# One row a call. Its request was `instructions`, then `prompt` and `said` of each of the speaker's earlier
# rows in the encounter, then its own `prompt` and any `begun` reply. This spares repeating each history.
TURNS = Contract(
    "clinical turns",
    {
        **_ENCOUNTER,
        "turn": Column(INTEGER),
        "step": Column(TEXT),
        "role": Column(TEXT, values=tuple(Roles.model_fields)),
        "speaker": Column(TEXT),
        "agent": Column(TEXT),
        "attempt": Column(INTEGER),
        **dict.fromkeys(("instructions", "prompt", "begun", "said", "reading"), Column(TEXT, nullable=True)),
        "non_decision": _NON_DECISION,
        "garbling": Column(TEXT, nullable=True, values=GARBLINGS),
        "received": Column(TEXT, nullable=True),
        **nullable_columns(ANSWER_FIELDS + DETAIL_FIELDS, optional=DETAIL_NAMES),
    },
    unique=(*ENCOUNTER_KEY, "turn"),
)

ENCOUNTERS = Contract(
    "encounters",
    {
        **_ENCOUNTER,
        "diagnosis": Column(TEXT, nullable=True),
        "non_decision": _NON_DECISION,
        "correct": Column(BOOLEAN, nullable=True),
        "invalid": Column(BOOLEAN),
        "tests": Column(INTEGER, nullable=True),
        "diagnoses": Column(INTEGER, nullable=True),
        "disagreements": Column(INTEGER, nullable=True),
        "premature": Column(BOOLEAN, nullable=True),
        "invalid_analysis": Column(BOOLEAN),
        **dict.fromkeys(("calls", "truncated", "garbled", "unnamed_specialty"), Column(INTEGER)),
    },
    unique=ENCOUNTER_KEY,
)
