"""From the settings to a student that is ready for its first step, or for a checkpoint's weights."""

import logging
from copy import deepcopy
from dataclasses import dataclass

import torch
from sentence_transformers.sentence_transformer.modules import Normalize

from isogloss.corpora.languages import language_name
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.loading import set_prompt
from isogloss.encoders.network import Network
from isogloss.encoders.provenance import Provenance
from isogloss.encoders.residual import ResidualEncoder, split_residual, with_residual
from isogloss.encoders.tokens import Tokens
from isogloss.encoders.vocabulary import Vocabulary
from isogloss.errors import UserError
from isogloss.evaluation.analysis import ErrorAnalysis
from isogloss.training.checkpoint import Checkpoint
from isogloss.training.continuing import earlier_run
from isogloss.training.data.dataset import Dataset
from isogloss.training.data.store import PairStore
from isogloss.training.data.tokens import open_tokens
from isogloss.training.initialization.forgetting import is_multilingual, row_shares
from isogloss.training.initialization.head import assembled, fit_head, new_head, split_head
from isogloss.training.initialization.lexicon import KNOWN, matched_share, with_lexicon
from isogloss.training.residual.fitting import ResidualFit
from isogloss.training.residual.stage import start_residual
from isogloss.training.schedule import Scores
from isogloss.training.scoring import score_among_distractors
from isogloss.training.settings import TrainSettings
from isogloss.training.students.base import BuildContext, Student
from isogloss.training.teachers.teacher import Teacher

logger = logging.getLogger(__name__)


@dataclass
class InitializedStudent:
    network: Network
    tokens: Tokens  # of the store's sentences
    new_tokens: dict[str, float]  # with their log probabilities
    lexicon: list[str] | None  # the languages that this run or an earlier one gave a lexicon
    keep_known: bool  # whether it is guarded against forgetting
    row_shares: torch.Tensor | None  # of the embeddings' learning rate
    untrained: Encoder | None  # the student as it came, for the score before training
    before: tuple[Scores, ErrorAnalysis] | None  # that score, where it has been taken already
    residual: ResidualFit | None  # in the first process alone
    takes_steps: bool

    def take_untrained(self) -> Encoder | None:
        """Once, so that its memory is free as soon as the taker has done with it."""
        untrained, self.untrained = self.untrained, None
        return untrained


def build_student(
    settings: TrainSettings, store: PairStore, device: torch.device, checkpoint: Checkpoint | None = None
) -> Encoder:
    """The student as it came."""
    student = settings.build(settings.student.component, Student, key="student")  # type: ignore[type-abstract]
    model = student.build(BuildContext(settings, store, device, checkpoint.tokenizer if checkpoint else None))
    set_prompt(model, settings.student.prompt)
    plain, residual = split_residual(model)
    encoder = Encoder(plain, name=settings.student.label, precision=settings.encoding_precision)
    if encoder.network:
        return with_residual(encoder, residual)
    raise UserError(f"the student {settings.student.label} is not a text transformer with pooling; choose one that is")


