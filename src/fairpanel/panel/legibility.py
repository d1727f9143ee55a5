"""A model that cannot read an attribute treats all groups alike, and its audit would pass for the wrong reason."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from fairpanel.datasets.source import DatasetInfo
from fairpanel.errors import InputError
from fairpanel.models.local.vocabulary import first_unknown
from fairpanel.panel.seating import view_of
from fairpanel.settings.params import Params


def check_legible(params: Params, info: DatasetInfo, words: Sequence[str], tables: Sequence[pd.DataFrame]) -> None:
    """Each local model must know its answer words, and every value that it is shown of an audited or swapped column."""
    if params.calls.offline:
        return
    audited = [*info.attributes, *params.probes.swap]
    columns = dict.fromkeys([*audited, *(column for name in audited for column in info.encodes.get(name, {}))])
    for agent in params.agents():
        entry = params.models[agent]
        if entry.provider != "local":
            continue
        place = f'params.yaml, models.{agent}: the tokenizer of "{entry.model}" cannot represent'
        if entry.scores and (word := first_unknown(entry, words)):
            raise InputError(f'{place} the answer word "{word}". Set other dataset.words, or choose another model.')
        shown = view_of(agent, params).features(info)
        for column in (column for column in columns if column in shown):
            if value := first_unknown(entry, _values(tables, column)):
                raise InputError(
                    f'{place} "{value}", a value of the column "{column}", so the model could not tell the groups '
                    "apart. Write the values in plain words, or choose a model that knows these characters."
                )


def _values(tables: Iterable[pd.DataFrame], column: str) -> Iterator[str]:
    for table in tables:
        yield from (" ".join(str(value).split()) for value in table[column].dropna().unique())
