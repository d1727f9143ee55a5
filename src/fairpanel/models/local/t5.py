"""Score with a T5 model's own weights, doing only the arithmetic that the scores need.

transformers pads the prompts, projects every token of them to keys and values in each layer of the decoder, and ranks
the whole vocabulary. Here the prompts lie end to end, the decoder's few queries are projected instead, and answers of
one token are ranked only against each other. The tests hold the results to those of transformers.
"""

from collections.abc import Sequence
from itertools import accumulate, chain, groupby
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from fairpanel.models.local.passes import Tokens, stems_of, sum_over_endings
from fairpanel.models.local.products import product_with

_PLAIN_LAYERS = ("torch.nn.modules.", "transformers.models.t5.", "transformers.activations")


class _Run(NamedTuple):
    """Neighbouring prompts of one length, which attention takes as a batch."""

    prompts: slice
    tokens: slice
    length: int

    def of(self, rows: Any) -> Any:
        """From a row for each token of every prompt, this run's prompts by tokens by the rest."""
        return rows[self.tokens].unflatten(0, (-1, self.length))


def is_plain_t5(model: Any) -> bool:
    """Not in a shorter type, which transformers guards against overflow, nor with adapters or quantised layers."""
    is_unaltered = all(type(layer).__module__.startswith(_PLAIN_LAYERS) for layer in model.modules())
    return model.config.model_type == "t5" and model.dtype == torch.float32 and is_unaltered


class T5Scorer:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._encoder = [(_SelfAttention(b.layer[0]), _FeedForward(b.layer[1], model)) for b in model.encoder.block]
        self._decoder = [
            (_SelfAttention(b.layer[0]), _CrossAttention(b.layer[1]), _FeedForward(b.layer[2], model))
            for b in model.decoder.block
        ]

    def __call__(self, prompts: Sequence[Tokens], endings: Sequence[Tokens]) -> Any:
        """Log-likelihoods, prompts by endings, up to a constant in each row."""
        runs = _runs(prompts)
        encoded = self._encode(prompts, runs)
        head = self._model.lm_head
        if all(len(ending) == 1 for ending in endings):
            return self._decode(encoded, runs, [])[:, 0] @ head.weight[list(chain(*endings))].T
        passes = {stem: head(self._decode(encoded, runs, list(stem))) for stem in stems_of(endings)}
        return sum_over_endings(passes, endings)

    def _encode(self, prompts: Sequence[Tokens], runs: list[_Run]) -> Any:
        stack = self._model.encoder
        hidden = self._embed(stack, prompts)
        bias = _position_bias(stack, max(map(len, prompts)))
        for attend, feed in self._encoder:
            hidden = feed(attend(hidden, runs, bias))
        return _normalised(hidden, stack.final_layer_norm)

    def _decode(self, encoded: Any, runs: list[_Run], stem: Tokens) -> Any:
        """What the vocabulary is ranked by, for each prompt: at the start of the answer, and after each token of it."""
        stack, config = self._model.decoder, self._model.config
        begun = [[config.decoder_start_token_id, *stem]] * runs[-1].prompts.stop
        hidden = self._embed(stack, begun)
        bias = _position_bias(stack, len(begun[0]))
        bias = bias + torch.full_like(bias, -torch.inf).triu(1)  # A token cannot see those after it.
        for attend, consult, feed in self._decoder:
            hidden = attend(hidden, _runs(begun), bias).unflatten(0, (len(begun), -1))
            hidden = feed(consult(hidden, encoded, runs))
        scale = config.d_model**-0.5 if config.scale_decoder_outputs else 1.0
        return _normalised(hidden, stack.final_layer_norm).unflatten(0, (len(begun), -1)) * scale

    def _embed(self, stack: Any, rows: Sequence[Tokens]) -> Any:
        return stack.embed_tokens(torch.tensor(list(chain(*rows)), device=self._model.device))


class _SelfAttention:
    def __init__(self, layer: Any) -> None:
        weights = layer.SelfAttention
        self._norm, self._heads = layer.layer_norm, weights.n_heads
        self._project = product_with(torch.cat([weights.q.weight, weights.k.weight, weights.v.weight]))
        self._merge = product_with(weights.o.weight)

    def __call__(self, hidden: Any, runs: list[_Run], bias: Any) -> Any:
        projected = self._project(_normalised(hidden, self._norm)).unflatten(1, (3, self._heads, -1))
        attended = torch.empty_like(projected[:, 0])
        for run in runs:
            queries, keys, values = run.of(projected).permute(2, 0, 3, 1, 4)
            mask = bias[..., : run.length, : run.length]
            heads = functional.scaled_dot_product_attention(queries, keys, values, mask, scale=1.0)
            run.of(attended).copy_(heads.transpose(1, 2))
        return self._merge.plus(attended.flatten(1), hidden)


class _CrossAttention:
    """q·(K e) is (Kᵀq)·e, and a mean of V e is V times the mean of e. So no encoded token e is ever projected."""

    def __init__(self, layer: Any) -> None:
        weights = layer.EncDecAttention
        self._norm, self._heads = layer.layer_norm, weights.n_heads
        self._ask, self._merge = product_with(weights.q.weight), product_with(weights.o.weight)
        self._keys = weights.k.weight.unflatten(0, (self._heads, -1))
        self._values = weights.v.weight.unflatten(0, (self._heads, -1))

    def __call__(self, hidden: Any, encoded: Any, runs: list[_Run]) -> Any:
        """From prompts by tokens by width, to a row for each token."""
        rows = hidden.flatten(0, 1)
        queries = self._ask(_normalised(rows, self._norm)).unflatten(1, (self._heads, -1))
        queries = torch.einsum("thk,hkw->thw", queries, self._keys).reshape(len(hidden), -1, hidden.shape[-1])
        means = torch.cat([(queries[run.prompts] @ run.of(encoded).mT).softmax(-1) @ run.of(encoded) for run in runs])
        attended = torch.einsum("thw,hkw->thk", means.view(len(rows), self._heads, -1), self._values)
        return self._merge.plus(attended.flatten(1), rows)


class _FeedForward:
    def __init__(self, layer: Any, model: Any) -> None:
        weights, config = layer.DenseReluDense, model.config
        self._norm = layer.layer_norm
        self._widen = product_with((weights.wi_0 if config.is_gated_act else weights.wi).weight)
        self._gate = product_with(weights.wi_1.weight) if config.is_gated_act else None
        self._narrow = product_with(weights.wo.weight)
        self._activate, self._is_gelu = weights.act, config.dense_act_fn == "gelu_new"

    def __call__(self, hidden: Any) -> Any:
        normalised = _normalised(hidden, self._norm)
        wide = self._widen.then_gelu(normalised) if self._is_gelu else self._activate(self._widen(normalised))
        if self._gate:
            wide = self._gate.times(normalised, wide)
        return self._narrow.plus(wide, hidden)


def _runs(prompts: Sequence[Tokens]) -> list[_Run]:
    starts, runs, first = [0, *accumulate(map(len, prompts))], [], 0
    for length, alike in groupby(map(len, prompts)):
        end = first + len(list(alike))
        runs.append(_Run(slice(first, end), slice(starts[first], starts[end]), length))
        first = end
    return runs


def _position_bias(stack: Any, length: int) -> Any:
    """It depends only on the distance between two tokens, so that of a shorter prompt is a corner of it."""
    return stack.block[0].layer[0].SelfAttention.compute_bias(length, length).contiguous()


def _normalised(hidden: Any, norm: Any) -> Any:
    return functional.rms_norm(hidden, norm.weight.shape, norm.weight, norm.variance_epsilon)
