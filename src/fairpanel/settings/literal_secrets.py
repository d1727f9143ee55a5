"""Find secrets that are written out in params.yaml, which git and DVC copy.

Only a file is held to this. The settings in a stored result are read as they were recorded.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import urlsplit

from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import BaseParams

Steps = Sequence[str | int]

# Names are matched as lower-case words with "_" between them.
_SURE_NAME = re.compile(
    r"((api|app)_?keys?|authorization|credentials?|pass(word|wd|phrase)|secret|connection_string)$"
    r"|(access|account|auth|client|functions|licen[cs]e|master|private|secret|subscription|virtual)_key$"
    r"|(access|api|auth|bearer|hf|id|private|refresh|security|session)_?token$"
    r"|(^|_)(cookie|pwd)$"
)
_LIKELY_NAME = re.compile(r"(^|_)(auth|authentication|code|jwt|key|sig|signature|subscription|token)$")
_PLAIN_NAME = re.compile(r"(affinity|cache|idempotency|partition|project|routing|shard)_key$|(bos|eos|pad|stop)_token$")
_SUFFIX = re.compile(r"_(value|\d+)$")
_NAMING_FLAGS = ("--secret", "--credentials")
_VAULT_NAME = re.compile(r"([A-Za-z]+|v?\d{1,4})([-_./]([A-Za-z]+|v?\d{1,4}))+")
_KEY_LIKE = re.compile(r"(?=.*\d)[\w+/=%.~-]{16,}")
_KNOWN_FORM = re.compile(
    r"\b(Bearer|Basic) +(?=[a-z]*[A-Z\d_=-]\w*[A-Z\d_=-]|[\w-]*\d)[\w+/=.~-]{8,}"
    r"|(?<![\w-])(sk-|xai-|gsk_|hf_|gh[pos]_|AIza|AKIA|ya29\.)(?=[\w-]*\d)[\w-]{16,}"
    r"|\beyJ[\w-]{8,}\.[\w-]{8,}\."
    r"|://[^/\s:@]*:[^/\s@$]+@"
)
_SHORTEST_IN_ENV = 16  # A client may want some key, even for a test system that asks for none.
_CAUSE = "this looks like a secret, and git and DVC copy params.yaml."
_AFTER = "If it was ever committed, have it replaced."


def literal_secrets(params: BaseParams) -> Iterator[tuple[Steps, str]]:
    """Each as its place and a message, which never repeats it."""
    for name, entry in params.models.items():
        for steps, fix in _in_model(entry):
            yield ("models", name, *steps), f"{_CAUSE} {fix}. {_AFTER}"
    if params.calls.dask and _KNOWN_FORM.search(params.calls.dask.address or ""):
        yield ("calls", "dask", "address"), f"{_CAUSE} Leave it out, and give Dask its own settings. {_AFTER}"


def _in_model(entry: ModelSettings) -> Iterator[tuple[Steps, str]]:
    for key in ("headers", "query", "extra_body"):
        for steps, text in _texts(getattr(entry, key)):
            name = next(step for step in reversed(steps) if isinstance(step, str))
            if is_secret(name, text, is_sent_apart=key != "extra_body"):
                place = ".".join(map(str, steps))
                yield (key, *steps), f"Put it in an environment variable, and write {key}_env: {{{place}: MY_VARIABLE}}"
    if entry.base_url and (urlsplit(entry.base_url).username is not None or _KNOWN_FORM.search(entry.base_url)):
        fix = "name its variable in api_key_env, or in headers_env: {Authorization: MY_VARIABLE}"
        yield ("base_url",), f"Take it out of the address, and {fix}"
    if entry.proxy and urlsplit(entry.proxy).username is not None:
        yield ("proxy",), "Remove this key, and put the address in the environment variable HTTPS_PROXY or HTTP_PROXY"
    if _command_has_secret(entry.token_command or ()):
        yield ("token_command",), "Have the command read it from an environment variable or a file"
    if _command_has_secret(entry.command or ()):
        yield ("command",), "Have the service read it from an environment variable, and name that in pass_env"
    for name, text in entry.env.items():
        if _KNOWN_FORM.search(text) or (len(text) >= _SHORTEST_IN_ENV and is_secret(name, text)):
            yield ("env", name), "Set it in your shell, and name it in pass_env"


def is_secret(name: str, text: str, *, is_sent_apart: bool = False) -> bool:
    """In a header or a query, a name such as X-Key is enough. Elsewhere its value must look like a key too."""
    words = _SUFFIX.sub("", re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower())
    if _KNOWN_FORM.search(text) or (text and _SURE_NAME.search(words)):
        return True
    if not text or _PLAIN_NAME.search(words) or not _LIKELY_NAME.search(words):
        return False
    return bool(_KEY_LIKE.fullmatch(text)) or (is_sent_apart and not words.endswith(("code", "subscription")))


def _command_has_secret(words: Sequence[str]) -> bool:
    pairs = [(flag, value) for flag, value in pairwise(words) if flag.startswith("-") and "=" not in flag]
    pairs += [(word.partition("=")[0], word.partition("=")[2]) for word in words if " " not in word]
    given = [(flag, value) for flag, value in pairs if not _is_reference(flag, value)]
    return any(map(_KNOWN_FORM.search, words)) or any(is_secret(flag, value) for flag, value in given)


def _is_reference(flag: str, value: str) -> bool:
    """A variable, a path, the next flag, an account, or the name under which a vault keeps the secret."""
    if flag == "--subscription" or re.match(r"[-$@%/~.]|\w:\\", value):
        return True
    return flag in _NAMING_FLAGS and bool(_VAULT_NAME.fullmatch(value))


def _texts(node: Any, *steps: str | int) -> Iterator[tuple[Steps, str]]:
    if isinstance(node, str):
        yield steps, node
    elif isinstance(node, dict | list):
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _texts(child, *steps, step)
