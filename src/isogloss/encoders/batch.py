"""Where each token of a batch sits."""

from bisect import bisect_left, insort
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import torch

from isogloss.encoders.tokens import Tokens, range_indices

# padded: a row for each sentence. packed: sentences share rows. flat: one row, for variable-length attention.
type Layout = Literal["padded", "packed", "flat"]


@dataclass(frozen=True)
class TokenBatch:
    """Sentences laid out on a grid of slots, rows x `width`, which every per-slot tensor holds flattened."""

    ids: torch.Tensor  # [slots]
    positions: torch.Tensor  # [slots], counted from 0 in each sentence
    sentence_ids: torch.Tensor  # [slots], the sentence in each slot; an empty slot has the number of sentences
    starts: torch.Tensor  # [sentences], the slot of each first token
    lengths: torch.Tensor  # [sentences]
    width: int
    layout: Layout
    needs_mask: bool  # false when each row is exactly one sentence

    def __len__(self) -> int:
        return len(self.lengths)

    def grids(self) -> dict[str, torch.Tensor]:
        """A padded batch as transformers takes it, each tensor [sentences, width]."""
        mask = (self.sentence_ids < len(self)).long()
        return {"input_ids": self.ids.view(-1, self.width), "attention_mask": mask.view(-1, self.width)}

    def to(self, device: torch.device) -> "TokenBatch":
        sent: dict[str, Any] = {k: send(v, device) for k, v in vars(self).items() if isinstance(v, torch.Tensor)}
        return replace(self, **sent)


def send(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy to `device` without waiting for the work that is queued on it."""
    if device.type == "cuda" and not tensor.is_cuda:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def pack(lengths: np.ndarray, width: int) -> np.ndarray:
    """The first slot of each sentence when the longest go first, each into the tightest gap that holds it.

    >>> pack(np.array([2, 5, 3, 4]), width=7).tolist()
    [5, 0, 11, 7]
    """
    if 2 * lengths.min() > width:
        return np.arange(len(lengths)) * width
    starts = np.empty(len(lengths), np.int64)
    gaps: list[tuple[int, int]] = []  # (size, first slot), ascending
    end = 0
    order = np.argsort(-lengths, kind="stable")
    for sentence, length in zip(order.tolist(), lengths[order].tolist(), strict=True):
        place = bisect_left(gaps, (length, 0))
        if place < len(gaps):
            size, start = gaps.pop(place)
        else:
            size, start, end = width, end, end + width
        starts[sentence] = start
        insort(gaps, (size - length, start + length))
    return starts


def lay_out(tokens: Tokens, layout: Layout, *, pad_id: int, width_step: int = 1) -> TokenBatch:
    """Empty slots hold `pad_id`. Packed and flat rows are a multiple of `width_step` long, which keeps shapes few."""
    lengths = tokens.lengths
    width = int(lengths.max())
    if layout == "flat":
        starts, slots = tokens.offsets[:-1], len(tokens.ids) + -len(tokens.ids) % width_step
    elif layout == "padded":
        starts, slots = np.arange(len(tokens)) * width, len(tokens) * width
    else:
        width += -width % width_step
        starts = pack(lengths, width)
        slots = (int(starts.max()) // width + 1) * width
    filled = range_indices(starts, lengths)
    ids, positions, sentence_ids = np.full(slots, pad_id), np.zeros(slots, np.int64), np.full(slots, len(tokens))
    ids[filled] = tokens.ids
    positions[filled] = filled - np.repeat(starts, lengths)
    sentence_ids[filled] = np.repeat(np.arange(len(tokens)), lengths)
    return TokenBatch(
        ids=torch.from_numpy(ids),
        positions=torch.from_numpy(positions),
        sentence_ids=torch.from_numpy(sentence_ids),
        starts=torch.from_numpy(starts),
        lengths=torch.from_numpy(lengths),
        width=width,
        layout=layout,
        needs_mask=bool(lengths.min() < width),
    )
