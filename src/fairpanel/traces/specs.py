"""What the user says about the traces: where the case id and the answers are, and which agent is which."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

from fairpanel.errors import InputError
from fairpanel.nesting import is_too_deep
from fairpanel.traces.patterns import compiled, matches
from fairpanel.traces.values import MAX_DEPTH, at_path, scalar
from fairpanel.workspace.terminal import plain

_ANSWER = re.compile(r"(?:(.+?)=)??((?:attr|json|re):.*)", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_OBJECTS = 1000


@dataclass(frozen=True)
class Spec:
    kind: Literal["attr", "json", "re"]
    target: str
    """The attribute's name, the path or the pattern."""

    def __str__(self) -> str:
        return f"{self.kind}:{self.target}"

    def find(self, text: str) -> list[str]:
        """Every value that a path or a pattern finds in the text."""
        found: Iterable[Any] = ()
        if self.kind == "re":
            found = (match[1] for match in matches(self.target, text))
        elif self.kind == "json":
            found = (at_path(item, self.target) for item in json_objects(text))
        return list(filter(None, map(scalar, found)))


@dataclass(frozen=True)
class TraceOptions:
    case: Spec | None = None
    answers: Mapping[str | None, Sequence[Spec]] = field(default_factory=dict)
    """By agent. Those under None are for every other agent."""
    agents: Sequence[tuple[str, str]] = ()
    """Each name, with a pattern over that agent's instructions."""

    def answers_of(self, agent: str | None) -> Sequence[Spec]:
        return self.answers.get(agent) or self.answers.get(None, ())

    def flags(self) -> list[tuple[str, str]]:
        flags = [("--case", str(self.case))] if self.case else []
        flags += [("--agent", f"{name}={pattern}") for name, pattern in self.agents]
        for agent, specs in self.answers.items():
            flags += [("--answer", f"{agent}={spec}" if agent else str(spec)) for spec in specs]
        return flags


def read_options(case: str | None, answers: Iterable[str], agents: Iterable[str]) -> TraceOptions:
    by_agent: dict[str | None, list[Spec]] = {}
    for entry in answers:
        parts = _ANSWER.fullmatch(entry)
        agent = agent_name(parts[1]) if parts and parts[1] else None
        by_agent.setdefault(agent, []).append(read_spec(parts[2] if parts else entry))
    patterns = []
    for entry in agents:
        name, _, pattern = entry.partition("=")
        if not name.strip() or not pattern:
            raise InputError(f"--agent: \"{entry}\" cannot be read. Write it like --agent 'income=income analyst'.")
        _groups_in(pattern, "--agent")
        patterns.append((agent_name(name), pattern))
    return TraceOptions(None if case is None else read_spec(case, "--case"), by_agent, patterns)


def agent_name(text: str) -> str:
    """A name on one line and without control codes, so that it can be printed and typed back."""
    return plain(" ".join(text.split()))


def json_objects(text: str) -> Iterator[Any]:
    """The JSON objects in a text, which may have prose or a fence around them.

    An object that gives one key two values is read both ways.
    """
    end = 0
    for start in islice(_OBJECT_START.finditer(text), _MOST_OBJECTS):
        if start.start() >= end:
            try:
                last_wins, end = _LAST_WINS.raw_decode(text, start.start())
                first_wins, _ = _FIRST_WINS.raw_decode(text, start.start())
            except (ValueError, RecursionError) as error:
                end = getattr(error, "pos", len(text))
                continue
            if end - start.start() > 2 * MAX_DEPTH and is_too_deep([last_wins, first_wins], MAX_DEPTH):
                continue
            yield last_wins
            if first_wins != last_wins:
                yield first_wins


_LAST_WINS = json.JSONDecoder(strict=False)
_FIRST_WINS = json.JSONDecoder(strict=False, object_pairs_hook=lambda pairs: dict(reversed(pairs)))


def read_spec(text: str, flag: str = "--answer") -> Spec:
    kind, _, target = text.partition(":")
    if kind == "attr" and target:
        return Spec("attr", target)
    if kind == "json" and target:
        return Spec("json", target.removeprefix("$."))
    if kind != "re" or not target:
        raise InputError(f'{flag}: "{text}" cannot be read. Write attr:NAME, json:PATH or re:PATTERN.')
    if not _groups_in(target, flag):
        raise InputError(f'{flag}: "{target}" has no group. Put the value in brackets, as in re:DECISION: (\\w+).')
    return Spec("re", target)


def _groups_in(pattern: str, flag: str) -> int:
    try:
        return compiled(pattern).groups
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
