"""The `trainer.*` keys. Each argument of Lightning's Trainer is either obeyed or refused."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from isogloss.errors import UserError
from isogloss.settings import Settings, Switch, not_a_setting

# Lightning's names for precision, and ours. The encoder casts for itself, so Lightning always runs in float32.
_PRECISIONS = dict.fromkeys(["32", "32-true", "float32"], "float32")
_PRECISIONS |= dict.fromkeys(["bf16", "bf16-mixed", "bfloat16"], "bfloat16") | {"auto": "float"}

_NO_EFFECT = "it would have no effect here, so leave it out"
REFUSED = {
    "logger": "give logger=wandb or logger=csv",
    "callbacks": "give callbacks.<name>._target_=",
    "plugins": "the launcher and trainer.precision choose them",
    "default_root_dir": "give out=",
    "enable_checkpointing": "a run always saves itself, as often as checkpoint_minutes= says",
    "enable_model_summary": "give callbacks.summary._target_=pytorch_lightning.callbacks.RichModelSummary",
    "limit_val_batches": "held_out= sets the size of the validation set",
    "num_sanity_val_steps": "the student is always scored before training",
    **dict.fromkeys(["fast_dev_run", "limit_train_batches", "overfit_batches"], "give trainer.max_steps="),
    **dict.fromkeys(["limit_test_batches", "limit_predict_batches", "reload_dataloaders_every_n_epochs"], _NO_EFFECT),
    **dict.fromkeys(["barebones", "inference_mode", "sync_batchnorm", "use_distributed_sampler"], _NO_EFFECT),
    **dict.fromkeys(["enable_autolog_hparams", "model_registry"], _NO_EFFECT),
}


def _duration(value: object) -> object:
    """Any of Lightning's forms, as its DD:HH:MM:SS.

    >>> _duration({"minutes": 90}), _duration("00:00:90:00")
    ('00:01:30:00', '00:01:30:00')
    """
    if value is None:
        return None
    if isinstance(value, str) and re.fullmatch(r"\d+(:\d+){3}", value.strip()):
        value = dict(zip(["days", "hours", "minutes", "seconds"], map(int, value.split(":")), strict=True))
    try:
        seconds = round((timedelta(**value) if isinstance(value, Mapping) else value).total_seconds())  # type: ignore[attr-defined]
    except (TypeError, AttributeError, OverflowError):
        seconds = 0
    if seconds < 1:
        raise ValueError("give a time as DD:HH:MM:SS, or minutes=")
    return f"{seconds // 86400:02}:{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _precision(value: object) -> object:
    if str(value) not in _PRECISIONS:
        raise ValueError(f"choose from {', '.join(_PRECISIONS)}")
    return str(value)


type Count = Annotated[int, Field(ge=1)]
type Limit[T] = Annotated[T | None, BeforeValidator(lambda value: None if value == -1 else value)]
"""-1 is how Lightning says "no limit"."""


class TrainerSettings(Settings):
    """A key that conf/trainer/ leaves out has Lightning's default."""

    # The run's schedule and training step obey these, as Lightning sees one endless epoch of whole steps.
    max_steps: Limit[Count]
    max_epochs: Limit[Annotated[float, Field(ge=0.001)]]
    max_time: Annotated[str | None, BeforeValidator(_duration)] = None
    min_steps: Annotated[int, Field(ge=0)] | None = None
    min_epochs: Annotated[float, Field(ge=0)] | None = None
    val_check_interval: Count | Annotated[float, Field(gt=0, le=1)] | None = None
    check_val_every_n_epoch: Count | None = None
    precision: Annotated[str, BeforeValidator(_precision)]
    accumulate_grad_batches: Count
    gradient_clip_val: Annotated[float, Field(ge=0)] | None
    gradient_clip_algorithm: Literal["norm", "value"] | None = None
    enable_progress_bar: Switch = True

    # These go to Lightning.
    accelerator: str
    strategy: Literal["auto", "ddp"] = "auto"
    devices: int | str | list[int] | None = None
    num_nodes: Count | None = None
    log_every_n_steps: Count
    deterministic: Switch | Literal["warn"] | None = None
    benchmark: Switch | None = None
    detect_anomaly: Switch = False
    profiler: Literal["simple", "advanced"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _only_keys_that_work(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key in REFUSED:
                raise UserError(f"trainer.{key} can't be set; {REFUSED[key]}")
            if key not in cls.model_fields:
                raise UserError(not_a_setting(f"trainer.{key}", [f"trainer.{name}" for name in cls.model_fields]))
        return values

    @property
    def max_seconds(self) -> int | None:
        if self.max_time is None:
            return None
        days, hours, minutes, seconds = map(int, self.max_time.split(":"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds

    @property
    def encoder_precision(self) -> str:
        return _PRECISIONS[self.precision]
