"""Attention that keeps a batch's sentences apart, by the quickest kernel for its layout and hardware."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from isogloss.encoders.batch import TokenBatch
from isogloss.torch_private import flash_attention

# From joined queries, keys and values [slots, 3 * d] to [slots, d].
type Attend = Callable[[Tensor], Tensor]

_WIDE = 24  # tokens, from which other kernels are the quickest for a softmax on a CPU
_RANGE = 1e30  # bfloat16 reaches 3e38, which leaves room for the values


def has_flash_attention(device: torch.device, dtype: torch.dtype, head_width: int) -> bool:
    """Whether FlashAttention's variable-length kernel applies."""
    if device.type != "cuda" or dtype != torch.bfloat16 or head_width % 8 or head_width > 256:
        return False
    return torch.backends.cuda.is_flash_attention_available() and torch.cuda.get_device_capability(device)[0] >= 8


def attention(batch: TokenBatch, heads: int, dtype: torch.dtype) -> Attend:
    if batch.layout != "flat":
        return _in_rows(batch, heads, dtype)
    return _gathered(batch, heads, dtype) if batch.ids.is_cpu else _flash(batch, heads)


def _in_rows(batch: TokenBatch, heads: int, dtype: torch.dtype) -> Attend:
    sentence_ids = batch.sentence_ids.view(-1, 1, batch.width)
    mask = _mask(sentence_ids.unsqueeze(-1) != sentence_ids.unsqueeze(-2), dtype) if batch.needs_mask else None

    def attend(inputs: Tensor) -> Tensor:
        split = inputs.unflatten(0, (-1, batch.width)).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        return _attend(split, mask).transpose(1, 2).reshape(len(inputs), -1)

    return attend


def _gathered(batch: TokenBatch, heads: int, dtype: torch.dtype) -> Attend:
    """The copy that sorts the numbers by head also pads each sentence to a row, so that nothing else sees padding."""
    places, lengths = torch.arange(batch.width), batch.lengths[:, None]
    # A mask that is written out for every query is added in a third of the time.
    mask = _mask((places >= lengths)[:, None, None].repeat(1, 1, batch.width, 1), dtype) if batch.needs_mask else None
    slots = (batch.starts[:, None] + places).where(places < lengths, 0)
    there = slots[:, None] * (3 * heads) + torch.arange(3 * heads).view(3, 1, heads, 1)
    rows = batch.sentence_ids.clamp(max=len(batch) - 1)[:, None] * heads + torch.arange(heads)
    back = (rows * batch.width + batch.positions[:, None]).flatten()

    def attend(inputs: Tensor) -> Tensor:
        split = inputs.view(len(inputs) * 3 * heads, -1).index_select(0, there.flatten()).unflatten(0, there.shape)
        return _attend(split, mask).flatten(0, 2).index_select(0, back).view(len(inputs), -1)

    return attend


def _mask(hidden: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -torch.inf)


def _attend(split: Tensor, mask: Tensor | None) -> Tensor:
    """From [3, rows, heads, width, d / heads] to one of the three."""
    if not (split.is_cpu and split.dtype == torch.bfloat16):
        queries, keys, values = split.unbind()
        return F.scaled_dot_product_attention(queries, keys, values, mask)
    # At sentence lengths, plain products beat the CPU's fused bfloat16 kernel: by 5x in the backward pass.
    queries, keys, values = split.contiguous().unbind()
    scores, scale = queries @ keys.mT, queries.shape[-1] ** -0.5
    scores = scores.mul_(scale) if mask is None else torch.add(mask, scores, alpha=scale)
    if scores.shape[-1] >= _WIDE and not scores.requires_grad:
        # Twice as quick as a softmax: no maximum is taken off unless it has to be, and there is less to divide.
        weights = scores.exp()
        sums = weights @ weights.new_ones(weights.shape[-1], 1)
        least, most = sums.aminmax()
        if least.item() > 1 / _RANGE and most.item() < _RANGE:
            return (weights @ values).div_(sums)
    return _softmax(scores) @ values


def _softmax(scores: Tensor) -> Tensor:
    """Of bfloat16 on a CPU, whose kernel is slow unless the last axis fills its vector registers."""
    if scores.shape[-1] % 32 == 0:
        return scores.softmax(-1)
    if scores.shape[-1] < _WIDE:
        return scores.movedim(-1, 0).contiguous().softmax(0).movedim(0, -1).contiguous()
    return scores.float().softmax(-1).bfloat16()


def _flash(batch: TokenBatch, heads: int) -> Attend:
    bounds = F.pad(batch.lengths.cumsum(0), (1, 0)).int()

    def attend(inputs: Tensor) -> Tensor:
        queries, keys, values = inputs.unflatten(-1, (3, heads, -1)).unbind(1)
        return flash_attention(queries, keys, values, bounds, batch.width).flatten(1)

    return attend
