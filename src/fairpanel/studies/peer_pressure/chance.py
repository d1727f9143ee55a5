"""Seeded choices. Each has a generator of its own, so none depends on the order or the number of the others."""

import json
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def seeded(*parts: object) -> Random:
    return Random(json.dumps(parts))


def shuffled(items: Iterable[T], *parts: object) -> list[T]:
    """Built on `random()` alone, the one method whose output Python keeps the same across versions."""
    chance = seeded(*parts)
    return sorted(items, key=lambda _: chance.random())


def draw_option(probabilities: Sequence[float], settings: Mapping[str, float], chance: Random) -> int:
    """Sample a scored answer as a decoder samples a token: temperature first, then top_k, top_p and min_p."""
    order = np.argsort(-np.asarray(probabilities), kind="stable")[: int(settings.get("top_k", len(probabilities)))]
    temperature = settings.get("temperature", 1.0)
    if temperature == 0:
        return int(order[0])
    weights = (np.asarray(probabilities)[order] / max(probabilities)) ** (1 / temperature)
    before = (weights.cumsum() - weights) / weights.sum()
    totals = weights[(before < settings.get("top_p", 1.0)) & (weights >= settings.get("min_p", 0.0))].cumsum()
    return int(order[np.searchsorted(totals, chance.random() * totals[-1], side="right")])
