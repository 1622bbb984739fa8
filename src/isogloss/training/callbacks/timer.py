"""The callback that advances the schedule, shows progress, and keeps processes in step."""

import logging
import math
import signal
import threading
import time
from typing import Any

import pytorch_lightning as pl
import torch
import torch.distributed as dist
from tqdm import tqdm

from isogloss.errors import UserError
from isogloss.progress import progress
from isogloss.training.schedule import WARM_STEPS, Schedule
from isogloss.training.teachers.teacher import Teacher

logger = logging.getLogger(__name__)

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Timer(pl.Callback):
    def __init__(self, schedule: Schedule, teacher: Teacher | None) -> None:
        self.schedule, self.teacher = schedule, teacher
        self._handlers: dict[int, Any] = {}
        self._received = 0
        self._teacher_counted = 0.0
        self._forecast_step = min(schedule.state.step + 2 * WARM_STEPS, schedule.max_steps // 2 + 1)

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if threading.current_thread() is threading.main_thread():
            self._handlers = {number: signal.signal(number, self._note_signal) for number in _SIGNALS}
        # A group on the CPU, so that agreeing on the time does not wait for a GPU.
        self._group = dist.new_group(backend="gloo") if trainer.world_size > 1 else None

    def on_train_epoch_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self._count_teacher()
        self._bar, self._step_began = self._new_bar(), self._now()

    def _new_bar(self) -> tqdm:
        return progress(
            "training",
            total=1,
            unit="",
            show=None if self.schedule.settings.trainer.enable_progress_bar else False,
            initial=self.schedule.state.progress,
            bar_format="{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
        )

    def _note_signal(self, number: int, _: object) -> None:
        self._received = number

    def _now(self) -> float:
        return time.monotonic() - self.schedule.paused_seconds

    def _count_teacher(self) -> float:
        total = self.teacher.seconds if self.teacher else 0.0
        seconds, self._teacher_counted = total - self._teacher_counted, total
        self.schedule.state.teacher_seconds += seconds
        return seconds

    def on_train_batch_end(self, trainer: pl.Trainer, *_: Any) -> None:
        schedule, state, now = self.schedule, self.schedule.state, self._now()
        before = state.progress
        schedule.advance(now - self._step_began, teacher_seconds=self._count_teacher())
        self._step_began = now
        self._agree(trainer)
        self._bar.update(state.progress - before)
        if schedule.finished or state.step % schedule.settings.trainer.log_every_n_steps == 0:
            self._show_loss(float(trainer.callback_metrics["loss"]))
        if state.step == self._forecast_step and not schedule.settings.budget_seconds:
            self._bar.close()  # a message would draw it, however short the run
            logger.info(forecast(schedule))
            self._bar = self._new_bar()
        if schedule.finished or schedule.stop_signal:
            self._bar.close()

    def _agree(self, trainer: pl.Trainer) -> None:
        """Every process takes the first one's schedule, and a signal that any of them got."""
        schedule, state = self.schedule, self.schedule.state
        own = [state.progress, schedule.stride, state.capped, schedule.validation_due()]
        shared = [self._received, *(value * trainer.is_global_zero for value in own)]
        if isinstance(self._group, dist.ProcessGroup):
            values = torch.tensor(shared, dtype=torch.float64)
            dist.all_reduce(values, dist.ReduceOp.MAX, group=self._group)
            shared = values.tolist()
        schedule.stop_signal, state.progress, schedule.stride = int(shared[0]), shared[1], shared[2]
        state.capped, schedule.validate_now = bool(shared[3]), bool(shared[4])

    def _show_loss(self, loss: float) -> None:
        step, rate = self.schedule.state.step, self.schedule.pairs_per_second
        if not math.isfinite(loss):
            raise UserError(f"the loss is {loss} at step {step}; lower optimizer.lr and start again")
        self._bar.set_postfix_str(f"step {step:,}, loss {loss:.4f}, {rate:,.0f} pairs/s", refresh=False)

    def on_train_epoch_end(self, *_: Any) -> None:
        self._bar.close()

    def teardown(self, *_: Any, **__: Any) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    on_exception = teardown


def forecast(schedule: Schedule) -> str:
    seconds = min(schedule.expected_seconds(), schedule.cap or math.inf)
    minutes = round(seconds / 60)
    length = "under a minute" if seconds < 60 else f"about {minutes:,} minute{'s' * (minutes > 1)}"
    why = ", the most that a default run takes on a CPU" if seconds == schedule.cap else ""
    sooner = ", or less if validation stops improving" if schedule.patience else ""
    return f"This run is expected to take {length}{why}{sooner}. minutes= sets another budget."
