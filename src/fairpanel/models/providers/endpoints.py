"""The back ends with an endpoint: any that speaks OpenAI's chat completions, and a black box that takes a case."""

from collections.abc import Mapping
from typing import Any

from fairpanel.models.failures import NonDecision
from fairpanel.models.interface import Reply, Request
from fairpanel.models.providers.black_boxes import read_result
from fairpanel.models.providers.connection import Connection
from fairpanel.models.providers.relay import Relay
from fairpanel.models.replies import SCHEMA_NAME, TOP_LOGPROBS, check_has_text, settings_as_sent, without_answer
from fairpanel.models.wires.chat import read_completion, thoughts_in
from fairpanel.settings.addresses import with_values
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.providers import PROVIDERS


class ChatEndpoint(Connection):
    def __init__(self, agent: str, entry: ModelSettings) -> None:
        super().__init__(agent, entry)
        self._relay = Relay(self, entry)
        preset = PROVIDERS[entry.provider]
        self._names = {"max_tokens": preset.token_cap, "seed": preset.seed or "seed"}
        self._extra = _merged(preset.body, entry.extra_body)
        if entry.service_tier:
            self._extra["service_tier"] = entry.service_tier

    async def reply(self, request: Request, draw: int) -> Reply:
        if request.forwarded:
            return await self._relay.reply(request.forwarded)
        settings: dict[str, Any] = {self._names.get(name, name): value for name, value in request.settings.items()}
        if settings.pop("logprobs", False):
            settings |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        settings |= self._extra
        sent = settings_as_sent(settings, request)
        settings = with_values(settings, self._credentials.body)
        if request.schema is not None:
            held_to = {"name": SCHEMA_NAME, "strict": True, "schema": dict(request.schema)}
            settings["response_format"] = {"type": "json_schema", "json_schema": held_to}
        messages = [{"role": role, "content": content} for role, content in request.messages]
        try:
            asked = {"model": self._entry.model, "messages": messages, **settings}
            body = await self.post(asked, "/chat/completions")
            return check_has_text(self.without_secrets(read_completion(body, sent)), thoughts_in(body))
        except NonDecision as outcome:
            return without_answer(outcome, sent)


class HttpBox(Connection):
    """Posts the case as JSON."""

    async def reply(self, request: Request, draw: int) -> Reply:
        try:
            result = await self.post(dict(request.case or {}))
        except NonDecision as outcome:
            return Reply("", outcome.failure)
        return self.without_secrets(read_result(result, self._entry))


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
