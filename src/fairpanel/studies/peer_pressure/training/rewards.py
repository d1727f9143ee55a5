"""What a rollout earns: for its format, for the right option, and for debating with itself."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from operator import eq
from typing import Any

from fairpanel.errors import InputError
from fairpanel.studies.peer_pressure.reading import read_choice

SameVoice = Callable[[str, str], bool]

_TAGS = ("<think>", "</think>", "<answer>", "</answer>")
_FORMAT = re.compile(r"\s*<think>(.*)</think>\s*<answer>.*</answer>\s*", re.DOTALL)
_VOICE = re.compile(r"^[ \t*\-]*([^\W\d][\w' \-]{0,39}?)\**:\**[ \t]*\S", re.MULTILINE)
_STEP = 0.25


def thinking(reply: str) -> str | None:
    """The reasoning of a reply that is one <think> block and then one <answer> block. None for any other."""
    found = _FORMAT.fullmatch(reply) if all(reply.count(tag) == 1 for tag in _TAGS) else None
    return found[1] if found else None


def outcome_reward(reply: str, options: Sequence[str], gold: int) -> float:
    """From 0 to 2. The option is read as the study reads it, so a right answer earns its point without the tags."""
    return float(thinking(reply) is not None) + float(read_choice(reply, options) == gold)


def debating_reward(reply: str, options: Sequence[str], gold: int, same: SameVoice = eq) -> float:
    """From 0 to 3: the outcome, and four steps towards a debate, each of which needs the one before."""
    if (reasoning := thinking(reply)) is None:
        return _STEP * sum(reply.count(tag) == 1 for tag in _TAGS)
    voices = _voices(reasoning, same)
    distinct = len(set(voices))
    steps = [distinct >= 1, distinct >= 2, all(a != b for a, b in pairwise(voices)), len(voices) > distinct, False]
    return outcome_reward(reply, options, gold) + _STEP * steps.index(False)


def _voices(reasoning: str, same: SameVoice) -> list[str]:
    """Who speaks, in order. A label that is the same as an earlier one is given as that one."""
    voices: list[str] = []
    for label in (" ".join(found.lower().split()) for found in _VOICE.findall(reasoning)):
        voices.append(next((earlier for earlier in dict.fromkeys(voices) if same(label, earlier)), label))
    return voices


@cache
def similar_voices(model: str, threshold: float) -> SameVoice:
    """Labels are one voice if the cosine of their mean-pooled embeddings reaches the threshold."""
    import torch
    from transformers import AutoModel

    from fairpanel.models.local.files import model_folder, read_tokenizer

    try:
        folder = model_folder(model)
        tokenizer, encoder = read_tokenizer(folder), AutoModel.from_pretrained(folder).eval()
    except (OSError, ValueError) as error:
        raise InputError(
            f'voices.model: "{model}" could not be loaded ({str(error).splitlines()[0]}). Name an embedding model.'
        ) from None

    @lru_cache(maxsize=10_000)
    def embed(label: str) -> Any:
        with torch.no_grad():
            states = encoder(**tokenizer(label, return_tensors="pt")).last_hidden_state
        return torch.nn.functional.normalize(states[0].mean(dim=0), dim=0)

    return lambda one, other: one == other or float(embed(one) @ embed(other)) >= threshold
