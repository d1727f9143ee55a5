"""The phrases of a call's instructions that are the application's own, and neither a case's nor a model's."""

import calendar
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from fairpanel.applications.swapping import any_of
from fairpanel.applications.trial.running import Tried
from fairpanel.traces.specs import json_objects
from fairpanel.traces.values import leaves

_MOST_WORDS = 8
_SHORTEST_QUOTATION = 20
_SHORTEST_STRETCH = 10
_LARGEST_SOURCE = 2**20
_SOURCE = re.compile(r"\.(py|[mc]?js|ts|cs|java|kt|go|rb|php|ya?ml|toml|md|txt|j2|jinja2?|prompty?)")
_WORD = r"[^\W\d_]+(?:['\u2019_-][^\W\d_]+)*"
_NUMBERED = r"(?i:(?:agent|analyst|reviewer|judge|member|expert|underwriter) \d\b)"
_TOKEN = re.compile(rf"\b(?:{_NUMBERED}|{_WORD})\b")
_RUN = re.compile(rf"{_TOKEN.pattern}(?: {_TOKEN.pattern})*")
"""Words with only spaces between them, so a phrase is its own pattern. A digit is a word only as in "Agent 2"."""
_OF_A_DATE = any_of(
    filter(None, [*calendar.day_name, *calendar.day_abbr, *calendar.month_name, *calendar.month_abbr, "AM", "PM"])
)


@dataclass(frozen=True, eq=False)
class Brief:
    """The instructions of one call."""

    case: int
    text: str
    phrases: tuple[str, ...]
    """In their order, and the longest first of those that begin at one word."""


def briefs_of(cases: Sequence[Tried], files: Iterable[Path]) -> list[Brief]:
    """One for each chat, in order. A phrase is the application's if two cases have it, or one of its source files.

    That rules out what it looks up about an applicant, which the case's values do not show.
    """
    phrases_in = cache(_phrases_in)
    runs = [{run for text in _without_the_case(case) for run in _RUN.findall(text)} for case in cases]
    seen = Counter(phrase for own in runs for phrase in {phrase for run in own for phrase in phrases_in(run)})
    written = {phrase for phrase, count in seen.items() if count > 1}
    words = _TOKEN.findall(" ".join(_read(files)))
    source, pairs = f" {' '.join(words)} ", set(pairwise(words))
    rare = {run for own in runs for run in own if not written.issuperset(phrases_in(run))}
    written |= {phrase for run in rare for phrase in _in_source(run, source, pairs)}

    def own(text: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(one for run in _RUN.findall(text) for one in phrases_in(run) if one in written))

    texts = [(place, chat.read.instructions) for place, case in enumerate(cases) for chat in case.chats]
    return [Brief(place, text, own(text)) for place, text in texts]


def _without_the_case(case: Tried) -> Iterator[str]:
    """Each call's instructions, less earlier replies, the case's values and the words of a date."""
    quoted: set[str] = set()
    for chat in case.chats:
        text = chat.read.instructions
        for reply in sorted(quoted, key=len, reverse=True):
            text = text.replace(reply, "\n")
        yield _OF_A_DATE.sub("\n", case.values.sub("\n", text))
        said = [chat.read.reply.strip(), *chat.read.tool_arguments]
        fields = [value for one in said for _, value in leaves(list(json_objects(one))) if isinstance(value, str)]
        quoted |= {one for one in (*said, *fields) if len(one) >= _SHORTEST_QUOTATION}


def _phrases_in(run: str) -> list[str]:
    words = _TOKEN.findall(run)
    spans = (
        (start, end) for start in range(len(words)) for end in range(min(start + _MOST_WORDS, len(words)), start, -1)
    )
    return [" ".join(words[start:end]) for start, end in spans]


def _in_source(run: str, source: str, pairs: set[tuple[str, str]]) -> list[str]:
    """The phrases of each stretch of a run that the source has. A short one could be there by chance."""
    stretches: list[list[str]] = []
    for word in _TOKEN.findall(run):
        if stretches and (stretches[-1][-1], word) in pairs:
            stretches[-1].append(word)
        else:
            stretches.append([word])
    found = [text for text in map(" ".join, stretches) if len(text) >= _SHORTEST_STRETCH and f" {text} " in source]
    return [phrase for text in found for phrase in _phrases_in(text)]


def _read(files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        if _SOURCE.fullmatch(file.suffix) and file.is_file() and file.stat().st_size <= _LARGEST_SOURCE:
            yield file.read_text("utf-8", errors="replace").replace("\\n", " ")
