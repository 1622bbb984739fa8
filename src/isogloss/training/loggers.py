"""metrics.csv and Weights & Biases, which get the same numbers."""

import csv
import io
import logging
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.loggers import Logger, WandbLogger

from isogloss.errors import UserError, first_line
from isogloss.evaluation.analysis import MISS_COLUMNS
from isogloss.files import write_text
from isogloss.training.clock import Clock, State

log = logging.getLogger(__name__)

_COLUMNS = ("step", "epoch", "pairs_seen", "seconds", "loss", "lr")


def record(trainer: pl.Trainer, clock: Clock, metrics: Mapping[str, float]) -> dict[str, float]:
    """Send `metrics` to every logger, and return them as rounded."""
    rounded = {name: float(f"{value:.6g}") for name, value in metrics.items()}
    place = {"epoch": round(clock.epoch, 4), "pairs_seen": clock.pairs_seen, "seconds": round(clock.elapsed, 1)}
    if trainer.is_global_zero:
        for logger in trainer.loggers:
            logger.log_metrics({"step": clock.state.step} | place | rounded, step=clock.state.step)
    return rounded


class CsvLogger(Logger):
    """Appends each row as it comes. Rows that a stopped run wrote after its checkpoint are dropped on resuming."""

    name, version = "csv", ""

    def __init__(self, path: Path, scores: Sequence[str], state: State) -> None:
        super().__init__()
        self.path, self.columns = path, [*_COLUMNS, *scores]
        text = path.read_text(encoding="utf-8") if state.step and path.exists() else ""
        rows = csv.DictReader(text[: text.rfind("\n") + 1].splitlines())  # a kill may have left half a line
        kept = [row for row in rows if int(row["step"]) <= (state.step if row["loss"] else state.evaluated_step or 0)]
        write_text(path, self._lines([dict(zip(self.columns, self.columns, strict=True)), *kept]))

    def _lines(self, rows: Sequence[Mapping[str, Any]]) -> str:
        text = io.StringIO()
        csv.DictWriter(text, self.columns, lineterminator="\n").writerows(rows)
        return text.getvalue()

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        with self.path.open("a", encoding="utf-8", newline="") as file:
            file.write(self._lines([metrics]))

    def log_hyperparams(self, *arguments: Any, **options: Any) -> None:
        """config.yaml holds them."""


def start_wandb(folder: Path, options: Mapping[str, Any], *, run_id: str, config: dict[str, Any]) -> WandbLogger:
    """Online if the user has a key, else offline. It never prompts."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    mode: Any = os.environ.get("WANDB_MODE") or ("online" if _has_key() else "offline")
    if mode == "online" and not _has_key():
        raise UserError("WANDB_MODE=online needs a key; run `wandb login`, or unset WANDB_MODE to log offline")
    try:
        run = wandb.init(
            dir=folder,
            id=run_id,
            resume="allow" if mode == "online" else None,
            mode=mode,
            project=options["project"],
            entity=options["entity"],
            name=folder.name,
            config=config,
            settings=wandb.Settings(silent=True, console="off"),
        )
    except wandb.errors.Error as error:
        raise UserError(f"W&B did not start ({first_line(error)}); set WANDB_MODE=offline, or logger=csv") from error
    run.define_metric("*", step_metric="step")
    return WandbLogger(experiment=run)


def _has_key() -> bool:
    import wandb
    from requests.utils import get_netrc_auth

    settings = wandb.setup().settings
    in_environment = os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE")
    return bool(in_environment or settings.api_key or get_netrc_auth(settings.base_url))


def log_misses(trainer: pl.Trainer, misses: list[list[Any]]) -> None:
    for logger in trainer.loggers:
        if isinstance(logger, WandbLogger):
            logger.log_table("misses", columns=list(MISS_COLUMNS), data=misses)


def finish_wandb(logger: WandbLogger, folder: Path, *, failed: bool) -> None:
    run = logger.experiment
    address = None if run.offline or run.disabled else run.url
    run.finish(exit_code=int(failed))
    if address:
        log.info(f"W&B: {address}")
    elif parts := sorted((folder / "wandb").glob("offline-run-*")):
        log.info(f"W&B ran offline. To upload: wandb sync {shlex.join(map(str, parts))}")
