"""Have a decoder write many replies at once, and do no arithmetic twice or for padding.

The tokens of all replies go through the model's own layers end to end, as one row. Only attention tells them apart.
A prompt starts from what it has in common with the one before it, and a reply leaves the batch when it ends.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers
from torch.nn import functional

from fairpanel.models.local.passes import Tokens, can_resume, shared_start

Choose = Callable[[list[int], Any], Any]
"""From the places of some prompts and a row of logits for each, to the next token of each."""

_ATTENTION = "fairpanel_end_to_end"
_TOKENS_IN_A_PASS = 512  # More is no faster, and takes memory.


@dataclass(slots=True)
class _Text:
    """A prompt and its reply so far."""

    place: int
    tokens: Tokens
    room: int
    read: int = 0
    """How many of its tokens need not go through the model again."""
    lender: "_Text | None" = None
    """Until its first pass, the text that has read those tokens for it."""
    memory: dict[int, Any] = field(default_factory=dict)
    """For each layer: keys and values, by head and position."""


def can_write_end_to_end(config: Any) -> bool:
    return can_resume(config) and not getattr(config, "attn_logit_softcapping", None)


def write_end_to_end(model: Any, prompts: Sequence[Tokens], most: int, stops: Tokens, choose: Choose) -> list[Tokens]:
    """Each prompt's reply, up to and with the token that stops it."""
    texts = [_Text(place, list(prompt), len(prompt) + most) for place, prompt in enumerate(prompts)]
    usual = model.config._attn_implementation
    model.set_attn_implementation(_ATTENTION)
    try:
        going, passes = texts, _first_passes(texts)
        while going:
            for some in passes:
                _add_a_token(model, some, choose)
            for text in going:
                if text.tokens[-1] in stops or len(text.tokens) == text.room:
                    text.memory.clear()
            going = [text for text in going if text.memory]
            passes = [going]
    finally:
        model.set_attn_implementation(usual)
    return [text.tokens[text.room - most :] for text in texts]


def _first_passes(texts: list[_Text]) -> list[list[_Text]]:
    """In the order of a dictionary, no earlier prompt shares more with a prompt than its neighbour does."""
    passes: list[list[_Text]] = []
    previous, size = None, _TOKENS_IN_A_PASS
    for text in sorted(texts, key=lambda text: text.tokens):
        if previous:
            text.lender, text.read = previous, shared_start([previous.tokens, text.tokens])
        if size >= _TOKENS_IN_A_PASS:
            passes.append([])
            size = 0
        passes[-1].append(previous := text)
        size += len(text.tokens) - text.read
    return passes


def _add_a_token(model: Any, texts: list[_Text], choose: Choose) -> None:
    unread = [(text.tokens[position], position) for text in texts for position in range(text.read, len(text.tokens))]
    tokens, positions = torch.tensor([unread], device=model.device).unbind(dim=2)
    lasts = torch.tensor([len(text.tokens) - text.read for text in texts], device=model.device).cumsum(dim=0) - 1
    logits = model(input_ids=tokens, position_ids=positions, use_cache=False, logits_to_keep=lasts, texts=texts).logits
    for text, token in zip(texts, choose([text.place for text in texts], logits[0].float()).tolist(), strict=True):
        text.read, text.lender = len(text.tokens), None
        text.tokens.append(token)


def _attend(layer: Any, query: Any, key: Any, value: Any, _: Any, *, texts: list[_Text], **how: Any) -> Any:
    """In place of the model's attention. Each text keeps its new keys and values, and attends to its own alone."""
    sizes, window = [len(text.tokens) - text.read for text in texts], how.get("sliding_window")
    results = []
    for text, asking, new in zip(texts, query.split(sizes, 2), torch.stack([key, value]).split(sizes, 3), strict=True):
        start, end = text.read, len(text.tokens)
        if (memory := text.memory.get(layer.layer_idx)) is None:
            memory = text.memory[layer.layer_idx] = new.new_empty(*new.shape[:3], text.room, new.shape[4])
        if text.lender:
            memory[..., :start, :] = text.lender.memory[layer.layer_idx][..., :start, :]
        memory[..., start:end, :] = new
        seen = None
        if end - start > 1 or (window and end > window):
            seen = torch.ones(end - start, end, dtype=torch.bool, device=new.device).tril(start)
            seen = seen.triu(start - window + 1) if window else seen
        keys, values = memory[..., :end, :]
        results.append(
            functional.scaled_dot_product_attention(asking, keys, values, seen, scale=how["scaling"], enable_gqa=True)
        )
    return torch.cat(results, dim=2).transpose(1, 2), None


transformers.AttentionInterface.register(_ATTENTION, _attend)
