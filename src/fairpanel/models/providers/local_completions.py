"""Answer an application's chat completions with a local model, so that it can be tried with no server and no key."""

from fairpanel.models.failures import NonDecision, Stop
from fairpanel.models.interface import Forwarded, Message, Model, Reply, Request
from fairpanel.models.providers.forwarding import read_forwarded
from fairpanel.models.replies import text_of, without_answer

_DEFAULTS = {"temperature": 1.0, "top_p": 1.0, "max_tokens": 512}
"""For what a request leaves out. The entry's own settings are no part of an application's calls."""
_UNSERVED = (
    *("tools", "functions", "response_format", "stop"),
    *("logprobs", "logit_bias", "frequency_penalty", "presence_penalty"),
)
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


async def complete(model: Model, request: Forwarded, draw: int) -> Reply:
    if unserved := _unserved(request):
        raise Stop(
            f"is a local model, which answers chat completions of plain text, and was sent {unserved}",
            "Serve the model with llama.cpp or vLLM, and name that server in through",
        )
    body = {"max_tokens": request.body.get("max_completion_tokens"), **request.body}
    settings = {name: usual if body.get(name) is None else body[name] for name, usual in _DEFAULTS.items()}
    chat = tuple(Message(_ROLES[said["role"]], text_of(said["content"])) for said in body["messages"])  # type: ignore[arg-type]
    reply = await model.reply(Request(chat, settings=settings), draw)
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


def _unserved(request: Forwarded) -> str | None:
    """What would change a server's reply is refused, and never dropped."""
    body = request.body
    if request.wire != "chat" or not isinstance(body.get("messages"), list):
        return f"a request for {request.path}"
    if asked := [name for name in _UNSERVED if body.get(name)] or ["n"] * (body.get("n") not in (None, 1)):
        return f'"{asked[0]}"'
    for said in body["messages"]:
        if not (isinstance(said, dict) and said.get("role") in _ROLES and _is_text(said.get("content"))):
            return "a message that is not text"
    return None


def _is_text(content: object) -> bool:
    if isinstance(content, list):
        return all(isinstance(part, dict) and part.get("type") == "text" for part in content)
    return isinstance(content, str)
