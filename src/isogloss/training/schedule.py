"""How far a run has got, by steps or by the wall clock: its learning rate, when it validates and when it ends."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from isogloss.training.settings import TrainSettings

type Scores = dict[str, float]
"""By their names in metrics.csv."""

_DEFAULT_EPOCHS = 3
_DEFAULT_PATIENCE = 2
_DEFAULT_INTERVAL = 500  # the most steps between validations, in a run that was given no limit
_MARKS = 3  # validations along the way in a timed run, if they fit into _MARKS_SHARE of it
_MARKS_SHARE = 0.125
_CLOSING_SECONDS = 4  # closing the loggers and leaving Python
_SLACK, _RESIDUAL_SLACK = 0.1, 0.6  # of a pause, in case the last takes longer. The residual's last steps gain little.
WARM_STEPS = 5


@dataclass
class RunState:
    """Everything about a run's course that a checkpoint keeps."""

    step: int = 0
    progress: float = 0.0  # from 0 to 1
    warmed_at: float | None = None  # the progress at which warm-up ended
    capped: bool = False  # whether cpu_minutes has become its budget
    evaluated_step: int | None = None
    evaluated_progress: float = 0.0
    evaluation_seconds: float = 0.0  # the latest one's
    saving_seconds: float = 0.0  # the latest one's
    train_seconds: float = 0.0
    warm_seconds: float = 0.0  # of train_seconds, past the first steps
    teacher_seconds: float = 0.0
    total_seconds: float = 0.0
    before: Scores = field(default_factory=dict)  # before the first step
    best: Scores = field(default_factory=dict)  # the best validation's, with its step
    stale: int = 0  # validations since the score last rose


