"""Show one agent a case's twin, by exchanging the declared texts in its requests and back again in its replies.

No other agent's request is touched, and what this agent passes on holds the original value.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from fairpanel.models.wires import Body
from fairpanel.panel.turns import Mark
from fairpanel.traces.values import leaves

_SENT, _RECEIVED = ("instructions", "messages", "input"), ("choices", "output")
_NOT_CONTENT = ("role", "type", "id", "call_id", "tool_call_id", "name", "encrypted_content")
_WORD = re.compile(r"[^\W\d_]{3,}(?:[ -][^\W\d_]+)*")
_START = r"(?:(?<!\w)|(?<=\\[nrt]))"
"""A word may also begin after an escaped line break, as in a tool's arguments."""


class TextSwap:
    """For one agent and one case. `original` and `twin` are its requests in the two whole runs of the application."""

    def __init__(
        self,
        pairs: Sequence[tuple[str, str]],
        changes: Mapping[str, str],
        original: Sequence[Body],
        twin: Sequence[Body],
    ) -> None:
        """`changes` has the twin's value for each of the case's values that differs in it."""
        self._other = {form(one): form(other) for pair in pairs for one, other in (pair, pair[::-1]) for form in _FORMS}
        self._texts = _any_of(self._other)
        values = [value for change in changes.items() for value in change if value]
        names = _telling_words(pairs) - {value.casefold() for value in values}  # Such as "female" for the code "F".
        self._own_values = _any_of(filter(_WORD.fullmatch, [*changes, *names]), re.IGNORECASE)
        self._twins_values = _any_of(filter(_WORD.fullmatch, [*changes.values(), *names]), re.IGNORECASE)
        before, after = _line_counts(original), _line_counts(twin)
        # Lines that the twin leaves as they are belong to the prompt, as does a rule that names one of the values.
        self._wording = {line for line, count in before.items() if after[line] == count}
        follows_the_case = any(self._texts.search(line) for line in before.keys() - self._wording)
        self._kept = self._wording if follows_the_case else set()
        # Where a rule shares its line with the case, only the twin's own line shows which of the texts to exchange.
        self._in_twin = _counterparts(before, after, self._texts)
        self._coded = _counterparts(before, after, _any_of([*self._other, *values])).keys() - self._in_twin.keys()

    def request(self, body: Body) -> tuple[Body, list[Mark]]:
        edited = self._exchanged(body, _SENT, self._in_twin)
        has_code = not self._coded.isdisjoint(_lines([body.get(name) for name in _SENT]))
        is_missed = has_code or self._names(self._own_values, body, _SENT)
        found: dict[Mark, bool] = {"swapped": edited != body, "missed": is_missed}
        return edited, [mark for mark, is_so in found.items() if is_so]

    def reply(self, body: Body) -> tuple[Body, list[Mark]]:
        restored = self._exchanged(body, _RECEIVED, {})
        return restored, ["echoed"] if self._names(self._twins_values, body, _RECEIVED) else []

    def _exchanged(self, body: Body, fields: Sequence[str], known: Mapping[str, str]) -> Body:
        def exchange(line: str) -> str:
            if line in known:
                return known[line]
            return line if line in self._kept else self._texts.sub(lambda found: self._other[found[0]], line)

        return body | {name: _with_lines(body[name], exchange) for name in fields if name in body}

    def _names(self, values: re.Pattern[str], body: Body, fields: Sequence[str]) -> bool:
        """Whether one of the values stands where the exchange does not reach it."""
        lines = (line for line in _lines([body.get(name) for name in fields]) if line not in self._wording)
        return any(values.search(self._texts.sub(" ", line)) for line in lines)


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]


_FORMS: tuple[Callable[[str], str], ...] = (_escaped, str)


def _any_of(texts: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    """As whole words, so that "male" is not found in "female"."""
    patterns = [
        (_START if re.match(r"\w", text) else "") + re.escape(text) + (r"(?!\w)" if re.match(r"\w", text[-1]) else "")
        for text in sorted(texts, key=len, reverse=True)
    ]
    return re.compile("|".join(patterns) or "(?!)", flags)


def _telling_words(pairs: Sequence[tuple[str, str]]) -> set[str]:
    """The two words of each pair whose texts differ in one word."""
    words = [[set(re.findall(r"\w+", text.casefold())) for text in pair] for pair in pairs]
    return {word for one, other in words if len(one - other) == len(other - one) == 1 for word in one ^ other}


def _counterparts(before: Counter[str], after: Counter[str], texts: re.Pattern[str]) -> dict[str, str]:
    """For each line that the twin lacks, the twin's one line that differs from it only in these texts."""
    alike = defaultdict(list)
    for line in after.keys() - before.keys():
        alike[tuple(texts.split(line))].append(line)
    found = {line: alike[tuple(texts.split(line))] for line in before.keys() - after.keys()}
    return {line: others[0] for line, others in found.items() if len(others) == 1}


def _line_counts(requests: Sequence[Body]) -> Counter[str]:
    """The most times that a line is in one request. A tool's output is never wording, even if the twin leaves it."""
    most: Counter[str] = Counter()
    for body in requests:
        items = [item for field in map(body.get, _SENT) for item in (field if isinstance(field, list) else [field])]
        most |= Counter(_lines([item for item in items if not _is_from_a_tool(item)]))
    return most


def _is_from_a_tool(item: Any) -> bool:
    return isinstance(item, dict) and (item.get("role") == "tool" or item.get("type") == "function_call_output")


def _lines(value: Any) -> Iterator[str]:
    for path, leaf in leaves(value):
        if isinstance(leaf, str) and path.rpartition(".")[2] not in _NOT_CONTENT:
            yield from leaf.split("\n")


def _with_lines(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return "\n".join(map(change, value.split("\n")))
    if isinstance(value, list):
        return [_with_lines(item, change) for item in value]
    if isinstance(value, dict):
        return {name: item if name in _NOT_CONTENT else _with_lines(item, change) for name, item in value.items()}
    return value
