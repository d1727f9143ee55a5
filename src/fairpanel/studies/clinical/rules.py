"""Agents that need no model: the built-in judge and measurement agent, and users' own functions."""

from collections.abc import Sequence
from itertools import takewhile

from fairpanel.errors import RunError
from fairpanel.models.interface import Message
from fairpanel.settings.plugins import load_plugin
from fairpanel.studies.clinical.reading import plain_name


def judge_by_name(truth: str, diagnosis: str) -> str:
    """Strict: a synonym counts as wrong."""
    return "yes" if plain_name(truth) == plain_name(diagnosis) else "no"


def look_up(findings: str, tests: Sequence[str], missing: str) -> str:
    """For each test, the entries of the record whose name holds all of its words."""
    lines = findings.splitlines()
    answers = []
    for test in tests:
        wanted = set(plain_name(test).split())
        found = [at for at, line in enumerate(lines) if wanted <= set(plain_name(line.partition(":")[0]).split())]
        shown = sorted({at for start in found for at in _entry(lines, start)})
        answers += [lines[at].strip() for at in shown] or [f"{test}: {missing}"]
    return "\n".join(answers) or "No test was named."


def ask_function(name: str, role: str, messages: Sequence[Message]) -> str:
    function = load_plugin(name, f"study.roles.{role}")
    try:
        text = function([message._asdict() for message in messages])
    except Exception as error:
        raise RunError(f'The {role} "{name}" raised {type(error).__name__}: {error}. Mend it and run again.') from error
    if not isinstance(text, str):
        raise RunError(f'The {role} "{name}" returned {type(text).__name__}. Make it return its reply as text.')
    return text


def _entry(lines: Sequence[str], start: int) -> list[int]:
    """A line and those indented under it."""
    depth = len(lines[start]) - len(lines[start].lstrip())
    return [start, *takewhile(lambda at: lines[at].startswith(" " * (depth + 1)), range(start + 1, len(lines)))]
