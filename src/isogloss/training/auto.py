"""What `student=auto` settles before the pairs are read. `initialize` then chooses the stages from the pairs."""

import logging
from typing import Any

import psutil

from isogloss.errors import UserError
from isogloss.nested import flatten
from isogloss.training.settings import PRETRAINED, TrainSettings
from isogloss.training.teachers.published import LABSE, MULTILINGUAL_MINILM

logger = logging.getLogger(__name__)

_LABSE_BYTES = 7e9  # of memory, with room for the system
_LABSE_SECONDS, _LABSE_SECONDS_IN_FLOAT32 = 120, 240  # the least in which it is loaded, validated twice and saved
_EPOCHS = 3  # after which the embeddings only learn the pairs by heart
_CANDIDATES = 1000
_CANDIDATES_A_SECOND = 6  # of the budget, over all languages; a quarter of that in float32


def unless_models_are_named(settings: TrainSettings) -> TrainSettings:
    """Naming a student or a teacher, and no `student=`, asks for the recipe of `student=minilm`."""
    student = settings.student
    names_a_model = student.name != "auto" or student.target != PRETRAINED or settings.teacher.name != "auto"
    names_a_model |= settings.objective == "translation"
    if not (student.automatic and names_a_model) or "student" in settings.given:
        return settings
    presets = (TrainSettings.from_keys(student=name, out=settings.out, run_id="0") for name in ("auto", "minilm"))
    now, auto, minilm = (flatten(each.stored()) for each in (settings, *presets))
    untouched = [key for key in auto if now.get(key) == auto[key] != minilm[key] and not settings.is_given(key)]
    return settings.updated({key: minilm[key] for key in untouched})


def choose_start(settings: TrainSettings) -> TrainSettings:
    """The model to start from, which is also its own teacher, and for how long to train its embeddings."""
    values: dict[str, Any] = {}
    name = settings.student.name
    if settings.student.automatic and name == "auto":
        name, why = _affordable_model(settings)
        logger.info(f"Starting from {name}, {why}.")
        values["student.name"] = name
    if settings.student.automatic and name and settings.teacher.candidates == [[LABSE]] != [[name]]:
        values["teacher.candidates"] = [name, LABSE]
    trainer = settings.trainer
    if settings.residual and settings.budget_seconds and not (trainer.max_steps or trainer.max_epochs):
        values["trainer.max_epochs"] = max(_EPOCHS, trainer.min_epochs or 0)
        if not (trainer.val_check_interval or trainer.check_val_every_n_epoch):
            values["trainer.check_val_every_n_epoch"] = _EPOCHS  # a validation costs as much as many steps
    if settings.residual and settings.objective == "translation":
        raise UserError("the n-gram residual needs a teacher, and objective=translation has none; give residual=false")
    if settings.monolingual and not settings.residual:
        raise UserError("monolingual= is only used with the n-gram residual; give student=auto, or leave it out")
    if not (settings.residual or settings.gradient_steps is True):
        raise UserError("only the n-gram residual can do without steps; give gradient_steps=true, or student=auto")
    return settings.updated(values)


def _affordable_model(settings: TrainSettings) -> tuple[str, str]:
    if (memory := psutil.virtual_memory().total) < _LABSE_BYTES:
        return MULTILINGUAL_MINILM, f"as LaBSE would not fit into {memory / 1e9:.0f} GB of memory"
    budget = settings.budget_seconds or _LABSE_SECONDS_IN_FLOAT32
    if budget < _LABSE_SECONDS_IN_FLOAT32:
        needed = _LABSE_SECONDS if _is_quick(settings) else _LABSE_SECONDS_IN_FLOAT32
        if budget < needed:
            return MULTILINGUAL_MINILM, f"as LaBSE, which gives a better model, needs minutes={needed // 60} here"
    return LABSE, "the best of the usual models for small languages, as there is time and memory for it"


def _is_quick(settings: TrainSettings) -> bool:
    from isogloss.hardware import has_native_bfloat16, pick_device

    device = pick_device("cpu" if settings.trainer.accelerator == "cpu" else "auto")
    return device.type == "cuda" or has_native_bfloat16(device)


def validation_candidates(settings: TrainSettings, languages: int) -> int:
    """How many sentences a validation pair is to be found among, as far as the budget allows."""
    if not settings.budget_seconds:
        return _CANDIDATES
    rate = _CANDIDATES_A_SECOND / (1 if _is_quick(settings) else 4)
    return min(_CANDIDATES, int(rate * settings.budget_seconds / languages))
