"""AdamW for a student's body, and a sparse optimiser for its word embeddings, which are most of its weights."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from isogloss.training.settings import OptimizerSettings

_MEMORY = 0.999
_LAYER = re.compile(r"\.(?:layers?|block|h)\.(\d+)\.")


def layer_rates(names: Sequence[str], decay: float) -> list[float]:
    """The share of the rate for each named weight: all of it from the top layer on, and `decay` times as much a layer
    further down.

    >>> layer_rates(["m.embeddings.norm", "m.layer.0.w", "m.layer.1.w", "m.layer.2.w", "head.w"], 0.5)
    [0.25, 0.25, 0.5, 1.0, 1.0]
    """
    numbers = {name: int(found[1]) for name in names if (found := _LAYER.search(name))}
    top = max(numbers.values(), default=0)
    return [decay ** (top - numbers.get(name, 0 if ".embeddings." in name else top)) for name in names]


def adamw(weights: Mapping[str, Tensor], settings: OptimizerSettings) -> tuple[torch.optim.AdamW, list[float]]:
    """The optimiser, and the peak learning rate of each of its groups."""
    alike: dict[tuple[float, bool], list[Tensor]] = defaultdict(list)
    for weight, share in zip(weights.values(), layer_rates(list(weights), settings.layer_decay), strict=True):
        alike[share, weight.ndim <= 1].append(weight)
    # A checkpoint's optimiser state goes by this order, and the first group's rate is the one that is logged.
    kinds = sorted(alike, key=lambda kind: (-kind[0], kind[1]))
    groups = [
        {"params": alike[share, flat], "weight_decay": 0.0 if flat else settings.weight_decay} for share, flat in kinds
    ]
    return torch.optim.AdamW(groups, fused=True), [settings.lr * share for share, _ in kinds]


class RowOptimizer(nn.Module):
    """Adam without momentum, with one second moment for a whole row, run on just the rows that a step used.

    A row's rate is divided by (the number of its updates) ** `settling`. At 0.5 that is Adagrad: a word seen a few
    times moves far, while the common tokens that all languages share soon settle.
    """

    squares: Tensor
    updates: Tensor
    shares: Tensor  # of the rate, for each row

    def __init__(self, rows: int, *, settling: float) -> None:
        super().__init__()
        self.settling = settling
        self.register_buffer("squares", torch.zeros(rows))
        self.register_buffer("updates", torch.zeros(rows))
        self.register_buffer("shares", torch.ones(rows))

    @torch.no_grad()
    def step(self, table: Tensor, rows: Tensor, gradient: Tensor, lr: float) -> None:
        """Update the distinct `rows` of `table` from their `gradient` [rows, d]."""
        updates = self.updates[rows] + 1
        squares = self.squares[rows].lerp_(gradient.square().mean(dim=1), 1 - _MEMORY)
        self.updates[rows], self.squares[rows] = updates, squares
        scale = (squares / (1 - _MEMORY**updates)).sqrt_().add_(1e-8).mul_(updates**self.settling)
        table.index_add_(0, rows, gradient / (scale / self.shares[rows]).unsqueeze(1), alpha=-lr)
