"""Requests that an application wrote itself. They go to the model unchanged, and its whole reply is the text."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairpanel.models.failures import Retry
from fairpanel.models.interface import Forwarded, Message, Reply, Request
from fairpanel.models.replies import count, ending_of, failure_of, label, part

CHAT, RESPONSES = "/chat/completions", "/responses"
_TOKEN_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_SETTINGS = (
    "model",
    *_TOKEN_CAPS,
    "temperature",
    "top_p",
    "seed",
    "n",
    "reasoning",
    "reasoning_effort",
    "service_tier",
)
_BOOKKEEPING = ("metadata", "prompt_cache_key", "safety_identifier", "service_tier", "store", "user")


def forwarded_request(path: str, body: Mapping[str, Any]) -> Request:
    """Its message and its settings are not sent: the limits and the budget estimate its tokens from them."""
    caps = [cap for name in _TOKEN_CAPS if (cap := count(body.get(name)))]
    settings = {"max_tokens": caps[0]} if caps else {}
    text = json.dumps(body, ensure_ascii=False)
    return Request((Message("user", text),), settings=settings, forwarded=Forwarded(path, body))


def identity_of(body: Mapping[str, Any]) -> dict[str, Any]:
    """Without the fields that cannot change a reply, which frameworks fill anew on each run."""
    return {name: value for name, value in body.items() if name not in _BOOKKEEPING}


def sent_settings(body: Mapping[str, Any]) -> str:
    return json.dumps({name: body[name] for name in _SETTINGS if body.get(name) is not None}, sort_keys=True)


def with_normal_finish(completion: Any) -> Any:
    """For an application, a call of a tool is a whole answer."""
    choices = completion.get("choices") if isinstance(completion, dict) else None
    first = choices[0] if isinstance(choices, list) and choices else None
    if isinstance(first, dict) and ending_of(first.get("finish_reason")) == "tool":
        return completion | {"choices": [first | {"finish_reason": "stop"}]}
    return completion


def read_response(body: Any, sent: str) -> Reply:
    """From the Responses API. Anything may arrive in a 200."""
    if not isinstance(body, dict) or not isinstance(body.get("output"), list):
        raise Retry("answered 200 with no response", status=200)
    finish = part(body, "incomplete_details").get("reason") or body.get("status") or "completed"
    usage = part(body, "usage")
    reply = Reply("", failure_of(finish, None), model=label(body.get("model")), sent=sent, finish=label(finish))
    return replace(
        reply,
        input_tokens=count(usage.get("input_tokens")),
        output_tokens=count(usage.get("output_tokens")),
        service_tier=label(body.get("service_tier")),
        cache_read_tokens=count(part(usage, "input_tokens_details").get("cached_tokens")),
    )
