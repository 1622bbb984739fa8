"""Lightning's Trainer, set up for one process or for those that torchrun or SLURM started."""

import inspect
import logging
import os
import warnings
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import SLURMEnvironment
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from isogloss.distributed import launched_rank
from isogloss.errors import UserError, first_line, suggestion
from isogloss.training.settings import Settings

# The run's own callbacks do these jobs.
_FIXED = {"enable_checkpointing": False, "use_distributed_sampler": False, "max_epochs": 1, "logger": False}
_QUIET = {"enable_progress_bar": False, "enable_model_summary": False}


def _machines(processes: int) -> int:
    if processes == 1:
        return 1
    if "LOCAL_WORLD_SIZE" in os.environ:
        return processes // int(os.environ["LOCAL_WORLD_SIZE"])
    return int(os.environ.get("SLURM_NNODES", 1))


def make_trainer(settings: Settings) -> pl.Trainer:
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", message=r".*(LeafSpec|but not used|srun. command is available).*")
    known = set(inspect.signature(pl.Trainer).parameters) - {*_FIXED, "callbacks", "plugins"}
    for key in settings.trainer.keys() - known:
        fix = suggestion(key, sorted({*known, "max_epochs"}))
        raise UserError(f"trainer.{key} is not a setting; {fix if fix.endswith('?') else 'see docs/configuration.md'}")

    processes = launched_rank().total
    machines = _machines(processes)
    options: dict[str, Any] = {"devices": processes // machines, "num_nodes": machines, **_QUIET}
    options |= {key: value for key, value in settings.trainer.items() if value is not None}
    if options["accelerator"] == "auto":
        options["accelerator"] = "cuda" if torch.cuda.is_available() else "cpu"
    # A requeued job goes on through resume=, not through a checkpoint of Lightning's own.
    under_slurm = SLURMEnvironment.detect() and "RANK" not in os.environ
    plugins: Any = [SLURMEnvironment(auto_requeue=False)] if under_slurm else []
    try:
        trainer = pl.Trainer(**options, **_FIXED, plugins=plugins)  # type: ignore[arg-type]
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise UserError(f"Lightning refused the trainer.* settings: {first_line(error)}") from error
    if processes not in (1, trainer.world_size):
        raise UserError(f"{processes} processes were started, but trainer.devices asks otherwise; leave it out")
    shares = trainer.world_size * trainer.accumulate_grad_batches
    if settings.batch_size < shares:
        raise UserError(f"batch_size={settings.batch_size} can't be split {shares} ways; make it at least {shares}")
    return trainer


def tune_ddp(trainer: pl.Trainer, *, all_weights_used: bool) -> None:
    if isinstance(trainer.strategy, DDPStrategy):
        # Every process updates the buffers alike. Only an architecture that we don't know may leave weights unused.
        trainer.strategy._ddp_kwargs |= {"broadcast_buffers": False, "find_unused_parameters": not all_weights_used}
