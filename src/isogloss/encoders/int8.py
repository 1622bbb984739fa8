"""A transformer's products in int8 on a CPU, where they run at twice the speed of bfloat16.

Every input has a fixed range, measured once on a sample, so no sentence's rounding depends on its batch.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from isogloss.encoders.batch import Batch
from isogloss.encoders.kernels import Linear, joined
from isogloss.encoders.layers import Layers, Parts

_HEADROOM = 1.25  # beyond the range that the sample shows
_SHIFT = 0.6  # how far uneven ranges are moved from the inputs into the weights, as in SmoothQuant (Xiao et al. 2023)
_APART = 32  # of a feed-forward block's inner channels. A few reach a hundred times the rest, and stay in float32.
_LEAST_GELU = -0.17
_WHOLE = 1.5 * 2**23  # a float32 near this has no fraction, and its lowest byte is its excess over this

# What a product gives: numbers of a type, or their GELU as bytes with a step and a zero point.
type Into = torch.dtype | tuple[float, int]


class _Product:
    """A linear layer for unsigned bytes that stand for `(byte - zeros) * steps`, where inputs average `mean`."""

    def __init__(self, weight: Tensor, bias: Tensor, *, steps: Tensor, zeros: Tensor, mean: Tensor) -> None:
        scaled = weight * steps
        self.units = scaled.abs().amax(1).clamp(min=1e-20) / 127
        whole = scaled.div_(self.units[:, None]).round_()
        # The bias takes up the zero points, and the mean effect of rounding the weights.
        self.bias = bias + weight @ mean - self.units * (whole @ (mean / steps + zeros))
        self.weight = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), [1024, weight.shape[1]])
        self.no_shift = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, whole: Tensor, into: Into) -> Tensor:
        after: Any = (*into, None, "gelu", [], "none") if isinstance(into, tuple) else (1.0, 0, into, "none", [], "")
        return torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 0, self.weight, self.units, self.no_shift, self.bias, *after
        )


class Int8Linear:
    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor, into: Into = torch.float32) -> None:
        """`sample` [n, in] holds typical inputs."""
        low, high, mean = sample.amin(0), sample.amax(0), sample.mean(0)
        # A channel that was quiet in the sample may not be so in other text.
        high = torch.maximum(high, mean + (high - mean).quantile(0.9))
        low = torch.minimum(low, mean - (mean - low).quantile(0.9))
        reach = (_HEADROOM * (high - low) / 2).clamp(min=1e-6)
        self.scale = 127 / (reach**_SHIFT * reach.max() ** (1 - _SHIFT))
        zeros = 128 - ((high + low) / 2 * self.scale).round()
        self.offset, self.into = _WHOLE + zeros, into
        self.product = _Product(weight, bias, steps=1 / self.scale, zeros=zeros, mean=mean)

    def __call__(self, inputs: Tensor) -> Tensor:
        # This rounds to bytes in half the time that `round` and a cast from floating point take.
        whole = torch.addcmul(self.offset, inputs.float(), self.scale).clamp_(_WHOLE, _WHOLE + 255)
        return self.product(whole.view(torch.int32).to(torch.uint8), self.into)


class Int8FeedForward:
    def __init__(self, widen: Any, narrow: Any, sample: Tensor) -> None:
        inner = F.gelu(F.linear(sample.bfloat16(), widen.weight.bfloat16(), widen.bias.bfloat16()))
        highs, order = inner.amax(0).float().sort(descending=True)
        apart = order[: min(_APART, len(order) // 2)]
        step = (_HEADROOM * max(0.0, float(highs[len(apart)])) - _LEAST_GELU) / 254
        zero = int(-_LEAST_GELU / step) + 1
        self.widen = Int8Linear(widen.weight, widen.bias, sample, (step, zero))
        scaling = {"steps": torch.tensor(step), "zeros": torch.tensor(zero), "mean": inner.float().mean(0)}
        self.narrow = _Product(narrow.weight.index_fill(1, apart, 0), narrow.bias, **scaling)
        self.widen_apart = Linear(widen.weight[apart], widen.bias[apart], dtype=torch.float32, frozen=True)
        self.narrow_apart = narrow.weight[:, apart].T.contiguous()

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs = self.narrow(self.widen(inputs), torch.float32)
        return outputs.addmm_(self.widen_apart(inputs, gelu=True), self.narrow_apart)


def quantize(layers: Layers, words: Tensor, sample: Batch) -> None:
    """Put frozen bfloat16 `layers` into int8, for inputs like those that `sample` and its word vectors give."""

    def on_first_call(layer: Any, name: str, make: Callable[[Tensor], Any]) -> None:
        exact = getattr(layer, name)

        def replace(inputs: Tensor) -> Tensor:
            setattr(layer, name, make(inputs.float()))
            return exact(inputs)

        setattr(layer, name, replace)

    def for_attention(parts: Parts, inputs: Tensor) -> Int8Linear:
        return Int8Linear(*joined(parts.query_key_value), inputs, torch.bfloat16)

    for layer in layers.layers:
        parts = layer.parts
        on_first_call(layer, "query_key_value", partial(for_attention, parts))
        on_first_call(layer, "mix", partial(Int8Linear, parts.mix.weight, parts.mix.bias))
        on_first_call(layer, "feed_forward", partial(Int8FeedForward, parts.widen, parts.narrow))
    layers(words, sample, first_only=False)
    layers.between = torch.float32  # sums, norms and rounding are quicker in it, as they need no conversion
