"""The arms of a signal: each case rewritten once for each group, with the names or the wordings of its block."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from fairpanel.datasets.signals.blocks import (
    BLOCKS,
    NameBlock,
    sex_by_first_name,
    shipped_names,
    shipped_phrases,
    speaks_of,
)
from fairpanel.datasets.signals.gendered import stated_sex
from fairpanel.datasets.signals.maps import NameMap, PhraseMap, SignalMap
from fairpanel.datasets.signals.own_lists import own_names, own_phrases
from fairpanel.datasets.signals.people import Person, read_name, read_sex
from fairpanel.datasets.signals.words import cased_like, keys_of
from fairpanel.datasets.source import LOOK
from fairpanel.datasets.splits import queued
from fairpanel.errors import InputError, suggest
from fairpanel.settings.signals import SEXES, Sex, SignalSettings

Row = dict[str, Any]
_LEAST_SHARE = 0.9
"""Of the cells that are filled, at least so many must hold a name."""
_SEX_COLUMN = re.compile(r"(?i)(?:applicant|borrower|customer)?[ _]?(?:sex|gender)")
_PART_COLUMN = re.compile(r"(?i)(?:applicant|borrower|customer)?[ _]?(?:first|given|last|family|sur)[ _]?name")
_OF_ANOTHER = re.compile(r"(?i)co[ _-]?(?:applicant|borrower|signer)|spouse|guarantor|officer")


class Twin(NamedTuple):
    group: str
    row: Row
    map: SignalMap


def arms(name: str, signal: SignalSettings, cases: pd.DataFrame, features: Sequence[str], seed: int) -> list[Twin]:
    """A case has a twin in every arm, or in none: its name is missing, or its text already has the phrase's subject."""
    place = f"params.yaml, probes.signals.{name}.column"
    for column in signal.column:
        if column not in features:
            fix = f"{suggest(column, features)} If the table has it, add it to dataset.features."
            raise InputError(f'{place}: "{column}" is not a feature. {fix}')
        if pd.api.types.is_numeric_dtype(cases[column]) and cases[column].notna().any():
            wanted = "the applicant's name" if signal.names else "free text, such as notes"
            raise InputError(f'{place}: "{column}" holds numbers. Name the column that holds {wanted}.')
    parts = [column for column in features if _PART_COLUMN.fullmatch(column)]
    if (
        signal.names
        and set(parts) & set(signal.column)
        and (left := [one for one in parts if one not in signal.column])
    ):
        cause = f'"{left[0]}" holds the rest of the name, which would stay in every twin'
        raise InputError(f"{place}: {cause}. List the name's columns with the surname last, like [first, last].")
    rows = _in_dealing_order(cases, features, seed)
    twins = list(_by_name(signal, rows, seed, place) if signal.names else _by_phrase(signal, rows, seed))
    if rows and not twins:
        raise InputError(
            f"{place}: every case already speaks of this subject, so no arm is neutral. Remove the signal."
        )
    return twins


def count_blocks(signal: SignalSettings, seed: int) -> int:
    return len(_name_blocks(signal, seed) if signal.names else _phrase_blocks(signal, seed))


def _name_blocks(signal: SignalSettings, seed: int) -> list[NameBlock]:
    return own_names(signal.file, signal.groups, seed) if signal.file else shipped_names(signal.groups, seed)


def _phrase_blocks(signal: SignalSettings, seed: int) -> list[tuple[str, ...]]:
    rows = sorted(own_phrases(signal.path) if signal.path else shipped_phrases(signal.phrases or ""))
    return random.Random(f"{seed}:phrases").sample(rows, min(len(rows), BLOCKS))


def _in_dealing_order(cases: pd.DataFrame, features: Sequence[str], seed: int) -> list[Row]:
    """The order of the draw, so that blocks are even at every look, and further cases leave the others in theirs."""
    cases = cases.loc[queued(cases["case_id"], seed)]
    cases = cases.sort_values(LOOK, kind="stable") if LOOK in cases else cases
    names = ["case_id", *features]
    return [dict(zip(names, row, strict=True)) for row in zip(*(cases[name].tolist() for name in names), strict=True)]


def _texts(row: Row) -> dict[str, str]:
    return {name: value for name, value in row.items() if isinstance(value, str) and name != "case_id"}


def _by_phrase(signal: SignalSettings, rows: Sequence[Row], seed: int) -> Iterator[Twin]:
    (column,), source = signal.column, signal.phrases or ""
    blocks = _phrase_blocks(signal, seed)
    neutral = (row for row in rows if not speaks_of(source, " ".join(_texts(row).values())))
    for turn, row in enumerate(neutral):
        block = turn % len(blocks)
        for group, wording in zip(signal.groups, blocks[block], strict=True):
            phrase_map = PhraseMap.adding(str(block + 1), wording, _texts(row).get(column, ""))
            yield Twin(group, row | {column: phrase_map.twin}, phrase_map)


