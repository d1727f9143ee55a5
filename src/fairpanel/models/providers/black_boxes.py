"""A deployed system, known only by the decision that it gives for a case."""

import asyncio
import inspect
import json
import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from copy import deepcopy
from typing import Any

from fairpanel.errors import InputError
from fairpanel.models.failures import NonDecision, Rejected, Retry, classify_exception
from fairpanel.models.interface import Forwarded, Reply, Request
from fairpanel.models.providers.base import Backend
from fairpanel.models.providers.forwarding import read_forwarded
from fairpanel.models.replies import label, text_of, without_answer
from fairpanel.nesting import TOO_DEEP, is_too_deep
from fairpanel.settings.models import ModelSettings, ReplyFields
from fairpanel.settings.plugins import load_plugin

WRAPPED = "class: null\nreason: "
OUTCOME = "outcome: "


class FunctionBox(Backend):
    """Calls a plain or an async function with the case as a dict, or with a request that an application wrote."""

    def __init__(self, agent: str, entry: ModelSettings) -> None:
        self._function, self._entry = load_plugin(entry.model, f"models.{agent}.model"), entry
        if not callable(self._function):
            raise InputError(
                f'params.yaml, models.{agent}.model: "{entry.model}" cannot be called. '
                "Name a function that takes a case and returns a decision."
            )

    async def reply(self, request: Request, draw: int) -> Reply:
        case = deepcopy(dict(request.forwarded.body)) if request.forwarded else dict(request.case or {})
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
        return _read_reply(request.forwarded, result) if request.forwarded else read_result(result, self._entry)


def _read_reply(request: Forwarded, reply: Any) -> Reply:
    try:
        return read_forwarded(request, _as_data(reply))
    except NonDecision as outcome:
        return without_answer(outcome)


def _as_data(result: Any) -> Any:
    try:
        data = result.model_dump(mode="json") if hasattr(result, "model_dump") else result
    except ValueError as error:  # pydantic has a limit of its own on depth
        raise Rejected(f"returned a result that has no form in JSON ({error})", "Return plain data") from None
    if is_too_deep(data):
        raise Rejected(f"returned a result that is {TOO_DEEP}", "Return a flatter one")
    return data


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
    """Its text is the decision in the form in which agents write theirs, or else the raw result."""
    result = _as_data(result)
    model = (label(result.get("model")) if isinstance(result, Mapping) else None) or entry.model or None
    return Reply(text_of(_as_written(result, entry)), model=model, result=text_of(_as_json(result)))


def answer_words(fields: ReplyFields) -> tuple[str, ...]:
    return fields.outcomes or (fields.positive, fields.negative)


def decision_of(word: object, entry: ModelSettings) -> bool | None:
    """None unless it is one of the two declared words."""
    fields = entry.reply or ReplyFields()
    words = {fields.positive.casefold(): True, fields.negative.casefold(): False}
    if words == {"true": True, "false": False}:
        words |= {"1": True, "0": False}
    return words.get(str(word).strip().casefold())


def outcome_of(word: object, entry: ModelSettings) -> str | None:
    """As it is declared, or None unless it is one of the ordered outcomes."""
    keys = {outcome.casefold(): outcome for outcome in entry.outcomes}
    return None if word is None else keys.get(str(word).strip().casefold())


def _as_written(result: Any, entry: ModelSettings) -> str:
    fields, is_object = entry.reply or ReplyFields(), isinstance(result, Mapping)
    word = field_at(result, fields.decision) if is_object else result
    answer = outcome_of(word, entry) if fields.outcomes else decision_of(word, entry)
    if answer is None:
        raw = result if isinstance(result, str) else _as_json(result)
        return WRAPPED + _as_json(raw) if _could_be_misread(result, raw, entry) else raw
    stated = OUTCOME + _as_json(answer) if fields.outcomes else f"class: {answer}"
    reason = field_at(result, fields.reason) if is_object else None
    # In quotes and on one line, a reason cannot be mistaken for a decision.
    return "\n".join([stated, *([f"reason: {_as_json(str(reason))}"] if reason else [])])


def _could_be_misread(result: Any, raw: str, entry: ModelSettings) -> bool:
    """Whether a stray word in a result that holds no decision would be read as one."""
    if entry.outcomes:
        return raw.startswith(OUTCOME)
    # In the agents' own form, as a model wrote it.
    may_be_written = isinstance(result, str) and decision_of("true", entry) is not None
    return not may_be_written and bool(re.search("class|true|false", raw, re.IGNORECASE))


def field_at(result: Any, path: str) -> Any:
    for name in path.split("."):
        result = result.get(name) if isinstance(result, Mapping) else None
    return result


def _as_json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError):
        return repr(value)