def initialize(
    untrained: Encoder,
    teacher: Teacher | None,
    dataset: Dataset,
    settings: TrainSettings,
    checkpoint: Checkpoint | None,
) -> InitializedStudent:
    """A lexicon, a head into the teacher's space, the guards against forgetting, and the n-gram residual."""
    plain = untrained.plain if isinstance(untrained, ResidualEncoder) else untrained
    assert plain.network
    network, store, earlier = plain.network, dataset.store, earlier_run(settings)
    unknown: list[str] = []
    if checkpoint:
        new_tokens, lexicon, keep = checkpoint.new_tokens, checkpoint.lexicon, checkpoint.keep_known
    else:
        keep = is_multilingual(untrained) if settings.keep_known == "auto" else settings.keep_known
        # A model matches the pairs that it was trained on, but still lacks most words of such a language.
        taught = [] if not earlier else earlier.languages if earlier.lexicon is None else earlier.lexicon
        if keep or settings.lexicon == "auto":
            unknown = _unknown_languages(untrained, store, taught, settings)
        languages = {True: store.languages, False: [], "auto": unknown}[settings.lexicon]
        lexicon = list(dict.fromkeys([*taught, *languages]))
    takes_steps = _takes_steps(settings, set(lexicon or ()) & set(store.languages))

    # What needs the model as it came is done first, so that its embeddings can leave memory as they are copied.
    residual = None
    if teacher and settings.residual:
        store, residual = start_residual(
            untrained, teacher, dataset, settings, unaccented=lexicon or (), takes_steps=takes_steps
        )
    before = None
    if residual and not checkpoint:
        before = score_among_distractors(untrained, dataset.benchmarks, residual, is_untrained=True)
    if checkpoint:
        Vocabulary(network).extend(new_tokens)
    else:
        network, new_tokens = with_lexicon(plain, store, languages, extend=settings.new_tokens, keep=keep)
        is_its_own_teacher = teacher and untrained in teacher.encoders
        if takes_steps and is_its_own_teacher and network.table.weight is plain.network.table.weight:
            network = type(network)(deepcopy(network.model))  # the teacher stays as it is

    max_length = min(settings.max_length, network.model.max_seq_length)
    tokens, cut = open_tokens(store, network, max_length)
    if cut and takes_steps:
        logger.info(f"Cut {cut:,} sentences to {max_length} tokens.")
    network = _with_head(network, teacher, earlier, settings, fit=not checkpoint, freeze=keep)
    shares = row_shares(store, tokens, network, unknown=unknown, new=len(new_tokens)) if keep else None
    if keep and takes_steps:
        logger.info("The student knows other languages, and is trained so as to keep them.")
    first = None if checkpoint else untrained
    return InitializedStudent(network, tokens, new_tokens, lexicon, keep, shares, first, before, residual, takes_steps)


def _unknown_languages(student: Encoder, store: PairStore, taught: list[str], settings: TrainSettings) -> list[str]:
    unknown = []
    for code in store.languages:
        share = 0.0 if code in taught else matched_share(student, store, code)
        unknown += [code] * (share < KNOWN)
        if settings.student.automatic and settings.lexicon == "auto" and code not in taught:
            verdict = "gets a lexicon" if share < KNOWN else "needs no lexicon"
            logger.info(f"{language_name(code)} {verdict}, as the model matches {share:.0%} of a sample of its pairs.")
    return unknown


def _takes_steps(settings: TrainSettings, with_lexicon: set[str]) -> bool:
    """With a frozen body, the steps only refine a lexicon."""
    if settings.gradient_steps != "auto":
        return settings.gradient_steps
    if with_lexicon or settings.optimizer.lr or settings.trainer.max_steps or settings.is_given("trainer.max_epochs"):
        return True
    logger.info("With no lexicon to refine there are no gradient steps, and the time goes to the n-gram residual.")
    return False


def _with_head(
    network: Network,
    teacher: Teacher | None,
    earlier: Provenance | None,
    settings: TrainSettings,
    *,
    fit: bool,
    freeze: bool,
) -> Network:
    """An earlier run's head is kept under the same teacher, and replaced under another."""
    if not teacher:
        return type(network)(assembled(list(network.model), network.model))
    modules, head = split_head(network.model)
    if head and earlier and earlier.teachers and settings.head is not True:
        modules = modules[:-1]
        head = head if earlier.teachers == settings.teacher.names and head.out_features == teacher.width else None
    else:
        head = None
    body = assembled(modules, network.model)
    if head is None and (settings.head or body.get_embedding_dimension() != teacher.width):
        head = new_head(body.get_embedding_dimension(), teacher.width)
        if fit and settings.head_pairs:
            fit_head(head, body, teacher, settings)
    if head is None:
        return type(network)(assembled([*modules, Normalize()], body))
    if freeze and settings.optimizer.anchor and settings.head_pairs:
        head.requires_grad_(False)  # it stays as it was fitted
    return type(network)(assembled([*modules, head, Normalize()], body))
