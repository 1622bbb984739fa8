"""The callback that scores the student, and notes which step was best."""

import logging
import time

import pytorch_lightning as pl
import torch

from isogloss.errors import UserError
from isogloss.evaluation.analysis import ErrorAnalysis
from isogloss.training.module import StudentModule
from isogloss.training.schedule import Schedule, Scores
from isogloss.training.scoring import MONITOR, Benchmarks, score, score_among_distractors, scores_table

logger = logging.getLogger(__name__)


class Validation(pl.Callback):
    """Retrieval accuracy on the test sets, and on the validation pairs, which alone choose the best step."""

    def __init__(self, benchmarks: Benchmarks, schedule: Schedule, before: tuple[Scores, ErrorAnalysis] | None) -> None:
        """`before` is the untrained student's score, if that has been taken already."""
        self.benchmarks, self.schedule, self.before = benchmarks, schedule, before
        self.analysis: ErrorAnalysis | None = None  # of the best step; it holds test sentences, so is never saved

    def on_validation_epoch_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        assert isinstance(module, StudentModule)
        schedule, state, began = self.schedule, self.schedule.state, time.monotonic()
        check_finite(module)
        with schedule.paused():
            scores, analysis = self._score(module) if trainer.is_global_zero else ({}, None)
            scores = trainer.strategy.broadcast(scores)
        module.log_dict(scores, batch_size=1, sync_dist=True)
        if scores:
            when = f"Step {state.step:,} (epoch {schedule.epoch:.2f})" if state.step else "Before any step"
            when = "Before training" if module.is_untrained else when
            logger.info(f"\n{when}, {scores_table(self.benchmarks, scores)}")
        state.evaluated_step, state.evaluated_progress = state.step, state.progress
        state.evaluation_seconds, state.total_seconds = time.monotonic() - began, schedule.elapsed
        if module.is_untrained:
            state.before = scores
        else:
            self._compare(scores, analysis)

    def _score(self, module: StudentModule) -> tuple[Scores, ErrorAnalysis]:
        if self.before and module.is_untrained:
            return self.before
        if module.residual:
            return score_among_distractors(module.encoder(), self.benchmarks, module.residual, is_untrained=False)
        return score(module.encoder(), self.benchmarks)

    def _compare(self, scores: Scores, analysis: ErrorAnalysis | None) -> None:
        state, now = self.schedule.state, scores.get(MONITOR, 0)
        if MONITOR in scores and state.warmed_at is not None:
            has_risen = now > max(state.best.get(MONITOR, 0), state.before.get(MONITOR, 0))
            state.stale = 0 if has_risen else state.stale + 1
        if now >= state.best.get(MONITOR, 0):
            state.best, self.analysis = scores | {"step": state.step}, analysis


def check_finite(module: StudentModule) -> None:
    """A NaN anywhere reaches the last layer within a step. It must not be saved over a good checkpoint."""
    *_, last = (weight for weight in module.student.parameters() if weight.requires_grad)
    if not torch.isfinite(last).all():
        raise UserError(f"training diverged by step {module.schedule.state.step}; lower optimizer.lr and start again")
