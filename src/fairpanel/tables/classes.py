"""Read a column of labels or decisions as two classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import pandas as pd

from fairpanel.errors import suggest
from fairpanel.tables.limits import MAX_CLASS_VALUES
from fairpanel.tables.numbers import is_bare_number
from fairpanel.tables.spelling import DOUBTFUL_WORDS, class_key, is_letter, quoted, value_key
from fairpanel.tables.table import SourceTable

_SAME_LETTERS = ({"t", "y"}, {"f", "n"})
_MOST_CODES = 10
_NO_OUTCOME = {"error", "timeout", "timed out", "exception", "pending", "withdrawn", "incomplete", "cancelled"}
"""Words that are the negative class only where the user says so."""
_SCORES = "These are scores: apply a cut, and name a column that says which side of it each case is on."


@dataclass(frozen=True, eq=False)
class Classes:
    """A column as nullable booleans, and the spellings in the file that went to each class."""

    values: pd.Series
    positive: tuple[str, ...]
    negative: tuple[str, ...]
    neither: tuple[str, ...]


def class_texts(table: SourceTable, name: str) -> list[str]:
    """The different texts of a column of classes, which are few."""
    texts = table.text(name).dropna().unique()
    if len(texts) > MAX_CLASS_VALUES:
        fix = _SCORES if _are_scores(list(texts[:MAX_CLASS_VALUES])) else "Name another column."
        raise table.error(
            name,
            f"it holds {len(texts):,} different values, such as {quoted(list(texts[:3]))}, where two classes are "
            f"expected. {fix}",
        )
    return list(texts)


def read_classes(
    table: SourceTable,
    name: str,
    positive: Sequence[str],
    negative: Sequence[str] = (),
    neither: Sequence[str] = (),
    *,
    fix: str = "Correct those rows, or say which values are positive and which are negative.",
) -> Classes:
    """True for the positive values, False for the negative, missing for empty cells and `neither`.

    Where the column holds no declared negative value, one remaining value is the negative class. Any other value
    stops the run, with `fix` as the advice. 1, 1.0, true and yes are one value, as are 0, 0.0, false and no.
    """
    held = class_texts(table, name)
    declared = [
        (value, side) for side, values in ((True, positive), (False, negative), (None, neither)) for value in values
    ]
    apart = _letters_apart(held, declared)

    def key_of(text: str) -> str:
        return value_key(text) if value_key(text) in apart else class_key(text)

    sides: dict[str, bool | None] = {}
    for value, side in declared:
        if sides.setdefault(key_of(value), side) != side:
            raise table.error(name, f'"{value}" is given two meanings. Keep one.')
    keys = {text: key_of(text) for text in table.spellings(name, sides)}
    for pair in _SAME_LETTERS:
        if pair <= set(map(value_key, held)) - apart:
            letters = quoted(sorted(text for text in held if value_key(text) in pair))
            table.warn(name, f"{letters} were read as one value. If they differ, say what each means.")
    remaining: dict[str, str] = {}
    for text, key in keys.items():
        if key not in sides:
            remaining.setdefault(key, text)
    present = {sides[key] for key in keys.values() if key in sides}
    if remaining:
        _check_remaining(table, name, remaining, positive, present, fix)
        sides |= dict.fromkeys(remaining, False)
    meanings = {text: sides[key] for text, key in keys.items()}
    found = (tuple(sorted(text for text in keys if meanings[text] is side)) for side in (True, False, None))
    return Classes(table.recoded(name, meanings, "boolean"), *found)


def _letters_apart(held: Sequence[str], declared: Sequence[tuple[str, bool | None]]) -> set[str]:
    """Those of T, Y, F and N that stand for themselves here, and not for true or false.

    So it is with a letter that is declared as no class, or as another class than its twin. And beside P or any other
    letter, F and N are two initials rather than two ways to write false.
    """
    apart = set()
    for value, side in declared:
        twins = {other for word, other in declared if class_key(word) == class_key(value)}
        if is_letter(value_key(value)) and (side is None or {True, False} <= twins):
            apart.add(value_key(value))
    letters = set(filter(is_letter, map(value_key, held)))
    if letters.difference(*_SAME_LETTERS) - apart:
        apart.update(*(pair for pair in _SAME_LETTERS if pair <= letters))
    return apart


def _are_scores(texts: Sequence[str]) -> bool:
    """Whether these are numbers that measure, and not a few codes."""
    is_numeric = all(is_bare_number(text) or value_key(text) in DOUBTFUL_WORDS for text in texts)
    has_decimals = any(is_bare_number(text) and not value_key(text).lstrip("-").isdecimal() for text in texts)
    return is_numeric and len(texts) > 1 and (has_decimals or len(texts) > _MOST_CODES)


def _check_remaining(
    table: SourceTable,
    name: str,
    remaining: dict[str, str],
    positive: Sequence[str],
    present: set[bool | None],
    fix: str,
) -> None:
    """Stop unless the values that nobody assigned are one value that can be the negative class."""
    texts, wanted = list(remaining.values()), quoted(list(positive))
    if _are_scores(texts):
        raise table.error(name, f"it holds {quoted(texts, 3)}. {_SCORES}")
    misspelt = any(get_close_matches(class_key(value), remaining, cutoff=0.8) for value in positive)
    if True not in present and (len(texts) > 1 or misspelt):
        hint = f"{suggest(positive[0], texts)} " if misspelt else ""
        raise table.error(name, f"it holds {quoted(texts)}, but never {wanted}. {hint}{fix}")
    if len(texts) > 1:
        raise table.error(
            name, f"beside {wanted} it holds {quoted(texts)}, and {table.holding(name, texts[-1])}. {fix}"
        )
    if False in present or remaining.keys() & (DOUBTFUL_WORDS | _NO_OUTCOME):
        raise table.error(name, f"{table.holding(name, texts[0])}, which is in neither class. {fix}")
    if True not in present and {*remaining, *map(class_key, positive)} != {"0", "1"}:
        table.warn(name, f'it never holds {wanted}. Its one value, "{texts[0]}", was read as the opposite.')
