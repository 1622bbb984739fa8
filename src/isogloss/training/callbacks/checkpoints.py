"""The callback that saves a run. It works in the first process alone."""

import io
import pickle
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pytorch_lightning as pl
import torch

from isogloss.encoders.checkpoint import write_checkpoint
from isogloss.errors import UserError
from isogloss.training.callbacks.validation import check_finite
from isogloss.training.module import StudentModule
from isogloss.training.run_folder import RunFolder


class Checkpoints(pl.Callback):
    """Writes last.ckpt after each validation, on a timer and at a stop, and keeps the best as best.ckpt."""

    def __init__(
        self, run: RunFolder, module: StudentModule, files: dict[str, torch.Tensor], constants: Mapping[str, Any]
    ) -> None:
        self.run, self.module, self.files, self.constants = run, module, files, constants
        self.schedule = module.schedule
        self._saved = self._place() if run.last.exists() else (0, 0, False)  # the student as it came is not saved
        self._saved_at = time.monotonic()

    def _place(self) -> tuple[int, int | None, bool]:
        state = self.schedule.state
        return state.step, state.evaluated_step, bool(state.best)

    def on_train_batch_start(self, trainer: pl.Trainer, *_: Any) -> None:
        """Not at a step's end, when Lightning has yet to log it."""
        if time.monotonic() - self._saved_at >= 60 * self.schedule.settings.checkpoint_minutes:
            self.save(trainer)

    def on_validation_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self.save(trainer)

    def save(self, trainer: pl.Trainer) -> None:
        state, began = self.schedule.state, time.monotonic()
        if self._place() == self._saved:
            return
        check_finite(self.module)
        state.total_seconds = self.schedule.elapsed
        with self.schedule.paused():
            write_checkpoint(
                self.run.last,
                self.module.student.model,
                self.files,
                global_step=state.step,
                state=asdict(state),
                callbacks=_callback_states(trainer),
                **self.module.training_state(),
                **self.constants,
            )
            if state.best.get("step") == state.step:
                self.run.keep_as_best(self.run.last)
        self._saved, self._saved_at = self._place(), time.monotonic()
        state.saving_seconds = self._saved_at - began


def _callback_states(trainer: pl.Trainer) -> dict[str, Any]:
    """Each is read back at once, as anything but plain types would leave a checkpoint that can't be opened."""
    states = {}
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if state := callback.state_dict():
            torch.save(state, saved := io.BytesIO())
            try:
                states[callback.state_key] = torch.load(io.BytesIO(saved.getvalue()), weights_only=True)
            except pickle.UnpicklingError as error:
                name = type(callback).__name__
                raise UserError(f"{name}.state_dict() can't be saved; return plain types and tensors") from error
    return states
