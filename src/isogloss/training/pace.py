"""The callback that moves the clock, keeps processes in step, and ends the run on time or on a signal."""

import logging
import math
import signal
import time
from typing import Any

import pytorch_lightning as pl
import torch
import torch.distributed as dist

from isogloss.errors import UserError
from isogloss.progress import progress
from isogloss.training.caches import Targets
from isogloss.training.clock import Clock
from isogloss.training.loggers import record

logger = logging.getLogger(__name__)

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Pace(pl.Callback):
    def __init__(self, clock: Clock, targets: Targets | None) -> None:
        self.clock, self.targets = clock, targets
        self._losses: list[torch.Tensor] = []  # since they were last logged; reading each would stall a GPU
        self._handlers: dict[int, Any] = {}
        self._received = 0
        self._teacher_counted = 0.0
        self._step_began: float | None = None

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self._handlers = {number: signal.signal(number, self._note_signal) for number in _SIGNALS}
        # A group on the CPU, so that agreeing on the time does not wait for a GPU.
        self._group = dist.new_group(backend="gloo") if trainer.world_size > 1 else None
        trainer.should_stop = self.clock.finished

    def _note_signal(self, number: int, _: Any) -> None:
        self._received = number

    def on_train_epoch_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        self._bar = progress("training", total=1, unit="", initial=self.clock.state.progress, bar_format=layout)
        self.resume_timing()

    def resume_timing(self) -> None:
        """Start the next step's time now, after work that is not part of any step."""
        self._count_teacher()
        self._step_began = time.monotonic()

    def _count_teacher(self) -> float:
        total = self.targets.seconds if self.targets else 0.0
        seconds, self._teacher_counted = total - self._teacher_counted, total
        self.clock.state.teacher_seconds += seconds
        return seconds

    def on_train_batch_end(self, trainer: pl.Trainer, module: Any, outputs: Any, batch: Any, index: int) -> None:
        self._losses.append(outputs["loss"])
        if (index + 1) % trainer.accumulate_grad_batches:
            return
        clock, now = self.clock, time.monotonic()
        before = clock.state.progress
        clock.advance(now - (self._step_began or now), teacher_seconds=self._count_teacher())
        self._step_began = now
        self._agree(trainer)
        self._bar.update(clock.state.progress - before)
        trainer.should_stop = clock.finished or bool(clock.stop_signal)
        if trainer.should_stop or clock.state.step % trainer.log_every_n_steps == 0:  # type: ignore[attr-defined]
            self._log_loss(trainer)
        if trainer.should_stop:
            self._bar.close()
        if clock.stop_signal:
            logger.info(f"Stopping at step {clock.state.step:,} to save.")

    def _agree(self, trainer: pl.Trainer) -> None:
        """Every process takes the first one's clock, and a signal that any of them got."""
        shared = [self.clock.state.progress if trainer.is_global_zero else 0.0, self.clock.stride, self._received]
        if isinstance(self._group, dist.ProcessGroup):
            values = torch.tensor(shared, dtype=torch.float64)
            values[1] *= trainer.is_global_zero
            dist.all_reduce(values, dist.ReduceOp.MAX, group=self._group)
            shared = values.tolist()
        self.clock.state.progress, self.clock.stride, self.clock.stop_signal = shared[0], shared[1], int(shared[2])

    def _log_loss(self, trainer: pl.Trainer) -> None:
        mean = torch.stack(self._losses).mean() * trainer.accumulate_grad_batches  # Lightning has divided each by it
        loss = float(trainer.strategy.reduce(mean, reduce_op="mean"))
        self._losses.clear()
        if not math.isfinite(loss):
            raise UserError(f"the loss is {loss} at step {self.clock.state.step}; lower optimizer.lr and start again")
        record(trainer, self.clock, {"loss": loss, "lr": trainer.optimizers[0].param_groups[0]["lr"]})
        rate = self.clock.pairs_per_second
        self._bar.set_postfix_str(
            f"step {self.clock.state.step:,}, loss {loss:.4f}, {rate:,.0f} pairs/s", refresh=False
        )

    def teardown(self, trainer: pl.Trainer, module: pl.LightningModule, stage: str) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
