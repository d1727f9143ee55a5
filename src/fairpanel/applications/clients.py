"""The variables that point each vendor's clients at a worker's line to the proxy, with a token for a key."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fairpanel.applications.endpoints import GOOGLE, NO_PROJECT
from fairpanel.models.providers.signing import region_in
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import BaseParams


class _Vendor(NamedTuple):
    addresses: Mapping[str, str]
    """Each variable's path at the proxy."""
    keys: tuple[str, ...] = ()


_ALWAYS = _Vendor(
    {
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), "/v1"),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"), "/anthropic"),
        **dict.fromkeys(("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_BEDROCK_RUNTIME_ENDPOINT"), "/bedrock"),
        "ANTHROPIC_BEDROCK_BASE_URL": "/bedrock",
        **dict.fromkeys(("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "VERTEXAI_API_BASE"), f"/{GOOGLE}"),
        "GEMINI_API_BASE": f"/{GOOGLE}/v1beta",
        "ANTHROPIC_VERTEX_BASE_URL": f"/{GOOGLE}/v1",
        **dict.fromkeys(("OLLAMA_HOST", "OLLAMA_API_BASE"), "/ollama"),
        "GROQ_BASE_URL": "/groq",
    },
    ("OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
)
_IF_USED = {
    "azure": _Vendor(
        dict.fromkeys(("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE", "AZURE_ENDPOINT"), "/azure"),
        ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
    ),
    "anthropic": _Vendor({}, ("ANTHROPIC_API_KEY",)),
    "gemini": _Vendor({}, ("GOOGLE_API_KEY", "GEMINI_API_KEY")),
    "ollama": _Vendor({"OLLAMA_BASE_URL": "/ollama/v1"}),
    "groq": _Vendor({}, ("GROQ_API_KEY",)),
}
"""Applications choose a provider by which of these are set."""


def client_variables(params: BaseParams, name: str, url: str, token: str) -> dict[str, str | None]:
    """For the application of this name, on the line with this `url` and `token`. None: remove the variable."""
    root = url.removesuffix("/v1")
    entries = [params.models[entry] for entry in params.models[name].through_entries]
    providers = {entry.provider for entry in entries}
    used = [
        vendor
        for provider, vendor in _IF_USED.items()
        if providers & {provider, "python"} or os.environ.keys() & {*vendor.addresses, *vendor.keys}
    ]
    if providers & {"azure", "python"}:  # DefaultAzureCredential then asks the proxy, and not its cloud.
        used.append(_Vendor({"IDENTITY_ENDPOINT": "/metadata/token"}, ("IDENTITY_HEADER",)))
    return {
        "AWS_BEARER_TOKEN_BEDROCK": None,  # With one, botocore refuses an address that has no TLS.
        **{variable: root + path for vendor in (_ALWAYS, *used) for variable, path in vendor.addresses.items()},
        **{variable: token for vendor in (_ALWAYS, *used) for variable in vendor.keys},
        "GOOGLE_CLOUD_PROJECT": os.environ.get("GOOGLE_CLOUD_PROJECT") or _project_of(entries),
        **(_aws_region(entries) if providers & {"bedrock", "python"} else {}),
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
        "AWS_EC2_METADATA_DISABLED": "true",
        # Google's clients look for credentials before they call. They find none of gcloud's, and ask the proxy.
        "CLOUDSDK_CONFIG": os.devnull,
        **dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), f"{root.removeprefix('http://')}/metadata"),
    }


def _aws_region(entries: Sequence[ModelSettings]) -> dict[str, str]:
    """AWS's clients need one, and a worker has no ~/.aws to find it in. The `through` entry says where calls go."""
    names = ("AWS_REGION", "AWS_DEFAULT_REGION")
    known = [*map(os.environ.get, names), *(region_in(entry.endpoint) for entry in entries)]
    return {name: os.environ.get(name) or next(filter(None, known), "us-east-1") for name in names}


def _project_of(entries: Sequence[ModelSettings]) -> str | None:
    """Without a project, Google's client for Vertex sends no path, and so names no model."""
    for entry in entries:
        if entry.provider == "vertex" and (found := re.search("/projects/([^/]+)", entry.endpoint)):
            return found[1]
    return NO_PROJECT if any(entry.provider in ("vertex", "python") for entry in entries) else None
