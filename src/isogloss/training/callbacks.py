"""Callbacks that score the student and save it. They work in the first process alone."""

import logging
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pytorch_lightning as pl
import torch

from isogloss.corpora.pairs import PairSet
from isogloss.encoders.checkpoint import write_checkpoint
from isogloss.errors import UserError
from isogloss.evaluation.retrieval import score_sets
from isogloss.nested import flatten
from isogloss.tables import table
from isogloss.training.clock import Clock
from isogloss.training.loggers import record
from isogloss.training.pace import Pace
from isogloss.training.run_folder import RunFolder

logger = logging.getLogger(__name__)

HELD_OUT = "held_out"
_DIRECTIONS = ("en_to_xx", "xx_to_en", "accuracy")
type Benchmarks = Mapping[str, Mapping[str, PairSet]]


def metric_names(benchmarks: Benchmarks) -> list[str]:
    names = []
    for benchmark, sets in benchmarks.items():
        names += [f"{benchmark}/{name}/{way}" for name in sets for way in _DIRECTIONS] + [f"{benchmark}/mean"]
    return names


class Tatoeba(pl.Callback):
    """Retrieval accuracy on Tatoeba, on the user's test pairs, and on the held-out pairs that choose the best step."""

    def __init__(self, benchmarks: Benchmarks, clock: Clock, pace: Pace) -> None:
        self.benchmarks, self.clock, self.pace = benchmarks, clock, pace

    def on_train_start(self, trainer: pl.Trainer, module: Any) -> None:
        self._evaluate_if_due(trainer, module)

    def on_train_batch_end(self, trainer: pl.Trainer, module: Any, *_: Any) -> None:
        self._evaluate_if_due(trainer, module)

    def on_train_end(self, trainer: pl.Trainer, module: Any) -> None:
        if not self.clock.stop_signal:
            self.clock.state.progress = 1.0  # one of Lightning's own limits may have ended the run
        self._evaluate_if_due(trainer, module)

    def _evaluate_if_due(self, trainer: pl.Trainer, module: Any) -> None:
        # After a signal there may be just seconds to save in. The resumed run makes the evaluation up.
        if not trainer.is_global_zero or self.clock.stop_signal or not self.clock.evaluation_due():
            return
        state, began = self.clock.state, time.monotonic()
        _check_finite(module)
        encoder = module.encoder()
        results = {name: score_sets(encoder, sets, exact=False) for name, sets in self.benchmarks.items()}
        module.train()
        scores = flatten(results, "/")
        metrics = record(trainer, self.clock, {name: scores[name] for name in metric_names(self.benchmarks)})
        self._say(metrics)
        state.evaluated_step, state.evaluated_progress = state.step, state.progress
        state.evaluation_seconds = time.monotonic() - began
        if state.step == 0:
            state.before = metrics
        elif metrics.get(f"{HELD_OUT}/mean", 0) >= state.best.get(f"{HELD_OUT}/mean", 0):
            state.best = metrics | {"step": state.step}
        self.pace.resume_timing()

    def _say(self, metrics: Mapping[str, float]) -> None:
        step = self.clock.state.step
        when = f"Step {step:,} (epoch {self.clock.epoch:.2f})" if step else "Before training"
        names = list(dict.fromkeys(name for sets in self.benchmarks.values() for name in sets))
        rows = [
            [benchmark, *(_both_ways(metrics, f"{benchmark}/{name}") for name in names), metrics[f"{benchmark}/mean"]]
            for benchmark in self.benchmarks
        ]
        if rows:
            logger.info(f"\n{when}, English to xx / xx to English:\n{table(['', *names, 'mean'], rows)}")


def _both_ways(metrics: Mapping[str, float], prefix: str) -> str:
    return " / ".join(f"{metrics[key]:.2f}" for way in _DIRECTIONS[:2] if (key := f"{prefix}/{way}") in metrics)


def _check_finite(module: Any) -> None:
    """A NaN anywhere reaches the last layer within a step. It must not be saved over a good checkpoint."""
    *_, last = (weight for weight in module.student.parameters() if weight.requires_grad)
    if not torch.isfinite(last).all():
        raise UserError(f"training diverged by step {module.clock.state.step}; lower optimizer.lr and start again")


class Checkpoints(pl.Callback):
    """Writes last.ckpt after each evaluation, on a timer and at a stop, and keeps the best as best.ckpt."""

    def __init__(self, run: RunFolder, clock: Clock, pace: Pace, *, files: dict[str, Any], **constants: Any) -> None:
        self.run, self.clock, self.pace, self.files, self.constants = run, clock, pace, files, constants
        # The step, and the evaluated step, that last.ckpt holds. Before the first step there is nothing to save.
        self._saved = (clock.state.step, clock.state.evaluated_step) if run.last.exists() else (0, 0)
        self._saved_at = time.monotonic()

    def on_train_start(self, trainer: pl.Trainer, module: Any) -> None:
        self._save_if_due(trainer, module, at_step=True)

    def on_train_batch_end(self, trainer: pl.Trainer, module: Any, outputs: Any, batch: Any, index: int) -> None:
        self._save_if_due(trainer, module, at_step=(index + 1) % trainer.accumulate_grad_batches == 0)

    def on_train_end(self, trainer: pl.Trainer, module: Any) -> None:
        self._save_if_due(trainer, module, at_step=True)

    def _save_if_due(self, trainer: pl.Trainer, module: Any, *, at_step: bool) -> None:
        state, began = self.clock.state, time.monotonic()
        now = state.step, state.evaluated_step
        timer = began - self._saved_at >= 60 * self.clock.settings.checkpoint_minutes
        due = timer or self.clock.stop_signal or state.evaluated_step != self._saved[1]
        if not (trainer.is_global_zero and at_step and due and now != self._saved):
            return
        _check_finite(module)
        state.total_seconds = self.clock.elapsed
        write_checkpoint(
            self.run.last,
            module.student.model,
            self.files,
            global_step=state.step,
            state=asdict(state),
            **module.beside_student(),
            **self.constants,
        )
        if state.best.get("step") == state.step:
            self.run.keep_as_best(self.run.last)
        self._saved, self._saved_at = now, time.monotonic()
        state.saving_seconds = self._saved_at - began
        self.pace.resume_timing()
