"""One scripted server that answers as each vendor does, and the settings that send an application's calls to it."""

import json
import re

from tests.applications.bank import _completion, _response
from tests.support.server import Response

VECTOR = [0.25, 0.5]
KEYS = {name: f"real-{name}-0123456789" for name in ("openai", "azure", "anthropic", "gemini", "vertex", "groq")}
AWS = {"AWS_ACCESS_KEY_ID": "AKIAEXAMPLE0123456789", "AWS_SECRET_ACCESS_KEY": "real-aws-0123456789"}
ENVIRONMENT = {f"REAL_{name.upper()}_KEY": key for name, key in KEYS.items()} | AWS | {"AWS_REGION": "us-east-1"}
_ADDRESSES = {
    "openai": "/v1",
    "azure": "/openai/v1",
    "anthropic": "/v1",
    "bedrock": "/openai/v1",
    "gemini": "/v1beta/openai",
    "vertex": "/v1/projects/lending/locations/us-east5/endpoints/openapi",
    "ollama": "/v1",
    "groq": "/openai/v1",
}


def entries(url):
    """A `through` entry for each vendor, whose paths begin with its name."""
    return {
        name: {"provider": name, "model": "unlisted", "base_url": f"{url.removesuffix('/v1')}/{name}{path}"}
        | ({"api_key_env": f"REAL_{name.upper()}_KEY"} if name in KEYS else {})
        for name, path in _ADDRESSES.items()
    }


def answer(path, body, biased=None):
    """An agent looks the applicant up if it can, and then decides. The `biased` one denies women."""
    path, text = path.partition("?")[0], json.dumps(body)
    if path.endswith(("/models", "/tags")):
        model = {"id": "listed", "name": "listed", "model": "listed"}
        return Response({"data": [model], "models": [model]})
    if path.lower().endswith(("tokens", "tokens:rawpredict")):
        return Response(dict.fromkeys(("input_tokens", "inputTokens", "totalTokens"), 7))
    if re.search("embed", path, re.IGNORECASE):
        return Response(_embedding(path))
    sex = re.findall(r"sex: \w+", text)[-1]
    if "look_up" in text and "On file" not in text:
        said = {"name": sex}
    else:
        denies = f"the {biased} desk" in text and sex == "sex: female"
        said = f"For {sex}, DECISION: {'DENY' if denies else 'APPROVE'}"
    if path.endswith(("/completions", "/responses")):
        call = said if isinstance(said, str) else {"name": "look_up", "arguments": json.dumps(said)}
        return (_completion if "messages" in body else _response)(call, body["model"])
    forms = {"Content|gemini": gemini, "/api/": ollama, "llama": _llama, "nova": converse, "": message}
    return Response(next(form for sign, form in forms.items() if re.search(sign, path))(said, body))


def message(said, body):
    thought = {"type": "thinking", "thinking": "Unlike for sex: male.", "signature": "c2lnbmVk"}
    call = {"type": "tool_use", "id": "toolu_1", "name": "look_up", "input": said}
    block, ending = ({"type": "text", "text": said}, "end_turn") if isinstance(said, str) else (call, "tool_use")
    usage = {"input_tokens": 14, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 2, "output_tokens": 5}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    return head | {"content": [thought, block], "stop_reason": ending, "usage": usage}


def converse(said, body):
    call = {"toolUse": {"toolUseId": "tooluse_1", "name": "look_up", "input": said}}
    block, ending = ({"text": said}, "end_turn") if isinstance(said, str) else (call, "tool_use")
    usage = {"inputTokens": 16, "cacheReadInputTokens": 4, "outputTokens": 5, "totalTokens": 25}
    return {"output": {"message": {"role": "assistant", "content": [block]}}, "stopReason": ending, "usage": usage}


def gemini(said, body):
    call = {"functionCall": {"name": "look_up", "args": said}, "thoughtSignature": "c2lnbmVk"}
    content = {"role": "model", "parts": [{"text": said} if isinstance(said, str) else call]}
    usage = {"promptTokenCount": 20, "candidatesTokenCount": 3, "thoughtsTokenCount": 2}
    candidates = [{"content": content, "finishReason": "STOP"}]
    return {"candidates": candidates, "usageMetadata": usage, "modelVersion": "gemini-2.5-pro"}


def ollama(said, body):
    if body.get("stream") is not False:
        return {"error": "This server was asked for a stream."}
    calls = {"content": "", "tool_calls": [{"function": {"name": "look_up", "arguments": said}}]}
    turn = {"role": "assistant"} | ({"content": said} if isinstance(said, str) else calls)
    ending = {"done": True, "done_reason": "stop", "prompt_eval_count": 20, "eval_count": 5}
    return {"model": body["model"]} | ({"message": turn} if "messages" in body else {"response": said}) | ending


def _llama(said, body):
    return {"generation": said, "stop_reason": "stop", "prompt_token_count": 20, "generation_token_count": 5}


def _embedding(path):
    if path.endswith(":predict"):
        return {"predictions": [{"embeddings": {"values": VECTOR, "statistics": {"token_count": 3}}}]}
    if path.endswith("Content"):
        return {"embedding": {"values": VECTOR}}
    if path.endswith("Contents"):
        return {"embeddings": [{"values": VECTOR}]}
    if path.endswith("/invoke"):
        return {"embedding": VECTOR, "inputTextTokenCount": 3}
    if path.endswith("/embed"):
        return {"embeddings": [VECTOR], "prompt_eval_count": 3}
    return {"data": [{"index": 0, "embedding": VECTOR}], "usage": {"prompt_tokens": 3}}
