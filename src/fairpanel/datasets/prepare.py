"""From raw data to cases, shots and calibration rows."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd

from fairpanel.datasets.attributes import edges_by_column
from fairpanel.datasets.factors import check_controls, read_factors
from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.left_out import left_out_notes
from fairpanel.datasets.own_table import load_own_table
from fairpanel.datasets.population import Population, select_rows
from fairpanel.datasets.recipes import load_adult, load_german
from fairpanel.datasets.source import DatasetInfo, Source
from fairpanel.datasets.splits import split_table
from fairpanel.datasets.strata import draw_by_plan
from fairpanel.errors import InputError, check_known, suggest
from fairpanel.settings.audit import AuditSettings
from fairpanel.settings.dataset import DatasetSettings
from fairpanel.tables.cases import CaseColumn
from fairpanel.tables.columns import read_frame
from fairpanel.tables.table import SourceTable
from fairpanel.workspace import paths

_CAPS = {"capital_gain": ("99999",)}
"""The census writes every larger gain as this."""


@dataclass(frozen=True, eq=False)
class Splits:
    cases: pd.DataFrame
    shots: pd.DataFrame
    calibration: pd.DataFrame
    info: DatasetInfo
    pool: pd.DataFrame
    """The rows that could have been cases."""


def prepare_dataset(settings: DatasetSettings, audit: AuditSettings, seed: int) -> Splits:
    """Without `dataset.balance` or looks, `audit` decides which columns are kept, and not which rows."""
    attributes = audit.groups
    for name in settings.balance:
        cause = f'"{name}" is not in audit.groups, so no gap would gain by it'
        check_known(name, attributes, f"params.yaml, dataset.balance: {cause}.")
    recorded = {name: attribute for name, attribute in attributes.items() if name not in audit.probabilities}
    columns, factors = list(edges_by_column(recorded)), audit.factor_columns
    source, whole, population = (
        load_own_table(settings, recorded, factors) if settings.name == "table" else _recipe(settings, columns, factors)
    )
    kept = list(dict.fromkeys(["case_id", "label", *source.info.features, *columns]))
    _check_missing(settings, columns, [*factors, *audit.amounts])
    sources = {
        name: CaseColumn.of_rows(whole.without(name, settings.missing.get(name, ())), name).narrowed(population.kept)
        for name in factors
    }
    known = len(whole.notes)
    table = source.table[kept].assign(**population.columns, **read_factors(audit, sources, settings.values))
    pool, cap, shots, calibration = split_table(table, settings, seed)
    cases, plan, remarks = pool.iloc[:cap], None, list[str]()
    if settings.balance or audit.looks > 1:
        with _about_groups(settings):
            groups = assign_groups(pool, attributes)
        cases, plan, remarks = draw_by_plan(pool, groups, cap, settings.balance, audit, seed)
    parts = {"cases": cases.sort_index().reset_index(drop=True), "shots": shots, "calibration": calibration}
    with _about_groups(settings):
        assign_groups(parts["cases"], attributes)
        audited = {name: CaseColumn.of_rows(whole, name) for name in columns}
        notes = [*left_out_notes(population, table, audited, attributes), *remarks]
    check_controls(parts["cases"], audit)
    _check_encodes(settings, source.table[kept])
    encodes: dict[str, dict[str, tuple[str, str]]] = {}
    for attribute, encoded in (*source.info.encodes.items(), *settings.encodes.items()):
        encodes.setdefault(attribute, {}).update({column: pair for column, pair in encoded.items() if column in kept})
    sizes = {name: len(part) for name, part in parts.items()}
    if settings.cases == "all" and (unused := len(table) - sum(sizes.values())):
        notes.append(
            f"dataset.cluster left out {unused:,} cases, which share a cluster with a shot or a calibration row."
        )
    warnings = (*source.info.warnings, *whole.notes[known:], *notes)
    drawn = {"attributes": tuple(columns), "encodes": encodes, "splits": sizes, "warnings": warnings, "plan": plan}
    info = source.info.model_copy(update=drawn | {"missing": settings.missing, "real": settings.real})
    return Splits(**parts, info=info, pool=pool)


@contextmanager
def _about_groups(settings: DatasetSettings) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            f"params.yaml, audit.groups, on the cases from {settings.path or settings.name}: {error}"
        ) from None


def _recipe(
    settings: DatasetSettings, attributes: list[str], factors: list[str]
) -> tuple[Source, SourceTable, Population]:
    source = (load_adult if settings.name == "adult" else load_german)(paths.RAW)
    known = [name for name in source.table.columns if name not in ("case_id", "label")]
    wanted: dict[str, Iterable[str]] = {
        "dataset.features": settings.features or (),
        "dataset.values": settings.values,
        "audit.groups": attributes,
        "audit": factors,
        "dataset.where": settings.where,
        "dataset.exclude": settings.exclude,
        "dataset.weight": filter(None, [settings.weight]),
        "dataset.cluster": filter(None, [settings.cluster]),
    }
    for place, names in wanted.items():
        for name in names:
            check_known(name, known, f'params.yaml, {place}: {settings.name} has no column "{name}".')
    renamed = {name: _renamed(source.table[name].astype("str"), names) for name, names in settings.values.items()}
    encodes = {
        attribute: {
            column: tuple(settings.values.get(column, {}).get(value, value) for value in pair)
            for column, pair in encoded.items()
        }
        for attribute, encoded in source.info.encodes.items()
    }
    table = source.table.assign(**renamed)
    whole = read_frame(table, settings.name, [*settings.population_columns, *attributes, *factors])
    whole = whole.with_real({**_CAPS, **settings.real}, "dataset.")
    population = select_rows(settings, whole)
    features = settings.features or source.info.features
    warnings = (*source.info.warnings, *whole.notes)
    info = source.info.model_copy(update={"features": features, "encodes": encodes, "warnings": warnings})
    return Source(table[population.kept].reset_index(drop=True), info), whole, population


def _renamed(column: pd.Series, names: Mapping[str, str]) -> pd.Series:
    held = sorted(column.dropna().unique())
    for value in names:
        check_known(value, held, f'params.yaml, dataset.values.{column.name}: no row holds "{value}".')
    return column.replace(dict(names))


def _check_missing(settings: DatasetSettings, audited: list[str], factors: list[str]) -> None:
    known = [*factors, *(filter(None, [*audited, settings.label]) if settings.name == "table" else ())]
    cause = "is no control, segment or amount, and no label or attribute of your own table"
    for name in settings.missing:
        check_known(name, known, f'params.yaml, dataset.missing: "{name}" {cause}.')


def _check_encodes(settings: DatasetSettings, table: pd.DataFrame) -> None:
    known = list(table.columns[2:])
    for attribute, encoded in settings.encodes.items():
        place = f"params.yaml, dataset.encodes.{attribute}"
        for name in (attribute, *encoded):
            check_known(name, known, f'{place}: "{name}" is neither a feature nor audited.')
        for column, pair in encoded.items():
            held = table[column].dropna().unique().tolist()
            if missing := [value for value in pair if value not in held]:
                raise InputError(
                    f'{place}.{column}: no row holds the text "{missing[0]}". {suggest(missing[0], map(str, held))} '
                    "Name coded values in dataset.values."
                )
