"""How the OpenAI-compatible providers differ, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Provider:
    base_url: str | None = None
    key_env: str | None = None
    hosted: bool = True
    """A hosted provider needs a key and charges for calls."""
    token_cap: str = "max_tokens"
    seed: str | None = "seed"
    """The name of the seed field. None: the provider ignores or refuses it."""
    logprobs: bool = True
    schemas: bool = True
    """Whether it holds a reply to a JSON schema."""
    body: Mapping[str, Any] = field(default_factory=dict)
    """Sent with every request."""
    price_list: str | None = None
    """The provider's id in genai-prices."""
    ignores: tuple[str, ...] = ()
    """Fields that it accepts and does nothing with."""
    address_form: str = "https://host/v1"
    """What to write in base_url, where each customer has an address of their own."""
    address_env: tuple[str, str] | None = None
    """The variable that gives that address if base_url is left out, and the address with a place for its value."""


PROVIDERS: Mapping[str, Provider] = {
    "openai-compatible": Provider(hosted=False),
    "openai": Provider(
        "https://api.openai.com/v1", "OPENAI_API_KEY", token_cap="max_completion_tokens", price_list="openai"
    ),
    "azure": Provider(
        None,
        "AZURE_OPENAI_API_KEY",
        token_cap="max_completion_tokens",
        price_list="azure",
        address_form="https://RESOURCE.openai.azure.com/openai/v1",
        address_env=("AZURE_OPENAI_ENDPOINT", "{}/openai/v1"),
    ),
    "bedrock": Provider(
        None,
        "AWS_BEARER_TOKEN_BEDROCK",
        token_cap="max_completion_tokens",
        price_list="aws",
        address_form="https://bedrock-runtime.REGION.amazonaws.com/openai/v1",
        address_env=("AWS_REGION", "https://bedrock-runtime.{}.amazonaws.com/openai/v1"),
    ),
    "vertex": Provider(
        price_list="google",
        address_form="https://LOCATION-aiplatform.googleapis.com/v1/projects/PROJECT/locations/LOCATION/endpoints/openapi",
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        seed=None,
        logprobs=False,
        schemas=False,
        price_list="anthropic",
        ignores=("reasoning_effort", "service_tier", "response_format"),
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", seed=None, price_list="google"
    ),
    "groq": Provider("https://api.groq.com/openai/v1", "GROQ_API_KEY", logprobs=False, price_list="groq"),
    "mistral": Provider("https://api.mistral.ai/v1", "MISTRAL_API_KEY", seed="random_seed", price_list="mistral"),
    "xai": Provider("https://api.x.ai/v1", "XAI_API_KEY", price_list="x-ai"),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        # Left to itself, OpenRouter changes hosts, drops settings and cuts the middle out of long prompts.
        body={
            "provider": {"allow_fallbacks": False, "require_parameters": True},
            "transforms": [],
            "plugins": [{"id": "context-compression", "enabled": False}],
        },
        price_list="openrouter",
    ),
    "vllm": Provider("http://localhost:8000/v1", "VLLM_API_KEY", hosted=False, token_cap="max_completion_tokens"),
    "llama.cpp": Provider("http://localhost:9931/v1", "LLAMA_API_KEY", hosted=False),
    "ollama": Provider("http://localhost:11434/v1", hosted=False, ignores=("top_k", "min_p", "service_tier")),
}
BLACK_BOXES = ("http", "python", "application")
PLUGINS = ("langchain", "python")
PROVIDER_NAMES = (*PROVIDERS, "local", "langchain", *BLACK_BOXES)
ALIASES = {
    "azure-openai": "azure",
    "google": "gemini",
    "llamacpp": "llama.cpp",
    "llama-cpp": "llama.cpp",
    "aws-bedrock": "bedrock",
    "vertex-ai": "vertex",
}
_OWN_CLIENTS = ("azure", "anthropic", "bedrock", "gemini", "vertex", "ollama", "groq", "python")


def vendor_of(provider: str) -> str:
    """Whose clients a `through` entry with this provider is for. A function is for all that have no other entry."""
    return provider if provider in _OWN_CLIENTS else "openai"
