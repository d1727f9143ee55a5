"""The columns of a log that say which cases are twins, and which pairs share their names or wording."""

from collections.abc import Mapping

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
    pairs = read_shared_ids(columns[options.pair], "pair", "Leave out the cases that have no twin.")
    filters = " Filters count: they must keep or drop a whole pair." if options.where or options.exclude else ""

    def fault(case: int, cause: str, column: CaseColumn = columns[options.pair]) -> InputError:
        return column.error(f'the pair "{pairs[case]}" ({column.where(pairs.index == case)}) {cause}')

    match_twins(pairs, groupings_of(cases, settings, {}), lambda case, cause: fault(case, cause + filters))
    cases = cases.assign(**{PAIR: pairs, CLUSTER: cases.get(CLUSTER, pairs)})
    if options.block is None:
        return cases
    blocks = read_shared_ids(
        columns[options.block], "block", "A pair whose names are its own needs a value of its own."
    )
    if (is_split := blocks != blocks.groupby(pairs).transform("first")).any():
        fix = "A block is a set of names or wordings, one for each group. Give both twins the number of their set."
        raise fault(int(is_split.argmax()), f"lies in two blocks. {fix}", columns[options.block])
    return cases.assign(**{BLOCK: blocks})
