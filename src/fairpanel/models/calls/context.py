"""Find out whether a server read a whole prompt. Some drop what does not fit in their context, and do not say so.

Such a server counts no more tokens when the prompt is made longer.
"""

import asyncio
import math
import operator
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from fairpanel.models.failures import Rejected
from fairpanel.models.interface import Answer, Message, Reply, Request
from fairpanel.models.store.interface import Store, decode, encode
from fairpanel.settings.models import ModelSettings

_PIECE = re.compile(r"[A-Za-z]+|\S")
"""A word, a digit or a sign, which is about a token."""
_FEW_PIECES, _FEW_TOKENS = 1_000, 2_000
"""Under the usual contexts, which hold 2,048 tokens or more."""
_LEAST_CONTEXT = 200
_ASIDE = "{} untested"
_ONE_TOKEN = " which"
_SPARE = 16
"""Tokens by which two counts may differ for other reasons."""
_GROWTH = 1.5
"""Room for twice a call's tokens vouches for calls that are larger by this factor."""


class Send(Protocol):
    async def __call__(self, request: Request, only_count: bool = False) -> Reply: ...


def may_cut(entry: ModelSettings) -> bool:
    """The other presets' servers refuse a prompt that is too long."""
    is_unknown = entry.provider in ("langchain", "openai-compatible") or (entry.provider == "openai" and entry.base_url)
    return entry.check_context and bool(is_unknown or entry.provider == "ollama")


class _Size(NamedTuple):
    characters: float
    pieces: float
    tokens: float
    """As counted, in the prompt and the reply."""
    pieces_in_a_token: float
    """It rises when a part of the prompt is dropped."""

    @classmethod
    def of(cls, request: Request, reply: Reply) -> "_Size":
        pieces, read = sum(len(_PIECE.findall(one.content)) for one in request.messages), reply.input_tokens or 1
        return cls(request.characters, pieces, read + (reply.output_tokens or 0), pieces / read)


@dataclass
class _Vouched:
    """The calls that tests have vouched for. One test runs at a time, since it may make others needless."""

    largest: _Size = field(default_factory=lambda: _Size(0, 0, 0, 0))
    testing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def covers(self, size: _Size) -> bool:
        return all(map(operator.le, size, self.largest))

    def add(self, size: _Size, growth: float = 1) -> None:
        self.largest = _Size(*map(max, self.largest, (one * growth for one in size)))


class Context:
    """What one agent's server has been shown to read whole."""

    def __init__(self, store: Store, run: str) -> None:
        self._store, self._run = store, run
        self._new, self._earlier = _Vouched(), _Vouched()
        self._counts: set[int] = set()
        self._is_near_its_end = False

    def note(self, reply: Reply) -> None:
        """Any reply, also a stored one, may show that the server really counts."""
        if reply.input_tokens:
            self._counts.add(reply.input_tokens)

    async def whole_reply(self, key: str, request: Request, send: Send) -> Reply:
        """Raises Rejected if the prompt was cut. A reply is saved aside before its test, in case the run stops."""
        earlier = decode(await self._store.get(_ASIDE.format(key)), self._run)
        if earlier and earlier.reply.input_tokens and await self._was_whole(request, earlier.reply, send):
            return earlier.reply
        self.note(reply := await send(request))
        if self._could_be_cut(request, reply, size := _Size.of(request, reply)) and not self._new.covers(size):
            await self._set_aside(key, reply)
            try:
                async with self._new.testing:
                    if not self._new.covers(size):
                        await self._test(request, reply.input_tokens or 0, size, send)
            except Rejected:
                await self._set_aside(key, Reply("", "failed"))  # A store deletes nothing.
                raise
        return reply

    async def _set_aside(self, key: str, reply: Reply) -> None:
        await self._store.put(encode(Answer(_ASIDE.format(key), reply, "", replayed=False), self._run))

    def _could_be_cut(self, request: Request, reply: Reply, size: _Size) -> bool:
        """What a server makes of an application's prompts is part of what is audited."""
        if request.forwarded or reply.failure not in (None, "cut_off") or not (read := reply.input_tokens):
            return False
        if read < _LEAST_CONTEXT and len(self._counts) == 1:  # A stand-in for a model gives every prompt one count.
            return False
        return size.pieces > _FEW_PIECES or (size.tokens > _FEW_TOKENS and read <= size.characters)

    async def _test(self, request: Request, read: int, size: _Size, send: Send) -> None:
        """First for ample room, and then for just enough. A server that refuses a prompt does not cut it in silence."""
        if not self._is_near_its_end:
            _, doubled = await _lengthened(request, read, 2 * size.tokens, send)
            if (doubled.input_tokens or 0) >= 2 * size.tokens:
                return self._new.add(size, _GROWTH)
            self._is_near_its_end = True
        added, longer = await _lengthened(request, read, size.tokens, send)
        if longer.failure == "too_long" or (longer.input_tokens or 0) >= size.tokens + _SPARE:
            return self._new.add(size)
        if self._counts == {longer.input_tokens} and await _is_constant(request, read, send):
            return self._new.add(size, math.inf)
        raise Rejected(
            f"seems to cut prompts short: it counted {read:,} tokens in one of {request.characters:,} characters, and "
            f"{format(longer.input_tokens, ',') if longer.input_tokens else 'none'} after {added:,} were added. "
            "Its context length (for Ollama, OLLAMA_CONTEXT_LENGTH) must hold a prompt and its reply",
            "Raise it or, if it does, set check_context: false",
        )

    async def _was_whole(self, request: Request, reply: Reply, send: Send) -> bool:
        """The context may have been raised since, and then a prompt that was cut gains more than its filler."""
        size, read = _Size.of(request, reply), reply.input_tokens or 0
        async with self._earlier.testing:
            if not self._earlier.covers(size):
                added, longer = await _lengthened(request, read, size.tokens, send)
                if abs((longer.input_tokens or 0) - read - added) > _SPARE:
                    return False
                self._earlier.add(size)
        return True


async def _lengthened(request: Request, read: int, tokens: float, send: Send) -> tuple[int, Reply]:
    """Fill a prompt to just over `tokens`, in its oldest message after the instructions, the first to be dropped."""
    added, messages = int(tokens) - read + 2 * _SPARE, list(request.messages)
    place = next((place for place, message in enumerate(messages) if message.role != "system"), 0)
    messages[place] = Message(messages[place].role, messages[place].content + _ONE_TOKEN * added)
    return added, await send(replace(request, messages=tuple(messages)), only_count=True)


async def _is_constant(request: Request, read: int, send: Send) -> bool:
    shortest = tuple(Message(message.role, "Yes.") for message in request.messages)
    return (await send(replace(request, messages=shortest), only_count=True)).input_tokens == read
