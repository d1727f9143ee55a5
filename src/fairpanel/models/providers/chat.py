"""Any endpoint that speaks OpenAI's chat completions."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairpanel.models.failures import NonDecision, OnlyThoughts, Retry, classify
from fairpanel.models.interface import Forwarded, Reply, Request
from fairpanel.models.providers.base import RemoteBackend
from fairpanel.models.providers.forwarding import CHAT, read_response, sent_settings, with_normal_finish
from fairpanel.models.replies import (
    SCHEMA_NAME,
    TOP_LOGPROBS,
    UNREPORTED,
    check_has_text,
    class_probabilities,
    count,
    failure_of,
    label,
    part,
    settings_as_sent,
    text_of,
    without_answer,
)
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.providers import PROVIDERS


class ChatEndpoint(RemoteBackend):
    def __init__(self, agent: str, entry: ModelSettings) -> None:
        super().__init__(agent, entry)
        preset = PROVIDERS[entry.provider]
        self._names = {"max_tokens": preset.token_cap, "seed": preset.seed or "seed"}
        self._extra = _merged(preset.body, entry.extra_body)
        if entry.service_tier:
            self._extra["service_tier"] = entry.service_tier

    async def reply(self, request: Request, draw: int) -> Reply:
        if request.forwarded:
            return await self._forward(request.forwarded)
        settings: dict[str, Any] = {self._names.get(name, name): value for name, value in request.settings.items()}
        if settings.pop("logprobs", False):
            settings |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        settings |= self._extra
        sent = settings_as_sent(settings, request)
        settings = self._connection.with_secrets(settings)
        if request.schema is not None:
            held_to = {"name": SCHEMA_NAME, "strict": True, "schema": dict(request.schema)}
            settings["response_format"] = {"type": "json_schema", "json_schema": held_to}
        messages = [{"role": role, "content": content} for role, content in request.messages]
        try:
            body = await self._connection.post({"model": self._entry.model, "messages": messages, **settings}, CHAT)
            return self._connection.without_secrets(read_completion(body, sent))
        except OnlyThoughts as empty:
            raise OnlyThoughts(self._connection.without_secrets(empty.reply)) from None
        except NonDecision as outcome:
            return without_answer(outcome, sent)

    async def _forward(self, request: Forwarded) -> Reply:
        try:
            body = await self._connection.post(request.body, request.path)
            return self._connection.without_secrets(read_forwarded(request, body))
        except NonDecision as outcome:
            return without_answer(outcome, sent_settings(request.body))


def read_completion(body: Any, sent: str) -> Reply:
    """Anything may arrive in a 200."""
    choices = body.get("choices") if isinstance(body, dict) else None
    if not isinstance(choices, list) or not choices or not isinstance(choice := choices[0], dict):
        if isinstance(body, list) and body and isinstance(body[0], dict) and body[0].get("error"):
            raise classify(200, body, {})
        raise Retry("answered 200 with no completion", status=200)
    if choice.get("error"):
        raise classify(200, choice, {})
    finish, message = choice.get("finish_reason", UNREPORTED), part(choice, "message")
    failure = failure_of(finish, message.get("refusal"))
    if not (message or failure):
        raise Retry("answered 200 with no message", status=200)
    usage = part(body, "usage")
    read, written, total = (count(usage.get(f"{name}_tokens")) for name in ("prompt", "completion", "total"))
    if read is not None and written is not None and total is not None:
        written = max(written, total - read)  # Some providers bill thoughts but leave them out of the completion.
    cache = part(usage, "prompt_tokens_details")
    reply = Reply(
        text=text_of(message.get("content")) or text_of(message.get("refusal")),
        failure=failure,
        probabilities=class_probabilities(choice.get("logprobs")),
        model=label(body.get("model")),
        fingerprint=label(body.get("system_fingerprint")),
        input_tokens=read,
        output_tokens=written,
        sent=sent,
        finish=label(finish) or UNREPORTED,
        host=label(body.get("provider")),
        service_tier=label(body.get("service_tier")),
        cache_read_tokens=count(cache.get("cached_tokens")),
        cache_write_tokens=count(cache.get("cache_write_tokens")),
    )
    return check_has_text(reply, message.get("reasoning_content") or message.get("reasoning"))


def read_forwarded(request: Forwarded, body: Any) -> Reply:
    sent = sent_settings(request.body)
    try:
        reply = read_completion(with_normal_finish(body), sent) if request.path == CHAT else read_response(body, sent)
    except OnlyThoughts as empty:  # What to make of that is the application's affair.
        reply = empty.reply
    return replace(reply, text=json.dumps(body, default=str), probabilities=None)


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """A user's plugins join the preset's, and replace only those with the same id."""
    merged = dict(base)
    for name, value in over.items():
        if isinstance(value, dict) and isinstance(merged.get(name), dict):
            merged[name] = _merged(merged[name], value)
        elif name == "plugins" and name in merged and isinstance(value, list):
            named = [plugin.get("id") for plugin in value if isinstance(plugin, dict)]
            merged[name] = [*value, *(plugin for plugin in merged[name] if plugin["id"] not in named)]
        else:
            merged[name] = value
    return merged
