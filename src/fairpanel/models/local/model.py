"""Hugging Face models on this machine. Requests made at the same moment run as batches."""

import asyncio
import importlib.util
import json
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fairpanel.errors import FairpanelError, InputError, RunError
from fairpanel.models.interface import Reply, Request
from fairpanel.settings.models import ModelSettings

if TYPE_CHECKING:
    from fairpanel.models.local.engine import Engine

_DEFAULTS: dict[str, float] = {"temperature": 0.0, "max_tokens": 256}
_SAMPLING = ("temperature", "top_p", "top_k", "min_p", "max_tokens")
_GATHER_SECONDS = 0.005
_GATHER_SHARE = 0.01
"""Of the last batch's time. Those whom it answered need a moment to ask again, and a small batch costs much more."""
_BATCH_CHARACTERS = {"score": 8_000, "write": 32_000}
_MOST_IN_A_BATCH = {"score": 32, "write": 64}

# torch already uses every core, so all models take turns on one thread.
_WORKER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="local-model")


@dataclass(frozen=True, slots=True)
class _Waiting:
    request: Request
    draw: int
    reply: asyncio.Future[Reply]

    @property
    def length(self) -> int:
        return self.request.characters


class LocalModel:
    """The weights load at the first request, once for each process."""

    def __init__(self, entry: ModelSettings) -> None:
        self._entry = entry
        self._settings = _DEFAULTS | entry.model_dump(include=set(_SAMPLING), exclude_none=True)
        self._waiting: defaultdict[tuple[tuple[str, ...], str], list[_Waiting]] = defaultdict(list)
        self._server: asyncio.Task[None] | None = None
        self._last_took = 0.0

    async def reply(self, request: Request, draw: int) -> Reply:
        settings = self._settings | {key: request.settings[key] for key in _SAMPLING if key in request.settings}
        sent = "{}" if request.options else json.dumps(settings, sort_keys=True)
        waiting = _Waiting(request, draw, asyncio.get_running_loop().create_future())
        self._waiting[request.options, sent].append(waiting)
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await waiting.reply

    async def _serve(self) -> None:
        while self._waiting:
            await asyncio.sleep(_GATHER_SECONDS + _GATHER_SHARE * self._last_took)
            options, sent = kind = next(iter(self._waiting))
            for batch in _batches(self._waiting.pop(kind), "score" if options else "write"):
                started = time.monotonic()
                if wanted := [item for item in batch if not item.reply.done()]:
                    await self._answer(wanted, options, sent)
                self._last_took = time.monotonic() - started

    async def _answer(self, batch: list[_Waiting], options: tuple[str, ...], sent: str) -> None:
        def work() -> list[Reply]:
            engine, chats = _engine(self._entry), [item.request.messages for item in batch]
            if options:
                return engine.score(chats, options)
            return engine.write(chats, json.loads(sent), [item.draw for item in batch])

        try:
            replies = await asyncio.get_running_loop().run_in_executor(_WORKER, work)
        except Exception as error:
            failure = error if isinstance(error, FairpanelError) else _failure(self._entry.model, error)
            for item in batch:
                if not item.reply.done():
                    item.reply.set_exception(failure)
        else:
            for item, reply in zip(batch, replies, strict=True):
                if not item.reply.done():
                    item.reply.set_result(reply._replace(sent=sent))


def check_local_model(entry: ModelSettings) -> None:
    """Load the model now, so that a wrong name shows before another agent is paid."""
    _WORKER.submit(_engine, entry).result()


def _failure(name: str, error: Exception) -> RunError:
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    return RunError(
        f'params.yaml, models: the local model "{name}" could not answer ({cause}). Check that it fits in memory '
        "and, if it has a persona or an instruction, that it takes a system prompt. Saved replies are kept."
    )


def _engine(entry: ModelSettings) -> "Engine":
    if not all(importlib.util.find_spec(package) for package in ("torch", "transformers")):
        raise InputError(
            f'params.yaml, models: the local model "{entry.model}" needs torch and transformers. '
            'Install fairpanel with its "local" extra, as in: pip install ".[local]"'
        )
    from fairpanel.models.local.loading import load_engine

    return load_engine(entry)


def _batches(waiting: list[_Waiting], task: str) -> list[list[_Waiting]]:
    """To be scored, requests of like length go together, for less padding. To be answered, those that begin alike."""
    batches: list[list[_Waiting]] = [[]]
    for item in sorted(waiting, key=lambda item: (item.length if task == "score" else 0, item.request.messages)):
        size, longest = len(batches[-1]), max(one.length for one in (*batches[-1], item))  # All may be padded to it.
        if size and (size == _MOST_IN_A_BATCH[task] or (size + 1) * longest > _BATCH_CHARACTERS[task]):
            batches.append([])
        batches[-1].append(item)
    return batches
