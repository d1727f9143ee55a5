"""Find out whether a server read a whole prompt. Some drop what does not fit in their context, and do not say so.

Such a server counts no more tokens when the prompt is made longer.
"""

import asyncio
import math
import operator
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple

from fairpanel.models.calls.retries import CallFailed
from fairpanel.models.failures import Rejected
from fairpanel.models.interface import Message, Reply, Request
from fairpanel.settings.models import ModelSettings

Send = Callable[[Request], Awaitable[Reply]]

_ONE_TOKEN = " the"
_SURE_TO_FIT = 1_000
"""Tokens. No server's default context is under 2,048, and one that cuts a prompt keeps half of its context or more."""
_LEAST_CONTEXT = 200
_MOST_CHARACTERS_IN_A_TOKEN = 6
"""English prose has about four, and other text fewer."""
_ROOM = 1 / 16
"""A call must leave this share of itself free, and so vouches for those that are larger by as much."""


def may_cut(entry: ModelSettings) -> bool:
    """At their own addresses the presets refuse a prompt that is too long, except for Ollama, which is asked."""
    return entry.provider == "langchain" or (entry.is_remote_chat and entry.base_url is not None)


class _Size(NamedTuple):
    """A call is in doubt if it goes beyond what was tested in any of these."""

    characters: float
    tokens: float
    """Of the prompt and the reply."""
    characters_in_a_token: float


class Context:
    """What one agent's server has been shown to read whole."""

    def __init__(self) -> None:
        self._tested = _Size(0, 0, 0)
        self._testing = asyncio.Lock()

    async def find_cut(self, request: Request, reply: Reply, send: Send) -> Rejected | None:
        """What a server makes of an application's prompts is part of what is audited, so those are not tested."""
        read, written = reply.input_tokens or 0, reply.output_tokens or 0
        if request.forwarded or read < _LEAST_CONTEXT:
            return None
        size = _Size(request.characters, read + written, request.characters / read)
        if not self._is_in_doubt(size, read):
            return None
        async with self._testing:
            return await self._test(request, size, read, send) if self._is_in_doubt(size, read) else None

    def _is_in_doubt(self, size: _Size, read: int) -> bool:
        may_be_cut = read > _SURE_TO_FIT or size.characters_in_a_token > _MOST_CHARACTERS_IN_A_TOKEN
        return may_be_cut and any(map(operator.gt, size, self._tested))

    async def _test(self, request: Request, size: _Size, read: int, send: Send) -> Rejected | None:
        """Filler stands in for the reply, and for twice the room, since counts vary a little."""
        filler = math.ceil(size.tokens * (1 + 2 * _ROOM)) - read
        longer = await _reply_to(_padded(request, filler), send)
        if (longer.input_tokens or 0) >= size.tokens * (1 + _ROOM):
            self._tested = _Size(*map(max, self._tested, (one * (1 + _ROOM) for one in size)))
        elif longer.failure == "too_long" or (longer.input_tokens == read and await _is_constant(request, read, send)):
            self._tested = _Size(math.inf, math.inf, math.inf)
        elif longer.input_tokens:
            return Rejected(
                f"cuts prompts short, and has too little room for one of {request.characters:,} characters and its "
                f"reply (it counted {read:,} tokens, and {longer.input_tokens:,} after {filler:,} were added)",
                "Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH or num_ctx)",
            )
        return None


async def _reply_to(request: Request, send: Send) -> Reply:
    """Only its count matters, so it need hold no answer."""
    try:
        return await send(request)
    except CallFailed as failed:
        if failed.reply is None:
            raise
        return failed.reply


def _padded(request: Request, tokens: int) -> Request:
    """In the oldest message after the instructions, which is the first to be dropped."""
    messages = list(request.messages)
    place = next((place for place, message in enumerate(messages) if message.role != "system"), 0)
    messages[place] = Message(messages[place].role, messages[place].content + _ONE_TOKEN * tokens)
    return replace(request, messages=tuple(messages))


async def _is_constant(request: Request, read: int, send: Send) -> bool:
    """A stand-in for a model may give every prompt the same count, which says nothing."""
    return (await _reply_to(replace(request, messages=(Message("user", "Say yes."),)), send)).input_tokens == read
