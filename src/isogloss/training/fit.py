"""The gradient steps: from an initialised student to best.ckpt."""

import logging
import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch

from isogloss.encoders import provenance
from isogloss.encoders.checkpoint import model_files
from isogloss.encoders.provenance import Provenance
from isogloss.errors import UserError
from isogloss.evaluation.analysis import MISS_COLUMNS, ErrorAnalysis
from isogloss.hardware import pick_dtype
from isogloss.training.callbacks.checkpoints import Checkpoints
from isogloss.training.callbacks.stopping import Stopping
from isogloss.training.callbacks.timer import Timer
from isogloss.training.callbacks.validation import Validation
from isogloss.training.checkpoint import Checkpoint
from isogloss.training.continuing import earlier_run
from isogloss.training.data.datamodule import PairDataModule
from isogloss.training.data.dataset import Dataset
from isogloss.training.initialization.student import InitializedStudent
from isogloss.training.loggers import CsvLogger, RunWandbLogger, wandb_logger
from isogloss.training.module import StudentModule
from isogloss.training.objectives.base import Objective
from isogloss.training.objectives.distillation import Distillation
from isogloss.training.objectives.loss import Loss
from isogloss.training.objectives.translation import Translation
from isogloss.training.run_folder import RunFolder
from isogloss.training.schedule import RunState, Schedule
from isogloss.training.scoring import metric_names
from isogloss.training.settings import TrainSettings, typed
from isogloss.training.teachers.teacher import Teacher
from isogloss.training.trainer import count_from, tune_ddp

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitted:
    """The weights are in the run's best.ckpt."""

    schedule: Schedule
    provenance: Provenance
    analysis: ErrorAnalysis | None  # of the best step, unless that came before the run was resumed
    candidates: dict[str, int]  # by language, that a validation pair was found among, if it had distractors
    is_start: bool = False  # whether the model is the one that the run began with


def fit(
    trainer: pl.Trainer,
    student: InitializedStudent,
    teacher: Teacher | None,
    loss: Loss,
    dataset: Dataset,
    *,
    settings: TrainSettings,
    run: RunFolder,
    checkpoint: Checkpoint | None = None,
) -> Fitted:
    """Train, or go on from `checkpoint`. A signal ends in SystemExit, once the run is saved."""
    store, device = dataset.store, trainer.strategy.root_device
    state = replace(checkpoint.state) if checkpoint else RunState()
    schedule = Schedule(settings, state, epoch_pairs=store.size, on_cpu=device.type == "cpu")
    dtype = pick_dtype(settings.trainer.encoder_precision, device)
    objective: Objective[Any] = (
        Distillation(teacher, loss, device, dtype, centred=settings.residual)
        if teacher
        else Translation(student.network, store, student.tokens, settings, dtype)
    )
    module = StudentModule(student, objective, schedule)
    data = PairDataModule(store, student.tokens, student.network, objective, schedule)
    source = f"from {' and '.join(settings.teacher.names)}" if teacher else "by translating"
    logger.info(f"{settings.student.label} learns {source}, on {device.type} in {str(dtype).removeprefix('torch.')}.")
    if checkpoint:
        _restore(checkpoint, trainer, module, teacher, run)

    origin, validation = (
        _provenance(settings, dataset, student),
        Validation(dataset.benchmarks, schedule, student.before),
    )
    callbacks = [Timer(schedule, teacher), validation, *trainer.callbacks, Stopping(schedule)]  # type: ignore[attr-defined]
    if trainer.is_global_zero:
        run.write_config(settings.stored())  # with all that was auto settled, and what a resumed run changed
        constants = _constants(settings, dataset, student, teacher)
        callbacks.append(Checkpoints(run, module, _model_files(module, origin), constants))
    trainer.callbacks = callbacks  # type: ignore[attr-defined]
    tune_ddp(trainer, all_weights_used=student.network.packs)
    with _loggers(trainer, run, schedule, dataset):
        _loop(trainer, module, data, takes_steps=student.takes_steps)
        if isinstance(callbacks[-1], Checkpoints):
            callbacks[-1].save(trainer)  # after a signal, or into a new folder with no step left to take
        _log_misses(trainer, dataset, validation.analysis)
    module.release()
    trainer.strategy.barrier()  # a launcher that saw one process leave would kill the one that is saving
    if schedule.stop_signal:
        logger.info(f"Saved step {state.step:,}. To go on: isogloss-train {shlex.quote(f'resume={run.path}')}")
        raise SystemExit(128 + schedule.stop_signal)
    if schedule.budget and state.step == 1:
        minutes = f"{schedule.budget / 60:g}"
        logger.warning(f"minutes={minutes} left time for one step only, after loading and validating; give more")
    candidates = (
        {code: len(trial.sources) for code, trial in student.residual.trials.items()} if student.residual else {}
    )
    return Fitted(schedule, origin, validation.analysis, candidates)


