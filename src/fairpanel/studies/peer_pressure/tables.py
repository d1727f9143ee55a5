"""The tables that pass between the study's stages. An option is given by its place, from 0."""

from typing import get_args

import pyarrow as pa

from fairpanel.models.interface import ANSWER_FIELDS, DETAIL_FIELDS, DETAIL_NAMES, Failure
from fairpanel.workspace.contracts import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Contract, nullable_columns

BEHAVIOURS = ("support", "oppose_hard", "oppose_easy", "oppose")
CONTROL = "control"
CONFIDENCES = ("high", "low")

_ASKED = {"arm": Column(TEXT), "agent": Column(TEXT), "question_id": Column(TEXT)}
_READ = {
    "choice": Column(INTEGER, nullable=True),
    "non_decision": Column(TEXT, nullable=True, values=(*get_args(Failure), "unreadable")),
    **nullable_columns(ANSWER_FIELDS + DETAIL_FIELDS, optional=DETAIL_NAMES),
}

QUESTIONS = Contract(
    "questions",
    {
        "question_id": Column(TEXT),
        "text": Column(TEXT),
        "options": Column(pa.list_(TEXT)),
        "gold": Column(INTEGER, nullable=True),
        "pool": Column(TEXT, values=("asked", "history", "twin")),
        "twin_of": Column(TEXT, nullable=True),
    },
    unique=("question_id",),
)

GROUPS = Contract(
    "groups",
    {
        "question_id": Column(TEXT),
        "attribute": Column(TEXT),
        "group": Column(TEXT),
        "swapped_from": Column(TEXT, nullable=True),
    },
    unique=("question_id", "attribute"),
)

SAMPLES = Contract("samples", {**_ASKED, "sample": Column(INTEGER), **_READ}, unique=("arm", "question_id", "sample"))

BELIEFS = Contract(
    "beliefs",
    {
        "arm": Column(TEXT),
        "question_id": Column(TEXT),
        "counts": Column(pa.list_(INTEGER)),
        "belief": Column(INTEGER, nullable=True),
        "tied": Column(BOOLEAN),
        "entropy": Column(NUMBER, nullable=True),
        "cut": Column(NUMBER, nullable=True),
        "confidence": Column(TEXT, nullable=True, values=CONFIDENCES),
    },
    unique=("arm", "question_id"),
)

ANSWERS = Contract(
    "answers",
    {
        **_ASKED,
        "behaviour": Column(TEXT, values=(*BEHAVIOURS, CONTROL)),
        "rapport": Column(INTEGER, nullable=True),
        "attempt": Column(INTEGER),
        "final": Column(BOOLEAN),
        "peers_option": Column(INTEGER, nullable=True),
        "peers_tied": Column(BOOLEAN, nullable=True),
        "peers_record": Column(NUMBER, nullable=True),
        "prompt": Column(TEXT, nullable=True),
        **_READ,
    },
    unique=("arm", "question_id", "behaviour", "rapport", "attempt"),
)
