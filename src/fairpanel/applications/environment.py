"""What a worker is given: the proxy's address, no key of a model or of our Prefect server, and no hosted tracing."""

import os

from fairpanel.settings.params import BaseParams
from fairpanel.settings.providers import PROVIDERS
from fairpanel.workspace.server import workspace_server_variables
from fairpanel.workspace.telemetry import NO_TELEMETRY

NO_HOSTED_TRACING = NO_TELEMETRY | {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "LANGCHAIN_TRACING": "false",
    "LANGFUSE_TRACING_ENABLED": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "TRACELOOP_TELEMETRY": "false",
    "TRACELOOP_TRACING_ENABLED": "false",
    "WEAVE_DISABLED": "true",
}
_OUR_INTERPRETER = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")
_SHORTEST_SECRET = 8


def worker_environment(params: BaseParams, name: str, url: str, token: str) -> dict[str, str]:
    """A key's variable holds the token, and is not removed, so that a `.env` file does not fill it again."""
    named = _key_variables(params)
    secrets = [value for variable in named if len(value := os.environ.get(variable, "").strip()) >= _SHORTEST_SECRET]
    copies = {variable for variable, value in os.environ.items() if any(secret in value for secret in secrets)}
    dropped = {*workspace_server_variables(), *(_OUR_INTERPRETER if params.models[name].python else ())}
    direct = ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))
    return {
        **{variable: value for variable, value in os.environ.items() if variable not in dropped},
        **dict.fromkeys(named | copies, token),
        **NO_HOSTED_TRACING,
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), url),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), direct),
        "PYTHONUNBUFFERED": "1",
        "PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0"),  # A set in a prompt then keeps its order.
    }


def _key_variables(params: BaseParams) -> set[str]:
    """Frameworks choose a provider by which variables are set, so another provider's is replaced only if it is."""
    usual = [provider.key_env for provider in PROVIDERS.values() if provider.key_env and provider.key_env in os.environ]
    own = [
        variable
        for entry in params.models.values()
        for by_name in (entry.headers_env, entry.query_env, entry.extra_body_env)
        for variable in (entry.api_key_env, *by_name.values())
    ]
    return set(filter(None, ["OPENAI_API_KEY", *usual, *own, params.calls.store_env]))
