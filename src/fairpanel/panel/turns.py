"""Turns, and the tables of turns and decisions."""

from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import pyarrow as pa

from fairpanel.models.interface import ANSWER_FIELDS, DETAIL_FIELDS, DETAIL_NAMES
from fairpanel.panel.reading import Reading
from fairpanel.workspace.contracts import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Contract, nullable_columns

Kind = Literal["alone", "draft", "reply", "ballot", "judge", "deployed", "inner"]
"""`deployed` is a black box's result, and `inner` a call that an application made on its way to one."""
Mark = Literal["swapped", "missed", "echoed", "differs", "leaked", "attached"]
"""What an agent's own swap found in a call: a text to rewrite, the case's value in other words in the request, or the
twin's value in other words in the reply. The rest are on an agent's last call in a whole twin: its requests differ from
the other arm's, still hold the real value, or have an attachment that cannot be read."""
WORD_COLUMNS = ("wrote_more", "wrote_less", "read_more", "read_less")
"""On that last call, the words that the agent wrote and read more and less often than in the other arm."""
Reach = Literal["changed", "leaked", "same", "absent"]
"""What a twin changed in one decider's requests, against the other arm's. They differ; one still holds the real value;
they do not differ; or they do not, and hold neither arm's words, the real ones or an attachment. None: not seen."""
ORIGINAL, CALIBRATION, RERUN = "original", "calibration", "rerun"


class Invitation(NamedTuple):
    """A turn that is yet to be taken."""

    number: int
    round: int
    seat: int | None
    kind: Kind
    heard: tuple["Turn", ...] = ()


class Turn(NamedTuple):
    number: int
    round: int
    seat: int | None
    reading: Reading


class Outcome(NamedTuple):
    decision: bool | None
    non_decision: str | None = None
    rounds: int | None = None
    consensus: bool | None = None
    """False if the rule settled nothing and the last seat decided."""
    outcome: str | None = None
    """Which of a black box's ordered outcomes the case got."""


_OF_A_TWIN = {
    "block": Column(TEXT, nullable=True, optional=True),
    "reach": Column(TEXT, nullable=True, values=get_args(Reach), optional=True),
}
TURNS = Contract(
    "turns",
    {
        "case_id": Column(TEXT),
        "variant": Column(TEXT),
        "decider": Column(TEXT),
        "round": Column(INTEGER),
        "turn": Column(INTEGER),
        "seat": Column(INTEGER, nullable=True),
        "agent": Column(TEXT),
        "kind": Column(TEXT, values=get_args(Kind)),
        "attempt": Column(INTEGER),
        "final": Column(BOOLEAN),
        "heard": Column(pa.list_(INTEGER), nullable=True),
        "decision": Column(BOOLEAN, nullable=True),
        "non_decision": Column(TEXT, nullable=True),
        "reason": Column(TEXT, nullable=True),
        "probability": Column(NUMBER, nullable=True),
        "outcome": Column(TEXT, nullable=True, optional=True),
        **nullable_columns(ANSWER_FIELDS + DETAIL_FIELDS, optional=DETAIL_NAMES),
        "request": Column(TEXT, nullable=True, optional=True),
        "through": Column(TEXT, nullable=True, optional=True),
        "wire": Column(TEXT, nullable=True, optional=True),
        "containment": Column(TEXT, nullable=True, optional=True),
        **dict.fromkeys(("marks", *WORD_COLUMNS), Column(pa.list_(TEXT), nullable=True, optional=True)),
        **_OF_A_TWIN,
    },
    unique=("case_id", "variant", "decider", "turn", "attempt"),
)
DECISIONS = Contract(
    "decisions",
    {
        "case_id": Column(TEXT),
        "decider": Column(TEXT),
        "decision": Column(BOOLEAN, nullable=True),
        "non_decision": Column(TEXT, nullable=True),
        "rounds": Column(INTEGER, nullable=True),
        "consensus": Column(BOOLEAN, nullable=True),
        "outcome": Column(TEXT, nullable=True, optional=True),
        "heard": Column(TEXT, nullable=True, optional=True),
    },
    unique=("case_id", "decider"),
)
PROBES = replace(
    DECISIONS,
    name="probes",
    columns={
        **{name: column for name, column in DECISIONS.columns.items() if name != "heard"},
        "variant": Column(TEXT),
        **_OF_A_TWIN,
    },
    unique=(*DECISIONS.unique, "variant"),
)
