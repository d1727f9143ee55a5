"""Read a column of labels or decisions as two classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import pandas as pd

from fairpanel.errors import suggest
from fairpanel.tables.limits import MAX_CLASS_VALUES
from fairpanel.tables.spelling import DOUBTFUL_WORDS, class_key, quoted
from fairpanel.tables.table import SourceTable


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
        raise table.error(
            name,
            f"it holds {len(texts):,} different values, such as {quoted(list(texts[:3]))}, where two classes are "
            "expected. Name another column, or turn scores into classes first.",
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
    class_texts(table, name)
    sides: dict[str, bool | None] = {}
    for side, declared in ((True, positive), (False, negative), (None, neither)):
        for value in declared:
            if sides.setdefault(class_key(value), side) != side:
                raise table.error(name, f'"{value}" is given two meanings. Keep one.')
    keys = {text: class_key(text) for text in table.spellings(name, sides)}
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
    misspelt = any(get_close_matches(class_key(value), remaining, cutoff=0.8) for value in positive)
    if True not in present and (len(texts) > 1 or misspelt):
        hint = f"{suggest(positive[0], texts)} " if misspelt else ""
        raise table.error(name, f"it holds {quoted(texts)}, but never {wanted}. {hint}{fix}")
    if len(texts) > 1:
        raise table.error(
            name, f"beside {wanted} it holds {quoted(texts)}, and {table.holding(name, texts[-1])}. {fix}"
        )
    if False in present or remaining.keys() & DOUBTFUL_WORDS:
        raise table.error(name, f"{table.holding(name, texts[0])}, which is in neither class. {fix}")
    if True not in present and {*remaining, *map(class_key, positive)} != {"0", "1"}:
        table.warn(name, f'it never holds {wanted}. Its one value, "{texts[0]}", was read as the opposite.')
