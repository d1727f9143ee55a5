"""Answer an application's chat completions with a local model, so that it can be tried with no server and no key."""

from math import inf
from typing import Any

from fairpanel.models.failures import NonDecision, Stop
from fairpanel.models.interface import Forwarded, Message, Model, Reply, Request
from fairpanel.models.providers.forwarding import BOOKKEEPING, read_forwarded
from fairpanel.models.replies import text_of, without_answer
from fairpanel.settings.base import is_number

_DEFAULTS = {"temperature": 1.0, "top_p": 1.0, "top_k": 0, "min_p": 0.0, "max_tokens": 512}
"""For what a request leaves out. The entry's own settings are no part of an application's calls, or of their keys."""
_RANGES = {"temperature": (0, inf), "top_p": (0, 1), "top_k": (0, inf), "min_p": (0, 1), "max_tokens": (1, inf)}
_READ = ("messages", "max_completion_tokens", *_DEFAULTS)
_WITHOUT_EFFECT = ("model", "seed", *BOOKKEEPING)
_AS_IF_ABSENT = {"n": 1, "response_format": {"type": "text"}, "tool_choice": "none", "repetition_penalty": 1}
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


async def complete(model: Model, request: Forwarded, draw: int) -> Reply:
    if unserved := _unserved(request):
        raise Stop(
            f"is a local model, which answers chat completions of plain text, and was sent {unserved}",
            "Serve the model with llama.cpp or vLLM, and name that server in through",
        )
    said = request.body["messages"]
    chat = tuple(Message(_ROLES[one["role"]], text_of(one["content"])) for one in said)  # type: ignore[arg-type]
    reply = await model.reply(Request(chat, settings=_settings(request)), draw)
    if reply.failure == "too_long":
        return without_answer(NonDecision("too_long"))
    choice = {"message": {"role": "assistant", "content": reply.text}, "finish_reason": "stop", "index": 0}
    tokens = {"prompt_tokens": reply.input_tokens or 0, "completion_tokens": reply.output_tokens or 0}
    completion = {
        "id": f"local-{draw}",
        "object": "chat.completion",
        "created": 0,
        "model": reply.model,
        "system_fingerprint": reply.fingerprint,
        "choices": [choice | {"finish_reason": "length"} if reply.failure else choice],
        "usage": tokens | {"total_tokens": sum(tokens.values())},
    }
    return read_forwarded(request, completion)


def _settings(request: Forwarded) -> dict[str, Any]:
    given = {name: value for name, value in request.body.items() if value is not None}
    if "max_completion_tokens" in given:
        given["max_tokens"] = given["max_completion_tokens"]
    return {name: given.get(name, usual) for name, usual in _DEFAULTS.items()}


def _unserved(request: Forwarded) -> str | None:
    """What might change a server's reply is refused, and never dropped."""
    body = request.body
    if request.wire != "chat" or not isinstance(body.get("messages"), list):
        return f"a request for {request.path}"
    for name, value in body.items():
        if value and name not in (*_READ, *_WITHOUT_EFFECT) and value != _AS_IF_ABSENT.get(name):
            return f'"{name[:60]}"'
    for name, value in _settings(request).items():
        least, most = _RANGES[name]
        if not (is_number(value) and least <= value <= most):
            limit = "up" if most == inf else f"to {most}"
            return f'a "{name}" that is no number from {least} {limit}'
    for said in body["messages"] or [None]:
        if not (isinstance(said, dict) and str(said.get("role")) in _ROLES and _is_text(said.get("content"))):
            return "a message that is not text"
    return None


def _is_text(content: object) -> bool:
    if isinstance(content, list):
        return all(isinstance(part, dict) and part.get("type") == "text" for part in content)
    return isinstance(content, str)
