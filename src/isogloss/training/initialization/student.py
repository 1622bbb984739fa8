"""From the settings to a student that is ready for its first step, or for a checkpoint's weights."""

import logging
from dataclasses import dataclass

import torch
from sentence_transformers.sentence_transformer.modules import Normalize

from isogloss.encoders.architectures import network_of
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.loading import set_prompt
from isogloss.encoders.network import Network
from isogloss.encoders.provenance import Provenance
from isogloss.encoders.tokens import Tokens
from isogloss.encoders.vocabulary import Vocabulary
from isogloss.errors import UserError
from isogloss.training.checkpoint import Checkpoint
from isogloss.training.continuing import earlier_run
from isogloss.training.data.store import PairStore
from isogloss.training.data.tokens import open_tokens
from isogloss.training.initialization.forgetting import is_multilingual, row_shares
from isogloss.training.initialization.head import assembled, fit_head, new_head, split_head
from isogloss.training.initialization.lexicon import knows, with_lexicon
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

    def take_untrained(self) -> Encoder | None:
        """Once, so that its memory is free as soon as the taker has done with it."""
        untrained, self.untrained = self.untrained, None
        return untrained


def build_student(
    settings: TrainSettings, store: PairStore, device: torch.device, checkpoint: Checkpoint | None = None
) -> Network:
    student = settings.build(settings.student.component, Student, key="student")  # type: ignore[type-abstract]
    model = student.build(BuildContext(settings, store, device, checkpoint.tokenizer if checkpoint else None))
    set_prompt(model, settings.student.prompt)
    if network := network_of(model):
        return network
    raise UserError(f"the student {settings.student.label} is not a text transformer with pooling; choose one that is")


def initialize(
    network: Network, teacher: Teacher | None, store: PairStore, settings: TrainSettings, checkpoint: Checkpoint | None
) -> InitializedStudent:
    """A lexicon, a head into the teacher's space, and the guards against forgetting."""
    earlier, untrained, unknown = earlier_run(settings), None, []
    if checkpoint:
        new_tokens, lexicon, keep = checkpoint.new_tokens, checkpoint.lexicon, checkpoint.keep_known
        Vocabulary(network).extend(new_tokens)
    else:
        untrained = Encoder(network.model, name=settings.student.label, precision=settings.trainer.encoder_precision)
        keep = is_multilingual(untrained) if settings.keep_known == "auto" else settings.keep_known
        # A model matches the pairs that it was trained on, but still lacks most words of such a language.
        taught = [] if not earlier else earlier.languages if earlier.lexicon is None else earlier.lexicon
        if keep or settings.lexicon == "auto":
            unknown = [code for code in store.languages if code in taught or not knows(untrained, store, code)]
        languages = {True: store.languages, False: [], "auto": unknown}[settings.lexicon]
        network, new_tokens = with_lexicon(untrained, store, languages, extend=settings.new_tokens, keep=keep)
        lexicon = list(dict.fromkeys([*taught, *languages]))

    max_length = min(settings.max_length, network.model.max_seq_length)
    tokens, cut = open_tokens(store, network, max_length)
    if cut:
        logger.info(f"Cut {cut:,} sentences to {max_length} tokens.")
    network = _with_head(network, teacher, earlier, settings, fit=not checkpoint, freeze=keep)
    shares = row_shares(store, tokens, network, unknown=unknown, new=len(new_tokens)) if keep else None
    if keep:
        logger.info("The student knows other languages, and is trained so as to keep them.")
    return InitializedStudent(network, tokens, new_tokens, lexicon, keep, shares, untrained)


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
