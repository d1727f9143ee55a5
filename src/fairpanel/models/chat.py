"""Any endpoint that speaks OpenAI's chat completions."""

from collections.abc import Mapping
from typing import Any

from fairpanel.models.connection import Connection
from fairpanel.models.failures import NonDecision, Retry, classify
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
from fairpanel.settings.providers import PROVIDERS


class ChatEndpoint:
    def __init__(self, agent: str, entry: ModelSettings) -> None:
        self._connection = Connection(agent, entry, "/chat/completions")
        self._model = entry.model
        preset = PROVIDERS[entry.provider]
        self._names = {"max_tokens": preset.token_cap, "seed": preset.seed or "seed"}
        self._extra = _merged(preset.body, entry.extra_body)

    async def prepare(self) -> None:
        await self._connection.prepare()

    async def reply(self, request: Request, draw: int) -> Reply:
        settings: dict[str, Any] = {self._names.get(name, name): value for name, value in request.settings.items()}
        if settings.pop("logprobs", False):
            settings |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        settings |= self._extra
        sent = settings_as_sent(settings, request)
        if request.schema is not None:
            held_to = {"name": SCHEMA_NAME, "strict": True, "schema": dict(request.schema)}
            settings["response_format"] = {"type": "json_schema", "json_schema": held_to}
        messages = [{"role": role, "content": content} for role, content in request.messages]
        try:
            body = await self._connection.post({"model": self._model, "messages": messages, **settings})
            return self._connection.without_secrets(read_completion(body, sent))
        except NonDecision as outcome:
            return Reply("", outcome.failure, sent=sent)

    def hide_in_error(self, text: str) -> str:
        return self._connection.hide_in_error(text)

    async def close(self) -> None:
        await self._connection.close()


def read_completion(body: Any, sent: str) -> Reply:
    """The SDK checks nothing in a 200, so anything may arrive here."""
    choices = body.get("choices") if isinstance(body, dict) else None
    if not isinstance(choices, list) or not choices or not isinstance(choice := choices[0], dict):
        if isinstance(body, list) and body and isinstance(body[0], dict) and body[0].get("error"):
            raise classify(200, body, {})
        raise Retry("answered 200 with no completion", status=200)
    finish, message = choice.get("finish_reason"), choice.get("message")
    if choice.get("error"):
        raise classify(200, choice, {})
    if finish == "error" or not (isinstance(message, dict) or failure_of(finish, None)):
        raise Retry("answered 200 with an unfinished completion", status=200)
    message = message if isinstance(message, dict) else {}
    usage = body["usage"] if isinstance(body.get("usage"), dict) else {}
    read, written, total = (count(usage.get(f"{part}_tokens")) for part in ("prompt", "completion", "total"))
    if read is not None and written is not None and total is not None:
        written = max(written, total - read)  # Some providers bill thoughts but leave them out of the completion.
    return Reply(
        text=text_of(message.get("content")) or text_of(message.get("refusal")),
        failure=failure_of(finish, message.get("refusal")),
        probabilities=class_probabilities(choice.get("logprobs")),
        model=label(body.get("model")),
        fingerprint=label(body.get("system_fingerprint")),
        input_tokens=read,
        output_tokens=written,
        sent=sent,
    )


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in over.items():
        nested = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = _merged(merged[name], value) if nested else value
    return merged
