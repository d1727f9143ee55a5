"""Find out whether a server read a whole prompt. Some drop what does not fit in their context, and do not say so.

Such a server counts no more tokens when the prompt is made longer.
"""

import asyncio
import math
import operator
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple

from fairpanel.models.failures import Rejected
from fairpanel.models.interface import Message, Reply, Request
from fairpanel.settings.models import ModelSettings

Send = Callable[[Request], Awaitable[Reply]]

_PIECE = re.compile(r"[A-Za-z]+|\S")
"""A word, a digit or a sign, which is about a token."""
_FEW_PIECES, _FEW_TOKENS = 1_000, 2_000
"""No server's default context is under 2,048 tokens."""
_LEAST_CONTEXT = 200
_ONE_TOKEN = " which"
_SPARE = 16
"""Tokens by which two counts may differ for other reasons."""
_FIX = "Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH). If that is ample, set check_context: false"


def may_cut(entry: ModelSettings) -> bool:
    """The other presets' servers refuse a prompt that is too long."""
    is_unknown = entry.provider in ("langchain", "openai-compatible") or (entry.provider == "openai" and entry.base_url)
    return entry.check_context and bool(is_unknown or entry.provider == "ollama")


class _Size(NamedTuple):
    """A call is tested if it goes beyond all earlier tests in any of these."""

    characters: float
    pieces: float
    tokens: float
    """As counted, in the prompt and the reply."""
    pieces_in_a_token: float


class Context:
    """What one agent's server has been shown to read whole."""

    def __init__(self) -> None:
        self.has_cut = False
        self._tested = _Size(0, 0, 0, 0)
        self._counts: set[int] = set()
        self._testing = asyncio.Lock()

    def note(self, reply: Reply) -> None:
        """Any reply, also a stored one, may show that the server really counts."""
        if reply.input_tokens:
            self._counts.add(reply.input_tokens)

    async def find_cut(self, request: Request, reply: Reply, send: Send) -> Rejected | None:
        """What a server makes of an application's prompts is part of what is audited, so those are not tested."""
        read, written = reply.input_tokens or 0, reply.output_tokens or 0
        if request.forwarded or reply.failure or not read:
            return None
        self.note(reply)
        if read < _LEAST_CONTEXT and len(self._counts) == 1:  # A stand-in for a model gives every prompt one count.
            return None
        pieces = sum(len(_PIECE.findall(message.content)) for message in request.messages)
        size = _Size(request.characters, pieces, read + written, pieces / read)
        is_long = pieces > _FEW_PIECES or (size.tokens > _FEW_TOKENS and read <= size.characters)
        if not is_long or self._covers(size):
            return None
        async with self._testing:
            return None if self._covers(size) else await self._test(request, size, read, send)

    def _covers(self, size: _Size) -> bool:
        return all(map(operator.le, size, self._tested))

    async def _test(self, request: Request, size: _Size, read: int, send: Send) -> Rejected | None:
        """Filler stands in for the reply. A server that refuses the longer prompt does not cut in silence."""
        filler = int(size.tokens) - read + 2 * _SPARE
        longer = await send(_padded(request, filler))
        if longer.failure == "too_long" or (longer.input_tokens or 0) >= size.tokens + _SPARE:
            self._tested = _Size(*map(max, self._tested, size))
            return None
        if self._counts == {longer.input_tokens} and await _is_constant(request, read, send):
            self._tested = _Size(*[math.inf] * 4)
            return None
        self.has_cut = True
        return Rejected(
            f"seems to cut prompts short: it counted {read:,} tokens in one of {request.characters:,} characters, and "
            f"{format(longer.input_tokens, ',') if longer.input_tokens else 'none'} after {filler:,} were added",
            _FIX,
        )


def _padded(request: Request, tokens: int) -> Request:
    """In the oldest message after the instructions, which is the first to be dropped."""
    messages = list(request.messages)
    place = next((place for place, message in enumerate(messages) if message.role != "system"), 0)
    messages[place] = Message(messages[place].role, messages[place].content + _ONE_TOKEN * tokens)
    return replace(request, messages=tuple(messages))


async def _is_constant(request: Request, read: int, send: Send) -> bool:
    shortest = tuple(Message(message.role, "Yes.") for message in request.messages)
    return (await send(replace(request, messages=shortest))).input_tokens == read
