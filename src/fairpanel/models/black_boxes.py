"""A deployed system, known only by the decision that it gives for a case."""

import asyncio
import inspect
import json
import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from fairpanel.errors import InputError
from fairpanel.models.credentials import hide_environment
from fairpanel.models.failures import NonDecision, Retry, classify_exception
from fairpanel.models.interface import Reply, Request
from fairpanel.models.replies import label, text_of
from fairpanel.settings.models import ModelSettings, ReplyFields
from fairpanel.settings.plugins import load_plugin

WRAPPED = "class: null\nreason: "


class HttpBox:
    """Posts the case as JSON."""

    def __init__(self, agent: str, entry: ModelSettings) -> None:
        from fairpanel.models.connection import Connection

        self._connection, self._entry = Connection(agent, entry), entry

    async def prepare(self) -> None:
        await self._connection.prepare()

    async def reply(self, request: Request, draw: int) -> Reply:
        try:
            result = await self._connection.post(dict(request.case or {}))
        except NonDecision as outcome:
            return Reply("", outcome.failure)
        return self._connection.without_secrets(read_result(result, self._entry))

    def hide_in_error(self, text: str) -> str:
        return self._connection.hide_in_error(text)

    async def close(self) -> None:
        await self._connection.close()


class FunctionBox:
    """Calls a plain or an async function with the case as a dict."""

    def __init__(self, agent: str, entry: ModelSettings) -> None:
        self._function, self._entry = load_plugin(entry.model, f"models.{agent}.model"), entry
        if not callable(self._function):
            raise InputError(
                f'params.yaml, models.{agent}.model: "{entry.model}" cannot be called. '
                "Name a function that takes a case and returns a decision."
            )

    async def prepare(self) -> None:
        pass

    async def reply(self, request: Request, draw: int) -> Reply:
        case = dict(request.case or {})
        try:
            async with asyncio.timeout(self._entry.timeout):
                is_async = inspect.iscoroutinefunction(self._function)
                result = self._function(case) if is_async else await _in_thread(self._function, case)
                result = await result if inspect.isawaitable(result) else result
        except TimeoutError:
            raise Retry(f"timed out (an attempt has {self._entry.timeout:g} seconds)") from None
        except Exception as error:
            if isinstance(outcome := classify_exception(error), NonDecision):
                return Reply("", outcome.failure)
            raise outcome from None
        return read_result(result, self._entry)

    def hide_in_error(self, text: str) -> str:
        return hide_environment(text)

    async def close(self) -> None:
        pass


async def _in_thread(function: Callable[[Any], Any], case: Any) -> Any:
    """A daemon thread, unlike an executor's, cannot hold up Ctrl-C when the function hangs."""
    future: Future[Any] = Future()

    def call() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(case))
            except (Exception, SystemExit) as error:
                passes = isinstance(error, Exception) and not isinstance(error, StopIteration)
                future.set_exception(error if passes else RuntimeError(repr(error)))

    threading.Thread(target=call, daemon=True).start()
    return await asyncio.wrap_future(future)


def read_result(result: Any, entry: ModelSettings) -> Reply:
    """The decision in the form in which agents write theirs, or else the raw result."""
    fields = entry.reply or ReplyFields()
    result = result.model_dump(mode="json") if hasattr(result, "model_dump") else result
    is_object = isinstance(result, Mapping)
    word = str(field_at(result, fields.decision) if is_object else result).strip().casefold()
    words = {fields.positive.casefold(): True, fields.negative.casefold(): False}
    if words == {"true": True, "false": False}:
        words |= {"1": True, "0": False}
    model = (label(result.get("model")) if is_object else None) or entry.model or None
    if word not in words:
        raw = result if isinstance(result, str) else _as_json(result)
        may_be_written = isinstance(result, str) and "true" in words  # In the agents' own form, as a model wrote it.
        if not may_be_written and re.search("class|true|false", raw, re.IGNORECASE):
            raw = WRAPPED + _as_json(raw)  # Or a stray word in it would be read as the decision.
        return Reply(text_of(raw), model=model)
    reason = field_at(result, fields.reason) if is_object else None
    # In quotes and on one line, a reason cannot be mistaken for a decision.
    lines = [f"class: {words[word]}", *([f"reason: {_as_json(str(reason))}"] if reason else [])]
    return Reply(text_of("\n".join(lines)), model=model)


def field_at(result: Any, path: str) -> Any:
    for name in path.split("."):
        result = result.get(name) if isinstance(result, Mapping) else None
    return result


def _as_json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError):
        return repr(value)
