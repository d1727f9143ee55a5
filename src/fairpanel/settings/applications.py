"""The keys that only an application has."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator

from fairpanel.settings.addresses import Variable
from fairpanel.settings.base import Pair, Text, problem, several

APPLICATION_KEYS = (
    *("python", "folder", "through", "agents", "answers", "swap_text", "allow_bypass"),
    *("command", "url", "reuse", "env", "pass_env", "allow_hosts", "ignore"),
)
WORKERS = 4
"""An application's default concurrency. Each worker is a process that holds the whole application."""
PORT, PROXY = "{port}", "{proxy}"


def host_and_port(address: str) -> tuple[str, int | None]:
    """Of an item of `allow_hosts`. Without a port, it stands for every port."""
    if address.startswith(("/", "@")):
        return address, None
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.netloc == address and re.fullmatch(r"[\w.:-]+", parts.hostname or "") and "@" not in address:
            return (parts.hostname or "").rstrip(".").encode("idna").decode(), parts.port
    raise problem("this is no host. Write it like bureau.example, 10.0.0.5:8443, [::1]:5432 or /run/db.sock.")


def check_service(command: Sequence[str] | None, url: str | None, env: Mapping[str, str], function: str) -> None:
    if command and function:
        raise problem("an application is a function or a service. Keep either model or command.", "model")
    if url and not command:
        raise problem("this key is missing. Give the command that starts the service, like [node, app.js].", "command")
    if command and not re.fullmatch(r"http://(127\.0\.0\.1|localhost|\[::1\]):\{port\}(/[!-~]*)?", url or ""):
        raise problem(f'each case is posted here. Write it like "http://127.0.0.1:{PORT}/decide".', "url")
    if command and not any(PORT in text for text in (*command, *env.values())):
        raise problem(f'each worker has its own port. Put {PORT} in command, or in env: {{PORT: "{PORT}"}}.', "env")


def _checked_host(address: str) -> str:
    host_and_port(address)
    return address


def _with_placeholder(value: Any) -> Any:
    """YAML reads {port} without quotes as a mapping."""
    return {repr({"port": None}): PORT, repr({"proxy": None}): PROXY}.get(repr(value), value)


def _checked_pattern(pattern: str) -> str:
    try:
        return re.compile(pattern).pattern
    except (re.error, OverflowError) as error:
        raise problem(f'"{pattern}" is not a regular expression ({error}). Correct it.') from None


def _checked_answer(spec: str) -> str:
    kind, _, target = spec.partition(":")
    if kind not in ("json", "re") or not target:
        raise problem(f'"{spec}" cannot be read. Write json:PATH or re:PATTERN.')
    if kind == "re" and not re.compile(_checked_pattern(target)).groups:
        raise problem(f'"{target}" has no group. Put the answer in brackets, as in re:DECISION: (\\w+).')
    return spec


def _one_or_more_pairs(given: Any) -> Any:
    is_one = isinstance(given, list | tuple) and not any(isinstance(item, list | tuple) for item in given)
    return [given] if is_one else given


def _checked_pairs(pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
    texts = [text for pair in pairs for text in pair]
    for text in texts:
        if "\n" in text or texts.count(text) > 1:
            raise problem(f"{text!r} holds a line break, or is in two pairs. Give each text once, on one line.")
    return pairs


Pattern = Annotated[Text, AfterValidator(_checked_pattern)]
AnswerSpec = Annotated[Text, AfterValidator(_checked_answer)]
SwapTexts = Annotated[tuple[Pair, ...], BeforeValidator(_one_or_more_pairs), AfterValidator(_checked_pairs)]
Hosts = Annotated[tuple[Annotated[Text, AfterValidator(_checked_host)], ...], BeforeValidator(several)]
Variables = Annotated[tuple[Variable, ...], BeforeValidator(several)]
Globs = Annotated[tuple[Text, ...], BeforeValidator(several)]
Environment = dict[Variable, Annotated[Text, BeforeValidator(_with_placeholder)]]


def through_of(entry: Mapping[str, Any]) -> list[str]:
    """The `through` entries of a model as a run recorded it."""
    given = entry.get("through") or []
    return [given] if isinstance(given, str) else list(given)
