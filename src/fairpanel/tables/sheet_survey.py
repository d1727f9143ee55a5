"""What the fast reader of xlsx passes over: a sheet's size, its merged cells, and formulas with no result."""

import re
from collections import defaultdict
from typing import IO
from xml.parsers import expat

from openpyxl.utils.cell import column_index_from_string, range_boundaries

from fairpanel.tables.limits import MAX_COLUMNS, check_shape

Merged = dict[int, list[tuple[int, int]]]
"""By first row, the column and last row of each cell that is merged downwards."""

_EXCELS_COLUMNS = 16_384
"""A row may have this many cells if those past our own limit are only formatted."""
_DEEPEST = 100
_LETTERS = re.compile("[A-Z]*")


class SheetSurvey:
    """One pass over a sheet's XML, which stops as soon as a limit is passed. Columns count from 0."""

    def __init__(self, xml: IO[bytes], source: str, *, awaits_calculation: bool) -> None:
        """A program that cannot calculate saves 0 or nothing for each formula, and asks Excel to do it on opening."""
        self.merged: Merged = defaultdict(list)
        self.uncalculated: dict[int, set[int]] = defaultdict(set)
        """By column, the rows whose formula has no result."""
        self._source = source
        self._zeros: dict[int, set[int]] = defaultdict(set)
        self._calculated: set[int] = set()
        self._row = self._rows = self._cells = self._values = self._depth = 0
        self._cell: dict[str, str] = {}
        self._is_formula = False
        self._result: list[str] | None = None
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.ParseFile(xml)
        if awaits_calculation:
            for column in self._zeros.keys() - self._calculated:
                self.uncalculated[column] |= self._zeros[column]

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        self._depth += 1
        if self._depth > _DEEPEST:
            raise ValueError("its XML is nested too deep")
        self._values += tag in ("v", "is")
        if tag == "c":
            self._cells += 1
            self._cell, self._is_formula, self._result = attributes, False, None
        elif tag == "v" and self._is_formula:
            self._result = []
            self._parser.CharacterDataHandler = self._result.append
        elif tag == "f":
            self._is_formula = True
        elif tag == "row":
            self._row, self._rows = int(float(attributes.get("r", self._row + 1))), self._rows + 1
            self._cells = self._values = 0
            check_shape(self._source, rows=max(self._row, self._rows))
        elif tag == "mergeCell":
            left, top, _, bottom = range_boundaries(attributes["ref"])
            self.merged[top].append((left - 1, bottom))
        if self._values > MAX_COLUMNS or self._cells > _EXCELS_COLUMNS:
            check_shape(f"{self._source}, row {self._row}", columns=max(self._values, self._cells))

    def _end(self, name: str) -> None:
        self._depth -= 1
        if self._is_formula:
            self._parser.CharacterDataHandler = None
            if name.rpartition(":")[2] == "c":
                self._is_formula = False
                self._note_formula()

    def _note_formula(self) -> None:
        letters = _LETTERS.findall(self._cell.get("r", ""))[0]
        column = (column_index_from_string(letters) if letters else self._cells) - 1
        result = "".join(self._result or ())
        if self._result is None or (not result and self._cell.get("t") != "str"):
            self.uncalculated[column].add(self._row)
        elif result in ("", "0"):
            self._zeros[column].add(self._row)
        else:
            self._calculated.add(column)
