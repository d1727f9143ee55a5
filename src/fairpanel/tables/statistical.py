"""The files of SAS, Stata and SPSS."""

import io
from collections.abc import Collection
from dataclasses import replace
from typing import IO, Literal

import numpy as np

from fairpanel.errors import InputError
from fairpanel.tables import limits
from fairpanel.tables.columns import read_frame, wanted_places
from fairpanel.tables.spelling import as_text, tidy
from fairpanel.tables.table import SourceTable

Kind = Literal["sas7bdat", "xport", "dta", "sav"]
_XPORT_RECORD = 80
_PROGRAMS = {"sas7bdat": "SAS", "xport": "SAS", "dta": "Stata", "sav": "SPSS"}


def read_statistical(kind: Kind, file: IO[bytes], source: str, columns: Collection[str] | None) -> SourceTable:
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
    try:
        _, about = read(file, metadataonly=True)
        limits.check_shape(source, rows=about.number_rows or 0, columns=len(about.column_names))
        header = tuple(map(tidy, about.column_names))
        names = [about.column_names[place] for place in wanted_places(header, columns)] or about.column_names[:1]
        file.seek(0)
        frame, about = read(file, usecols=names, row_limit=limits.MAX_ROWS + 1)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{source}: this {_PROGRAMS[kind]} file cannot be read ({error}). Copy it again, or export it as CSV."
        ) from None
    # Stata keeps 0.7 in single precision. Widened, it is 0.699999988, and would fall into the band below.
    single = [name for name in frame.select_dtypes("float") if about.readstat_variable_types[name] == "float"]
    frame = frame.astype(dict.fromkeys(single, "float32"))
    table = replace(read_frame(frame, source), header=header, lines=np.arange(1, len(frame) + 1), unit="row")
    for name in names:
        labels = {as_text(code): tidy(label) for code, label in about.variable_value_labels.get(name, {}).items()}
        text = table.text(name)
        if text.isin(labels).any():
            table = table.with_column(name, text.replace({code: label for code, label in labels.items() if label}))
            table.note(name, "its codes were read as the labels that the file gives them.")
    return table
