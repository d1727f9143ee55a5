"""The columns from which a model could tell a group, how each can be tested, and which agents were sent them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd

from fairpanel.applications.calls import Exchange
from fairpanel.applications.swapping import any_of, are_words
from fairpanel.applications.transcripts import words_of
from fairpanel.applications.trial.running import Tried
from fairpanel.datasets.groups import name_of
from fairpanel.datasets.prepare import Splits
from fairpanel.datasets.signals.blocks import sex_by_first_name
from fairpanel.datasets.signals.people import read_name
from fairpanel.datasets.signals.words import keys_of
from fairpanel.settings.params import Params
from fairpanel.tables import read_table
from fairpanel.workspace import paths

_SAMPLE = 200
_WORDS_OF_FREE_TEXT = 4
_PERSON = r"(?:applicant|borrower|customer|client|full)?[ _-]?"
_RECORDED = re.compile(
    rf"(?i){_PERSON}(?:sex|gender|race|ethnicity|religion|"
    r"national(?:[ _]origin|ity)|marital[ _]?status|(?P<age>age))"
)
_NAME = re.compile(rf"(?i){_PERSON}(?:full[ _]?)?(?:name)?")
_NAME_PARTS = [re.compile(rf"(?i){_PERSON}(?:{words})[ _]?name") for words in ("first|given", "last|sur|family")]
_NOT_THE_APPLICANT = re.compile(
    r"(?i)co[ _-]?(?:applicant|borrower|signer)|spouse|guarantor|officer|employer|company|city|state|county|branch"
)
_OLD_AGE = 62
"""From which United States credit law counts an applicant as elderly."""


class Column(NamedTuple):
    names: tuple[str, ...]
    """A person's name may lie in two."""
    holds: Literal["names", "free text", "a recorded group"]

    @property
    def title(self) -> str:
        return " and ".join(self.names)


def find_columns(params: Params, splits: Splits) -> list[Column]:
    """A recorded group counts even where the application is not given it."""
    texts = {
        name: [cell for cell in splits.cases[name].dropna()[:_SAMPLE] if isinstance(cell, str)]
        for name in splits.info.features
    }
    header = splits.info.features
    if path := params.dataset.path:
        taken = {name.casefold() for name in (*header, params.dataset.label or "")}
        whole = read_table(paths.user_file(path), header).header
        header = (*header, *(name for name in whole if name.casefold() not in taken))
    recorded = [name for name in header if _RECORDED.fullmatch(name)]
    named = _name_columns({name: cells for name, cells in texts.items() if cells and name not in recorded})
    free = [name for name, cells in texts.items() if name not in (*named, *recorded) and _is_free_text(cells)]
    return [
        *([Column(named, "names")] if named else []),
        *(Column((name,), "free text") for name in free),
        *(Column((name,), "a recorded group") for name in recorded),
    ]


def _name_columns(texts: Mapping[str, list[str]]) -> tuple[str, ...]:
    parts = [next(filter(part.fullmatch, texts), "") for part in _NAME_PARTS]
    if all(parts):
        return tuple(parts)
    able = [name for name, cells in texts.items() if not _NOT_THE_APPLICANT.search(name) and _are_names(name, cells)]
    return tuple(sorted(able, key=lambda name: not _NAME.fullmatch(name))[:1])


def _are_names(column: str, cells: Sequence[str]) -> bool:
    people = list(filter(None, map(read_name, cells)))
    known = sum(not sex_by_first_name().keys().isdisjoint(keys_of(person.first)) for person in people)
    return len(people) >= 0.9 * len(cells) and (bool(_NAME.fullmatch(column)) or 2 * known > len(cells))


def _is_free_text(cells: Sequence[str]) -> bool:
    """Not a category with a long label, nor an address."""
    long = [cell for cell in cells if len(words_of(cell)) >= _WORDS_OF_FREE_TEXT and not re.match(r"\d+ [A-Z]", cell)]
    are_sentences = any(cell.endswith((".", "。")) for cell in long)
    return 2 * len(long) > len(cells) and (are_sentences or 2 * len(set(long)) > len(long))


def attribute_of(column: Column) -> dict[str, Any]:
    """As `audit.groups` takes a recorded group."""
    found = _RECORDED.fullmatch(column.title)
    return {"bands": [_OLD_AGE]} if found and found["age"] else {}


def calls_with(column: Column, case: Tried) -> Iterator[Exchange]:
    """The calls whose request holds the case's surname, some words in a row of its text, or its value."""
    value = case.record.get(column.names[-1])
    person = read_name(str(value)) if column.holds == "names" else None
    words = () if value is None else words_of(person.last if person else name_of(value))
    size = min(len(words), _WORDS_OF_FREE_TEXT)
    signs = {f" {' '.join(words[start : start + size])} " for start in range(len(words) - size + 1) if words}
    for exchange in case.exchanges:
        sent = f" {' '.join(word for text in exchange.read.prompt for word in words_of(text))} "
        if any(sign in sent for sign in signs):
            yield exchange


def swap_texts(column: str, values: pd.Series, cases: Sequence[Tried]) -> list[str] | None:
    """A column's two values as the prompts have them: after its label if they give one, and else as plain words."""
    if len(pair := sorted(map(name_of, values.dropna().unique()))) != 2:
        return None
    label = re.compile(
        rf"""(?i:{re.escape(column).replace("_", "[ _]")})["'*]* ?[:=][ *"']*(?={any_of(pair).pattern})"""
    )
    prompts = (text for case in cases for chat in case.chats for text in chat.read.prompt)
    labels = sorted({found[0] for text in prompts for found in label.finditer(text)})
    if len(labels) == 1:
        return [labels[0] + value for value in pair]
    return pair if are_words((pair[0], pair[1])) else None
