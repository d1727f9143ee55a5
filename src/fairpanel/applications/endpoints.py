"""Which vendor and wire a path at the proxy stands for. Its first part is the one that `clients` gave the vendor."""

import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote

from fairpanel.models.wires import CHAT, COUNTS, EMBEDDINGS, MODELS, RESPONSES, Body, Wire
from fairpanel.models.wires.converse import CONVERSE
from fairpanel.models.wires.gemini import GEMINI
from fairpanel.models.wires.messages import MESSAGES
from fairpanel.models.wires.ollama import OLLAMA, PROMPT
from fairpanel.models.wires.streams import AWS_CHUNKS, AWS_EVENTS, JSON_LINES, SERVER_SENT, Framing

GOOGLE = "as.googleapis.com"
"""At an address that ends otherwise, Google's client for Vertex forgets a project that it read from a variable."""
NO_PROJECT = "no-project"
_OPENAI = {
    "/chat/completions": CHAT,
    "/responses": RESPONSES,
    "/embeddings": EMBEDDINGS,
    "/responses/input_tokens": COUNTS,
}
_ANTHROPIC = {"/v1/messages": MESSAGES, "/v1/messages/count_tokens": COUNTS}
_OLLAMA = {"/api/chat": OLLAMA, "/api/generate": PROMPT, "/api/embed": EMBEDDINGS, "/api/embeddings": EMBEDDINGS}
_GOOGLE = {
    "generateContent": GEMINI,
    "rawPredict": MESSAGES,
    "countTokens": COUNTS,
    **dict.fromkeys(("embedContent", "batchEmbedContents", "predict"), EMBEDDINGS),
}
_GOOGLE_STREAMS = {"streamGenerateContent": "generateContent", "streamRawPredict": "rawPredict"}
_GOOGLE_PATH = re.compile(
    r"(?P<place>/v1\w*(?P<vertex>(/projects/[^/]+/locations/[^/]+)?(/publishers/[^/]+)?)"
    r"/(models|tunedModels|endpoints)(/(?P<model>[^/:]+))?)(:(?P<verb>\w+))?"
)


class Endpoint(NamedTuple):
    vendor: str
    """The provider of the `through` entry that serves it."""
    wire: Wire
    path: str
    """Where the vendor gives a whole reply."""
    framing: Framing | None = None
    """How the stream is written, if the request asks for one."""
    model: str | None = None
    """The model, if the path names it."""


def find_endpoint(method: str, raw_path: str, body: Body) -> Endpoint | None:
    """Every vendor is served under OpenAI's part too, for an application that has a variable of its own."""
    first, _, rest = raw_path.strip("/").partition("/")
    for find in _VENDORS.values() if first == "v1" else filter(None, [_VENDORS.get(first)]):
        if found := find(f"/{rest}", body):
            is_read = found.wire is MODELS and found.path != "/api/show"
            return found if method == ("GET" if is_read else "POST") else None
    return None


def _asked_for(body: Body) -> Framing | None:
    return SERVER_SENT if body.get("stream") else None


def _in_openais_form(vendor: str, prefix: str, path: str, body: Body) -> Endpoint | None:
    wire = MODELS if re.fullmatch(r"/models(/[^.].*)?", path) and "/." not in path else _OPENAI.get(path)
    return Endpoint(vendor, wire, prefix + path, _asked_for(body)) if wire else None


def _openai(path: str, body: Body) -> Endpoint | None:
    return _in_openais_form("openai", "", re.sub(r"^(/openai)?/v1(?=/)", "", path), body)


def _groq(path: str, body: Body) -> Endpoint | None:
    return _in_openais_form("groq", "", path.removeprefix("/openai/v1"), body)


def _azure(path: str, body: Body) -> Endpoint | None:
    if not (found := re.fullmatch(r"(/openai(?:/v1|/deployments/([^/]+))?)(/.*)", path)):
        return None
    endpoint = _in_openais_form("azure", found[1], found[3], body)
    return endpoint._replace(model=found[2] and unquote(found[2])) if endpoint else None


def _anthropic(path: str, body: Body) -> Endpoint | None:
    path = "/v1" + path.removeprefix("/v1")
    wire = MODELS if re.fullmatch(r"/v1/models(/[^/]+)?", path) else _ANTHROPIC.get(path)
    return Endpoint("anthropic", wire, path, _asked_for(body)) if wire else None


def _bedrock(path: str, body: Body) -> Endpoint | None:
    if found := re.fullmatch(r"/model/([^/]+)/count-tokens", path):
        return Endpoint("bedrock", COUNTS, path, model=unquote(found[1]))
    if not (found := re.fullmatch(r"/model/([^/]+)/(converse|invoke)(-stream|-with-response-stream)?", path)):
        return None
    model, verb = unquote(found[1]), found[2]
    wire, framing = (CONVERSE, AWS_EVENTS) if verb == "converse" else (_invoked(model, body), AWS_CHUNKS)
    return (
        Endpoint("bedrock", wire, f"/model/{found[1]}/{verb}", framing if found[3] else None, model) if wire else None
    )


def _invoked(model: str, body: Body) -> Wire | None:
    """An invoked model takes its own maker's form."""
    if "anthropic_version" in body and "messages" in body:
        return MESSAGES
    if "messages" in body:
        return CONVERSE if "nova" in model or body.keys() & {"schemaVersion", "inferenceConfig"} else CHAT
    if "embed" in model:
        return EMBEDDINGS
    return PROMPT if "meta." in model or "max_gen_len" in body else None


def _google(path: str, body: Body) -> Endpoint | None:
    if not (found := _GOOGLE_PATH.fullmatch(unquote(path))) or re.search(r"[?#]|/\.", found[0]):
        return None
    vendor, verb = "vertex" if found["vertex"] else "gemini", found["verb"]
    if verb is None:
        return Endpoint(vendor, MODELS, found["place"])
    whole = _GOOGLE_STREAMS.get(verb, verb)
    if (wire := _GOOGLE.get(whole)) is None or (whole == "predict" and "embedding" not in str(found["model"])):
        return None
    if found["model"] == "count-tokens":
        wire = COUNTS
    elif wire is MESSAGES and "anthropic_version" not in body:
        wire = CHAT
    framing = SERVER_SENT if verb in _GOOGLE_STREAMS else None
    return Endpoint(vendor, wire, f"{found['place']}:{whole}", framing, found["model"])


def _ollama(path: str, body: Body) -> Endpoint | None:
    if path.startswith("/v1/"):
        return _in_openais_form("ollama", "/v1", path.removeprefix("/v1"), body)
    wire = MODELS if path in ("/api/tags", "/api/show", "/api/version") else _OLLAMA.get(path)
    is_stream = wire in (OLLAMA, PROMPT) and body.get("stream") is not False
    return Endpoint("ollama", wire, path, JSON_LINES if is_stream else None) if wire else None


_VENDORS: dict[str, Callable[[str, Body], Endpoint | None]] = {
    "v1": _openai,
    "azure": _azure,
    "anthropic": _anthropic,
    "bedrock": _bedrock,
    GOOGLE: _google,
    "ollama": _ollama,
    "groq": _groq,
}
