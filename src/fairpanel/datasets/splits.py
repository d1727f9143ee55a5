"""Draw cases, shots and calibration rows that never overlap."""

import hashlib
from typing import NamedTuple

import pandas as pd

from fairpanel.datasets.source import CLUSTER
from fairpanel.errors import InputError
from fairpanel.settings.dataset import DatasetSettings


class Split(NamedTuple):
    pool: pd.DataFrame
    """The rows that may be cases, in the order of their queue and with the table's index."""
    cap: int
    """How many cases are wanted."""
    shots: pd.DataFrame
    calibration: pd.DataFrame


def split_table(table: pd.DataFrame, settings: DatasetSettings, seed: int) -> Split:
    """Rows are queued by a hash of the seed and their id. Cases come from the front, the others from the back.

    So the draw ignores row order and what is audited, and asking for more cases keeps all earlier choices.
    Shots and calibration rows are taken a cluster at a time, and no case comes from their clusters.
    """
    queue = queued(table["case_id"], seed)
    labelled = queue[table["label"].notna().loc[queue].to_numpy()][::-1]
    if CLUSTER in table:
        labelled = queued(table.loc[labelled, CLUSTER], seed)
    apart = settings.shots + settings.calibration
    if apart > len(labelled):
        raise InputError(
            f"params.yaml, dataset: shots and calibration need {apart} labelled rows, and the table has "
            f"{len(labelled)}. Lower them, or add labels."
        )
    units = table[CLUSTER if CLUSTER in table else "case_id"]
    free = queue[~units.loc[queue].isin(units.loc[labelled[:apart]]).to_numpy()]
    wanted = max(len(free), 2) if settings.cases == "all" else settings.cases
    if wanted > len(free):
        raise InputError(
            f"params.yaml, dataset.cases: {wanted} cases are wanted, but of {len(table)} rows only {len(free)} are "
            'left after shots and calibration. Lower these numbers, or write "all".'
        )
    shots, calibration = table.loc[labelled[: settings.shots]], table.loc[labelled[settings.shots : apart]]
    return Split(table.loc[free], wanted, shots.reset_index(drop=True), calibration.reset_index(drop=True))


def queued(names: pd.Series, seed: int) -> pd.Index:
    """The rows in the order of their names' hashes. Rows of one name keep their order."""
    tickets = [hashlib.sha256(f"{seed}:{name}".encode()).digest() for name in names]
    return names.index[sorted(range(len(names)), key=tickets.__getitem__)]
