"""The log-likelihoods of endings after prompts, from as few passes through a transformers model as will give them."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import takewhile
from typing import Any

import torch

Tokens = list[int]
Stem = tuple[int, ...]

RESUMABLE = ("gemma2", "gemma3_text", "gpt2", "llama", "mistral", "olmo2", "phi3", "qwen2", "qwen3", "smollm3")
"""The kinds of decoder that are tested to score and write the same when they go on from a start that they have read."""
_FEWEST_TOKENS_SAVED = 64  # A pass for the shared start reads all the weights once more.


def stems_of(endings: Sequence[Tokens]) -> list[Stem]:
    """What must be fed in after a prompt: each ending but its last token, unless a longer one begins with that."""
    stems = dict.fromkeys(tuple(ending[:-1]) for ending in endings)
    return [stem for stem in stems if not any(other != stem and other[: len(stem)] == stem for other in stems)]


def sum_over_endings(passes: Mapping[Stem, Any], endings: Sequence[Tokens]) -> Any:
    """Prompts by endings, from each stem's logits: prompts by places by vocabulary."""
    chances = {stem: logits.float().log_softmax(dim=-1) for stem, logits in passes.items()}
    columns = []
    for ending in endings:
        stem = next(stem for stem in passes if stem[: len(ending) - 1] == tuple(ending[:-1]))
        columns.append(chances[stem][:, range(len(ending)), ending].sum(dim=1))
    return torch.stack(columns, dim=1)


def padded(rows: Sequence[Tokens], filler: int, device: Any, *, left: bool = False) -> dict[str, Any]:
    width = max(map(len, rows))

    def pad(row: Tokens, token: int) -> Tokens:
        padding = [token] * (width - len(row))
        return padding + row if left else row + padding

    return {
        "input_ids": torch.tensor([pad(row, filler) for row in rows], device=device),
        "attention_mask": torch.tensor([pad([1] * len(row), 0) for row in rows], device=device),
    }


def score_with_two_stacks(model: Any, filler: int, prompts: Sequence[Tokens], endings: Sequence[Tokens]) -> Any:
    """The encoder runs once for all endings."""
    inputs = padded(prompts, filler, model.device)
    read = {"encoder_outputs": model.get_encoder()(**inputs), "attention_mask": inputs["attention_mask"]}

    def after(stem: Stem) -> Any:
        begun = torch.tensor([[model.config.decoder_start_token_id, *stem]] * len(prompts), device=model.device)
        return model(**read, decoder_input_ids=begun, use_cache=False).logits

    return sum_over_endings({stem: after(stem) for stem in stems_of(endings)}, endings)


def score_with_decoder(model: Any, filler: int, prompts: Sequence[Tokens], endings: Sequence[Tokens]) -> Any:
    """What all the prompts begin with, such as an instruction and shots, is read once for all of them."""
    shared, memory = shared_start(prompts), None
    if not can_resume(model.config) or shared * (len(prompts) - 1) < _FEWEST_TOKENS_SAVED:
        shared = 0
    else:
        start = torch.tensor([prompts[0][:shared]], device=model.device)
        memory = model(input_ids=start, use_cache=True, logits_to_keep=1).cache

    def after(stem: Stem) -> Any:
        rows = [[*prompt, *stem] for prompt in prompts]
        inputs = padded(rows, filler, model.device)  # on the right, so that every token keeps its position
        inputs["input_ids"] = inputs["input_ids"][:, shared:]
        if memory is not None:
            inputs["cache"] = deepcopy(memory)
            inputs["cache"].batch_repeat_interleave(len(rows))
        ends = torch.tensor([[len(row) - shared] for row in rows], device=model.device)
        places = ends + torch.arange(-len(stem) - 1, 0, device=model.device)
        logits = model(**inputs, use_cache=memory is not None, logits_to_keep=places).logits
        has_kept_all = logits.shape[1] != places.shape[1]  # A few kinds of model ignore that argument.
        return logits.take_along_dim(places[..., None], dim=1) if has_kept_all else logits

    return sum_over_endings({stem: after(stem) for stem in stems_of(endings)}, endings)


def shared_start(prompts: Sequence[Tokens]) -> int:
    """How many tokens they all begin with. Each prompt keeps its last, after which its answer is chosen."""
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    return len(list(takewhile(lambda tokens: len(set(tokens)) == 1, columns)))


def can_resume(config: Any) -> bool:
    """Some models stretch their positions to a prompt's whole length, so that its start depends on its end."""
    rope = str(getattr(config, "rope_parameters", None))
    return config.model_type in RESUMABLE and "longrope" not in rope and "dynamic" not in rope
