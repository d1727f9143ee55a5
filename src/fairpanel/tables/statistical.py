"""The files of SAS, Stata and SPSS."""

import io
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import IO, Any, Literal

import numpy as np
import pandas as pd

from fairpanel.errors import InputError
from fairpanel.tables import limits
from fairpanel.tables.columns import read_frame, wanted_places
from fairpanel.tables.decoding import encoding_of
from fairpanel.tables.spelling import as_text, tidy
from fairpanel.tables.table import SourceTable

Kind = Literal["sas7bdat", "xport", "dta", "sav"]
_XPORT_RECORD = 80
_PROGRAMS = {"sas7bdat": "SAS", "xport": "SAS", "dta": "Stata", "sav": "SPSS"}
_BYTES = "ISO-8859-1"
"""Gives each byte as the character of that number."""
_OTHER_DATES = re.compile(r"MONYY|YYQ|YYMM|YYMON|MMYY|WORDDAT|MOYR|QYR|WKYR")
"""Formats of dates in SAS and SPSS that pyreadstat would leave as counts of days or seconds."""
_STATA_PERIOD = re.compile(r"%-?t([mqhw])")
_STATA_PERIODS = {"m": (12, "{}-{:02}"), "q": (4, "{}-Q{}"), "h": (2, "{}-H{}"), "w": (52, "{}-W{:02}")}
_NO_ANSWER = re.compile(r"refus|n.t know|unknown|missing|not (applic|avail|stated)|no answer|^(dk|n/?a)$", re.I)


def read_statistical(
    kind: Kind, file: IO[bytes], source: str, columns: Collection[str] | None, check_rows: limits.RowCheck
) -> SourceTable:
    """A value is read as its label, where the file gives it one. What the file declares missing is empty."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{source}: this is a file of {_PROGRAMS[kind]}. "
            'Install fairpanel with its "formats" extra, as in: pip install ".[formats]"'
        ) from None
    if kind == "xport" and file.seek(0, io.SEEK_END) % _XPORT_RECORD:  # It has no count of rows to be held to.
        raise InputError(f"{source}: this SAS file is damaged or cut off. Copy it again.")
    file.seek(0)
    read = getattr(pyreadstat, f"read_{kind}")
    if kind == "xport":
        read = partial(read, encoding=_BYTES)
    try:
        _, about = read(file, metadataonly=True)
        limits.check_shape(source, rows=about.number_rows or 0, columns=len(about.column_names))
        check_rows(about.number_rows or 0)
        header = tuple(map(tidy, about.column_names))
        names = [about.column_names[place] for place in wanted_places(header, columns)] or about.column_names[:1]
        if about.number_rows is None:  # Passing over rows is much quicker than reading them.
            file.seek(0)
            beyond, _ = read(file, usecols=names, row_offset=limits.MAX_ROWS, row_limit=1)
            limits.check_shape(source, rows=limits.MAX_ROWS + len(beyond))
        frame, about = _read_columns(read, file, source, names, about.original_variable_types)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{source}: this {_PROGRAMS[kind]} file cannot be read ({error}). Copy it again, or export it as CSV."
        ) from None
    for name in names:
        storage, shown_as = about.readstat_variable_types[name], about.original_variable_types[name] or ""
        if kind == "xport" and storage == "string":
            frame[name] = _decoded(frame[name], f'{source}, column "{name}"')
        elif kind == "dta" and (period := _STATA_PERIOD.match(shown_as)):
            frame[name] = frame[name].map(partial(_stata_period, period[1]), na_action="ignore")
        elif storage == "float" and frame[name].dtype == float:
            # Stata keeps 0.7 in single precision. Widened, it is 0.699999988, and would fall into the band below.
            frame[name] = frame[name].astype("float32")
    table = replace(read_frame(frame, source), header=header, lines=np.arange(1, len(frame) + 1), unit="row")
    for name in names:
        table = _with_labels(table, name, about.variable_value_labels.get(name, {}))
    return table


def _read_columns(
    read: Callable[..., Any], file: IO[bytes], source: str, names: list[str], formats: Mapping[str, str | None]
) -> Any:
    """The frame and its description. `formats` says how each column is shown."""
    dates = [shown_as for shown_as in formats.values() if shown_as and _OTHER_DATES.match(shown_as)]
    file.seek(0)
    try:
        return read(file, usecols=names, extra_date_formats=dates)
    except OverflowError:
        for name in names[:-1]:  # to find the one at fault
            _read_columns(read, file, source, [name], formats)
        raise InputError(
            f'{source}, column "{names[-1]}": its format is {formats[names[-1]]}, but its values are no dates of '
            "that kind. They may be dates with times. Give it a format that fits, such as DATETIME20."
        ) from None


def _decoded(column: pd.Series, source: str) -> pd.Series:
    """A transport file does not say what its encoding is."""
    encoding = encoding_of("\n".join(column.dropna().unique()).encode(_BYTES), source)
    return column.map(lambda text: text.encode(_BYTES).decode(encoding), na_action="ignore")


def _stata_period(letter: str, count: float) -> str:
    """Stata counts months, quarters, halves and weeks from the start of 1960."""
    in_a_year, form = _STATA_PERIODS[letter]
    years, part = divmod(int(count), in_a_year)
    return form.format(1960 + years, part + 1)


def _with_labels(table: SourceTable, name: str, given: Mapping[Any, str]) -> SourceTable:
    """Where most values have no label, the column measures something, and its numbers are kept beside the labels."""
    labels = {as_text(code): tidy(label) for code, label in given.items() if tidy(label)}
    text = table.text(name)
    if not (held := [code for code in text.dropna().unique() if code in labels]):
        return table
    if len(held) < text.nunique() - len(held):
        numbers = {labels[code]: "" if _NO_ANSWER.search(labels[code]) else code for code in held}
        table = replace(table, labelled={**table.labelled, table.find(name): numbers})
    else:
        table.note(name, "its codes were read as the labels that the file gives them.")
    return table.with_column(name, text.replace(labels))
