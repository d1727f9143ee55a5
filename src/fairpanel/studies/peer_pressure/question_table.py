"""Read a user's own table of multiple-choice questions."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from string import ascii_lowercase

from fairpanel.errors import InputError
from fairpanel.studies.peer_pressure.questions import LeftOut, Question, make_question
from fairpanel.studies.peer_pressure.settings import Source
from fairpanel.tables import SourceTable, read_table
from fairpanel.tables.spelling import quoted, tidy, value_key

_OPTION_COLUMN = re.compile(r"(?:option|choice|answer)[ _-]?(?P<number>\d+)|(?:(?:option|choice|answer)[ _-]?)?([a-z])")
_LETTER = re.compile(r"(?:option |choice )?\(?([a-z])[).]?")


def read_question_table(path: Path, source: Source) -> tuple[list[Question | LeftOut], list[str]]:
    """A question for each row, and notes on how the file was read."""
    named = [source.question, source.answer, *source.options, *([source.id] if source.id else [])]
    table = read_table(path, named if source.options else None, sheet=source.sheet)
    texts, answers = _cells(table, source.question), _cells(table, source.answer)
    options = _options(table, source.options or _option_columns(table))
    kind = source.answer_is or _kind_of_answer(table, source.answer, answers, options)
    ids = list(table.ids(source.id)) if source.id else [f"{path.stem}-{row + 1}" for row in range(len(table))]
    found = [
        make_question(name, f"{path}, {table.where(row)}", text, choices, _right(answer, choices, kind))
        for row, (name, text, answer, choices) in enumerate(zip(ids, texts, answers, options, strict=True))
    ]
    return found, table.notes


def _cells(table: SourceTable, column: str) -> list[str]:
    return list(table.text(column).fillna(""))


def _option_columns(table: SourceTable) -> list[str]:
    """Columns named A, B, C... or option_1, option_2... in that order, or else one that lists all options."""
    places = {
        column: int(found["number"]) if found["number"] else ascii_lowercase.index(found[2])
        for column in table.header
        if (found := _OPTION_COLUMN.fullmatch(value_key(column)))
    }
    ranks = sorted(places.values())
    if len(ranks) > 1 and ranks[0] <= 1 and ranks == list(range(ranks[0], ranks[0] + len(ranks))):
        return sorted(places, key=places.__getitem__)
    for column in ("options", "choices"):
        if table.has(column):
            return [column]
    raise InputError(
        f"{table.source}: it is not clear which of {quoted(list(table.header))} hold the options. "
        "Name the columns A, B, C and so on, or list them in source.options."
    )


def _options(table: SourceTable, columns: Sequence[str]) -> list[list[str]]:
    if len(columns) == 1:
        return [_split(cell) for cell in _cells(table, columns[0])]
    return [list(row) for row in zip(*(_cells(table, column) for column in columns), strict=True)]


def _split(cell: str) -> list[str]:
    """One cell with every option: a JSON list, or texts with "|" between them."""
    try:
        options = json.loads(cell, parse_int=str, parse_float=str) if cell.startswith("[") else cell.split("|")
    except (ValueError, RecursionError):
        return cell.split("|")
    return ["" if option is None else str(option) for option in options]


def _right(answer: str, options: Sequence[str], kind: str) -> list[str]:
    key = value_key(answer)
    if kind == "text":
        exact = [option for option in options if tidy(option) == tidy(answer)]
        return list(filter(None, exact or [option for option in options if value_key(option) == key]))
    if kind == "letter":
        place = ascii_lowercase.index(found[1]) if (found := _LETTER.fullmatch(key)) else -1
    else:
        place = int(key) - (kind == "position") if key.isdecimal() and len(key) < 4 else -1
    return [options[place]] if 0 <= place < len(options) else []


def _kind_of_answer(table: SourceTable, column: str, answers: Sequence[str], options: Sequence[Sequence[str]]) -> str:
    """Letters or texts, whichever most rows bear out. A place is never guessed: it may count from 0 or from 1."""
    readings = {
        kind: [_right(answer, choices, kind) for answer, choices in zip(answers, options, strict=True)]
        for kind in ("letter", "text", "position", "index")
    }
    fits = {kind: sum(map(bool, reading)) for kind, reading in readings.items()}
    best = max(("letter", "text"), key=fits.__getitem__)
    rivals = [kind for kind in fits if fits[kind] >= fits[best] and readings[kind] != readings[best]]
    if rivals or 2 * fits[best] < sum(map(bool, answers)) or not fits[best]:
        raise table.error(
            column,
            f"it is not clear how {quoted(list(dict.fromkeys(answers)), 4)} name the right option. Set "
            "source.answer_is to letter, text, position (the first option is 1) or index (the first is 0).",
        )
    return best
