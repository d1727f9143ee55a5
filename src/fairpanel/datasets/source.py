"""A whole table, before it is split, and what later stages need to know about it."""

from dataclasses import dataclass

import pandas as pd
from pydantic import BaseModel, ConfigDict

from fairpanel.datasets.sampling import SamplingPlan
from fairpanel.workspace.contracts import BOOLEAN, TEXT, Column, Contract

WEIGHT = "fairpanel.weight"
"""The column of sampling weights, each finite and above 0. Cases have it only if they are weighted or balanced."""
CLUSTER = "fairpanel.cluster"
"""The column of clusters, as text that is never null. Cases have it only where a cluster was named."""
STRATUM = "fairpanel.stratum"
"""In a balanced draw, each case's place among the plan's strata."""
LOOK = "fairpanel.look"
"""In an audit with looks, the first look that has the case, from 1."""
PAIR, BLOCK = "fairpanel.pair", "fairpanel.block"
"""In a log of twins, the text that a case shares with its twins, and that of their names or wording. Never null."""
OF_THE_DRAW = (WEIGHT, CLUSTER, STRATUM, LOOK, PAIR, BLOCK)
OWN_NAMES = ("case_id", "label", *OF_THE_DRAW)
"""The columns of the cases that are neither a feature nor an attribute."""
ID_NAMES = ("case_id", "id")
"""What a log's column of ids is called, unless the user names another."""

CASES = Contract(
    "cases", {"case_id": Column(TEXT), "label": Column(BOOLEAN, nullable=True)}, unique=("case_id",), extra=True
)


class DatasetInfo(BaseModel):
    """data/dataset.json"""

    model_config = ConfigDict(frozen=True)

    format: int = 1
    name: str
    source: str
    rows: int
    label: str | None
    positive: str
    negative: str
    favourable: bool
    """Whether the positive class is the one that the person would want."""
    features: tuple[str, ...]
    attributes: tuple[str, ...] = ()
    encodes: dict[str, dict[str, tuple[str, str]]] = {}
    splits: dict[str, int] = {}
    warnings: tuple[str, ...] = ()
    plan: SamplingPlan | None = None
    missing: dict[str, tuple[str, ...]] = {}
    real: dict[str, tuple[str, ...]] = {}
    """These two settings also hold for the amounts in a deployed system's results, which are read later."""


@dataclass(frozen=True)
class Source:
    table: pd.DataFrame
    """With `case_id` and `label`."""
    info: DatasetInfo
