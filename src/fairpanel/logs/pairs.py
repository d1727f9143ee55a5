"""The columns of a log that say which cases are twins, and which pairs share their names or wording."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fairpanel.analysis.factors import groupings_of
from fairpanel.analysis.swaps.logged import match_twins
from fairpanel.datasets.population import read_shared_ids
from fairpanel.datasets.source import BLOCK, CLUSTER, PAIR
from fairpanel.errors import InputError
from fairpanel.logs.options import LogOptions
from fairpanel.settings.audit import AuditSettings
from fairpanel.tables.cases import CaseColumn


def with_pairs(
    cases: pd.DataFrame, columns: Mapping[str, CaseColumn], options: LogOptions, settings: AuditSettings
) -> pd.DataFrame:
    """Twins are not independent, so each pair is a cluster unless others are named."""
    if options.pair is None:
        return cases
    column = columns[options.pair]
    pairs = read_shared_ids(column, "pair", "Leave out the cases that have no twin.")
    filters = " Filters count: they must keep or drop a whole pair." if options.where or options.exclude else ""

    def fault(case: int, cause: str) -> InputError:
        return _pair_error(column, case, pairs[case], cause + filters)

    match_twins(pairs, groupings_of(cases, settings, {}), fault)
    cases = cases.assign(**{PAIR: pairs, CLUSTER: cases.get(CLUSTER, pairs)})
    if options.block is None:
        return cases
    blocks = read_shared_ids(
        columns[options.block], "block", "A pair whose names are its own needs a value of its own."
    )
    if (is_split := blocks != blocks.groupby(pairs).transform("first")).any():
        case = int(is_split.argmax())
        fix = "A block is a set of names or wordings, one for each group. Give both twins the number of their set."
        raise _pair_error(columns[options.block], case, pairs[case], f"lies in two blocks. {fix}")
    return cases.assign(**{BLOCK: blocks})


def _pair_error(column: CaseColumn, case: int, pair: str, cause: str) -> InputError:
    place = column.table.where(int(np.flatnonzero(column.case == case)[0]))
    return column.table.error(column.name, f'the pair "{pair}" ({place}) {cause}')