class Schedule:
    def __init__(self, settings: TrainSettings, state: RunState, *, epoch_pairs: int, on_cpu: bool) -> None:
        self.settings, self.state, self.epoch_pairs = settings, state, epoch_pairs
        self._zero = settings.started - state.total_seconds
        trainer, is_default = settings.trainer, not settings.has_limit
        self.min_steps = max(trainer.min_steps or 0, self._steps_in(trainer.min_epochs or 0))
        if is_default:
            self.max_steps: float = max(self._steps_in(_DEFAULT_EPOCHS), self.min_steps)
        else:
            self.max_steps = min(trainer.max_steps or math.inf, self._steps_in(trainer.max_epochs or 0) or math.inf)
        self.cap = 60 * settings.cpu_minutes if is_default and on_cpu and settings.cpu_minutes else None
        self.patience = (is_default and _DEFAULT_PATIENCE) if settings.patience == "auto" else settings.patience
        self._interval = self._pairs_between_validations()
        self.stop_signal = 0
        self.stride = 0.0  # the progress that the latest step made
        self.paused_seconds = 0.0  # so far, in work that is no part of a step
        self.validate_now = False  # after the latest step, as all processes have agreed

    def _steps_in(self, epochs: float) -> int:
        return math.ceil(epochs * self.epoch_pairs / self.settings.batch_size)

    def _pairs_between_validations(self) -> float:
        trainer, size = self.settings.trainer, self.settings.batch_size
        if isinstance(trainer.val_check_interval, int):
            return trainer.val_check_interval * size
        if trainer.val_check_interval or trainer.check_val_every_n_epoch:
            return (trainer.val_check_interval or 1) * (trainer.check_val_every_n_epoch or 1) * self.epoch_pairs
        return self.epoch_pairs if self.settings.has_limit else min(self.epoch_pairs, _DEFAULT_INTERVAL * size)

    @property
    def budget(self) -> float | None:
        """Seconds for the whole job."""
        return self.cap if self.state.capped else self.settings.budget_seconds

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._zero

    @property
    def pairs_seen(self) -> int:
        return self.state.step * self.settings.batch_size

    @property
    def epoch(self) -> float:
        return self.pairs_seen / self.epoch_pairs

    @property
    def finished(self) -> bool:
        return self.state.progress >= 1

    @property
    def pairs_per_second(self) -> float:
        state, size = self.state, self.settings.batch_size
        if state.step > WARM_STEPS:
            return (state.step - WARM_STEPS) * size / max(state.warm_seconds, 1e-9)
        return self.pairs_seen / max(state.train_seconds, 1e-9)

    def expected_seconds(self) -> float:
        """Of the whole job, if it takes all its steps at the speed so far."""
        pairs = (self.max_steps - self.state.step) * self.settings.batch_size
        return self.elapsed + pairs / self.pairs_per_second + pairs / self._interval * self._pause() + self._closing()

    def rate_factor(self) -> float:
        """Linear warm-up, then linear decay to zero, taken at the middle of the coming step."""
        state, optimizer = self.state, self.settings.optimizer
        now = state.progress + self.stride / 2 if self.budget else (state.step + 0.5) / self.max_steps
        if state.warmed_at is None:
            by_share = now / optimizer.warmup if optimizer.warmup else 1.0
            warmth = max(by_share, (state.step + 1) / (optimizer.warmup_steps or math.inf))
            if warmth < 1:
                return warmth
            state.warmed_at = min(now, optimizer.warmup)
        return max(0.0, (1 - now) / (1 - state.warmed_at))

    def advance(self, seconds: float, *, teacher_seconds: float) -> None:
        """Count a step that took `seconds`, of which `teacher_seconds` went to filling the teacher's cache."""
        state = self.state
        state.step += 1
        state.train_seconds += seconds - teacher_seconds
        state.warm_seconds += seconds - teacher_seconds if state.step > WARM_STEPS else 0
        state.total_seconds = self.elapsed
        # Only a run that would overrun follows the clock, so that the others can be repeated exactly.
        if self.cap and state.step > WARM_STEPS and self.expected_seconds() > self.cap:
            state.capped = True
        progress = state.step / self.max_steps
        if budget := self.budget:
            # Each step takes its share of the time that is left for steps, so pauses leave no jump in the rate.
            left = self._time_for_steps(budget)
            stride = (1 - state.progress) * seconds / (left + seconds) if left > 0 else 1.0
            progress = max(progress, state.progress + stride)
        self.stride = min(progress - state.progress, 1 - progress)
        state.progress = min(progress, 1.0)

    def finish(self) -> None:
        self.state.progress = 1.0

    @contextmanager
    def paused(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.paused_seconds += time.monotonic() - began

    def validation_due(self) -> bool:
        state = self.state
        if state.evaluated_step is None:
            return True
        gaps = self._marks() + 1
        past_mark = int(state.progress * gaps) > int(state.evaluated_progress * gaps + 0.25)
        return state.step > state.evaluated_step and (self.finished or self._past_interval() or past_mark)

    def has_time_for_steps(self) -> bool:
        return not self.budget or self._time_for_steps(self.budget) > self._pause()

    def _past_interval(self) -> bool:
        validated_pairs = (self.state.evaluated_step or 0) * self.settings.batch_size
        return self.pairs_seen // self._interval > validated_pairs // self._interval

    def _marks(self) -> int:
        if not self.budget or self.settings.residual:  # a frozen body has no peak to catch on the way
            return 0
        return min(_MARKS, int(_MARKS_SHARE * self.budget / max(self._pause(), 1e-3)))

    def _pause(self) -> float:
        return self.state.evaluation_seconds + self.state.saving_seconds

    def _closing(self) -> float:
        """The last validation is followed by writing the model, which takes about as long as a checkpoint."""
        slack = _RESIDUAL_SLACK if self.settings.residual else _SLACK
        return (1 + slack) * self._pause() + self.state.saving_seconds + _CLOSING_SECONDS

    def _time_for_steps(self, budget: float) -> float:
        marks = self._marks()
        pauses = marks - int(self.state.evaluated_progress * (marks + 1) + 0.25)
        return budget - self.elapsed - self._closing() - max(pauses, self._past_interval()) * self._pause()
