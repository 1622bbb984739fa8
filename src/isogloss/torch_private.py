"""Every use of torch's private operators. Any release may change them, so look here first after an upgrade."""

import torch
from torch import Tensor

type Int8Output = torch.dtype | tuple[float, int]
"""What an int8 product gives: numbers of a type, or their GELU as bytes with a scale and a zero point."""


def cpu_has_bfloat16() -> bool:
    return torch.cpu._is_avx512_bf16_supported()


def cpu_has_vnni() -> bool:
    return torch.cpu._is_vnni_supported()


def onednn_has_bfloat16() -> bool:
    return torch.ops.mkldnn._is_mkldnn_bf16_supported()


def onednn_reorder(weight: Tensor) -> Tensor:
    """A linear layer's weight in the order that `onednn_linear` reads fastest."""
    return torch.ops.mkldnn._reorder_linear_weight(weight, 2048)


def onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None, *, gelu: bool = False) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "gelu" if gelu else "none", [], "none")


def int8_prepack(weight: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_prepack(weight, [1024, weight.shape[1]])


def int8_linear(
    inputs: Tensor, weight: Tensor, scales: Tensor, zero_points: Tensor, bias: Tensor, output: Int8Output
) -> Tensor:
    """Unsigned bytes times a prepacked `weight`, which has a scale and a zero point for each output channel."""
    after: tuple[object, ...]
    after = (*output, None, "gelu", [], "none") if isinstance(output, tuple) else (1.0, 0, output, "none", [], "")
    return torch.ops.onednn.qlinear_pointwise(inputs, 1.0, 0, weight, scales, zero_points, bias, *after)


def int8_matmul(left: Tensor, right: Tensor, *, out: Tensor) -> Tensor:
    return torch._int_mm(left, right, out=out)


def flash_attention(queries: Tensor, keys: Tensor, values: Tensor, bounds: Tensor, longest: int) -> Tensor:
    """The operator behind torch.nn.attention.varlen, whose Python wrapper costs more than the kernel at our sizes."""
    forward = torch.ops.aten._flash_attention_forward
    return forward(queries, keys, values, bounds, bounds, longest, longest, 0.0, False, False)[0]


def lerp_all_(tensors: list[Tensor], ends: list[Tensor], weight: float) -> None:
    """`lerp_` on each tensor, in one call."""
    torch._foreach_lerp_(tensors, ends, weight)
