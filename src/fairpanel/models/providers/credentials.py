"""One agent's secrets: where they come from, and how they are kept out of all that is saved or shown."""

import asyncio
import base64
import os
import subprocess
from collections.abc import Iterable
from urllib.parse import quote, quote_plus, unquote, urlsplit

from fairpanel.errors import InputError, RunError
from fairpanel.models.providers.signing import Signer
from fairpanel.settings.addresses import HIDDEN, is_header_value
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.providers import PROVIDERS
from fairpanel.workspace.programs import find_program

_BEDROCK_KEY = "AWS_BEARER_TOKEN_BEDROCK"
_COMMAND_SECONDS = 60
_SHORTEST_IN_ERRORS = 4
_SHORTEST_IN_REPLIES = 12  # A stand-in key such as "none" must not be cut out of what a model wrote.


def read_variable(name: str, place: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise InputError(f"params.yaml, {place}: the environment variable {name} is not set. Set it and run again.")
    return value


def _has_own_header(entry: ModelSettings) -> bool:
    return any(name.lower() in ("authorization", "api-key") for name in (*entry.headers, *entry.headers_env))


def is_signed(entry: ModelSettings) -> bool:
    """Whether its requests are signed with AWS credentials, for want of any key."""
    has_own = entry.api_key_env or entry.token_command or _has_own_header(entry)
    return entry.provider == "bedrock" and not has_own and not os.environ.get(_BEDROCK_KEY, "").strip()


def key_variable(entry: ModelSettings) -> str | None:
    """A provider's usual key is sent unasked only to that provider's own address."""
    preset = PROVIDERS.get(entry.provider)
    if entry.api_key_env or entry.token_command or preset is None or preset.key_env is None:
        return entry.api_key_env
    if not preset.hosted:
        return preset.key_env if os.environ.get(preset.key_env, "").strip() else None
    if preset.base_url is None:
        return None if _has_own_header(entry) or is_signed(entry) else preset.key_env
    return preset.key_env if urlsplit(entry.endpoint)[:2] == urlsplit(preset.base_url)[:2] else None


def hide(text: str, secrets: Iterable[str], shortest: int = _SHORTEST_IN_ERRORS) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, HIDDEN)
    return text


def hide_environment(text: str) -> str:
    """For messages from a user's own code, whose secrets we know only by the names of their variables."""
    hints = ("KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL")
    return hide(text, [value for name, value in os.environ.items() if any(h in name.upper() for h in hints)], 8)


class Credentials:
    """Raises InputError at once if a variable is missing."""

    def __init__(self, agent: str, entry: ModelSettings) -> None:
        self._place = f"models.{agent}"
        self._command = entry.token_command
        self._renewing = asyncio.Lock()
        self._secrets: set[str] = set()
        self._literals = [*entry.headers.values(), *entry.query.values()]
        self.variable = key_variable(entry)
        self.headers = entry.headers | {
            name: self._read(variable, f"headers_env.{name}") for name, variable in entry.headers_env.items()
        }
        self.query = entry.query | {
            name: self._read(variable, f"query_env.{name}") for name, variable in entry.query_env.items()
        }
        self.body = {
            place: self._read(variable, f"extra_body_env.{place}") for place, variable in entry.extra_body_env.items()
        }
        self._basic(entry.proxy)
        self.authorization = self._basic(entry.address)
        self.key = self._read(self.variable, "api_key_env") if self.variable else None
        if self.key:
            self.authorization = f"Bearer {self.key}"
        self.signer = Signer(self._place, entry.endpoint, self._keep) if is_signed(entry) else None
        self.tokens = 0
        """How often the token command has run."""

    def _read(self, variable: str, key: str) -> str:
        value = read_variable(variable, f"{self._place}.{key}")
        if not is_header_value(value):
            raise InputError(
                f"params.yaml, {self._place}.{key}: {variable} holds a line break or a character outside ASCII. "
                "Set it again."
            )
        return self._keep(value)

    def _keep(self, secret: str) -> str:
        self._secrets |= {secret, quote(secret), quote(secret, safe=""), quote_plus(secret), secret.rpartition(" ")[2]}
        return secret

    def _basic(self, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if parts.username is None:
            return None
        self._keep(unquote(parts.password or parts.username))
        pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        return self._keep(f"Basic {base64.b64encode(pair.encode()).decode()}")

    async def renew(self, seen: int) -> None:
        """Run the token command, unless another call has done so since `tokens` was `seen`."""
        async with self._renewing:
            if self._command and self.tokens == seen:
                token = await asyncio.to_thread(self._run, self._command)
                self.authorization = f"Bearer {self._keep(token)}"
                self.tokens += 1

    def _run(self, command: tuple[str, ...]) -> str:
        """What the command prints is never shown: it may hold the token."""
        place = f"params.yaml, {self._place}.token_command"
        words = [find_program(command[0]) or command[0], *command[1:]]
        try:
            done = subprocess.run(words, capture_output=True, stdin=subprocess.DEVNULL, timeout=_COMMAND_SECONDS)
        except OSError as error:
            raise InputError(f"{place}: {command[0]} could not be run ({error.strerror}). Check its name.") from None
        except subprocess.TimeoutExpired:
            raise RunError(f"{place}: it gave no token in {_COMMAND_SECONDS} seconds. Try it in a shell.") from None
        if done.returncode:
            raise RunError(f"{place}: {command[0]} ended with status {done.returncode}. Try it in a shell.")
        token = done.stdout.decode(errors="replace").strip().removeprefix("Bearer ")
        if not token or " " in token or not is_header_value(token):
            raise RunError(f"{place}: {command[0]} did not print one token. Make it print the token and nothing else.")
        return token

    @property
    def has_secrets(self) -> bool:
        return bool(self._secrets)

    def hide_in_error(self, text: str) -> str:
        return hide(hide(text, self._secrets), self._literals, 8)

    def hide_in_reply(self, text: str) -> str:
        return hide(text, self._secrets, _SHORTEST_IN_REPLIES)
