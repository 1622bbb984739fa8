"""One run, from loading the models to the finished folder."""

import json
import logging
import shlex
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch

from isogloss.encoders import provenance
from isogloss.encoders.checkpoint import model_files, read_checkpoint
from isogloss.hardware import release_memory
from isogloss.training.assembly import assemble, restore
from isogloss.training.callbacks import HELD_OUT, Checkpoints, Tatoeba, metric_names
from isogloss.training.clock import Clock, State
from isogloss.training.lightning import make_trainer, tune_ddp
from isogloss.training.loggers import CsvLogger, finish_wandb, log_misses, start_wandb
from isogloss.training.module import Lesson
from isogloss.training.pace import Pace
from isogloss.training.plan import Plan
from isogloss.training.results import write_results
from isogloss.training.run_folder import RunFolder

logger = logging.getLogger(__name__)


def fit(plan: Plan, run: RunFolder, *, checkpoint: Path | None, started: float) -> None:
    """Train, or go on from `checkpoint`. A signal ends in SystemExit, once the run is saved."""
    trainer = make_trainer(plan.settings)
    saved = read_checkpoint(checkpoint) if checkpoint else None
    clock = Clock(
        plan.settings, State(**saved["state"]) if saved else State(), epoch_pairs=plan.store.size, started=started
    )
    assembly = assemble(plan, clock, trainer.strategy.root_device, saved)
    module = assembly.module
    if saved and checkpoint:
        restore(assembly, saved, checkpoint)
        del saved
    tune_ddp(trainer, all_weights_used=module.student.packs)
    pace = Pace(clock, assembly.targets)
    trainer.callbacks.append(pace)  # type: ignore[attr-defined]

    origin = _origin(plan)
    with ExitStack() as closing:
        if trainer.is_global_zero:
            run.write_config(plan.config)  # what a resumed run changed, now that it has been accepted
            _secure_best(run, clock.state, checkpoint)
            benchmarks = {HELD_OUT: plan.store.held_out} | plan.test_sets if plan.store.held_out else plan.test_sets
            checkpoints = Checkpoints(run, clock, pace, files=_files(module, origin, clock), **assembly.constants)
            trainer.callbacks += [Tatoeba(benchmarks, clock, pace), checkpoints]  # type: ignore[attr-defined]
            _start_loggers(trainer, plan, run, clock, metric_names(benchmarks), closing)
        trainer.fit(module, datamodule=assembly.data)
        if trainer.is_global_zero and not clock.stop_signal:
            module.to("meta")  # the best model is read back from its checkpoint, and needs the room
            trainer.optimizers[0].state.clear()
            release_memory()
            misses = write_results(run, clock, origin, benchmarks)
            if "tatoeba" in plan.test_sets:  # public sentences; the user's own text stays on this machine
                log_misses(trainer, misses)
    trainer.strategy.barrier()  # a launcher that saw one process leave would kill the one that is saving
    if clock.stop_signal:
        logger.info(f"Saved step {clock.state.step:,}. To go on: isogloss-train {shlex.quote(f'resume={run.path}')}")
        raise SystemExit(128 + clock.stop_signal)
    if clock.budget and clock.state.step == 1:
        logger.warning(
            f"minutes={plan.settings.minutes} left time for one step only, after loading and evaluating; give more"
        )
    logger.info(f"The model is in {run.model}, and a report in {run.report}")
    logger.info(plan.data_line("Trained"))


def _secure_best(run: RunFolder, state: State, checkpoint: Path | None) -> None:
    """A kill can come between writing last.ckpt and best.ckpt, and a new folder has no best.ckpt."""
    if checkpoint and state.best.get("step") == state.step:
        run.keep_as_best(checkpoint)
    elif checkpoint and not run.best.exists():
        state.best = {}
        if state.evaluated_step == state.step:
            state.evaluated_step -= 1


def _origin(plan: Plan) -> dict[str, Any]:
    names = {"student": plan.settings.student_name, "teacher": plan.config["teacher"]["name"]}
    return {"format": 1, **names, "languages": plan.store.languages, "data": plan.data.description}


def _files(module: Lesson, origin: dict[str, Any], clock: Clock) -> dict[str, torch.Tensor]:
    """The model's small files. Getting them writes the weights once, which tells how long saving takes."""
    began = time.monotonic()
    files = model_files(module.student.model)
    clock.state.saving_seconds = clock.state.saving_seconds or 2 * (time.monotonic() - began)
    return files | {provenance.FILE: torch.frombuffer(bytearray(json.dumps(origin).encode()), dtype=torch.uint8)}


def _start_loggers(
    trainer: pl.Trainer, plan: Plan, run: RunFolder, clock: Clock, scores: list[str], closing: ExitStack
) -> None:
    loggers: list[Any] = []
    if plan.settings.logger["name"] == "wandb":
        wandb = start_wandb(run.path, plan.settings.logger, run_id=plan.config["run_id"], config=plan.config)
        closing.push(lambda kind, *_: finish_wandb(wandb, run.path, failed=bool(kind or clock.stop_signal)))
        loggers.append(wandb)
    trainer.loggers = [CsvLogger(run.metrics, scores, clock.state), *loggers]
