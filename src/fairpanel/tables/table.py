"""A table of text cells, and the ways to read a column of it."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.errors import InputError, suggest
from fairpanel.tables.decimal_marks import marks_shown
from fairpanel.tables.numbers import PERCENT, is_bare_number, parse_number, proven_marks, unit_of
from fairpanel.tables.spelling import DOUBTFUL_WORDS, NULL_WORDS, is_blank, name_key, quoted, tidy, value_key
from fairpanel.workspace.programs import typed

_ROWS_FOR_DECIMAL_MARK = 1000
_PLAIN = r"-?[0-9]{1,99}(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?"
_MAY_BE_THOUSANDS = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
_ASSUMED = {
    mark: f"its figures fit either decimal mark. They were read with a decimal {word}"
    for mark, word in {".": "point", ",": "comma"}.items()
}
"""In words, since a report withholds whatever a note quotes."""
_ROUNDED_ID = r"[1-9]([.,][0-9]{1,9})?[Ee]\+[0-9]{2}"


class Doubt(str):
    """A note about something that can change a result, such as a value that was read as empty."""


@dataclass(frozen=True, eq=False)
class SourceTable:
    """Cells are trimmed text, or missing where empty. Nothing is a number until a method reads it as one.

    Methods take a column's name in any letter case and spacing, and return a series indexed from 0.
    """

    source: str
    header: tuple[str, ...]
    """Every column of the file, also those that were not loaded."""
    cells: Mapping[str, pd.Series]
    lines: NDArray[np.int64]
    """Where each row starts in the file."""
    unit: str = "line"
    decimal: str = "."
    """The decimal mark that the format makes likely."""
    has_points: bool = True
    """Whether the format writes decimal points, so that 1.234 is no thousand unless the file shows otherwise."""
    saved_as_text: Collection[str] | None = None
    """In a workbook, the figures that are text. Its other numbers are exact, and say nothing of how these are meant."""
    floats: Collection[str] = ()
    """The columns that the file stores as floats, in which a point is a decimal point."""
    notes: list[str] = field(default_factory=list)
    """What was skipped, merged or assumed so far. Show these to the user."""
    labelled: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For a column of numbers of which the file labels a few, such as "90 or older", the number of each label."""
    real: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each column, the numbers that look like codes and are declared to be none."""
    prefix: str = "--"
    """What makes the name of a setting about this table: "--" or "dataset."."""

    def __len__(self) -> int:
        return len(self.lines)

    def has(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.header)

    def find(self, name: str) -> str:
        """The column's name as the file spells it."""
        found = [column for column in self.header if column == tidy(name)]
        found = found or [column for column in self.header if name_key(column) == name_key(name)]
        if not found:
            raise InputError(f'{self.source}: there is no column "{name}". {suggest(name, self.header)}')
        if len(found) > 1:
            raise InputError(
                f'{self.source}: {len(found)} columns could be "{name}" ({quoted(found)}). Give each its own name.'
            )
        return found[0]

    def where(self, row: int) -> str:
        """The place of a row in the file, such as "line 48"."""
        return f"{self.unit} {self.lines[row]}"

    def error(self, name: str, message: str) -> InputError:
        return InputError(f'{self.source}, column "{self.find(name)}": {message}')

    def holding(self, name: str, value: str) -> str:
        """The start of a message about a value: `12 rows hold "F" (first on line 48)`."""
        rows = np.flatnonzero(self.text(name) == value)
        if len(rows) == 1:
            return f"{self.where(rows[0])} holds {quoted([value])}"
        return f"{len(rows):,} rows hold {quoted([value])} (first on {self.where(rows[0])})"

    def note(self, name: str, message: str, kind: type[str] = str) -> None:
        if (text := f'{self.source}, column "{self.find(name)}": {message}') not in self.notes:
            self.notes.append(kind(text))

    def warn(self, name: str, message: str) -> None:
        self.note(name, message, Doubt)

    def with_real(self, real: Mapping[str, Sequence[str]], prefix: str) -> "SourceTable":
        return replace(self, real=real, prefix=prefix)

    def setting(self, setting: str, name: str, values: Sequence[str]) -> str:
        """A setting that gives a column these values, ready to be pasted."""
        if self.prefix != "--":
            return f"{self.prefix}{setting}: {json.dumps({name: list(values)}, ensure_ascii=False)}"
        texts = values if setting == "missing" else [",".join(values)]  # Only that flag is repeated for one column.
        return " ".join(f"--{setting} {typed(f'{name}={text}')}" for text in texts)

    def refuse(self, name: str, rows: pd.Series, cause: str) -> None:
        """Stop at the first of these rows, if there is one, and quote its cell."""
        if rows.any():
            raise self.error(name, f"{self.holding(name, self.text(name)[rows].iloc[0])}{cause}")

    def with_column(self, name: str, cells: pd.Series) -> "SourceTable":
        return replace(self, cells={**self.cells, self.find(name): cells})

    def without(self, name: str, values: Collection[str]) -> "SourceTable":
        """The table with these values of a column emptied. A number goes in any form, so 9999 takes $9,999.00."""
        if not values:
            return self
        keys, text = set(map(value_key, values)), self.text(name)
        numbers = {parse_number(value, ".") for value in values if _is_figure(value)} - {None}
        codes = self.labelled.get(self.find(name), {})

        def is_named(cell: str) -> bool:
            if value_key(cell) in keys or codes.get(cell) in keys:
                return True
            return bool(numbers) and _is_figure(cell) and parse_number(cell, self._likely_mark(cell)) in numbers

        unwanted = list(filter(is_named, text.dropna().unique()))
        return self.with_column(name, text.mask(text.isin(unwanted))) if unwanted else self

    def unlabelled(self, name: str) -> "SourceTable":
        """The table with the numbers of a column in place of the few labels that the file gives them."""
        if not (codes := self.labelled.get(self.find(name))):
            return self
        text = self.text(name).replace(dict(codes))
        others = {column: own for column, own in self.labelled.items() if own is not codes}
        return replace(self.with_column(name, text.mask(text == "")), labelled=others)

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "SourceTable":
        """Some of the rows. They keep their line numbers and share this table's notes."""
        cells = {name: column.iloc[rows].reset_index(drop=True) for name, column in self.cells.items()}
        return replace(self, cells=cells, lines=self.lines[rows])

    def text(self, name: str) -> pd.Series:
        """The cells as written, so that 007 is not 7."""
        return self.cells[self.find(name)].rename(name)

    def ids(self, name: str, *, unique: bool = True) -> pd.Series:
        """As `text`, for a column that every row must fill."""
        ids = self.text(name)
        if len(empty := np.flatnonzero(ids.isna())):
            count = f"{len(empty):,} of {len(self):,}"
            raise self.error(name, f"it is empty in {count} rows (first on {self.where(empty[0])}). Fill them in.")
        if rounded := self.rounded_ids(name):
            raise self.error(name, rounded)
        if unique:
            self.refuse(name, ids.duplicated(), ". Give each case one row and its own id.")
        return ids

    def rounded_ids(self, name: str) -> str | None:
        """What to say where long ids have been saved as 1.23457E+15, and so can no longer be told apart."""
        ids = self.text(name)
        suspects = ids[ids.str.contains("+", regex=False)]
        rounded = suspects[suspects.str.fullmatch(_ROUNDED_ID) & suspects.duplicated()]
        if rounded.empty:
            return None
        return (
            f"{self.holding(name, rounded.iloc[0])}. Excel has rounded the ids, so different cases now share one. "
            "Export the table again with this column as text."
        )

    def spellings(self, name: str, declared: Collection[str] = ()) -> dict[str, int]:
        """How many rows hold each text, the commonest first. Undeclared words for null, such as NaN, are left out."""
        counts = sorted(self.text(name).value_counts().items(), key=lambda item: (-item[1], len(str(item[0])), item[0]))
        found = {str(text): int(count) for text, count in counts}
        self.check_one_encoding(name, found)
        null_words = NULL_WORDS - set(map(value_key, declared))
        if nulls := [text for text in found if text.casefold() in null_words]:
            rows = sum(found.pop(text) for text in nulls)
            self.warn(name, f"{quoted(nulls)} was read as empty, in {rows:,} of {len(self):,} rows.")
        return found

    def check_one_encoding(self, name: str, texts: Iterable[str]) -> None:
        """Files in two encodings, once joined, spell one value in two ways, and it would count as two."""
        accented = {text for text in texts if not text.isascii()}
        for text in sorted(accented):
            if (garbled := text.encode(errors="replace").decode("cp1252", "replace")) in accented:
                raise self.error(
                    name,
                    f'{self.holding(name, garbled)} and others "{text}", so parts of the file are in different '
                    "encodings. Save each part as UTF-8, and join them again.",
                )

    def recoded(self, name: str, meanings: Mapping[str, object], dtype: str) -> pd.Series:
        """The column with each text replaced by its meaning. A text without one becomes missing."""
        codes, texts = self.text(name).factorize()
        values = pd.Series([meanings.get(text) for text in texts], dtype=dtype).array
        return pd.Series(values.take(codes, allow_fill=True), name=name)

    def categories(self, name: str, values: Mapping[str, str] | None = None) -> pd.Series:
        """Text in which spellings of one value are merged into the commonest. `values` names coded values."""
        names = {value_key(code): meaning for code, meaning in (values or {}).items()}
        known = {value_key(meaning): meaning for meaning in names.values()} | names
        alike: dict[str, list[str]] = defaultdict(list)
        for text in self.spellings(name, names):
            alike[value_key(text)].append(text)
        meanings: dict[str, str | None] = {}
        is_coded = bool(names) and all(map(_is_number, names))
        for key, texts in alike.items():
            if is_coded and key not in known and key in DOUBTFUL_WORDS:
                self.warn(name, f"{quoted(texts)} was read as empty, since the rest are codes.")
                continue
            if is_coded and key not in known and _is_number(key):
                raise self.error(
                    name,
                    f"{self.holding(name, texts[0])}, which is not one of the named values "
                    f"({', '.join(names)}). Correct those rows, or name it too.",
                )
            meaning = known.get(key, key if _is_number(key) else tidy(texts[0]))
            meanings |= dict.fromkeys(texts, meaning or None)
            if len(texts) > 1 and key not in known:
                self.note(name, f'{quoted(texts)} were read as one value, "{meaning}".')
        if names and alike and not known.keys() & alike.keys():
            held = quoted([texts[0] for texts in alike.values()])
            raise self.error(name, f"it holds {held}, and none of the named values ({', '.join(names)}). Check them.")
        return self.recoded(name, meanings, "str")

    def is_numeric(self, name: str) -> bool:
        """Whether every cell is a bare number or missing."""
        texts = list(filterfalse(is_blank, self.text(name).dropna().unique()))
        return bool(texts) and all(map(is_bare_number, texts))

    def numbers(self, name: str) -> pd.Series:
        """Floats, with NaN where missing. Decimal commas and thousands marks are understood."""
        if self.labelled.get(self.find(name)):
            return self.unlabelled(name).numbers(name)
        if self._is_plain(name):
            return self.text(name).astype("float64[pyarrow]").astype("float64")
        spellings = self.spellings(name)
        texts = list(filterfalse(is_blank, spellings))
        if missing := [text for text in spellings if value_key(text) in DOUBTFUL_WORDS]:
            self.warn(name, f"{quoted(missing)} was read as empty, since the rest are numbers.")
        decimal = self._decimal_mark(name, texts)
        meanings = {text: parse_number(text, decimal) for text in texts}
        if wrong := [text for text, number in meanings.items() if number is None]:
            raise self.error(name, f"{self.holding(name, wrong[0])}, which is not a number. Correct or empty it.")
        return self.recoded(name, meanings, "float64")

    def values(self, name: str, values: Mapping[str, str] | None = None) -> pd.Series:
        """`numbers` where the column is numeric and `values` names no codes, else `categories`."""
        return self.numbers(name) if not values and self.is_numeric(name) else self.categories(name, values)

    def _is_plain(self, name: str) -> bool:
        """Whether the numbers are written as programs write them, and so can be read all at once."""
        text = self.text(name).dropna()
        if not text.str.fullmatch(_PLAIN).all():
            return False
        pointed = self._as_written(text[text.str.contains(".", regex=False)]).head(_ROWS_FOR_DECIMAL_MARK)
        return self.find(name) in self.floats or pointed.empty or not pointed.str.fullmatch(_MAY_BE_THOUSANDS).all()

    def _as_written(self, cells: pd.Series) -> pd.Series:
        return cells if self.saved_as_text is None else cells[cells.isin(self.saved_as_text)]

    def _likely_mark(self, text: str) -> str:
        return next(iter(proven_marks([text])), self.decimal)

    def _decimal_mark(self, name: str, texts: Sequence[str]) -> str:
        """The mark that this column proves, or else the one that settles a figure such as 1,234."""
        written = set(self._as_written(pd.Series(texts, dtype="str")))
        proof = proven_marks(text for text in texts if text in written)
        doubtful = (text for text in texts if text in written and parse_number(text, ".") != parse_number(text, ","))
        if not proof and (first := next(doubtful, None)):
            proof = {self._mark_from_elsewhere(name, first): first}
        if exact := next((text for text in texts if "." in text and text not in written), None):
            proof.setdefault(".", exact)
        if len(proof) > 1:
            both = f"{self.holding(name, proof['.'])} and {self.holding(name, proof[','])}"
            raise self.error(name, f"{both}. Use one decimal mark throughout.")
        return next(iter(proof), ".")

    def _mark_from_elsewhere(self, name: str, doubtful: str) -> str:
        """That of the other columns, or the format's. Money seldom has three decimals, whatever the format."""
        others = (self._as_written(column.head(_ROWS_FOR_DECIMAL_MARK).dropna()) for column in self.cells.values())
        is_money = unit_of(doubtful) not in ("", PERCENT)
        usual = self.decimal if self.has_points or self.decimal == "," else ""
        likely = ("," if "." in doubtful else ".") if is_money else usual
        marks = marks_shown((column.unique() for column in others), likely)
        if self.has_points and ("," if is_money else ".") in doubtful:
            if list(marks) != [","]:
                if not is_money:
                    self.note(name, f"{_ASSUMED['.']}, as is usual in this format.")
                return "."
        elif list(marks.values()) == [True]:
            (mark,) = marks
            self.note(name, f"{_ASSUMED[mark]}, as other columns are.")
            return mark
        small, large = sorted(parse_number(doubtful, decimal) or 0 for decimal in ".,")
        fix = "Save the file with commas between columns, decimal points, and no thousands marks or currencies."
        if self.saved_as_text is not None:
            fix = "Those cells are text. Convert them to numbers, and save the workbook again."
        raise self.error(name, f"{self.holding(name, doubtful)}, which may mean {small:g} or {large:g}. {fix}")


def _is_number(key: str) -> bool:
    return key.removeprefix("-").isdecimal()


def _is_figure(text: str) -> bool:
    """False for a code such as 007, which is not 7."""
    return not (text.isdecimal() and text.startswith("0") and text != "0")
