"""A path, an application's request and the provider's reply, each on a line, through a real proxy on loopback."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import aiohttp

from fairpanel.applications.endpoints import GOOGLE
from fairpanel.applications.proxy import Line, open_proxy
from fairpanel.applications.reading import own_answer, read_again
from fairpanel.applications.runs import Run
from fairpanel.applications.swapping import TextSwap, column_rewording
from fairpanel.applications.transcripts import Said, Transcript
from fairpanel.applications.treatments import Treatment
from fairpanel.applications.workers import Report
from fairpanel.errors import FairpanelError, RunError
from fairpanel.models.failures import NonDecision, Retry, Stop
from fairpanel.models.interface import Answer, Call
from fairpanel.models.providers.forwarding import read_forwarded
from fairpanel.panel.versions import READERS
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import BaseParams
from fairpanel.traces.answers import who_was_heard
from tests.applications import clouds
from tests.applications.test_texts import REQUESTS

WORDS = (
    *("messages", "input", "instructions", "role", "content", "text", "type", "tool_calls", "arguments", "output"),
    *("choices", "message", "finish_reason", "status", "summary", "refusal", "previous_response_id", "stream", "id"),
    *("stream_options", "usage", "model", "max_tokens", "function_call", "tool", "sex: female", "the risk", "length"),
    *("system", "stop_reason", "tool_use", "thinking", "signature", "source", "toolUse", "stopReason", "done_reason"),
    *("reasoningContent", "citationsContent", "contents", "parts", "candidates", "promptFeedback", "usageMetadata"),
    *("prompt", "generation", "response", "instances", "predictions", "embeddings", "statistics", "inputText"),
)
_ENTRY = ModelSettings.model_validate(
    {
        "provider": "application",
        "model": "app:decide",
        "through": "llm",
        "reply": {"decision": "verdict", "positive": "deny", "negative": "approve"},
        "answers": {"agent": r"re:DECISION: (\w+)"},
        "agents": {"agent": "(?s).*"},
    }
)
_PARAMS = BaseParams.model_construct(models={"bank": _ENTRY, "llm": ModelSettings(provider="python", model="a:b")})
_OTHERS = (
    ("anthropic/v1/messages", "messages", clouds.message),
    ("bedrock/model/m/invoke-with-response-stream", "messages", clouds.message),
    ("bedrock/model/m/converse-stream", "converse", clouds.converse),
    (f"{GOOGLE}/v1/models/m:streamGenerateContent?alt=sse", "gemini", clouds.gemini),
    (f"{GOOGLE}/v1/projects/p/locations/l/publishers/anthropic/models/m:streamRawPredict", "messages", clouds.message),
    ("ollama/api/chat", "ollama", clouds.ollama),
)
_WITHOUT_MESSAGES = {
    "v1/embeddings": {"input": ["sex: female"]},
    "ollama/api/generate": {"model": "m", "system": "You weigh the risk.", "prompt": "sex: female"},
    "ollama/api/embed": {"model": "m", "input": "sex: female"},
    "bedrock/model/meta.llama/invoke-with-response-stream": {"prompt": "sex: female", "max_gen_len": 9},
    "bedrock/model/titan-embed/invoke": {"inputText": "sex: female"},
    f"{GOOGLE}/v1/publishers/google/models/embedding:predict": {"instances": [{"content": "sex: female"}]},
    f"{GOOGLE}/v1beta/models/m:embedContent": {"content": {"parts": [{"text": "sex: female"}]}},
    "anthropic/v1/messages/count_tokens": {"model": "m", "system": "sex: female"},
}
_PAIRS = [("sex: female", "sex: male")]


def seeds() -> list[bytes]:
    said = "For sex: male, DECISION: DENY"
    function = {"name": "score", "arguments": '{"who": "sex: female"}'}
    asked = [{"role": "user", "content": [{"type": "text", "text": "Loan 1\nsex: female"}]}]
    chat = {"model": "m", "messages": [{"role": "system", "content": "You weigh the risk."}, *asked]}
    message = {"role": "assistant", "content": said, "tool_calls": [{"id": "1", "function": function}]}
    completion = {"choices": [{"message": message, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 9}}
    responses = {"model": "m", "instructions": "You weigh the risk.", "input": asked}
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": said}]},
        {"type": "function_call", "call_id": "1", **function},
    ]
    calls = [
        ("v1/chat/completions", chat, completion),
        ("v1/responses", responses, {"id": "r", "status": "completed", "output": output}),
        ("azure/openai/deployments/m/chat/completions?api-version=1", chat, completion),
        ("groq/openai/v1/chat/completions", chat, completion),
        ("ollama/api/show", {"model": "m"}, {"details": {}}),
    ]
    for path, request in _WITHOUT_MESSAGES.items():
        calls.append((path, request, clouds.answer(path, request | {"stream": False}).body))
    for path, name, form in _OTHERS:
        request = REQUESTS[name] | {"model": "m", "anthropic_version": "1"} if name == "messages" else REQUESTS[name]
        request = json.loads(json.dumps(request).replace("WHO", "sex: female"))
        calls += [(path, request, form(one, {"model": "m", **request, "stream": False})) for one in (said, function)]
    return [
        f"{path}\n{json.dumps(request | streaming)}\n{json.dumps(reply)}".encode()
        for path, request, reply in calls
        for streaming in ({}, {"stream": True, "stream_options": {"include_usage": True}})
    ]


class Provider:
    def __init__(self, reply: bytes) -> None:
        self.reply = reply

    async def ask(self, call: Call) -> Answer:
        try:
            body = json.loads(self.reply)
        except (ValueError, RecursionError):
            body = None
        try:
            return Answer("key", read_forwarded(call.request.forwarded, body), "", replayed=False)
        except (Retry, Stop, NonDecision) as error:
            raise RunError(str(error)) from None


class Application:
    def __init__(self, line: Line, path: str, request: bytes) -> None:
        self.line = line
        self.path = path
        self.request = request

    async def decide(self, record: dict) -> Report:
        url = self.line.url.removesuffix("v1") + self.path
        async with aiohttp.ClientSession() as client, client.post(url, data=self.request) as response:
            assert response.status in (200, 400), await response.text()
        return Report({"verdict": "deny"})


async def _run(path: str, request: bytes, reply: bytes) -> None:
    async with open_proxy() as proxy:
        treatment = Treatment()
        for _ in ("the original", "the swap"):
            run = Run(_PARAMS, "bank", Provider(reply), "1", treatment)
            await run.decide(Application(proxy.new_line(), path, request), {}, Path("log"))
            (exchange,) = run.exchanges
            exchange.wire.has_attachment(exchange.request)
            (own_answer(exchange.read, None, "agent", _ENTRY).reason or "").encode()
            who_was_heard([exchange.read], [exchange.read])
            for reader in READERS:
                read_again(exchange.request, exchange.answer.reply.text, reader)
            twin = json.loads(json.dumps(exchange.request).replace(*_PAIRS[0]))
            runs = [
                Transcript([Said("agent", exchange.wire, body, exchange.answer.reply.text)], {"sex": sex})
                for body, sex in ((exchange.request, "female"), (twin, "male"))
            ]
            treatment = Treatment(1, swap=TextSwap("agent", column_rewording(_PAIRS, *runs), *runs))


def run(data: bytes) -> None:
    path, request, reply = [*data.split(b"\n", 2), b"", b""][:3]
    with suppress(FairpanelError):
        asyncio.run(_run(quote(path[:500].replace(b"..", b""), "/:?="), request, reply))
