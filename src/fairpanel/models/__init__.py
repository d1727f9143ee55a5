"""One small interface to every model, behind a store that sends each call once."""

from fairpanel.models.caller import open_caller
from fairpanel.models.interface import ANSWER_FIELDS, Answer, Call, Caller, Message, Reply, Request
from fairpanel.models.pool import Pool, Work
from fairpanel.models.store import refill_store

__all__ = [
    "ANSWER_FIELDS",
    "Answer",
    "Call",
    "Caller",
    "Message",
    "Pool",
    "Reply",
    "Request",
    "Work",
    "open_caller",
    "refill_store",
]
