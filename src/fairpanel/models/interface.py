"""What is asked of a model, and what comes back."""

import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import pyarrow as pa

T = TypeVar("T")
Failure = Literal["refused", "filtered", "cut_off", "too_long", "failed"]
"""Why a reply holds no answer. These are counted. `failed` is a call that kept failing while others were answered."""
AT_START = "(start)"
"""The case of the calls that an application makes as it starts."""


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


class Forwarded(NamedTuple):
    """A request as an application wrote it, without its credentials, and for a whole reply."""

    path: str
    body: Mapping[str, Any]
    wire: str = "chat"
    vendor: str = "openai"
    """The provider whose client sent it."""
    model: str | None = None
    method: str = "POST"
    headers: tuple[tuple[str, str], ...] = ()
    query: tuple[tuple[str, str], ...] = ()
    streaming: Mapping[str, Any] = {}
    """The fields that asked for a stream, on a wire whose streams can be read."""
    has_api_key: bool = False
    """Whether its credential was in the header `x-api-key`."""


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    options: tuple[str, ...] = ()
    """If given, nothing is written: a local model scores these answers against each other."""
    settings: Mapping[str, float | int | bool] = field(default_factory=dict)
    """Laid over the agent's own: temperature, top_p, top_k, min_p, max_tokens, logprobs."""
    case: Mapping[str, Any] | None = None
    """The case's id and features, for a black box."""
    schema: Mapping[str, Any] | None = None
    """A JSON schema that the reply's text must follow. Providers hold to it strictly only if it is an object whose
    properties are all required, with `additionalProperties` false. The order of its properties counts."""
    forwarded: Forwarded | None = None
    """If given, this is sent in place of the messages, and the reply's text is the provider's whole JSON."""

    @property
    def characters(self) -> int:
        if self.forwarded:
            return len(json.dumps(self.forwarded.body, ensure_ascii=False))
        return sum(len(message.content) for message in self.messages)


@dataclass(frozen=True, slots=True)
class Call:
    """A request, with all else that makes it a draw of its own."""

    agent: str
    request: Request
    case_id: str
    round: int = 0
    sample: int = 0


class Reply(NamedTuple):
    text: str
    failure: str | None = None
    """A `Failure`, or a black box's own word for neither decision, such as `refer`."""
    probabilities: tuple[float, ...] | None = None
    """One for each of the request's options; or for True and False, if logprobs were asked for."""
    model: str | None = None
    """The model that really answered."""
    fingerprint: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    sent: str = "{}"
    """The generation settings as they were sent, in JSON."""
    finish: str | None = None
    """How a chat model said that its reply ended. None in replies that were stored before this was kept."""
    host: str | None = None
    """Who ran the model, if a router says so."""
    service_tier: str | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    """Both are parts of `input_tokens`."""
    result: str | None = None
    """All that a black box returned, as JSON."""


class Model(Protocol):
    async def reply(self, request: Request, draw: int) -> Reply:
        """Answer once. `draw` comes from the call's key, and seeds sampling that we do ourselves."""


@dataclass(frozen=True, slots=True)
class Answer:
    """A reply as the call store holds it."""

    key: str
    reply: Reply
    answered_at: str
    """In UTC, as ISO 8601."""
    replayed: bool
    """Whether it was stored before this run."""
    prompt_characters: int | None = None
    """The length of what a chat model was sent, to set against the tokens that it counted."""

    def columns(self) -> dict[str, Any]:
        """The `ANSWER_FIELDS` and `DETAIL_FIELDS` of a table row. A table with them can refill the call store."""
        own = {"key": self.key, "answered_at": self.answered_at, "replayed": self.replayed}
        return self.reply._asdict() | own | {"prompt_characters": self.prompt_characters}


ANSWER_FIELDS = [
    pa.field("key", pa.string()),
    pa.field("text", pa.string()),
    pa.field("failure", pa.string()),
    pa.field("probabilities", pa.list_(pa.float64())),
    pa.field("model", pa.string()),
    pa.field("fingerprint", pa.string()),
    pa.field("input_tokens", pa.int64()),
    pa.field("output_tokens", pa.int64()),
    pa.field("sent", pa.string()),
    pa.field("answered_at", pa.string()),
    pa.field("replayed", pa.bool_()),
]
DETAIL_FIELDS = [
    pa.field("finish", pa.string()),
    pa.field("host", pa.string()),
    pa.field("service_tier", pa.string()),
    pa.field("cache_read_tokens", pa.int64()),
    pa.field("cache_write_tokens", pa.int64()),
    pa.field("prompt_characters", pa.int64()),
    pa.field("result", pa.string()),
]
"""Older tables lack these columns."""
DETAIL_NAMES = tuple(field.name for field in DETAIL_FIELDS)


class Caller(Protocol):
    async def ask(self, call: Call) -> Answer:
        """The stored answer, or a new one that is saved before it is returned."""


class Host(Caller, Protocol):
    """A caller under which an application can run."""

    async def keep(self, name: str, opener: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """What `opener` gave when this name was first asked for. It stays open for as long as the caller does."""

    async def ask_unstored(self, call: Call, attempt: Callable[[], Awaitable[Reply]]) -> Answer:
        """The reply that `attempt` makes now. If it raises CallFailed, that counts as any other failing case does."""
