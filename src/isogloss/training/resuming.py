"""What `resume=` means: the stopped run's settings, its folder and its checkpoint."""

from pathlib import Path
from typing import Any, NamedTuple

from isogloss import migration
from isogloss.config import compose, shipped_targets
from isogloss.errors import UserError
from isogloss.nested import flatten, merged
from isogloss.training.checkpoint import Checkpoint
from isogloss.training.run_folder import RunFolder
from isogloss.training.settings import TrainSettings, plain, typed

# Where and on what the run goes on may change. What it computes may not.
_FREE = ["logger", "callbacks", "data", "formats", "pairs", "monolingual", "student.name", "teacher.name"]
_FREE += ["checkpoint_minutes", "trust_remote_code"]
_FREE += [f"trainer.{key}" for key in ("accelerator", "devices", "num_nodes", "strategy", "precision", "profiler")]
_FREE += [f"trainer.{key}" for key in ("accumulate_grad_batches", "log_every_n_steps", "enable_progress_bar")]
# A run may be someone else's, so these count only where the user gives them again.
_NOT_INHERITED = {"trust_remote_code": False, "trainer.profiler": None}


class Start(NamedTuple):
    settings: TrainSettings
    checkpoint: Checkpoint | None = None  # a run that was stopped early has none
    in_place: bool = False  # whether it goes on in its own folder


def resume(settings: TrainSettings, source: str) -> Start:
    path = Path(source).expanduser().absolute()
    if path.is_file():
        run, checkpoint = RunFolder(path.parent.parent), Checkpoint.open(path)
        stored = checkpoint.config
    else:
        run, checkpoint = RunFolder(path), None
        stored, path = run.read_config(), run.last
    out = Path(settings.out) if settings.is_given("out") else run.path
    in_place = out.resolve() == run.path.resolve()
    if in_place and path != run.last:
        raise UserError(f"{source} is not a run's last checkpoint; add out= to go on from it in a new folder")
    stored = merged(migration.config(stored, compose("train")), _NOT_INHERITED)
    if in_place and run.summary.exists():
        return Start(settings.updated({"out": str(out)}), None, in_place)

    values = merged(stored, _changes(settings, stored)) | {"out": str(out), "resume": source}
    _refuse_stored_code(values, settings, source)
    settings = TrainSettings.checked(values | {"given": settings.given, "started": settings.started})
    return Start(settings, checkpoint or (Checkpoint.open(path) if path.exists() else None), in_place)


def _changes(settings: TrainSettings, stored: dict[str, Any]) -> dict[str, Any]:
    """What the user gave beside `resume=`."""
    changes: dict[str, Any] = {"callbacks": {}} if "callbacks" in settings.given else {}
    for key, value in flatten(settings.values()).items():
        is_left_to_the_run = key in ("out", "resume") or (key in ("pivot", "teacher.name") and value == "auto")
        if is_left_to_the_run or not settings.is_given(key):
            continue
        before: Any = stored
        for name in key.split("."):
            before = before.get(name) if isinstance(before, dict) else None
        if plain(value) != before and not any(f"{key}.".startswith(f"{free}.") for free in _FREE):
            raise UserError(
                f"{key}={typed(value)} differs from the run's {typed(before)}; leave it out, or start a new run"
            )
        changes[key] = value
    return changes


def _refuse_stored_code(values: Any, settings: TrainSettings, source: str, key: str = "") -> None:
    """Any `_target_` but ours has to be given again."""
    if isinstance(values, list):
        values = dict(enumerate(values))
    for name, value in values.items() if isinstance(values, dict) else ():
        full = f"{key}{name}"
        if name == "_target_" and str(value) not in shipped_targets():
            given = flatten(settings.values())
            in_given_list = settings.is_given(full) and any(full.startswith(f"{each}.") for each in given)
            if given.get(full) != value and not in_given_list:
                raise UserError(
                    f"{source} runs {value}, which is no part of isogloss; if you trust it, add {full}={value}"
                )
        _refuse_stored_code(value, settings, source, f"{full}.")