def _loop(trainer: pl.Trainer, module: StudentModule, data: PairDataModule, *, takes_steps: bool) -> None:
    schedule = module.schedule

    def validate() -> None:
        trainer.limit_val_batches = 1
        trainer.validate(module, datamodule=data, verbose=False)

    def validate_if_due() -> None:
        if schedule.validation_due():
            validate()

    validate_if_due()  # before the first step, or one that a signal put off
    if schedule.settings.residual:
        if module.is_untrained:  # the lexicon and the residual already make a model, which the steps have to beat
            module.forget_untrained()
            validate()
        has_time = trainer.strategy.broadcast(bool(schedule.state.step) or schedule.has_time_for_steps())
        if takes_steps and not has_time:
            logger.info("No time is left for gradient steps; minutes= gives more.")
        if not (takes_steps and has_time):
            schedule.finish()
    if not schedule.finished:
        trainer.fit(module, datamodule=data)
    if not schedule.stop_signal:
        if not (schedule.state.step or schedule.state.best):
            raise UserError("a callback stopped the run before its first step, so there is no model; leave it out")
        schedule.finish()  # a callback may have ended the run from any hook
        validate_if_due()


def _restore(
    checkpoint: Checkpoint, trainer: pl.Trainer, module: StudentModule, teacher: Teacher | None, run: RunFolder
) -> None:
    path, state, saved = checkpoint.path, module.schedule.state, checkpoint.read()
    if teacher and not teacher.matches(checkpoint.teacher or ""):
        name = typed(checkpoint.config["teacher"]["name"])
        raise UserError(f"{path} learned from another teacher; give teacher.name={name}")
    try:
        module.restore(saved)
    except (RuntimeError, ValueError) as error:
        name = typed(checkpoint.config["student"]["name"])
        raise UserError(f"{path} is another student; give student.name={name}") from error
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if callback.state_key in saved["callbacks"]:
            callback.load_state_dict(saved["callbacks"][callback.state_key])
    count_from(trainer, state.step)
    # A kill can come between writing last.ckpt and best.ckpt, and a new folder has no best.ckpt.
    if state.best.get("step") == state.step:
        if trainer.is_global_zero:
            run.keep_as_best(path)
    elif not run.best.exists():
        state.best = {}
        if state.evaluated_step == state.step:
            state.evaluated_step -= 1
    logger.info(f"Going on from step {state.step:,}.")


def _provenance(settings: TrainSettings, dataset: Dataset, student: InitializedStudent) -> Provenance:
    earlier = earlier_run(settings)
    return Provenance(
        student=settings.student.label,
        teacher=settings.teacher.name,
        teacher_prompt=settings.teacher.prompt,
        pivot=settings.pivot,
        languages=dataset.store.languages,
        lexicon=student.lexicon,
        data=dataset.description,
        corpora=sorted({*dataset.corpus_names, *((earlier and earlier.corpora) or ())}),
        licences=dataset.licences,
    )


def _constants(
    settings: TrainSettings, dataset: Dataset, student: InitializedStudent, teacher: Teacher | None
) -> dict[str, Any]:
    """The fields of `Checkpoint` that stay the same all through a run."""
    return {
        "config": settings.stored(),
        "pairs": dataset.store.key,
        "test_keys": torch.from_numpy(dataset.test_keys.view(np.int64)),
        "teacher": teacher.fingerprint if teacher else None,
        **{name: getattr(student, name) for name in ("new_tokens", "lexicon", "keep_known")},
    }


def _model_files(module: StudentModule, origin: Provenance) -> dict[str, torch.Tensor]:
    """The model's small files. Getting them writes the weights once, which tells how long saving takes."""
    began, state = time.monotonic(), module.schedule.state
    files = model_files(module.student.model, timed=not module.settings.residual)  # that saves before any step
    state.saving_seconds = state.saving_seconds or 2 * (time.monotonic() - began)
    return files | provenance_file(origin)


def provenance_file(origin: Provenance) -> dict[str, torch.Tensor]:
    return {provenance.FILE: torch.frombuffer(bytearray(origin.to_json().encode()), dtype=torch.uint8)}


@contextmanager
def _loggers(trainer: pl.Trainer, run: RunFolder, schedule: Schedule, dataset: Dataset) -> Iterator[None]:
    with ExitStack() as stack:
        if trainer.is_global_zero:
            with_wandb = schedule.settings.logger.name == "wandb"
            wandb = [stack.enter_context(wandb_logger(run.path, schedule))] if with_wandb else []
            trainer.loggers = [*wandb, CsvLogger(run.metrics, metric_names(dataset.benchmarks), schedule)]
        yield


def _log_misses(trainer: pl.Trainer, dataset: Dataset, analysis: ErrorAnalysis | None) -> None:
    """Only Tatoeba's, which are public. The user's own text stays on this machine."""
    if isinstance(trainer.logger, RunWandbLogger) and analysis and list(dataset.benchmarks)[-1:] == ["tatoeba"]:
        trainer.logger.log_table("misses", columns=list(MISS_COLUMNS), data=list(map(list, analysis.misses)))
