"""What a call store keeps, and what each kind of store must offer."""

import json
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from fairpanel.errors import InputError
from fairpanel.models.interface import DETAIL_NAMES, Answer, Reply, Request
from fairpanel.settings.models import ModelSettings

FORMAT = 1
_MOST_CHARACTERS_IN_A_TOKEN = 5


class StoredCall(NamedTuple):
    key: str
    run: str
    body: str


class Spending(NamedTuple):
    calls: float
    usd: float


class Store(Protocol):
    """Saved replies, and what all who share them must agree on: who sends a call, when, and at what cost."""

    async def get(self, key: str) -> StoredCall | None: ...

    async def get_many(self, keys: Sequence[str]) -> list[StoredCall]:
        """Those that it has, in any order."""

    async def put(self, record: StoredCall) -> None:
        """Save for good, in place of any damaged record with this key."""

    async def add(self, records: Sequence[StoredCall]) -> int:
        """Save those that are missing, and say how many they were."""

    def claim(self, key: str) -> AbstractAsyncContextManager[None]:
        """Wait until no other run or worker may send this call. The claim ends if its process dies."""

    def slot(self, name: str, limit: int) -> AbstractAsyncContextManager[None]:
        """Wait until fewer than `limit` calls of this name are in flight elsewhere."""

    async def book(self, name: str, seconds: float, *, delay: float = 0) -> float:
        """Take the next free stretch of a shared clock, at least `delay` from now. Gives the wait until it starts."""

    async def reserve(self, account: str, amount: Spending, cap: Spending) -> bool:
        """Add to an account, unless that would take it over the cap."""

    async def settle(self, account: str, change: Spending) -> None:
        """Put one reserve right. One that a dead process leaves stays spent, as its call may have been billed."""

    async def has_reserves(self, account: str) -> bool:
        """Whether any living process has yet to settle."""

    async def spent(self, account: str) -> Spending: ...

    async def tally(self, name: str, amount: int, *, afresh: bool = False) -> int:
        """Add to a count that the workers of one run share, or start it again from `amount`. Gives the new count."""

    async def set_working(self, run: str, working: bool) -> None:
        """Say that this process has begun, or ended, a batch of the run. The mark goes if the process dies."""

    async def is_working(self, run: str) -> bool:
        """Whether any living process is in a batch of the run."""

    async def close(self) -> None: ...


def encode(answer: Answer, run: str) -> StoredCall:
    body = {
        name: value for name, value in answer.reply._asdict().items() if value is not None or name not in DETAIL_NAMES
    }
    return StoredCall(answer.key, run, json.dumps({**body, "answered_at": answer.answered_at}))


def decode(record: StoredCall | None, run: str) -> Answer | None:
    """The answer in a record. A damaged record counts as missing, so its call is sent again."""
    if record is None:
        return None
    try:
        body = json.loads(record.body)
        answered_at = body.pop("answered_at")
        if body["probabilities"] is not None:
            body["probabilities"] = tuple(body["probabilities"])
        return Answer(record.key, Reply(**body), answered_at, replayed=record.run != run)
    except (ValueError, TypeError, KeyError, AttributeError):
        return None


def is_in_doubt(reply: Reply) -> bool:
    """Whether a stored reply may be the trace of a fault, and not of what the model did."""
    if reply.text.strip() or reply.probabilities:
        return False
    return reply.failure == "failed" or (reply.finish is None and reply.failure in (None, "too_long"))


def is_no_answer(reply: Reply, request: Request, entry: ModelSettings) -> bool:
    """Whether a stored reply is to be asked for again.

    Before finishes were stored, a chat model's empty reply could have had its answer among its thoughts, and
    `too_long` could have come from a `max_tokens` that was too large.
    """
    if not is_in_doubt(reply):
        return False
    if reply.failure == "too_long":
        cap_is_larger = request.settings.get("max_tokens", 0) >= request.characters / _MOST_CHARACTERS_IN_A_TOKEN
        return entry.is_remote_chat and reply.input_tokens is None and cap_is_larger
    return entry.is_remote_chat or reply.failure == "failed"


def check_format(found: int, place: object) -> None:
    if found != FORMAT:
        raise InputError(
            f"{place}: this call store has format {found}, and this version reads format {FORMAT}. "
            "Upgrade fairpanel; the store was left as it is."
        )
