"""Which values of a log are positive, and whether positive is what the person wants."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from fairpanel.errors import InputError, suggest
from fairpanel.logs.options import LogOptions
from fairpanel.tables.classes import Classes, class_texts, read_classes
from fairpanel.tables.spelling import class_key, is_letter, name_key, quoted, truth_key, value_key
from fairpanel.tables.table import SourceTable

_OPPOSITE = {"1": "0", "0": "1"}


@dataclass(frozen=True)
class Coding:
    classes: dict[str, Classes]
    """By column, the label included."""
    favourable: bool
    mapping: list[dict[str, Any]]
    """The same for the reader of the report."""
    outcomes: dict[str, pd.Series]
    """For each column that holds ordered outcomes, that of each row."""


def values_for(column: str | None, declared: Sequence[str], columns: Collection[str]) -> list[str]:
    """The values declared as `column=value`, or for None those that name no column. "<=50K" names none."""
    keys, found = set(map(name_key, columns)), []
    for entry in declared:
        scope, sign, value = entry.partition("=")
        is_scoped = bool(sign) and name_key(scope) in keys
        if column is None and not is_scoped:
            found.append(entry)
        elif column is not None and is_scoped and name_key(scope) == name_key(column):
            found.append(value)
    return found


def read_coding(tables: Mapping[str, SourceTable], options: LogOptions) -> Coding:
    """`tables` gives the table of each column of decisions, and of the label."""
    held = {column: _keys(class_texts(table, column)) for column, table in tables.items()}
    _check_scopes(held, options)
    classes, sides, outcomes = {}, {}, {}
    ordered = _ordered_columns(tables, held, options)
    for column, table in tables.items():
        positive, negative, neither = _declared(column, held, options)
        if column in ordered:
            outcomes[column] = _read_outcomes(table, column, options.outcomes, neither)
            positive, negative = [options.outcomes[0]], list(options.outcomes[1:])
        role = "--missing" if column == options.label else "--non-decision"
        fix = f"Assign each value with --positive, --negative or {role}, such as --positive {column}=VALUE."
        found = classes[column] = read_classes(table, column, positive, negative, neither, fix=fix)
        sides[column] = _sides([*positive, *found.positive], [*negative, *found.negative])
    _check_stray_negatives(tables, {name: one for name, one in classes.items() if name not in ordered}, options)
    favourable = bool(options.outcomes) or _favourable(sides, options)
    mapping = [
        {
            "column": column,
            "role": "label" if column == options.label else "decision",
            "positive": list(found.positive),
            "negative": list(found.negative),
            "neither": list(found.neither),
            "favourable": "positive" if favourable else "negative",
        }
        for column, found in classes.items()
    ]
    return Coding(classes, favourable, mapping, outcomes)


def _read_outcomes(table: SourceTable, column: str, outcomes: Sequence[str], neither: Sequence[str]) -> pd.Series:
    """Each row's outcome as it is declared. A value that nobody declared may be a misspelt one, so it stops the run."""
    key_of = truth_key([*class_texts(table, column), *outcomes, *neither])
    declared: dict[str, str | None] = {}
    for outcome in outcomes:
        if (first := declared.setdefault(key_of(outcome), outcome)) != outcome:
            raise InputError(f'--outcomes: "{first}" and "{outcome}" are one value. List each outcome once.')
    declared = dict.fromkeys(map(key_of, neither)) | declared
    texts = list(table.spellings(column, declared))
    strays = [text for text in texts if key_of(text) not in declared]
    if strays and len(strays) == len(texts):
        cause = f"it holds {quoted(strays)}, and none of --outcomes ({quoted(list(outcomes))})."
        raise table.error(column, f"{cause} List the values of this column, the best first.")
    if strays:
        fix = "Add it to --outcomes, or declare it with --non-decision."
        raise table.error(column, f"{table.holding(column, strays[0])}, which is not one of the outcomes. {fix}")
    return table.recoded(column, {text: declared[key_of(text)] for text in texts}, "str")


def _ordered_columns(tables: Mapping[str, SourceTable], held: Mapping[str, set[str]], options: LogOptions) -> set[str]:
    """A label or a member that holds only ones and zeros has two classes, as has any column that `--positive` names."""
    if not options.outcomes:
        return set()
    best, deciding = options.outcomes[0], set(map(name_key, options.decision))
    for entry in options.favourable:
        if class_key(entry) != class_key(best):
            raise InputError(f'--favourable: it is "{entry}", but the best of --outcomes is "{best}". Leave it out.')
    others = [column for column in held if name_key(column) not in deciding]
    for flag, entries in (("--positive", options.positive), ("--negative", options.negative)):
        for entry in values_for(None, entries, others):
            raise InputError(
                f'{flag}: "{entry}" cannot stand beside --outcomes, which says what each decision means. Leave it out, '
                f"or name the label's column, as in --positive {options.label or 'COL'}=VALUE for its good outcome."
            )
    two_classes = {
        column
        for column in others
        if values_for(column, options.positive, held) or not held[column] & _keys(options.outcomes) - _OPPOSITE.keys()
    }
    return set(tables) - two_classes


