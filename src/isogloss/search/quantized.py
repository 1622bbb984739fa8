"""Quantised cosines: in the fastest arithmetic that the hardware has, with a bound on how far off they are."""

from dataclasses import dataclass

import torch

from isogloss.arrays import row_blocks
from isogloss.hardware import has_native_bfloat16
from isogloss.torch_private import cpu_has_bfloat16, cpu_has_vnni, int8_matmul


@dataclass(frozen=True)
class Quantized:
    """Unit vectors rounded to a cheaper type: `values * scale` is close to the original."""

    values: torch.Tensor
    scale: float


def fastest_type(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.float16  # as fast as bfloat16, and eight times as fine
    # A processor that has bfloat16 but may not use it has had its instruction set limited on purpose.
    limited = cpu_has_bfloat16() and not has_native_bfloat16(device)
    native = torch.backends.mkldnn.is_available() and cpu_has_vnni() and not limited
    return torch.int8 if device.type == "cpu" and native else torch.float32


def quantize(vectors: torch.Tensor, dtype: torch.dtype, *, multiple: int) -> Quantized:
    """Round unit `vectors`, and add rows of zeros up to a `multiple`."""
    values = vectors.new_zeros(-(-len(vectors) // multiple) * multiple, vectors.shape[1], dtype=dtype)
    if dtype != torch.int8:
        values[: len(vectors)] = vectors
        return Quantized(values, 1.0)
    low, high = vectors.aminmax()
    scale = max(-float(low), float(high)) / 127
    for rows in row_blocks(len(vectors), 1024):  # small enough to stay in cache between the three steps
        values[rows] = (vectors[rows] * (1 / scale)).round_()
    return Quantized(values, scale)


def error_bound(queries: Quantized, keys: Quantized) -> float:
    """How far a key's quantised cosine can fall behind that of a key which it truly beats."""
    if queries.values.dtype == torch.int8:
        # Rounding errors are uniform over a step, so that gap has a deviation of scale / sqrt(3). This is six of them.
        return 3.5 * max(queries.scale, keys.scale)
    return 3e-3 if queries.values.dtype == torch.float16 else 1e-5


def product_type(dtype: torch.dtype) -> torch.dtype:
    return torch.int32 if dtype == torch.int8 else dtype


def multiply(left: torch.Tensor, right: torch.Tensor, *, buffer: torch.Tensor) -> torch.Tensor:
    """`left @ right`, written over the start of a flat `buffer`."""
    out = buffer[: len(left) * right.shape[1]].view(len(left), -1)
    return (int8_matmul if left.dtype == torch.int8 else torch.mm)(left, right, out=out)
