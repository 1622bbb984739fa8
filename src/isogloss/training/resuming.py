"""What `resume=` means: the stopped run's settings, its folder and its checkpoint."""

from collections.abc import Collection
from copy import deepcopy
from pathlib import Path
from typing import Any

from isogloss.errors import UserError
from isogloss.nested import flatten
from isogloss.training.run_folder import RunFolder

# Where and on what the run goes on may change. What it computes may not.
_FREE = ["logger", "data", "pairs", "student.name", "teacher.name", "checkpoint_minutes", "trust_remote_code"]
_FREE += [f"trainer.{key}" for key in ("accelerator", "devices", "num_nodes", "strategy", "precision")]
_FREE += ["trainer.accumulate_grad_batches", "trainer.log_every_n_steps"]

# Settings that a stored run may lack, with the values that leave it as it began.
_UNSTORED = {"objective": "distillation", "like_lengths": False, "keep_known": False}
_UNSTORED_IN = {"loss": {"similarity": 0.0}, "optimizer": {"layer_decay": 1.0}}


def _completed(saved: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    """Any other setting that the run lacks has no effect beside those."""
    groups = {group: current[group] | unstored | saved[group] for group, unstored in _UNSTORED_IN.items()}
    return current | _UNSTORED | saved | groups


def _under(key: str, groups: Collection[str]) -> bool:
    return any(key == group or key.startswith(f"{group}.") for group in groups)


def resumed(config: dict[str, Any], overridden: Collection[str]) -> tuple[dict[str, Any], Path | None, bool]:
    """The settings to go on with, the checkpoint if the run wrote one, and whether it stays in its own folder."""
    path = Path(config["resume"]).expanduser().absolute()
    if path.is_file():
        from isogloss.encoders.checkpoint import read_checkpoint

        run, saved = RunFolder(path.parent.parent), read_checkpoint(path)["config"]
    else:
        run = RunFolder(path)
        saved, path = run.read_config(), run.last
    out = Path(config["out"]) if "out" in overridden else run.path
    in_place = out.resolve() == run.path.resolve()
    if in_place and path != run.last:
        raise UserError(f"{config['resume']} is not a run's last checkpoint; add out= to go on from it in a new folder")

    saved = _completed(saved, config)
    merged, before = deepcopy(saved), flatten(saved)
    for key, value in flatten(config).items():
        if key in ("out", "resume") or not _under(key, overridden) or value == before.get(key):
            continue
        if not _under(key, _FREE):
            raise UserError(f"{key}={value} differs from the run's {before.get(key)}; leave it out, or start a new run")
        group, _, name = key.rpartition(".")
        (merged[group] if group else merged)[name] = value
    return merged | {"out": str(out), "resume": config["resume"]}, path if path.exists() else None, in_place
