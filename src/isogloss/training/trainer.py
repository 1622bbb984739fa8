"""Lightning's Trainer, set up for one process or for those that torchrun or SLURM started."""

import logging
import os
import warnings
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import SLURMEnvironment
from pytorch_lightning.profilers import AdvancedProfiler, SimpleProfiler
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from isogloss.distributed import launched_rank
from isogloss.errors import UserError, first_line
from isogloss.training.settings import TrainSettings

_PASSED_ON = {"accelerator", "strategy", "devices", "num_nodes", "log_every_n_steps"}
_PASSED_ON |= {"deterministic", "benchmark", "detect_anomaly"}
_PROFILERS = {"simple": SimpleProfiler, "advanced": AdvancedProfiler}
_FIXED: dict[str, Any] = {
    # One endless epoch, which may be validated after any step. `Stopping` decides when, and calls the end.
    "max_epochs": 1,
    "val_check_interval": 1,
    "check_val_every_n_epoch": None,
    "num_sanity_val_steps": 0,
    # The run's own callbacks, loggers and data module do these jobs.
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "enable_autolog_hparams": False,
    "logger": False,
    "use_distributed_sampler": False,
}


def make_trainer(settings: TrainSettings, folder: Path) -> pl.Trainer:
    """Seed the run, and make a trainer with the user's callbacks. What they or a profiler write goes in `folder`."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", message=r".*(LeafSpec|but not used|srun. command is available).*")
    pl.seed_everything(settings.seed, verbose=False)
    processes = launched_rank().total
    machines = _machines(processes)
    options: dict[str, Any] = {"devices": processes // machines, "num_nodes": machines}
    options |= settings.trainer.model_dump(include=_PASSED_ON, exclude_none=True)
    if options["accelerator"] == "auto":
        options["accelerator"] = "cuda" if torch.cuda.is_available() else "cpu"
    if settings.trainer.profiler:
        options["profiler"] = _PROFILERS[settings.trainer.profiler](dirpath=folder, filename="profile")
    # A requeued job goes on through resume=, not through a checkpoint of Lightning's own.
    if SLURMEnvironment.detect() and "RANK" not in os.environ:
        options["plugins"] = [SLURMEnvironment(auto_requeue=False)]
    try:
        trainer = pl.Trainer(**options | _FIXED, default_root_dir=folder)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise UserError(f"Lightning refused the trainer.* settings: {first_line(error)}") from error
    if processes not in (1, trainer.world_size):
        raise UserError(f"{processes} processes were started, but trainer.devices asks otherwise; leave it out")
    parts = trainer.world_size * settings.trainer.accumulate_grad_batches
    if settings.batch_size < parts:
        raise UserError(f"batch_size={settings.batch_size} can't be split {parts} ways; make it at least {parts}")
    trainer.callbacks = [  # type: ignore[attr-defined]
        settings.build(config, pl.Callback, key=f"callbacks.{name}")
        for name, config in settings.callbacks.items()
        if config is not None
    ]
    return trainer


def _machines(processes: int) -> int:
    if processes == 1:
        return 1
    if "LOCAL_WORLD_SIZE" in os.environ:
        return processes // int(os.environ["LOCAL_WORLD_SIZE"])
    return int(os.environ.get("SLURM_NNODES", 1))


def tune_ddp(trainer: pl.Trainer, *, all_weights_used: bool) -> None:
    if isinstance(trainer.strategy, DDPStrategy):
        # Every process updates the buffers alike. Only an architecture that we don't know may leave weights unused.
        trainer.strategy._ddp_kwargs |= {"broadcast_buffers": False, "find_unused_parameters": not all_weights_used}


def count_from(trainer: pl.Trainer, step: int) -> None:
    """Have `global_step` and `log_every_n_steps` go on from `step`. Lightning reads it only from its own files."""
    loop = trainer.fit_loop.epoch_loop
    loop._batches_that_stepped = loop.manual_optimization.optim_step_progress.total.completed = step
