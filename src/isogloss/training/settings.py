"""The keys of `isogloss.train`. conf/train.yaml holds the defaults, and docs/configuration.md describes them."""

import os
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from isogloss.config import CONF, compose, instantiate, targets_in
from isogloss.corpora.options import Languages, ReadKeys, as_list, as_typed
from isogloss.errors import UserError
from isogloss.nested import merged
from isogloss.settings import AutoSwitch, JobSettings, Proportion, Settings, Several, Switch, Text, not_a_setting
from isogloss.training.trainer_settings import TrainerSettings

PRETRAINED = "isogloss.training.students.pretrained.Pretrained"
BILSTM = "isogloss.training.students.bilstm.BiLstm"
_DISTILLATION_LOSS = "isogloss.training.objectives.loss.DistillationLoss"

type Weight = Annotated[float, Field(ge=0)]
type Width = Annotated[int, Field(ge=1, le=4096)]
type Component = Any
"""A dict with a `_target_` and its arguments, or an object that a caller has built."""


class StudentSettings(Settings):
    """Any other key is an argument of the user's own `_target_`."""

    model_config = ConfigDict(extra="allow")

    target: str = Field(alias="_target_")
    name: Text | None = None
    prompt: str | None = None
    automatic: Switch = False

    @model_validator(mode="after")
    def _no_stray_keys(self) -> Self:
        if self.target in (PRETRAINED, BILSTM) and self.model_extra:
            raise UserError(not_a_setting(f"student.{min(self.model_extra)}", ["student.name", "student.prompt"]))
        return self

    @property
    def component(self) -> dict[str, Any]:
        """Under any of our presets, a name loads that model and null makes a BiLSTM."""
        ours = PRETRAINED if self.name else BILSTM
        target = ours if self.target in (PRETRAINED, BILSTM) else self.target
        return {"_target_": target, "name": self.name, **(self.model_extra or {})}

    @property
    def label(self) -> str:
        target = self.component["_target_"]
        return self.name or ("a new BiLSTM" if target == BILSTM else target)


class TeacherSettings(Settings):
    name: Text | list[Text] | None
    candidates: list[Several[Text]]
    prompt: str | None

    @property
    def names(self) -> list[str]:
        """The models whose vectors are joined. There are none until `auto` has been settled."""
        return [] if self.name == "auto" else as_list(self.name)


class DataSettings(Settings):
    source: Literal["auto", "starter", "opus", "hub"]
    path: Text | list[Text] | None
    max_pairs: Annotated[int, Field(ge=1)] | None
    corpora: Several[Text] | None
    dataset: Text | list[Text] | None


class LossSettings(Settings):
    target: str = Field(alias="_target_")
    mse: Weight
    contrastive: Weight
    similarity: Weight
    temperature: float = Field(ge=0.001)
    negatives: int = Field(ge=1, le=8192)
    same_above: float = Field(ge=0, le=0.999)

    @model_validator(mode="after")
    def _has_a_term(self) -> Self:
        if not (self.mse or self.contrastive or self.similarity):
            raise UserError("loss.mse and loss.contrastive are both 0, so nothing would be learned; raise one of them")
        return self


class OptimizerSettings(Settings):
    lr: Proportion
    layer_decay: Proportion
    embedding_lr: Proportion
    embedding_settling: Proportion
    anchor: Proportion
    weight_decay: Proportion
    warmup: float = Field(ge=0, le=0.99)
    warmup_steps: Annotated[int, Field(ge=1)] | None


class BiLstmSettings(Settings):
    vocabulary: int = Field(ge=8, le=1_000_000)
    embedding: Width
    hidden: Width
    layers: int = Field(ge=1, le=16)


class DecoderSettings(Settings):
    embedding: Width
    language_embedding: Width
    hidden: int = Field(ge=1, le=8192)
    dropout: float = Field(ge=0, le=0.9)
    into_english: Proportion


class LoggerSettings(Settings):
    name: Literal["wandb", "csv"]
    project: Text
    entity: Text | None


def _whose_loss(loss: object) -> str:
    is_ours = isinstance(loss, Mapping) and loss.get("_target_") == _DISTILLATION_LOSS
    return "<ours>" if is_ours or isinstance(loss, LossSettings) else "<theirs>"


def _by_name(callbacks: object) -> object:
    if isinstance(callbacks, list | tuple):
        return {str(number): callback for number, callback in enumerate(callbacks)}
    return callbacks or {}