def _check_scopes(held: Mapping[str, set[str]], options: LogOptions) -> None:
    """A misspelt column in `column=value` must not pass for a value that happens never to occur."""
    for entry in values_for(None, (*options.positive, *options.negative, *options.non_decision), held):
        if (scope := re.match(r"(\w[^<>=]*)=", entry)) and not any(class_key(entry) in keys for keys in held.values()):
            raise InputError(f'"{entry}": "{scope[1]}" is no column of decisions or labels. {suggest(scope[1], held)}')


def _check_stray_negatives(
    tables: Mapping[str, SourceTable], classes: Mapping[str, Classes], options: LogOptions
) -> None:
    """Where one decider says approve or deny and another approve or error, the error is probably no denial."""
    declared = _keys([entry.rpartition("=")[2] for entry in options.negative])
    first: dict[frozenset[str], str] = {}
    for column, found in classes.items():
        if column != options.label and found.negative:
            other = first.setdefault(frozenset(_keys(found.positive)), column)
            mine, theirs = found.negative, classes[other].negative
            if found.positive and (_keys(mine) ^ _keys(theirs)) - declared:
                raise tables[column].error(
                    column,
                    f'its other value is "{mine[0]}", while that of "{other}" is "{theirs[0]}". '
                    "Declare each with --negative, or with --non-decision if it is no decision.",
                )


def _declared(column: str, held: Mapping[str, set[str]], options: LogOptions) -> tuple[list[str], list[str], list[str]]:
    """A column's positive, negative and neither values. What is said of one column wins over what is said of all."""
    kinds = (options.positive, options.negative, () if column == options.label else options.non_decision)
    own = [values_for(column, declared, held) for declared in kinds]
    taken = {class_key(value) for values in own for value in values}
    positive, negative, neither = (
        mine + [value for value in values_for(None, declared, held) if class_key(value) not in taken]
        for mine, declared in zip(own, kinds, strict=True)
    )
    if own[0] or _keys(positive) & held[column]:
        return positive, negative, neither
    if options.outcomes:
        return ["0" if "1" in _keys(negative) else "1"], negative, neither
    favourable = values_for(column, options.favourable, held) or values_for(None, options.favourable, held)
    if not held.get(options.label or "") and favourable and not _overlap(favourable, negative):
        # Without labels, nothing depends on which class is called positive.
        others = [keys for keys in held.values() if keys & _keys(positive)]
        if not any(keys & _keys(favourable) - _keys(positive) for keys in others):
            return favourable, negative, neither
    # The default also serves a column of ones and zeros where the declared values are other columns' words.
    worded = [keys for keys in held.values() if keys & _keys(positive)]
    is_apart = worded and "0" not in _keys(positive) and not any("1" in keys for keys in worded)
    if not positive or (is_apart and held[column] & _OPPOSITE.keys()):
        return ["0" if "1" in _keys(negative) else "1"], negative, neither
    return positive, negative, neither


def _favourable(sides: Mapping[str, Mapping[str, bool]], options: LogOptions) -> bool:
    """Whether the favourable value is positive. It is sought in the decisions, then the members, then the label."""
    deciding = set(map(name_key, options.decision))
    tiers = (
        [column for column in sides if name_key(column) in deciding],
        [column for column in sides if column != options.label],
        list(sides),
    )
    found: set[bool] = set()
    for entry in options.favourable:
        for columns in tiers:
            answers = {
                side
                for column in columns
                for value in values_for(column, [entry], sides) or values_for(None, [entry], sides)
                if (side := _side(value, sides[column])) is not None
            }
            if answers:
                found |= answers
                break
        else:
            held = sorted({key for keys in sides.values() for key in keys})
            raise InputError(
                f'--favourable: "{entry}" is no decision or label here; they are {quoted(held)}. '
                "Name one of those. If it is right and never occurs, declare it with --positive or --negative."
            )
    if len(found) > 1:
        raise InputError(
            f"--favourable: {quoted(list(options.favourable))} is positive in one place and negative in another. "
            f"Name one value with its column, such as --favourable {options.decision[0]}=VALUE."
        )
    return found.pop()


def _sides(positive: Sequence[str], negative: Sequence[str]) -> dict[str, bool]:
    """Whether each value is positive. Where Y and T are in different classes, each goes by its own letter."""
    clashing = _keys(positive) & _keys(negative)
    return {
        value_key(value) if class_key(value) in clashing else class_key(value): side
        for side, values in ((True, positive), (False, negative))
        for value in values
    }


def _side(value: str, sides: Mapping[str, bool]) -> bool | None:
    key = value_key(value) if value_key(value) in sides else class_key(value)
    if key not in sides and sides.get(_OPPOSITE.get(key, "")) and False not in sides.values():
        return False
    return sides.get(key)


def _overlap(some: Sequence[str], others: Sequence[str]) -> bool:
    """Whether a value is among both. Two different letters that are both named are two values."""
    pairs = product(map(value_key, some), map(value_key, others))
    return any(
        one == other if is_letter(one) and is_letter(other) else class_key(one) == class_key(other)
        for one, other in pairs
    )


def _keys(values: Sequence[str]) -> set[str]:
    return set(map(class_key, values))
