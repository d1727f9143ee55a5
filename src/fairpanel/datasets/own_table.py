"""A user's own table. Only the columns that params.yaml names are read."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fairpanel.datasets.attributes import edges_by_column, read_attribute
from fairpanel.datasets.groups import MAX_UNBANDED_NUMBERS
from fairpanel.datasets.population import Population, select_rows
from fairpanel.datasets.source import OWN_NAMES, DatasetInfo, Source
from fairpanel.errors import InputError, suggest
from fairpanel.settings.audit import Attribute
from fairpanel.settings.dataset import DatasetSettings
from fairpanel.tables import SourceTable, read_table
from fairpanel.tables.classes import read_classes
from fairpanel.tables.measurements import holds_numbers
from fairpanel.tables.numbers import PERCENT
from fairpanel.tables.spelling import class_key, is_letter, quoted, value_key
from fairpanel.workspace import paths


def load_own_table(
    settings: DatasetSettings, attributes: Mapping[str, Attribute], factors: Sequence[str] = ()
) -> tuple[Source, SourceTable, Population]:
    """The kept rows, the whole file, and which rows were kept. `factors` are more columns to load."""
    features = tuple(dict.fromkeys(settings.features or ()))
    audited = edges_by_column(attributes)
    names = list(dict.fromkeys([*features, *audited]))
    wanted = [*filter(None, [settings.id, settings.label]), *names, *settings.population_columns, *factors]
    whole = read_table(paths.user_file(settings.path or ""), wanted).with_real(settings.real, "dataset.")
    _check_names(whole, settings, names, factors)
    population = select_rows(settings, whole)
    table = whole.take(population.kept)
    for name in filter(None, [settings.label, *audited]):
        table = table.without(name, settings.missing.get(name, ()))
    columns = {}
    for name in names:
        named = settings.values.get(name)
        if name not in audited:
            columns[name] = table.values(name, named)
            continue
        # An intersection's bands are for whichever of its columns holds many numbers.
        is_banded = bool(name in attributes and attributes[name].bands)
        edges = audited[name] if is_banded or (not named and _takes_bands(table, name)) else ()
        read = _banded_feature if edges and name in features else read_attribute
        columns[name] = read(table, name, edges, named)
    ids = table.ids(settings.id) if settings.id else pd.Series(np.flatnonzero(population.kept) + 1).astype("str")
    labels, positive, negative = _labels(table, settings)
    info = DatasetInfo(
        name="table",
        source=str(settings.path),
        rows=len(whole),
        label=settings.label,
        positive=positive[0],
        negative=negative[0] if negative else f"not {positive[0]}",
        favourable=_is_favourable(settings, positive, negative),
        features=features,
        warnings=tuple(table.notes),
    )
    return Source(pd.DataFrame({"case_id": ids, "label": labels, **columns}), info), whole, population


def _banded_feature(
    table: SourceTable, name: str, edges: Sequence[float], named: Mapping[str, str] | None
) -> pd.Series:
    """Agents are shown this column, so a change here makes stored calls be paid for again."""
    text = table.text(name)
    if (text == "-").any():
        table.note(name, '"-" was read as empty, since the rest are numbers.')
    numbers = read_attribute(table.without(name, ["-"]), name, edges, named)
    # Without its sign, a percentage would tell an agent something else.
    return table.values(name) if text.str.contains(PERCENT, regex=False).any() else numbers


def _takes_bands(table: SourceTable, name: str) -> bool:
    return table.is_numeric(name) or (table.text(name).nunique() > MAX_UNBANDED_NUMBERS and holds_numbers(table, name))


def _check_names(table: SourceTable, settings: DatasetSettings, names: list[str], factors: Sequence[str]) -> None:
    spelt: dict[str, str] = {}
    for name in names:
        if (first := spelt.setdefault(table.find(name), name)) != name:  # or hiding one would leave the other shown
            raise table.error(name, f'params.yaml calls it both "{first}" and "{name}". Use one spelling throughout.')
        if settings.label and table.find(name) == table.find(settings.label):
            raise table.error(name, "it is the label, so it cannot be a feature or an attribute. Remove it there.")
        if name in OWN_NAMES:
            raise table.error(name, "fairpanel uses this name itself. Rename the column.")
    for name in settings.values:
        if name not in [*names, *factors, settings.label, *settings.where, *settings.exclude]:
            raise InputError(f'params.yaml, dataset.values: the column "{name}" is not used. {suggest(name, names)}')


def _labels(table: SourceTable, settings: DatasetSettings) -> tuple[pd.Series, list[str], list[str]]:
    """The labels, and the words for each class: its own, and its codes or names in `dataset.values`."""
    positive, negative = _spellings(settings, settings.positive or "yes"), _spellings(settings, *settings.negative)
    if settings.label is None:
        opposite = ["no"] if class_key(positive[0]) == "1" else [settings.favourable or ""]
        others = [word for word in opposite if class_key(word) != class_key(positive[0])]
        return pd.Series(pd.NA, index=range(len(table)), dtype="boolean"), positive, negative or others
    fix = "Correct those rows, or set dataset.positive and dataset.negative in params.yaml."
    classes = read_classes(table, settings.label, positive, negative, fix=fix)
    return classes.values, positive, _spellings(settings, *negative, *classes.negative)


def _spellings(settings: DatasetSettings, *words: str) -> list[str]:
    named, keys = settings.values.get(settings.label or "", {}).items(), set(map(class_key, words))
    return [*words, *(word for pair in named if keys & set(map(class_key, pair)) for word in pair)]


def positive_is_favourable(settings: DatasetSettings) -> bool:
    """As the settings of any data set say, before a row is read."""
    if settings.name != "table":
        return settings.name == "adult"
    positive, word = _spellings(settings, settings.positive or "yes"), settings.favourable or ""
    if is_letter(value_key(word)) and all(is_letter(value_key(one)) for one in positive):
        return value_key(word) in map(value_key, positive)
    return class_key(word) in map(class_key, positive)


def _is_favourable(settings: DatasetSettings, positive: list[str], negative: list[str]) -> bool:
    if value_key(settings.favourable or "") in map(value_key, negative):
        return False
    key = class_key(settings.favourable or "")
    if key in map(class_key, positive):
        return True
    if key in map(class_key, negative) or not negative:
        return False
    raise InputError(
        f'params.yaml, dataset.favourable: "{settings.favourable}" is neither class. '
        f"Write the answer that the person would want: one of {quoted(list(dict.fromkeys([*positive, *negative])))}."
    )
