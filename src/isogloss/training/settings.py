"""A run's settings, checked before anything is loaded. conf/train.yaml holds the defaults."""

from dataclasses import dataclass
from typing import Any

from isogloss.corpora.options import as_list
from isogloss.errors import UserError, as_switch, check_choice, check_number
from isogloss.nested import flatten

# Lightning's names for precision, and ours. The encoder casts for itself, so Lightning always runs in float32.
_PRECISIONS = dict.fromkeys(["32", "32-true", "float32"], "float32")
_PRECISIONS |= dict.fromkeys(["bf16", "bf16-mixed", "bfloat16"], "bfloat16") | {"auto": "float"}

_INF = float("inf")
# key: (lowest, highest, whole number, may be null)
_NUMBERS = {
    "minutes": (0.001, _INF, False, True),
    "seed": (0, 2**32 - 1, True, False),
    "batch_size": (1, 65_536, True, False),
    "english_share": (0, 1, False, False),
    "source_balance": (0, 1, False, False),
    "max_length": (4, _INF, True, False),
    "held_out": (0, 100_000, True, False),
    "head_pairs": (0, 65_536, True, False),
    "checkpoint_minutes": (0, _INF, False, False),
    "loss.mse": (0, _INF, False, False),
    "loss.contrastive": (0, _INF, False, False),
    "loss.similarity": (0, _INF, False, False),
    "loss.temperature": (0.001, _INF, False, False),
    "loss.negatives": (1, 8192, True, False),
    "loss.same_above": (0, 0.999, False, False),
    "bilstm.vocabulary": (8, 1_000_000, True, False),
    "bilstm.embedding": (1, 4096, True, False),
    "bilstm.hidden": (1, 4096, True, False),
    "bilstm.layers": (1, 16, True, False),
    "decoder.embedding": (1, 4096, True, False),
    "decoder.language_embedding": (1, 4096, True, False),
    "decoder.hidden": (1, 8192, True, False),
    "decoder.dropout": (0, 0.9, False, False),
    "decoder.into_english": (0, 1, False, False),
    "optimizer.lr": (0, 1, False, False),
    "optimizer.layer_decay": (0, 1, False, False),
    "optimizer.embedding_lr": (0, 1, False, False),
    "optimizer.embedding_settling": (0, 1, False, False),
    "optimizer.anchor": (0, 1, False, False),
    "optimizer.weight_decay": (0, 1, False, False),
    "optimizer.warmup": (0, 0.99, False, False),
    "optimizer.warmup_steps": (1, _INF, True, True),
    "trainer.max_steps": (1, _INF, True, True),
    "trainer.max_epochs": (0.001, _INF, False, True),
    "trainer.gradient_clip_val": (0, _INF, False, True),
    "trainer.accumulate_grad_batches": (1, _INF, True, False),
    "trainer.log_every_n_steps": (1, _INF, True, False),
}
# key: its values beside true and false
_SWITCHES = {"trust_remote_code": [], "new_tokens": [], "like_lengths": [], "lexicon": ["auto"], "keep_known": ["auto"]}


@dataclass(frozen=True)
class LossSettings:
    mse: float
    contrastive: float
    similarity: float
    temperature: float
    negatives: int
    same_above: float


@dataclass(frozen=True)
class OptimizerSettings:
    lr: float
    layer_decay: float
    embedding_lr: float
    embedding_settling: float
    anchor: float
    weight_decay: float
    warmup: float
    warmup_steps: int | None


@dataclass(frozen=True)
class BiLstmSettings:
    vocabulary: int
    embedding: int
    hidden: int
    layers: int


@dataclass(frozen=True)
class DecoderSettings:
    embedding: int
    language_embedding: int
    hidden: int
    dropout: float
    into_english: float


@dataclass(frozen=True)
class Settings:
    student: str | None  # none for a new BiLSTM
    teachers: list[str]  # none when the student learns by translating
    bilstm: BiLstmSettings
    decoder: DecoderSettings
    minutes: float | None
    seed: int
    batch_size: int
    like_lengths: bool
    english_share: float
    source_balance: float
    max_length: int
    held_out: int
    head_pairs: int
    lexicon: bool | str
    new_tokens: bool
    keep_known: bool | str
    checkpoint_minutes: float
    trust_remote_code: bool
    loss: LossSettings
    optimizer: OptimizerSettings
    precision: str
    max_steps: int | None
    max_epochs: float | None
    logger: dict[str, Any]
    trainer: dict[str, Any]  # passed on to Lightning

    @property
    def student_name(self) -> str:
        return self.student or "a new BiLSTM"


def read_settings(config: dict[str, Any]) -> Settings:
    # -1 is how Lightning says "no limit".
    trainer = {k: None if v == -1 and k.startswith("max_") else v for k, v in config["trainer"].items()}
    flat = flatten(config | {"trainer": trainer})
    for key, (low, high, whole, nullable) in _NUMBERS.items():
        if not (nullable and flat.get(key) is None):
            check_number(key, flat.get(key), low=low, high=high, whole=whole)
    if not (flat["loss.mse"] or flat["loss.contrastive"] or flat["loss.similarity"]):
        raise UserError("loss.mse and loss.contrastive are both 0, so nothing would be learned; raise one of them")
    precision = str(trainer.pop("precision"))
    check_choice("trainer.precision", precision, _PRECISIONS)
    check_choice("trainer.strategy", trainer.pop("strategy", "auto"), ("auto", "ddp"))
    switches: dict[str, Any] = {key: as_switch(key, config[key], *others) for key, others in _SWITCHES.items()}
    check_choice("objective", config["objective"], ("distillation", "translation"))
    teacher = config["teacher"]["name"]
    if config["objective"] == "distillation" and not teacher:
        raise UserError("teacher.name=null leaves nothing to learn from; name a teacher, or use experiment=artetxe2019")
    if config["objective"] == "translation" and teacher:
        raise UserError(f"objective=translation has no use for teacher.name={teacher}; give teacher.name=null")
    plain = {key: config[key] for key in _NUMBERS if "." not in key}
    return Settings(
        student=config["student"]["name"],
        teachers=as_list(teacher or []),
        bilstm=BiLstmSettings(**config["bilstm"]),
        decoder=DecoderSettings(**config["decoder"]),
        loss=LossSettings(**config["loss"]),
        optimizer=OptimizerSettings(**config["optimizer"]),
        precision=_PRECISIONS[precision],
        max_steps=trainer.pop("max_steps"),
        max_epochs=trainer.pop("max_epochs"),
        logger=config["logger"],
        trainer=trainer,
        **plain,
        **switches,
    )
