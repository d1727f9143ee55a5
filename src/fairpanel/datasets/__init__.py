"""Tables, recipes, splits, and rows as text."""

from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.datasets.source import CASES, DatasetInfo

__all__ = ["CASES", "DatasetInfo", "prepare_dataset"]
