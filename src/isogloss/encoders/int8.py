"""A transformer's products in int8 on a CPU, where they run at twice the speed of bfloat16.

Every input has a fixed range, measured once on a sample, so no sentence's rounding depends on its batch.
"""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from isogloss.encoders.batch import TokenBatch
from isogloss.encoders.kernels import Linear, joined
from isogloss.encoders.layers import Layer, Layers, Projections
from isogloss.torch_private import Int8Output, int8_linear, int8_prepack

_HEADROOM = 1.25  # beyond the range that the sample shows
_SMOOTHING = 0.6  # how far uneven ranges move from the inputs into the weights (SmoothQuant, Xiao et al. 2023)
_OUTLIERS = 32  # of a feed-forward block's inner channels. A few reach a hundred times the rest, and stay in float32.
_LEAST_GELU = -0.17
_MAGIC = 1.5 * 2**23  # a float32 near this has no fraction, and its lowest byte is its excess over this


class _Product:
    """A linear layer for unsigned bytes that stand for `(byte - zero_points) * scales`, where inputs average `mean`."""

    def __init__(self, weight: Tensor, bias: Tensor, *, scales: Tensor, zero_points: Tensor, mean: Tensor) -> None:
        scaled = weight * scales
        self.weight_scales = scaled.abs().amax(1).clamp(min=1e-20) / 127
        quantized = scaled.div_(self.weight_scales[:, None]).round_()
        # The bias takes up the zero points, and the mean effect of rounding the weights.
        self.bias = bias + weight @ mean - self.weight_scales * (quantized @ (mean / scales + zero_points))
        self.weight = int8_prepack(quantized.to(torch.int8))
        self.weight_zero_points = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, quantized: Tensor, output: Int8Output) -> Tensor:
        return int8_linear(quantized, self.weight, self.weight_scales, self.weight_zero_points, self.bias, output)


class Int8Linear:
    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor, output: Int8Output = torch.float32) -> None:
        """`sample` [n, in] holds typical inputs."""
        low, high, mean = sample.amin(0), sample.amax(0), sample.mean(0)
        # A channel that was quiet in the sample may not be so in other text.
        high = torch.maximum(high, mean + (high - mean).quantile(0.9))
        low = torch.minimum(low, mean - (mean - low).quantile(0.9))
        reach = (_HEADROOM * (high - low) / 2).clamp(min=1e-6)
        self.scale = 127 / (reach**_SMOOTHING * reach.max() ** (1 - _SMOOTHING))
        zero_points = 128 - ((high + low) / 2 * self.scale).round()
        self.offset, self.output = _MAGIC + zero_points, output
        self.product = _Product(weight, bias, scales=1 / self.scale, zero_points=zero_points, mean=mean)

    def __call__(self, inputs: Tensor) -> Tensor:
        # This rounds to bytes in half the time that `round` and a cast from floating point take.
        quantized = torch.addcmul(self.offset, inputs.float(), self.scale).clamp_(_MAGIC, _MAGIC + 255)
        return self.product(quantized.view(torch.int32).to(torch.uint8), self.output)


class Int8FeedForward:
    def __init__(self, up: nn.Linear, down: nn.Linear, sample: Tensor) -> None:
        inner = F.gelu(F.linear(sample.bfloat16(), up.weight.bfloat16(), up.bias.bfloat16()))
        highs, order = inner.amax(0).float().sort(descending=True)
        outliers = order[: min(_OUTLIERS, len(order) // 2)]
        scale = (_HEADROOM * max(0.0, float(highs[len(outliers)])) - _LEAST_GELU) / 254
        zero = int(-_LEAST_GELU / scale) + 1
        self.up = Int8Linear(up.weight, up.bias, sample, (scale, zero))
        scaling = {"scales": torch.tensor(scale), "zero_points": torch.tensor(zero), "mean": inner.float().mean(0)}
        self.down = _Product(down.weight.index_fill(1, outliers, 0), down.bias, **scaling)
        self.up_outliers = Linear(up.weight[outliers], up.bias[outliers], dtype=torch.float32, frozen=True)
        self.down_outliers = down.weight[:, outliers].T.contiguous()

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs = self.down(self.up(inputs), torch.float32)
        return outputs.addmm_(self.up_outliers(inputs, gelu=True), self.down_outliers)


def quantize(layers: Layers, words: Tensor, sample: TokenBatch) -> None:
    """Put frozen bfloat16 `layers` into int8, for inputs like those that `sample` and its word vectors give."""

    def on_first_call(layer: Layer, name: str, make: Callable[[Tensor], Callable[[Tensor], Tensor]]) -> None:
        exact = getattr(layer, name)

        def replace(inputs: Tensor) -> Tensor:
            setattr(layer, name, make(inputs.float()))
            return exact(inputs)

        setattr(layer, name, replace)

    def for_attention(projections: Projections, inputs: Tensor) -> Int8Linear:
        return Int8Linear(*joined(projections.query_key_value), inputs, torch.bfloat16)

    for layer in layers.layers:
        projections = layer.projections
        on_first_call(layer, "query_key_value", partial(for_attention, projections))
        on_first_call(
            layer,
            "attention_output",
            partial(Int8Linear, projections.attention_output.weight, projections.attention_output.bias),
        )
        on_first_call(layer, "feed_forward", partial(Int8FeedForward, projections.up, projections.down))
    layers(words, sample, cls_only=False)
    layers.hidden_dtype = torch.float32  # sums, norms and rounding are quicker in it, as they need no conversion
