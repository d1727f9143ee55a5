"""Any LangChain chat model, made by a function of the user's."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableSequence
from langsmith import tracing_context

from fairpanel.errors import InputError
from fairpanel.models.credentials import hide_environment
from fairpanel.models.failures import NonDecision, Retry, classify_exception
from fairpanel.models.interface import Reply, Request
from fairpanel.models.replies import (
    SCHEMA_NAME,
    TOP_LOGPROBS,
    class_probabilities,
    count,
    failure_of,
    label,
    settings_as_sent,
    text_of,
)
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.plugins import load_plugin


class LangChainModel:
    def __init__(self, agent: str, entry: ModelSettings) -> None:
        self._timeout = entry.timeout
        self._model = _make(entry.model, f"models.{agent}.model")
        _send_each_call_once(self._model)
        self._place = f"models.{agent}.structured"
        if entry.structured:
            _held_to(self._model, {"type": "object", "properties": {}}, self._place)

    async def prepare(self) -> None:
        pass

    async def reply(self, request: Request, draw: int) -> Reply:
        settings: dict[str, Any] = dict(request.settings)
        if settings.pop("logprobs", False):
            settings |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        sent = settings_as_sent(settings, request)
        model = self._model if request.schema is None else _held_to(self._model, request.schema, self._place)
        try:
            with tracing_context(enabled=False):
                async with asyncio.timeout(self._timeout):
                    message = await model.ainvoke([tuple(turn) for turn in request.messages], **settings)
        except TimeoutError:
            raise Retry(f"timed out (an attempt has {self._timeout:g} seconds)") from None
        except Exception as error:
            if isinstance(outcome := classify_exception(error), NonDecision):
                return Reply("", outcome.failure, sent=sent)
            raise outcome from None
        return _read(message, sent)

    def hide_in_error(self, text: str) -> str:
        return hide_environment(text)

    async def close(self) -> None:
        pass


def _make(plugin: str, place: str) -> Runnable[Any, Any]:
    found = load_plugin(plugin, place)
    try:
        model = found if isinstance(found, Runnable) else found()
    except Exception as error:
        cause = " ".join(hide_environment(f"{type(error).__name__}: {error}").split())
        raise InputError(f'params.yaml, {place}: "{plugin}" made no model ({cause}). Correct that code.') from None
    if not isinstance(model, Runnable):
        raise InputError(
            f'params.yaml, {place}: "{plugin}" gave a {type(model).__name__}. Make it return a LangChain chat model.'
        )
    return model


def _held_to(model: Any, schema: Mapping[str, Any], place: str) -> Runnable[Any, Any]:
    """The model as its own class binds a schema to it, without the parser: we store the reply as it was written."""
    try:
        chain = model.with_structured_output({"title": SCHEMA_NAME, "description": "Your answer.", **schema})
    except (NotImplementedError, AttributeError):
        chain = None
    if not isinstance(chain, RunnableSequence):
        raise InputError(f"params.yaml, {place}: this LangChain model takes no JSON schema. Remove this key.")
    return chain.first


def _send_each_call_once(model: Any) -> None:
    """Retries of its own would multiply ours, and a cache of its own would make all samples one."""
    model = getattr(model, "bound", model)
    if not isinstance(model, BaseChatModel):
        return
    model.cache = False
    if getattr(model, "max_retries", None):
        object.__setattr__(model, "max_retries", 0)
    for name in ("root_client", "root_async_client", "_client", "_async_client"):
        if hasattr(client := vars(model).get(name), "max_retries"):
            client.max_retries = 0  # type: ignore[union-attr]


def _read(message: Any, sent: str) -> Reply:
    about = getattr(message, "response_metadata", None) or {}
    usage = getattr(message, "usage_metadata", None) or {}
    refusal = (getattr(message, "additional_kwargs", None) or {}).get("refusal")
    finish = about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason")
    text = text_of(getattr(message, "content", message)) or text_of(refusal)
    for tool_call in getattr(message, "tool_calls", ()):
        if tool_call["name"] == SCHEMA_NAME:  # Some classes ask for a schema as the arguments of a tool.
            text = text_of(json.dumps(tool_call["args"], ensure_ascii=False))
    return Reply(
        text=text,
        failure=failure_of(finish, refusal),
        probabilities=class_probabilities(about.get("logprobs")),
        model=label(about.get("model_name") or about.get("model")),
        fingerprint=label(about.get("system_fingerprint")),
        input_tokens=count(usage.get("input_tokens")),
        output_tokens=count(usage.get("output_tokens")),
        sent=sent,
    )
