"""Give a LangChain chat model our generation settings and schema, in the way that its class takes them."""

from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding, RunnableSequence

from fairpanel.errors import InputError
from fairpanel.models.replies import SCHEMA_NAME

_FIELDS = {"max_tokens": ("max_tokens", "max_output_tokens", "num_predict")}
_KEYS = {"logprobs": "probability", "top_logprobs": "probability"}
_FIELDS_ONLY = {"BaseChatOpenAI", "ChatAnthropic", "ChatBedrockConverse", "ChatGoogleGenerativeAI", "ChatOllama"}
"""These classes drop a setting that they have no field for, or fail on it."""


def with_settings(
    model: Runnable[Any, Any], settings: Mapping[str, Any], place: str
) -> tuple[Runnable[Any, Any], dict[str, Any]]:
    """A copy with the settings in its fields, and those with no field, which are passed as keywords of a call."""
    if isinstance(model, RunnableBinding):
        inner, keywords = with_settings(model.bound, settings, place)
        replaced = {field for name in settings for field in _FIELDS.get(name, (name,))}
        bound = {name: value for name, value in model.kwargs.items() if name not in replaced}
        return model.model_copy(update={"bound": inner, "kwargs": bound}), keywords
    if not isinstance(model, BaseChatModel):
        return model, dict(settings)
    kind = type(model)
    fields, keywords = {}, {}
    for name, value in settings.items():
        if field := next((field for field in _FIELDS.get(name, (name,)) if field in kind.model_fields), None):
            fields[field] = value
        elif _FIELDS_ONLY & {parent.__name__ for parent in kind.__mro__}:
            key = _KEYS.get(name, name)
            raise InputError(f"params.yaml, {place}.{key}: {kind.__name__} takes no {name}. Remove this key.")
        else:
            keywords[name] = value
    return model.model_copy(update=fields) if fields else model, keywords


def held_to(model: Any, schema: Mapping[str, Any], place: str) -> Runnable[Any, Any]:
    """The model as its own class binds a schema to it, without the parser: we store the reply as it was written."""
    if isinstance(model, RunnableBinding):
        return model.model_copy(update={"bound": held_to(model.bound, schema, place)})
    try:
        chain = model.with_structured_output({"title": SCHEMA_NAME, "description": "Your answer.", **schema})
    except (NotImplementedError, AttributeError):
        chain = None
    if not isinstance(chain, RunnableSequence):
        raise InputError(
            f"params.yaml, {place}.structured: this LangChain model takes no JSON schema. Remove this key."
        )
    return chain.first
