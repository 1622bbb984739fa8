"""What the Lightning modules share: the student, its optimisers and their schedule."""

from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Any

import pytorch_lightning as pl
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from isogloss.encoders.encoder import Encoder
from isogloss.encoders.network import Network
from isogloss.hardware import release_memory
from isogloss.training.clock import Clock
from isogloss.training.data import Share
from isogloss.training.layer_rates import layer_rates
from isogloss.training.rows import RowOptimizer


class Lesson(pl.LightningModule, ABC):
    def __init__(self, student: Network, clock: Clock, dtype: torch.dtype) -> None:
        super().__init__()
        self.student, self.settings, self.clock, self.compute_dtype = student, clock.settings, clock, dtype
        self.original: Encoder | None = None  # the student as it came, until the first step
        self.row_optimizer = RowOptimizer(
            len(student.table.weight), settling=self.settings.optimizer.embedding_settling
        )
        self._anchored: list[Tensor] = []
        self._anchors: list[Tensor] = []
        self._resumed_optimizer: dict[str, Any] | None = None
        self._rows: tuple[Tensor, Tensor] | None = None  # this step's token ids, and their embeddings as a leaf

        student.table.weight.requires_grad_(False)  # the row optimiser's, and so out of DDP's dense buckets
        for name, part in student.named_modules():
            if name.endswith(".pooler"):  # unused, and DDP would wait for its gradients
                part.requires_grad_(False)
            if isinstance(part, nn.Dropout):
                part.p = 0.0
        self.train()  # pretrained models load in eval mode, and Lightning leaves modes as it finds them

    @abstractmethod
    def losses(self, share: Share, words: Tensor) -> Tensor:
        """A loss for each sentence, given the embedding in each slot."""

    def keep_known(self, row_shares: Tensor) -> None:
        """Give each embedding its share of the rate, and after each step pull the body back towards what it is now."""
        self.row_optimizer.shares.copy_(row_shares)
        if self.settings.optimizer.anchor:
            self._anchored = [weight for weight in self.student.parameters() if weight.requires_grad]
            self._anchors = [weight.detach().clone() for weight in self._anchored]

    def encoder(self) -> Encoder:
        """The student as it is now, or before the first step as it came."""
        return self.original or self._encoder(self.student.model)

    def _encoder(self, model: Any) -> Encoder:
        return Encoder(model, name=self.settings.student_name, precision=self.settings.precision)

    def beside_student(self) -> dict[str, Any]:
        """What a checkpoint needs, beside the student, for the run to go on."""
        return {"optimizer": self.trainer.optimizers[0].state_dict(), "row_optimizer": self.row_optimizer.state_dict()}

    def restore(self, saved: dict[str, Any]) -> None:
        self.student.model.load_state_dict(saved["state_dict"])
        self.row_optimizer.load_state_dict(self.row_optimizer.state_dict() | saved["row_optimizer"])
        self._resumed_optimizer = saved["optimizer"]

    def on_train_epoch_start(self) -> None:
        self.original = None
        release_memory()

    def training_step(self, share: Share, index: int) -> Tensor:
        if not self.student.packs:  # these may draw random numbers, and a resumed run must draw the same
            torch.manual_seed(self.settings.seed + self.clock.state.step)
        if self._rows is None:
            self._rows = share.vocabulary, self.student.table(share.vocabulary).detach().requires_grad_()
        return self.losses(share, F.embedding(share.words, self._rows[1])).sum() * share.weight

    def configure_optimizers(self) -> torch.optim.Optimizer:
        named = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
        self._dense, rates = list(named.values()), self.settings.optimizer
        alike: dict[tuple[float, bool], list[Tensor]] = defaultdict(list)
        for weight, share in zip(self._dense, layer_rates(list(named), rates.layer_decay), strict=True):
            alike[share, weight.ndim <= 1].append(weight)
        # A checkpoint's optimiser state goes by this order, and the first group's rate is the one that is logged.
        kinds = sorted(alike, key=lambda kind: (-kind[0], kind[1]))
        self._rate_shares = [share for share, _ in kinds]
        groups = [
            {"params": alike[share, flat], "weight_decay": 0.0 if flat else rates.weight_decay} for share, flat in kinds
        ]
        optimizer = torch.optim.AdamW(groups, fused=True)
        if self._resumed_optimizer:
            optimizer.load_state_dict(self._resumed_optimizer)
            self._resumed_optimizer = None
        return optimizer

    def optimizer_step(self, epoch: int, batch_idx: int, optimizer: Any, optimizer_closure: Any = None) -> None:
        rates, factor = self.settings.optimizer, self.clock.rate_factor()
        for group, share in zip(optimizer.param_groups, self._rate_shares, strict=True):
            group["lr"] = rates.lr * factor * share
        optimizer.step(closure=optimizer_closure)
        if self._anchors:
            with torch.no_grad():
                torch._foreach_lerp_(self._anchored, self._anchors, rates.anchor * factor)
        assert self._rows is not None and self._rows[1].grad is not None
        self.row_optimizer.step(
            self.student.table.weight, self._rows[0], self._rows[1].grad, rates.embedding_lr * factor
        )
        self._rows = None

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: Any = None
    ) -> None:
        """Lightning calls this once the gradients are whole, which is also when to average the embeddings'."""
        assert self._rows is not None
        rows: Any = self._rows[1]
        rows.grad = self.trainer.strategy.reduce(rows.grad, reduce_op="mean")
        if gradient_clip_val:
            clip = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
            clip([*self._dense, rows], gradient_clip_val, foreach=True)