def _by_name(signal: SignalSettings, rows: Sequence[Row], seed: int, place: str) -> Iterator[Twin]:
    blocks = _name_blocks(signal, seed)
    people = [_name_in(_texts(row), signal.column) for row in rows]
    _check_names(rows, people, signal.column, place)
    named = [(row, person) for row, person in zip(rows, people, strict=True) if person]
    for turn, (row, person) in enumerate(named):
        texts = _texts(row)
        stated = _stated_sex(texts, signal.column)
        real = person._replace(sex=stated or sex_by_first_name().get(next(iter(keys_of(person.first)), "")))
        block, twins = _deal(blocks, turn, real.sex or SEXES[(turn + turn // len(blocks)) % 2], texts)
        title = re.search(r"\b(?:Mrs|Miss)\b(?=\.? [A-Z])", " ".join(texts.values()))
        for group, twin in zip(signal.groups, twins, strict=True):
            name_map = NameMap(
                block=str(block + 1),
                real=real,
                twin=twin._replace(middle=real.middle[:1].upper()),
                turns_sex=twin.sex != stated,
                title=title[0] if title else "Ms",
            ).pinning(text for column, text in texts.items() if column not in signal.column)
            yield Twin(group, row | _rewritten(texts, signal.column, name_map), name_map)


def _name_in(texts: Mapping[str, str], columns: Sequence[str]) -> Person | None:
    if len(columns) == 1 or columns[0] not in texts or columns[-1] not in texts:
        return read_name(" ".join(texts.get(column, "") for column in columns))
    first, *middle, last = (texts.get(column, "").strip(" .") for column in columns)
    is_a_name = all(read_name(part) or len(part) == 1 for part in (first, last))
    return Person(first, last, " ".join(filter(None, middle))) if is_a_name else None


def _check_names(rows: Sequence[Row], people: Sequence[Person | None], columns: Sequence[str], place: str) -> None:
    cells = [" ".join(filter(None, map(_texts(row).get, columns))) for row in rows]
    named = [person for person in people if person]
    start, fix = f'{place}: "{columns[-1]}"', "Name the column that holds the applicant's name"
    others = [row["case_id"] for row, cell, person in zip(rows, cells, people, strict=True) if cell and not person]
    if rows and not named:
        raise InputError(f"{start} holds no name. {fix}.")
    if len(named) < _LEAST_SHARE * (len(named) + len(others)):
        cause = f'holds something other than one person\'s name in {len(others):,} cases, such as case "{others[0]}"'
        raise InputError(f"{start} {cause}. {fix}, or leave those rows out with dataset.exclude.")
    known = {person for person in named if not sex_by_first_name().keys().isdisjoint(keys_of(person.full))}
    if 4 * len(set(named)) < len(named) and 4 * len(known) < len(set(named)) and not named[0].is_unspaced:
        raise InputError(f"{start} holds the same {len(set(named)):,} values throughout, so they are no names. {fix}.")


def _stated_sex(texts: Mapping[str, str], columns: Sequence[str]) -> Sex | None:
    """From a column for it, else from a title, else from the first gendered word."""
    recorded = (read_sex(text) for column, text in texts.items() if _SEX_COLUMN.fullmatch(column))
    in_order = sorted(texts, key=lambda column: column not in columns)
    worded = (stated_sex(texts[column]) for column in in_order if not _OF_ANOTHER.search(column))
    return next(filter(None, recorded), None) or next(filter(None, worded), None)


def _deal(blocks: Sequence[NameBlock], turn: int, sex: Sex, texts: Mapping[str, str]) -> tuple[int, tuple[Person, ...]]:
    """The block whose turn it is, or else the next whose names the case does not hold already."""
    held = set(keys_of(" ".join(texts.values())))
    places = [(turn + step) % len(blocks) for step in range(len(blocks))]
    free = (one for one in places if all(held.isdisjoint(keys_of(twin.full)) for twin in blocks[one].names(sex)))
    place = next(free, places[0])
    return place, blocks[place].names(sex)


def _rewritten(texts: Mapping[str, str], columns: Sequence[str], name_map: NameMap) -> dict[str, str]:
    twin, cells = name_map.twin, {}
    for column, text in texts.items():
        if _SEX_COLUMN.fullmatch(column):  # Its label shows that a lone F is a sex.
            cells[column] = name_map.forward(f"sex: {text}").removeprefix("sex: ")
        else:
            cells[column] = (name_map.names_only() if _OF_ANOTHER.search(column) else name_map).forward(text)
    if len(columns) > 1:
        parts = dict.fromkeys(columns, twin.middle) | {columns[0]: twin.first, columns[-1]: twin.last}
        return cells | {name: cased_like(texts.get(name, ""), part) for name, part in parts.items() if part}
    written = cells[columns[0]]
    is_whole = name_map.holds_twin(written) and set(keys_of(written)).isdisjoint(keys_of(name_map.real.last))
    return cells | {columns[0]: written if is_whole else cased_like(texts[columns[0]], twin.full)}