class TrainSettings(JobSettings, ReadKeys):
    config_name = "train"

    student: StudentSettings
    teacher: TeacherSettings
    objective: Literal["distillation", "translation"]
    pivot: Text
    data: DataSettings
    use_splits: Switch
    test_languages: Languages
    pairs: Text | None
    monolingual: Text | list[Text] | None

    minutes: Annotated[float, Field(ge=0.001)] | None
    cpu_minutes: Annotated[float, Field(ge=0.001)] | None
    patience: Annotated[int, Field(ge=1)] | Literal["auto"] | None
    seed: int = Field(ge=0, lt=2**32)
    out: Text
    resume: Text | None
    checkpoint_minutes: Weight
    trust_remote_code: Switch

    batch_size: int = Field(ge=1, le=65_536)
    like_lengths: Switch
    english_share: Proportion
    source_balance: Proportion
    max_length: int = Field(ge=4)
    held_out: int = Field(ge=0, le=100_000)
    held_out_by: Literal["article", "hash"]
    drop_misaligned: Switch
    head: AutoSwitch
    head_pairs: int = Field(ge=0, le=65_536)
    lexicon: AutoSwitch
    new_tokens: Switch
    keep_known: AutoSwitch
    residual: Switch
    gradient_steps: AutoSwitch

    loss: Annotated[
        Annotated[LossSettings, Tag("<ours>")] | Annotated[Component, Tag("<theirs>")], Discriminator(_whose_loss)
    ]
    bilstm: BiLstmSettings
    decoder: DecoderSettings
    optimizer: OptimizerSettings
    logger: LoggerSettings
    trainer: TrainerSettings
    callbacks: Annotated[dict[str, Component], BeforeValidator(_by_name)]

    run_id: str = Field(default_factory=lambda: os.urandom(4).hex(), pattern=r"^\w+$")
    started: float = Field(default_factory=time.monotonic, exclude=True, repr=False)
    """When `minutes` began to count."""

    @model_validator(mode="after")
    def _teacher_suits_objective(self) -> Self:
        teacher = self.teacher
        if self.objective == "distillation" and not (teacher.candidates if teacher.name == "auto" else teacher.names):
            raise UserError(
                "teacher.name=null leaves nothing to learn from; name a teacher, or use experiment=artetxe2019"
            )
        if self.objective == "translation" and teacher.names:
            raise UserError(
                f"objective=translation has no use for teacher.name={typed(teacher.name)}; give teacher.name=null"
            )
        return self

    @classmethod
    def from_keys(cls, **keys: Any) -> Self:
        """`data` may also be a path or a list of paths, and `student` and `teacher` a model's name."""
        for group, key in {"data": "path", "student": "name", "teacher": "name"}.items():
            value = keys.get(group)
            is_preset = isinstance(value, str) and value in {path.stem for path in (CONF / group).glob("*.yaml")}
            if isinstance(value, str | os.PathLike | list | tuple) and not is_preset:
                keys[group] = {key: list(value) if isinstance(value, tuple) else value}
        return super().from_keys(**keys)

    @classmethod
    def from_config(cls, config: Mapping[str, Any], given: Collection[str] = ()) -> Self:
        return super().from_config({**config, "loss": _own_arguments(config["loss"], given)}, given)

    def values(self) -> dict[str, Any]:
        """Nested dicts by the keys' own names, with the objects that a caller has built left as they are."""
        built = {"callbacks": dict(self.callbacks), "formats": dict(self.formats)}
        built |= {} if isinstance(self.loss, LossSettings) else {"loss": self.loss}
        return self.model_dump(by_alias=True, exclude=set(built)) | built

    def stored(self) -> dict[str, Any]:
        """What config.yaml and checkpoints hold."""
        return plain(self.values())

    def updated(self, values: Mapping[str, Any]) -> Self:
        """A copy with `values` set by their full names."""
        return self.checked(merged(self.values(), values) | {"given": self.given, "started": self.started})

    def is_given(self, key: str) -> bool:
        """Whether the user set `key`, or chose the group that it is in."""
        return any(key == name or key.startswith(f"{name}.") for name in self.given)

    def build[T](self, config: Component, kind: type[T], *, key: str) -> T:
        """A component of these settings. `resuming` has refused any `_target_` that the user did not give."""
        return instantiate(config, kind, key=key, trusted=targets_in(config))

    @property
    def budget_seconds(self) -> float | None:
        limits = self.minutes and 60 * self.minutes, self.trainer.max_seconds
        return min(filter(None, limits), default=None)

    @property
    def encoding_precision(self) -> str:
        """Of the teacher and of validation. The residual's recipe is mostly encoding, and takes int8 where it can."""
        precision = self.trainer.encoder_precision
        return "auto" if self.residual and precision == "float" else precision

    @property
    def has_limit(self) -> bool:
        return bool(self.budget_seconds or self.trainer.max_steps or self.trainer.max_epochs)


def _own_arguments(loss: Component, given: Collection[str]) -> Component:
    """`loss._target_=` on top of one of our presets leaves out those of its keys that nobody set."""
    if _whose_loss(loss) == "<ours>" or not (isinstance(loss, Mapping) and "same_above" in loss):
        return loss
    defaults = compose("train")["loss"]
    return {key: value for key, value in loss.items() if f"loss.{key}" in given or (key, value) not in defaults.items()}


def plain(value: Any) -> Any:
    """In the types that YAML has. An object is known by its class."""
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, str | int | float | None | Path):
        return str(value) if isinstance(value, Path) else value
    return {"_target_": f"{type(value).__module__}.{type(value).__qualname__}"}


def typed(value: object) -> str:
    """As on a command line."""
    return as_typed(value) if isinstance(value, list) else "null" if value is None else str(value)
