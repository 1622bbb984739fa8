"""The quickest of torch's kernels for a linear layer, a norm and an LSTM, on each kind of hardware."""

import platform
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from isogloss.torch_private import onednn_has_bfloat16, onednn_linear, onednn_reorder

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")
# They are copies in another type, so cuDNN has to gather them in any case.
warnings.filterwarnings("ignore", message="RNN module weights are not part of single contiguous chunk")


class _OneDnnLinear(torch.autograd.Function):
    """torch sends float32 products to MKL, which on AMD processors runs at under half of oneDNN's speed."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return onednn_linear(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None, Tensor]:
        (gradient,), (inputs, weight) = gradients, ctx.saved_tensors
        of_weight = onednn_linear(gradient.T, inputs.T) if ctx.needs_input_grad[1] else None
        return onednn_linear(gradient, weight.T), of_weight, gradient.sum(0)


class Linear:
    """A linear layer whose product runs in `dtype`.

    A `frozen` one takes no gradients, so its weights can be put in the kernel's own order once.
    """

    def __init__(self, weight: Tensor, bias: Tensor, *, dtype: torch.dtype, frozen: bool) -> None:
        self.weight, self.bias = weight.to(dtype), bias.to(dtype)
        native = dtype == torch.float32 or (_HAS_ONEDNN and onednn_has_bfloat16())
        self.onednn = _HAS_ONEDNN and self.weight.is_cpu and native
        self.reordered = frozen and self.onednn
        if self.reordered:
            self.weight = onednn_reorder(self.weight.detach())

    def __call__(self, inputs: Tensor, *, gelu: bool = False) -> Tensor:
        if self.reordered:
            return onednn_linear(inputs, self.weight, self.bias, gelu=gelu)
        product: Callable[..., Tensor] = F.linear
        if self.onednn and inputs.dtype == torch.float32:
            product = _OneDnnLinear.apply
        outputs = product(inputs, self.weight, self.bias)
        return F.gelu(outputs) if gelu else outputs


def joined(layers: Sequence[nn.Linear], dtype: torch.dtype = torch.float32) -> tuple[Tensor, Tensor]:
    """The weight and bias of linear layers that share an input, for a single product."""
    weight = torch.cat([layer.weight.to(dtype) for layer in layers])
    return weight, torch.cat([layer.bias.to(dtype) for layer in layers])


class Norm:
    """Layer normalisation of `dtype` inputs. On a CPU, float32 weights keep their gradients' sums accurate."""

    def __init__(self, layer: nn.LayerNorm, *, dtype: torch.dtype) -> None:
        dtype = torch.float32 if layer.weight.is_cpu else dtype
        self.weight, self.bias, self.eps = layer.weight.to(dtype), layer.bias.to(dtype), layer.eps

    def __call__(self, inputs: Tensor) -> Tensor:
        return F.layer_norm(inputs, self.weight.shape, self.weight, self.bias, self.eps)


def lstm(inputs: Tensor, weights: list[Tensor], start: tuple[Tensor, Tensor] | None = None) -> Tensor:
    """One direction of one layer, from [times, n, d] to [times, n, h]. `start` is the hidden and cell state, [n, h]."""
    zeros = inputs.new_zeros(inputs.shape[1], weights[1].shape[1])
    states = [state.unsqueeze(0).contiguous() for state in start or (zeros, zeros)]
    return torch.lstm(inputs, states, weights, True, 1, 0.0, torch.is_grad_enabled(), False, False)[0]
