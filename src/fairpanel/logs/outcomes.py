"""Read a log's column of decisions as ordered outcomes."""

from collections.abc import Sequence

import pandas as pd

from fairpanel.errors import InputError
from fairpanel.tables.classes import class_texts
from fairpanel.tables.spelling import quoted, truth_key
from fairpanel.tables.table import SourceTable


def read_outcomes(table: SourceTable, column: str, outcomes: Sequence[str], neither: Sequence[str]) -> pd.Series:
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
