"""metrics.csv and Weights & Biases, which get the same numbers."""

import csv
import io
import logging
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger, WandbLogger

from isogloss.errors import UserError, first_line
from isogloss.files import write_text
from isogloss.training.schedule import Schedule
from isogloss.training.scoring import rounded

log = logging.getLogger(__name__)

_COLUMNS = ("step", "epoch", "pairs_seen", "seconds", "loss", "lr")


def _row(schedule: Schedule, metrics: Mapping[str, float]) -> dict[str, float]:
    """With the run's own step and epoch, as Lightning sees only one epoch."""
    state = schedule.state
    place = {"step": state.step, "epoch": round(schedule.epoch, 4), "pairs_seen": schedule.pairs_seen}
    return (
        {name: rounded(value) for name, value in metrics.items()} | place | {"seconds": round(state.total_seconds, 1)}
    )


class CsvLogger(Logger):
    """Appends each row as it comes. Rows that a stopped run wrote after its checkpoint are dropped on resuming."""

    name, version = "csv", ""

    def __init__(self, path: Path, scores: Sequence[str], schedule: Schedule) -> None:
        super().__init__()
        self.path, self.schedule, self.columns, state = path, schedule, [*_COLUMNS, *scores], schedule.state
        rows = self._rows() if state.evaluated_step is not None and path.exists() else []
        self._rewrite(
            [row for row in rows if int(row["step"]) <= (state.step if row["loss"] else state.evaluated_step or 0)]
        )

    def _rows(self) -> list[dict[str, Any]]:
        text = self.path.read_text(encoding="utf-8")
        return list(csv.DictReader(text[: text.rfind("\n") + 1].splitlines()))  # a kill may have left half a line

    def _rewrite(self, rows: Sequence[Mapping[str, Any]]) -> None:
        self.columns = list(dict.fromkeys([*self.columns, *(name for row in rows for name in row)]))
        write_text(self.path, self._lines([dict(zip(self.columns, self.columns, strict=True)), *rows]))

    def _lines(self, rows: Sequence[Mapping[str, Any]]) -> str:
        text = io.StringIO()
        csv.DictWriter(text, self.columns, lineterminator="\n").writerows(rows)
        return text.getvalue()

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        row = _row(self.schedule, metrics)
        if row.keys() <= set(self.columns):
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(self._lines([row]))
        else:  # a callback has logged something new
            self._rewrite([*self._rows(), row])

    def log_hyperparams(self, *arguments: Any, **options: Any) -> None:
        """config.yaml holds them."""


class RunWandbLogger(WandbLogger):
    def __init__(self, experiment: Any, schedule: Schedule) -> None:
        super().__init__(experiment=experiment)
        self.schedule = schedule

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        numbers = {name: value for name, value in metrics.items() if isinstance(value, int | float)}
        super().log_metrics({**metrics, **_row(self.schedule, numbers)}, self.schedule.state.step)


@contextmanager
def wandb_logger(folder: Path, schedule: Schedule) -> Iterator[RunWandbLogger]:
    """Online if the user has a key, else offline. It never prompts."""
    # By default W&B stages tables under the home folder, which may be read-only.
    ours = {"WANDB_DATA_DIR": str(folder.absolute() / "wandb"), "WANDB_CACHE_DIR": str(folder.absolute() / "wandb")}
    with _environment_defaults(ours | {"WANDB_ERROR_REPORTING": "false"}):
        run, failed = _start_wandb(folder, schedule), True
        try:
            yield RunWandbLogger(run, schedule)
            failed = bool(schedule.stop_signal)
        finally:
            address = None if run.offline or run.disabled else run.url
            run.finish(exit_code=int(failed))
            if address:
                log.info(f"W&B: {address}")
            elif parts := sorted((folder / "wandb").glob("offline-run-*")):
                log.info(f"W&B ran offline. To upload: wandb sync {shlex.join(map(str, parts))}")


@contextmanager
def _environment_defaults(values: Mapping[str, str]) -> Iterator[None]:
    added = {name: value for name, value in values.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def _start_wandb(folder: Path, schedule: Schedule) -> Any:
    import wandb

    settings = schedule.settings
    mode: Any = os.environ.get("WANDB_MODE") or ("online" if _has_key() else "offline")
    if mode == "online" and not _has_key():
        raise UserError("WANDB_MODE=online needs a key; run `wandb login`, or unset WANDB_MODE to log offline")
    try:
        run = wandb.init(
            dir=folder,
            id=settings.run_id,
            resume="allow",  # offline too: each part records it, and so is added to the others when synced
            mode=mode,
            project=settings.logger.project,
            entity=settings.logger.entity,
            name=folder.name,
            config=settings.stored(),
            settings=wandb.Settings(silent=True, console="off", save_code=False),
        )
    except wandb.errors.Error as error:
        raise UserError(f"W&B did not start ({first_line(error)}); set WANDB_MODE=offline, or logger=csv") from error
    run.define_metric("*", step_metric="step")
    return run


def _has_key() -> bool:
    import wandb
    from requests.utils import get_netrc_auth

    settings = wandb.setup().settings
    in_environment = os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE")
    return bool(in_environment or settings.api_key or get_netrc_auth(settings.base_url))
