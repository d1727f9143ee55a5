"""Requests that an application wrote itself. They go to the model unchanged, and its whole reply is the text."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from fairpanel.models.failures import Retry, classify
from fairpanel.models.interface import Forwarded, Reply, Request
from fairpanel.models.replies import count, part
from fairpanel.models.wires import WIRES

_TOKEN_CAPS = (
    *("max_tokens", "max_completion_tokens", "max_output_tokens"),
    *("maxTokens", "maxOutputTokens", "max_new_tokens", "max_gen_len", "num_predict"),
)
_SETTINGS = (
    *_TOKEN_CAPS,
    *("temperature", "top_p", "topP", "seed", "n", "service_tier"),
    *("reasoning", "reasoning_effort", "thinking", "thinkingConfig", "think"),
)
_HOLDERS = ("inferenceConfig", "generationConfig", "generation_config", "options")
"""Where the wires keep settings that are not at the top of a request."""
BOOKKEEPING = ("metadata", "prompt_cache_key", "safety_identifier", "service_tier", "store", "user")
_OWN_BOOKKEEPING = {"converse": "requestMetadata", "gemini": "labels", "ollama": "keep_alive"}
_BOOKKEEPING_NAMES = re.compile(
    r"user-?agent|stainless|api-client|sdk|referer|x-title|openai-(organization|project)|server-timeout|read-timeout"
    r"|trace|baggage|^b3$|x-b3-|datadog|sentry|langsmith|idempoten|retry|attempt|raw-response|(^|[-_])(date|time(stamp)?)$"
    r"|(request|correlation|span|session|invocation|run|conversation|thread|message|call)[-_]?id",
    re.IGNORECASE,
)
_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_CHOICES = re.compile(r"config|policy|prompt|template|version|guardrail|deployment|profile|model|route|tenant", re.I)
"""Under such a name, an id is no label of one call: it picks what answers."""


def forwarded_request(forwarded: Forwarded) -> Request:
    """Its settings are not sent: the limits and the budget estimate its tokens from them."""
    given = _settings_in(forwarded.body)
    caps = [cap for name in _TOKEN_CAPS if name in given and (cap := count(given[name]))]
    caps = caps if WIRES[forwarded.wire].is_chat else [0]
    return Request((), settings={"max_tokens": caps[0]} if caps else {}, forwarded=forwarded)


def identity_of(request: Forwarded) -> tuple[Any, ...]:
    """All that could change the reply, without what clients and frameworks fill anew on each run."""
    ignored = (*BOOKKEEPING, _OWN_BOOKKEEPING.get(request.wire))
    body = {name: value for name, value in request.body.items() if name not in ignored}
    beside = sorted(pair for pair in (*request.headers, *request.query) if not _is_bookkeeping(*pair))
    return (request.path, body, beside) if beside else (request.path, body)


@lru_cache(maxsize=1024)
def _is_bookkeeping(name: str, value: str) -> bool:
    return bool(_BOOKKEEPING_NAMES.search(name) or (_RANDOM_ID.search(value) and not _CHOICES.search(name)))


def sent_settings(request: Forwarded) -> str:
    given = _settings_in(request.body)
    settings = {"model": request.model, **{name: given[name] for name in given.keys() & _SETTINGS}}
    return json.dumps({name: value for name, value in settings.items() if value is not None}, sort_keys=True)


def _settings_in(body: Mapping[str, Any]) -> dict[str, Any]:
    held = {name: value for holder in _HOLDERS if holder in body for name, value in part(body, holder).items()}
    return held | dict(body)


def read_forwarded(request: Forwarded, body: Any) -> Reply:
    """Anything may arrive in a 200."""
    if isinstance(body, list) and body and isinstance(body[0], dict) and body[0].get("error"):
        raise classify(200, body, {})
    if not isinstance(body, dict):
        raise Retry("answered 200 with no reply in the form of the request", status=200)
    reply = WIRES[request.wire].read(body)
    return reply._replace(
        text=json.dumps(body, default=str),
        failure="filtered" if body.get("amazon-bedrock-guardrailAction") == "INTERVENED" else reply.failure,
        model=reply.model or (request.model if request.vendor == "bedrock" else None),
        probabilities=None,
        sent=sent_settings(request),
    )
