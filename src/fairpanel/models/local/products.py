"""Multiply rows by a layer's weights, which is nearly all of a model's work, and take the next step with it."""

import platform
from typing import Any

import torch
from torch.nn import functional

_LIKELY_ROWS = 1024
_LEAST_FLOAT16 = 2.0**-24


class Product:
    """By torch's own choice of library, on any device."""

    def __init__(self, weights: Any) -> None:
        self._weights = weights

    def __call__(self, rows: Any) -> Any:
        return functional.linear(rows, self._weights)

    def then_gelu(self, rows: Any) -> Any:
        return functional.gelu(self(rows), approximate="tanh")

    def plus(self, rows: Any, other: Any) -> Any:
        return self(rows).add_(other)

    def times(self, rows: Any, other: Any) -> Any:
        return self(rows).mul_(other)


class _OneDnnProduct(Product):
    """With a copy of the weights in oneDNN's layout. These are the operators that torch.compile itself would call."""

    def __init__(self, weights: Any) -> None:
        super().__init__(torch.ops.mkldnn._reorder_linear_weight(weights, _LIKELY_ROWS))

    def __call__(self, rows: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(rows, self._weights, None, "none", [], "")

    def then_gelu(self, rows: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(rows, self._weights, None, "gelu", [], "tanh")

    def plus(self, rows: Any, other: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise.binary(rows, other, self._weights, None, "add")

    def times(self, rows: Any, other: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise.binary(rows, other, self._weights, None, "mul")


class _HalvedLayer(torch.nn.Module):  # type: ignore[misc]
    """Keeps its weights in float16 and multiplies in float32, with FBGEMM."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(layer.weight.detach(), layer.bias)

    def forward(self, rows: Any) -> Any:
        return torch.ops.quantized.linear_dynamic_fp16(rows, self._packed)


def product_with(weights: Any) -> Product:
    """On x86, torch's own choice is MKL, which is tuned for Intel's processors alone. oneDNN suits AMD's too."""
    return _OneDnnProduct(weights) if _is_on_x86(weights) and torch.backends.mkldnn.is_available() else Product(weights)


def halve_weights(model: Any) -> None:
    """Most decoders are published in 16 bits. Kept so, they are the same model, and each token reads half as much."""
    if torch.backends.quantized.engine != "x86":
        return
    for name in [name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear]:
        weights = (layer := model.get_submodule(name)).weight.detach()
        is_usual = weights.dtype == torch.float32 and _is_on_x86(weights)
        if is_usual and weights.half().float().sub_(weights).abs_().max() <= _LEAST_FLOAT16:
            model.set_submodule(name, _HalvedLayer(layer))


def _is_on_x86(weights: Any) -> bool:
    return bool(weights.is_cpu) and platform.machine().lower() in ("x86_64", "amd64")
