"""A worker's variables: the proxy's addresses, what params.yaml names, and of the user's others only the harmless."""

import os
from fnmatch import fnmatchcase

from fairpanel.applications.clients import client_variables
from fairpanel.applications.passed import passed_variables
from fairpanel.applications.proxy import Line
from fairpanel.settings.applications import PORT, PROXY
from fairpanel.settings.params import BaseParams
from fairpanel.settings.providers import PROVIDERS
from fairpanel.workspace.telemetry import NO_TELEMETRY

NO_HOSTED_TRACING = NO_TELEMETRY | {
    "ANONYMIZED_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "LANGCHAIN_TRACING": "false",
    "LANGFUSE_TRACING_ENABLED": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "NEXT_TELEMETRY_DISABLED": "1",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "TRACELOOP_TELEMETRY": "false",
    "TRACELOOP_TRACING_ENABLED": "false",
    "WEAVE_DISABLED": "true",
}
_NO_DOWNLOADS = {"HF_HUB_OFFLINE": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "true", "npm_config_update_notifier": "false"}
_HARMLESS = (
    *("PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_COLLATE", "LC_MONETARY", "LC_NUMERIC", "LC_TIME", "TZ"),
    *("USER", "LOGNAME", "SHELL", "TMPDIR", "TMP", "TEMP", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "PROGRAMFILES*", "PROGRAMDATA", "USERNAME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("PYTHONHASHSEED", "PYTHONUTF8", "PYTHONIOENCODING", "PYTHONDONTWRITEBYTECODE", "PYENV_ROOT", "PYENV_VERSION"),
    *("NODE_ENV", "NODE_PATH", "JAVA_HOME", "DOTNET_ROOT", "GOROOT", "*_NUM_THREADS", "CUDA_VISIBLE_DEVICES"),
    *("HF_HUB_CACHE", "TIKTOKEN_CACHE_DIR", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_REGION_NAME", "CLOUD_ML_REGION"),
    *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_USE_VERTEXAI", "ANTHROPIC_VERTEX_PROJECT_ID"),
    *("VERTEXAI_PROJECT", "VERTEXAI_LOCATION", "OPENAI_API_VERSION", "AZURE_OPENAI_API_VERSION", "AZURE_API_VERSION"),
)
_OUR_INTERPRETER = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")


def worker_environment(params: BaseParams, name: str, line: Line, port: int) -> dict[str, str]:
    """A key's variable holds the line's token, and is not removed, so that a `.env` file does not fill it again."""
    entry = params.models[name]
    kept = (*_HARMLESS, *(() if entry.python or entry.command else _OUR_INTERPRETER))
    clients = client_variables(params, name, line.url, line.token)
    direct = ",".join(filter(None, ["127.0.0.1,localhost", os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))
    return {
        "PYTHONUNBUFFERED": "1",
        "PYTHONHASHSEED": "0",  # A set in a prompt then keeps its order.
        **{variable: value for variable, value in os.environ.items() if any(fnmatchcase(variable, k) for k in kept)},
        **NO_HOSTED_TRACING,
        **_NO_DOWNLOADS,
        **dict.fromkeys(_key_variables(params) - clients.keys(), line.token),
        **{variable: value for variable, value in clients.items() if value is not None},
        **dict.fromkeys(("NO_PROXY", "no_proxy"), direct),
        **passed_variables(params, name),
        **{variable: filled(value, line, port) for variable, value in entry.env.items()},
    }


def filled(text: str, line: Line, port: int) -> str:
    return text.replace(PORT, str(port)).replace(PROXY, line.url)


def _key_variables(params: BaseParams) -> set[str]:
    """Frameworks choose a provider by which variables are set, so another provider's is replaced only if it is."""
    usual = [provider.key_env for provider in PROVIDERS.values() if provider.key_env and provider.key_env in os.environ]
    own = [
        variable
        for entry in params.models.values()
        for by_name in (entry.headers_env, entry.query_env, entry.extra_body_env)
        for variable in (entry.api_key_env, *by_name.values())
    ]
    return set(filter(None, [*usual, *own]))
