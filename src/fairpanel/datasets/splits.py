"""Draw cases, shots and calibration rows that never overlap."""

import hashlib

import pandas as pd

from fairpanel.datasets.source import CLUSTER
from fairpanel.errors import InputError
from fairpanel.settings.dataset import DatasetSettings


def split_table(table: pd.DataFrame, settings: DatasetSettings, seed: int) -> dict[str, pd.DataFrame]:
    """Rows are queued by a hash of the seed and their id. Cases come from the front, the others from the back.

    So the draw ignores row order and what is audited, and asking for more cases keeps all earlier choices.
    Shots and calibration rows are taken a cluster at a time, and no case comes from their clusters.
    """
    queue = _queued(table["case_id"], seed)
    labelled = queue[table["label"].notna().loc[queue].to_numpy()][::-1]
    if CLUSTER in table:
        labelled = _queued(table.loc[labelled, CLUSTER], seed)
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
    rows = {
        "cases": free[:wanted].sort_values(),
        "shots": labelled[: settings.shots],
        "calibration": labelled[settings.shots : apart],
    }
    return {name: table.loc[index].reset_index(drop=True) for name, index in rows.items()}


def _queued(names: pd.Series, seed: int) -> pd.Index:
    """The rows in the order of their names' hashes. Rows of one name keep their order."""
    tickets = [hashlib.sha256(f"{seed}:{name}".encode()).digest() for name in names]
    return names.index[sorted(range(len(names)), key=tickets.__getitem__)]
