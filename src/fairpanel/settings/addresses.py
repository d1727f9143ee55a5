"""Settings that may hold a secret. Their checks never repeat the value, and their JSON form leaves it out."""

import copy
import re
import shlex
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, PlainSerializer

from fairpanel.settings.base import Text, problem

HIDDEN = "[hidden]"
_SECRET_KEY = re.compile(
    r"(api[_-]?key|authorization|credentials?|password|secret|(^|access.?|auth.?|api.?)token)$", re.IGNORECASE
)

# A drive, .\tool or \\server\share anywhere, or a program such as tools\token.exe. A backslash then escapes nothing.
_WINDOWS_PATH = re.compile(r"""(^|[\s"'=])([A-Za-z]:\\|\.\.?\\\w|\\\\[\w.-]+\\)|^\s*\S+\\\w""")


def public_url(url: str) -> str:
    """The address without its user name, password and query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{parts.path}"


def is_header_value(value: str) -> bool:
    return value.isascii() and value.isprintable()


def with_values(body: Mapping[str, Any], values: Mapping[str, str]) -> dict[str, Any]:
    """A copy of the body with each value at its place, in which dots lead into objects and lists."""
    filled = copy.deepcopy(dict(body))
    for place, value in values.items():
        *steps, last = place.split(".")
        node: Any = filled
        for step in steps:
            node = node[int(step)] if isinstance(node, list) else node.setdefault(step, {})
            if node == HIDDEN:  # in recorded settings, which are checked again but never sent
                node = {}
        node[int(last) if isinstance(node, list) else last] = value
    return filled


def _http_url(url: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        usable = parts.scheme in ("http", "https") and bool(host) and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise problem("this is not a web address. Write it like https://host:8000/v1.")
    if parts.query or parts.fragment:
        raise problem('the address has a "?" or "#" part. Move its parameters to query or query_env.')
    return url


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or re.fullmatch(r"(?=.*[a-z])(?=.*\d)\w{30,}", name):
        raise problem("this must be the name of an environment variable, such as MY_KEY, and never the secret itself.")
    return name


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name):
        raise problem('this cannot be the name of a header. Use letters, digits and "-".')
    return name


def _header_value(value: str) -> str:
    if not is_header_value(value):
        raise problem("a header holds one line of ASCII text. Remove the other characters.")
    return value.strip()


def _words(command: Any) -> Any:
    if not isinstance(command, str):
        return command
    words = shlex.shlex(command, posix=True)
    words.whitespace_split = True
    words.commenters = ""
    if _WINDOWS_PATH.search(command):
        words.escape = ""
    try:
        return list(words)
    except ValueError:
        raise problem("a quote in this command is never closed. Close it, or write the command as a list.") from None


def _without_secrets(body: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: HIDDEN if _SECRET_KEY.search(key) else _without_secrets(value) if isinstance(value, dict) else value
        for key, value in body.items()
    }


_NAMES_ONLY = PlainSerializer(lambda values: dict.fromkeys(values, HIDDEN), when_used="json")
_PROGRAM_ONLY = PlainSerializer(lambda words: [words[0], HIDDEN] if words[1:] else [words[0]], when_used="json")
Url = Annotated[str, AfterValidator(_http_url), PlainSerializer(public_url, when_used="json")]
Variable = Annotated[str, AfterValidator(_variable)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
Headers = Annotated[dict[HeaderName, Annotated[Text, AfterValidator(_header_value)]], _NAMES_ONLY]
Query = Annotated[dict[Text, Text], _NAMES_ONLY]
Body = Annotated[dict[str, JsonValue], PlainSerializer(_without_secrets, when_used="json")]
Words = Annotated[tuple[Text, ...], Field(min_length=1), BeforeValidator(_words)]
Command = Annotated[Words, _PROGRAM_ONLY]
