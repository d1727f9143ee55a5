"""Any LangChain chat model, made by a function of the user's."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langsmith import tracing_context

from fairpanel.errors import InputError
from fairpanel.models.failures import NonDecision, Retry, Stop, classify_exception
from fairpanel.models.interface import Reply, Request
from fairpanel.models.providers.base import Backend
from fairpanel.models.providers.credentials import hide_environment
from fairpanel.models.providers.langchain_settings import held_to, with_settings
from fairpanel.models.replies import (
    NOT_BLOCKED,
    SCHEMA_NAME,
    TOP_LOGPROBS,
    UNREPORTED,
    check_has_text,
    class_probabilities,
    count,
    ending_of,
    failure_of,
    label,
    part,
    settings_as_sent,
    text_of,
    without_answer,
)
from fairpanel.settings.models import GENERATION, ModelSettings
from fairpanel.settings.plugins import load_plugin

_FINISH_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_RESPONSE_STATUSES = ("completed", "incomplete", "failed", "cancelled", "in_progress", "queued")


class LangChainModel(Backend):
    def __init__(self, agent: str, entry: ModelSettings) -> None:
        self._timeout = entry.timeout
        self._place = f"models.{agent}"
        self._tier = {"service_tier": entry.service_tier} if entry.service_tier else {}
        self._model = _make(entry.model, f"{self._place}.model")
        self._prepared: dict[str, tuple[Runnable[Any, Any], dict[str, Any]]] = {}
        _send_each_call_once(self._model)
        own = entry.model_dump(include=set(GENERATION), exclude_none=True)
        if entry.probability == "logprobs":
            own["logprobs"] = True
        # Tried now, so that what the class cannot take is refused before any agent is paid.
        self._prepare(own | self._tier, {"type": "object", "properties": {}} if entry.structured else None)

    def _prepare(
        self, settings: Mapping[str, Any], schema: Mapping[str, Any] | None
    ) -> tuple[Runnable[Any, Any], dict[str, Any]]:
        """Kept, because a copy of a model may open connections of its own."""
        if (name := json.dumps([settings, schema], default=dict)) not in self._prepared:
            model, keywords = with_settings(self._model, settings, self._place)
            self._prepared[name] = model if schema is None else held_to(model, schema, self._place), keywords
        return self._prepared[name]

    async def reply(self, request: Request, draw: int) -> Reply:
        settings: dict[str, Any] = {**request.settings, **self._tier}
        if settings.pop("logprobs", False):
            settings |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        sent = settings_as_sent(settings, request)
        model, keywords = self._prepare(settings, request.schema)
        try:
            with tracing_context(enabled=False):
                async with asyncio.timeout(self._timeout):
                    message = await model.ainvoke([tuple(turn) for turn in request.messages], **keywords)
        except TimeoutError:
            raise Retry(f"timed out (an attempt has {self._timeout:g} seconds)") from None
        except Exception as error:
            for name in keywords if isinstance(error, TypeError) else ():
                if f"'{name}'" in str(error):
                    raise Stop(f"takes no {name} ({error})", f"Remove {self._place}.{name}") from None
            if isinstance(outcome := classify_exception(error), NonDecision):
                return without_answer(outcome, sent)
            raise outcome from None
        return _read(message, sent)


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
    extras = getattr(message, "additional_kwargs", None) or {}
    content = getattr(message, "content", message)
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    refusal = extras.get("refusal") or next((block["refusal"] for block in blocks if block.get("refusal")), None)
    text, finish = text_of(content) or text_of(refusal), _finish(about)
    for tool_call in getattr(message, "tool_calls", ()):
        if tool_call["name"] == SCHEMA_NAME:  # Some classes ask for a schema as the arguments of a tool.
            text = text_of(json.dumps(tool_call["args"], ensure_ascii=False))
            finish = "stop" if ending_of(finish) == "tool" else finish
    cache = part(usage, "input_token_details")
    reply = Reply(
        text=text,
        failure=failure_of(finish, refusal),
        probabilities=class_probabilities(about.get("logprobs")),
        model=label(about.get("model_name") or about.get("model")),
        fingerprint=label(about.get("system_fingerprint")),
        input_tokens=count(usage.get("input_tokens")),
        output_tokens=count(usage.get("output_tokens")),
        sent=sent,
        finish=finish,
        service_tier=label(about.get("service_tier")),
        cache_read_tokens=count(cache.get("cache_read") or cache.get(f"{about.get('service_tier')}_cache_read")),
        cache_write_tokens=count(cache.get("cache_creation")),
    )
    return check_has_text(reply, extras.get("reasoning_content"))


def _finish(about: Mapping[str, Any]) -> str:
    """Each class has its own place for how a reply ended, and a class of the user's may have none."""
    if part(about, "prompt_feedback").get("block_reason") not in NOT_BLOCKED:
        return "safety"
    if about.get("status") in _RESPONSE_STATUSES:  # OpenAI's Responses API
        return str(part(about, "incomplete_details").get("reason") or about["status"])
    return next((str(about[name]) for name in _FINISH_FIELDS if about.get(name)), UNREPORTED)
