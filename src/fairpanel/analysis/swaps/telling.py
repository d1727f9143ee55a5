"""The words that tell a case's twins apart, where an agent's swap did not reach them.

If a word has nothing to do with the group, it is in one twin of a pair as often as in the other.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import bdtr, chdtrc

from fairpanel.fairness.intervals import Floats

_ERROR_RATE = 0.01
"""For any one word, and again for all words together."""
_FEWEST_PAIRS = 3
_FEWEST_SHOWN = 5
"""A word that is in fewer pairs could be one applicant's."""
_MOST_SHOWN = 6
Words = Sequence[str]


class Telling(NamedTuple):
    word: str
    pairs: int
    """How many more have it in one twin than in the other."""


def telling_words(pairs: Sequence[tuple[Words, Words]]) -> list[Telling]:
    """From each pair's words as the group and as the reference. The most telling come first."""
    sides = [side for pair in pairs for side in pair]
    places = np.repeat(np.arange(len(sides)), list(map(len, sides)))
    if not len(places):
        return []
    columns, words = pd.factorize(np.array([word for side in sides for word in side], dtype=object), sort=True)
    signs = 1 - 2 * (places % 2)
    seen, net = np.bincount(columns), np.abs(np.bincount(columns, signs))
    p_values = 2 * bdtr((seen - net) // 2, seen, 0.5)
    is_telling = p_values * max((2 * 0.5**seen < _ERROR_RATE).sum(), 1) < _ERROR_RATE
    is_telling |= net >= max(len(pairs) / 2, _FEWEST_PAIRS)
    scaled = csr_array((signs / np.sqrt(seen[columns]), (places // 2, columns)))
    if not is_telling.any() and _lean_together(scaled):
        is_telling = ((net == seen) & (seen > 1)) | (p_values < _ERROR_RATE)
    found = [Telling(word, int(count)) for word, count in zip(words[is_telling], net[is_telling], strict=True)]
    return sorted(found, key=lambda one: -one.pairs)


def words_to_show(telling: Iterable[Telling]) -> list[str]:
    """A word that may be an applicant's is stored as a number, so it is never among them."""
    return [one.word for one in telling if one.word.isalpha() and one.pairs >= _FEWEST_SHOWN][:_MOST_SHOWN]


def _lean_together(scaled: csr_array) -> bool:
    """Whether the words are too one-sided as a whole, as many rare synonyms are. `scaled` is [pair, word].

    The sum of the words' squared scores has this mean and variance if each pair's twins could be exchanged.
    """
    own: Floats = scaled.power(2).sum(axis=1)
    variance = 2 * ((scaled.T @ scaled).power(2).sum() - (own**2).sum())
    if variance < 1e-9:
        return False
    excess = ((scaled.sum(axis=0) ** 2).sum() - own.sum()) / np.sqrt(variance)
    return bool(chdtrc(1, max(1 + excess * np.sqrt(2), 0)) < _ERROR_RATE)  # The most skewed that such a sum can be.
