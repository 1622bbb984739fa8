"""A run's student, Lightning module and data, made anew or as a checkpoint left them."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pytorch_lightning as pl
import torch

from isogloss.corpora.options import as_typed
from isogloss.encoders.architectures import network_of
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.loading import load_model
from isogloss.encoders.network import Network
from isogloss.encoders.vocabulary import Vocabulary
from isogloss.errors import UserError
from isogloss.hardware import pick_dtype
from isogloss.training.bilstm import TOKENIZER, learn_tokenizer, new_bilstm
from isogloss.training.caches import Targets, open_tokens
from isogloss.training.clock import Clock
from isogloss.training.data import PairData
from isogloss.training.distillation import Distillation
from isogloss.training.keeping import is_multilingual, row_shares
from isogloss.training.lexicon import knows, with_lexicon
from isogloss.training.overview import check_english, show_data
from isogloss.training.plan import Plan
from isogloss.training.translation import Translation

logger = logging.getLogger(__name__)

type Saved = dict[str, Any]


@dataclass
class Assembly:
    module: Distillation | Translation
    data: PairData
    targets: Targets | None
    constants: dict[str, Any]  # for each checkpoint


class _Start(NamedTuple):
    student: Network
    added: dict[str, float]  # its new tokens
    keep: bool  # whether it is held to the languages that it knew
    unknown: list[str]  # the run's languages that it does not know


def assemble(plan: Plan, clock: Clock, device: torch.device, saved: Saved | None) -> Assembly:
    settings, store = plan.settings, plan.store
    pl.seed_everything(settings.seed, verbose=False)
    how: dict[str, Any] = {"device": device, "trust_remote_code": settings.trust_remote_code}
    teachers = [
        Encoder(load_model(name, key="teacher.name", **how), name=name, precision=settings.precision)
        for name in settings.teachers
    ]
    student = _student(plan, saved, how)
    show_data(store, student)
    if teachers:
        check_english(store, teachers[-1])
    # Only now: use clears a tokenizer's stored padding, and checkpoints hold the teacher's fingerprint without it.
    targets = Targets(store, *teachers) if teachers else None
    original: Encoder | None = None
    unknown: list[str] = []
    if saved:
        added, keep = saved["new_tokens"], saved.get("keep_known", False)
        if added:
            Vocabulary(student).extend(added)
    else:
        original = Encoder(student.model, name=settings.student_name, precision=settings.precision)
        student, added, keep, unknown = _new_start(original, plan)

    max_length = min(settings.max_length, student.model.max_seq_length)
    tokens, cut = open_tokens(store, student, max_length)
    if cut:
        logger.info(f"Cut {cut:,} sentences to {max_length} tokens.")
    dtype = pick_dtype(settings.precision, device)
    module = (
        Distillation(student, targets, clock, dtype) if targets else Translation(student, store, tokens, clock, dtype)
    )
    module.original = original
    if keep:
        module.keep_known(row_shares(store, tokens, student, unknown=unknown, new=len(added)))
        logger.info("The student knows other languages, and is trained so as to keep them.")
    source = f"from {' and '.join(settings.teachers)}" if targets else "by translating"
    logger.info(f"{settings.student_name} learns {source}, on {device.type} in {str(dtype).removeprefix('torch.')}.")
    data = PairData(
        store, tokens, module.goals, module.student, settings=settings, dtype=dtype, first_step=clock.state.step
    )
    identity = {"pairs": store.key, "teacher": targets.fingerprint if targets else None}
    return Assembly(module, data, targets, {"config": plan.config, "new_tokens": added, "keep_known": keep, **identity})


def _new_start(original: Encoder, plan: Plan) -> _Start:
    settings, store = plan.settings, plan.store
    keep = is_multilingual(original) if settings.keep_known == "auto" else bool(settings.keep_known)
    unknown = []
    if keep or settings.lexicon == "auto":
        unknown = [code for code in store.languages if not knows(original, store, code)]
    languages = {True: store.languages, False: [], "auto": unknown}[settings.lexicon]
    student, added = with_lexicon(original, store, languages, extend=settings.new_tokens, keep=keep)
    return _Start(student, added, keep, unknown)


def _student(plan: Plan, saved: Saved | None, how: dict[str, Any]) -> Network:
    settings = plan.settings
    if settings.student:
        model = load_model(settings.student, key="student.name", **how)
        model.default_prompt_name = None
    else:
        if saved and TOKENIZER in saved["files"]:
            tokenizer = saved["files"][TOKENIZER].numpy().tobytes()
        else:
            tokenizer = learn_tokenizer(plan.store, settings.bilstm.vocabulary)
        model = new_bilstm(tokenizer, settings.bilstm, max_length=settings.max_length, device=how["device"])
    if network := network_of(model):
        return network
    raise UserError(f"student.name={settings.student} is not a text transformer with pooling; choose one that is")


def restore(assembly: Assembly, saved: Saved, path: Path) -> None:
    if saved["pairs"] != assembly.constants["pairs"]:
        raise UserError(
            f"{path} was trained on other pairs, or with other test sets kept out; restore its data and "
            f"ISOGLOSS_DATA, or start a new run from it with student.name={path}"
        )
    if saved["teacher"] != assembly.constants["teacher"]:
        name = saved["config"]["teacher"]["name"]
        typed = as_typed(name) if isinstance(name, list) else name
        raise UserError(f"{path} learned from another teacher; give teacher.name={typed}")
    try:
        assembly.module.restore(saved)
    except RuntimeError as error:
        name = saved["config"]["student"]["name"] or "null"
        raise UserError(f"{path} is another student; give student.name={name}") from error
    logger.info(f"Going on from step {assembly.module.clock.state.step:,}.")
