"""The callback that tells Lightning when to validate and when to stop. It runs after the user's, and heeds them."""

import logging
from typing import Any

import pytorch_lightning as pl

from isogloss.training.schedule import Schedule

logger = logging.getLogger(__name__)


class Stopping(pl.Callback):
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    def on_train_batch_end(self, trainer: pl.Trainer, *_: Any) -> None:
        schedule = self.schedule
        self._decide(trainer, "a callback asked for it" if trainer.should_stop else None)
        if schedule.stop_signal:
            logger.info(f"Stopping at step {schedule.state.step:,} to save.")
        # After a signal there may be just seconds to save in. The resumed run makes the validation up.
        trainer.limit_val_batches = int((schedule.validate_now or schedule.finished) and not schedule.stop_signal)

    def on_validation_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        patience = self.schedule.patience
        if patience and self.schedule.state.stale >= patience:
            self._decide(trainer, f"{patience} validation{'s' * (patience > 1)} in a row brought no gain")
        else:
            self._decide(trainer, "a callback asked for it" if trainer.should_stop else None)

    def _decide(self, trainer: pl.Trainer, reason_to_stop: str | None) -> None:
        schedule, step = self.schedule, self.schedule.state.step
        if reason_to_stop and not schedule.finished and step >= max(1, schedule.min_steps):
            logger.info(f"Stopping early at step {step:,}, as {reason_to_stop}.")
            schedule.finish()
        trainer.should_stop = schedule.finished or bool(schedule.stop_signal)
