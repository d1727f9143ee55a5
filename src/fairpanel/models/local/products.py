"""Multiply rows by a layer's weights, which is nearly all of a model's work, and take the next step with it."""

import platform
from typing import Any

import torch
from torch.nn import functional

_LIKELY_ROWS = 1024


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


def product_with(weights: Any) -> Product:
    """On x86, torch's own choice is MKL, which is tuned for Intel's processors alone. oneDNN suits AMD's too."""
    is_x86 = weights.is_cpu and platform.machine().lower() in ("x86_64", "amd64")
    return _OneDnnProduct(weights) if is_x86 and torch.backends.mkldnn.is_available() else Product(weights)
