"""The Lightning module: a student, its objective, and one training step."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pytorch_lightning as pl
import torch
import torch.nn.functional as F
from pytorch_lightning.strategies import ParallelStrategy
from torch import Tensor, nn

from isogloss.encoders.encoder import Encoder
from isogloss.encoders.residual import stored_residual
from isogloss.hardware import release_memory
from isogloss.torch_private import lerp_all_
from isogloss.training.data.datamodule import Step
from isogloss.training.initialization.student import InitializedStudent
from isogloss.training.objectives.base import Objective
from isogloss.training.optimizers import RowOptimizer, adamw
from isogloss.training.schedule import Schedule

_RESTORED = ("objective", "optimizer", "row_optimizer")


class StudentModule(pl.LightningModule):
    def __init__(self, student: InitializedStudent, objective: Objective, schedule: Schedule) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.student, self.objective = student.network, objective
        self.schedule, self.settings = schedule, schedule.settings
        self._untrained, self.residual = student.take_untrained(), student.residual
        self._losses: list[Tensor] = []  # since they were last logged; reading each would stall a GPU
        rates, table = self.settings.optimizer, self.student.table.weight
        self.row_optimizer = RowOptimizer(len(table), settling=rates.embedding_settling)
        if student.row_shares is not None:
            self.row_optimizer.shares.copy_(student.row_shares)

        table.requires_grad_(False)  # the row optimiser's, and so out of DDP's dense buckets
        for name, part in self.student.named_modules():
            if name.endswith(".pooler"):  # unused, and DDP would wait for its gradients
                part.requires_grad_(False)
            if isinstance(part, nn.Dropout):
                part.p = 0.0
        if self.settings.residual and not rates.lr:
            # One small weight keeps its gradient, as an optimiser, DDP and the check for NaN each need one.
            for weight in [weight for weight in self.student.parameters() if weight.requires_grad][:-1]:
                weight.requires_grad_(False)
        self.to(table.device).train()  # pretrained models load in eval mode, and Lightning leaves modes as they are

        dense = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
        self._dense: list[Tensor] = list(dense.values())
        self.optimizer, self._peak_rates = adamw(dense, rates)
        # Against forgetting, the body is pulled back towards its starting weights after each step.
        is_anchored = student.keep_known and rates.anchor
        self._anchored: list[Tensor] = [w for w in self.student.parameters() if is_anchored and w.requires_grad]
        self._anchors = [weight.detach().clone() for weight in self._anchored]

    def training_step(self, step: Step, index: int) -> Tensor:
        """The forward and backward passes of every micro-batch, and then one update."""
        settings, factor, optimizer = self.settings, self.schedule.rate_factor(), self.optimizer
        rows = self.student.table(step.vocabulary).detach().requires_grad_()  # only these embeddings get gradients
        for batch in step.micro_batches:
            if not self.student.packs:  # these may draw random numbers, and a resumed run must draw the same
                torch.manual_seed(settings.seed + self.schedule.state.step)
            with self._gradient_sync(batch is step.micro_batches[-1]):
                losses = self.objective(self.student, batch.sentences, F.embedding(batch.words, rows), batch.targets)
                loss = losses.sum() * step.weight
                self.manual_backward(loss)
            self._losses.append(loss.detach())

        assert rows.grad is not None
        rows.grad = self.trainer.strategy.reduce(rows.grad, reduce_op="mean")
        if limit := settings.trainer.gradient_clip_val:
            by_value = settings.trainer.gradient_clip_algorithm == "value"
            clip = nn.utils.clip_grad_value_ if by_value else nn.utils.clip_grad_norm_
            clip([*self._dense, rows], limit, foreach=True)

        for group, peak in zip(optimizer.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * factor
        self.optimizers().step()  # type: ignore[union-attr]
        optimizer.zero_grad()
        embedding_lr = settings.optimizer.embedding_lr * factor
        self.row_optimizer.step(self.student.table.weight, step.vocabulary, rows.grad, embedding_lr)
        if self._anchors:
            with torch.no_grad():
                lerp_all_(self._anchored, self._anchors, settings.optimizer.anchor * factor)

        mean = torch.stack(self._losses).mean() * len(step.micro_batches)
        self.log("loss", mean, sync_dist=True, batch_size=settings.batch_size)
        self.log("lr", torch.tensor(optimizer.param_groups[0]["lr"] or embedding_lr), batch_size=settings.batch_size)
        if self.global_step % settings.trainer.log_every_n_steps == 0:
            self._losses.clear()
        return mean

    def _gradient_sync(self, is_on: bool) -> AbstractContextManager[None]:
        strategy = self.trainer.strategy
        return nullcontext() if is_on or not isinstance(strategy, ParallelStrategy) else strategy.block_backward_sync()

    def validation_step(self, batch: int, index: int) -> None:
        """Retrieval is scored on whole sets, by the `Validation` callback."""

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.optimizer

    def on_train_start(self) -> None:
        self.forget_untrained()

    def forget_untrained(self) -> None:
        self._untrained = None
        release_memory()

    @property
    def is_untrained(self) -> bool:
        """Whether `encoder` still gives the student as it came."""
        return self._untrained is not None

    def encoder(self) -> Encoder:
        """The student as it is now, or before the first step as it came."""
        label, precision = self.settings.student.label, self.settings.encoding_precision
        return self._untrained or Encoder(self.student.model, name=label, precision=precision)

    def training_state(self) -> dict[str, Any]:
        """What a checkpoint needs, beside the student's weights, for the run to go on."""
        state = {name: getattr(self, name).state_dict() for name in _RESTORED}
        return state | ({"residual": stored_residual(self.residual.residual())} if self.residual else {})

    def restore(self, saved: Mapping[str, Any]) -> None:
        self.student.model.load_state_dict(saved["state_dict"])
        for name in _RESTORED:
            getattr(self, name).load_state_dict(saved[name])

    def release(self) -> None:
        """Let go of the weights once they are saved, as what comes next needs the room."""
        self.to("meta")
        self.optimizer.state.clear()
        self._anchors.clear()
        self._untrained = self.residual = None
        release_memory()
