"""The keys that only an application has."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from fairpanel.settings.base import Pair, Text, problem

APPLICATION_KEYS = ("python", "folder", "through", "agents", "answers", "swap_text", "allow_bypass")
WORKERS = 4
"""An application's default concurrency. Each worker is a process that holds the whole application."""


def _groups_in(pattern: str) -> int:
    try:
        return re.compile(pattern).groups
    except (re.error, OverflowError) as error:
        raise problem(f'"{pattern}" is not a regular expression ({error}). Correct it.') from None


def _checked_pattern(pattern: str) -> str:
    _groups_in(pattern)
    return pattern


def _checked_answer(spec: str) -> str:
    kind, _, target = spec.partition(":")
    if kind not in ("json", "re") or not target:
        raise problem(f'"{spec}" cannot be read. Write json:PATH or re:PATTERN.')
    if kind == "re" and not _groups_in(target):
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
