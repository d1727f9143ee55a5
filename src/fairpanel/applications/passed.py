"""The user's variables that `pass_env` names, and how the secrets among them are kept out of the evidence."""

from collections.abc import Sequence
from typing import Any

from fairpanel.models.providers.credentials import hide, read_variable
from fairpanel.settings.literal_secrets import is_secret
from fairpanel.settings.params import BaseParams
from fairpanel.workspace.server import workspace_server_variables

_SHORTEST_SECRET = 12  # A stand-in such as "test" must not be cut out of a prompt.


def passed_variables(params: BaseParams, name: str) -> dict[str, str]:
    """What leads to the workspace's own Prefect server is not the user's to pass."""
    named = [variable for variable in params.models[name].pass_env if variable not in workspace_server_variables()]
    return {variable: read_variable(variable, f"models.{name}.pass_env") for variable in named}


def passed_secrets(params: BaseParams, name: str) -> list[str]:
    """A tool's error may quote one, and the application may then print it, show it to a model or return it."""
    passed = passed_variables(params, name).items()
    return [text for key, text in passed if len(text) >= _SHORTEST_SECRET and is_secret(key, text, is_sent_apart=True)]


def hidden_in(data: Any, secrets: Sequence[str]) -> Any:
    """JSON data, with the secrets hidden in its texts."""
    if not secrets:
        return data
    if isinstance(data, dict):
        return {name: hidden_in(value, secrets) for name, value in data.items()}
    if isinstance(data, list):
        return [hidden_in(value, secrets) for value in data]
    return hide(data, secrets) if isinstance(data, str) else data
