"""Embeddings, lists of models and counts of tokens, in each vendor's form. They have no instructions or answer."""

import json

from fairpanel.models.interface import Reply
from fairpanel.models.replies import label, part
from fairpanel.models.wires.texts import Body
from fairpanel.models.wires.wire import Wire, ended, objects, total

_INPUTS = ("input", "prompt", "inputText", "inputImage", "texts", "images", "content", "requests", "instances")
_VECTORS = ("data", "embedding", "embeddings", "embeddingsByType", "predictions")


def _read_embeddings(body: Body) -> Reply:
    counts = {**body, **part(body, "usage"), **part(body, "usageMetadata")}
    statistics = [part(part(one, "embeddings"), "statistics") for one in objects(body, "predictions")]
    on_vertex = sum(total(one, "token_count") or 0 for one in statistics) or None
    return ended(
        None,
        has_reply=any(name in body for name in _VECTORS),
        model=label(body.get("model")),
        input_tokens=on_vertex
        or total(counts, "prompt_tokens", "prompt_eval_count", "inputTextTokenCount", "promptTokenCount"),
        output_tokens=0,
    )


def _read_free(body: Body) -> Reply:
    return ended(None, has_reply=bool(body), input_tokens=0, output_tokens=0)


def list_of_one(name: str) -> Body:
    """A list that holds this model, and the model itself, in a form that every vendor's client reads."""
    model = {"id": name, "name": name, "model": name, "object": "model", "type": "model", "created": 0, "details": {}}
    return model | {"object": "list", "data": [model], "models": [model], "has_more": False, "model_info": {}}


def rough_count(request: Body) -> Body:
    """The tokens of a request, at four characters each, in a form that every vendor's client reads."""
    return dict.fromkeys(("input_tokens", "inputTokens", "totalTokens"), len(json.dumps(request)) // 4)


EMBEDDINGS = Wire("embeddings", _INPUTS, (), _read_embeddings, is_chat=False)
MODELS = Wire("models", (), (), _read_free, is_chat=False)
COUNTS = Wire("counts", (), (), _read_free, is_chat=False)
