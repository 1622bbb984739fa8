"""A new BiLSTM student, with one BPE vocabulary for all the run's languages."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import LSTM, Normalize, Pooling, WordEmbeddings
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from isogloss.files import cached_folder, digest, write_text
from isogloss.training.data.store import PairStore
from isogloss.training.settings import BiLstmSettings
from isogloss.training.students.base import BuildContext, Student

_TOKENIZER = "tokenizer.json"
_VERSION = 1
_PAIRS_IN_ALL = 400_000  # that the vocabulary is learned from
_PAD, _UNKNOWN, _MARK = "<pad>", "<unk>", "<s>"


class BiLstm(Student):
    def build(self, context: BuildContext) -> SentenceTransformer:
        settings = context.settings
        tokenizer = context.tokenizer or learn_tokenizer(context.pairs, settings.bilstm.vocabulary)
        return new_bilstm(tokenizer, settings.bilstm, max_length=settings.max_length, device=context.device)


def learn_tokenizer(store: PairStore, size: int) -> bytes:
    """The contents of a tokenizer.json. It is learned from training pairs alone, drawn as evenly as they allow."""

    def sentences() -> Iterator[str]:
        for language in store.languages:
            sample = store.pairs(store.spread(language, _PAIRS_IN_ALL // len(store.languages)))
            yield from (*sample.source, *sample.target)

    def build(folder: Path) -> None:
        tokenizer = Tokenizer(models.BPE(unk_token=_UNKNOWN, fuse_unk=True))
        tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
        splits = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Punctuation(), pre_tokenizers.Metaspace()]
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Sequence(splits), decoders.Metaspace()
        options: dict[str, Any] = {
            "special_tokens": [_PAD, _UNKNOWN, _MARK],
            "min_frequency": 2,
            "max_token_length": 24,
        }
        tokenizer.train_from_iterator(sentences(), trainers.BpeTrainer(vocab_size=size, show_progress=False, **options))
        # At the start, as sentence-transformers cuts a long sentence's end off. It gives an empty sentence a token.
        tokenizer.post_processor = processors.TemplateProcessing(f"{_MARK} $A", special_tokens=[(_MARK, 2)])
        write_text(folder / _TOKENIZER, tokenizer.to_str())

    return (cached_folder("vocabularies", digest(_VERSION, store.key, size), build) / _TOKENIZER).read_bytes()


def new_bilstm(
    tokenizer: bytes, sizes: BiLstmSettings, *, max_length: int, device: torch.device
) -> SentenceTransformer:
    names = {"pad_token": _PAD, "unk_token": _UNKNOWN, "bos_token": _MARK}
    words = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_buffer(tokenizer), **names)
    table = 0.3 * torch.randn(len(words), sizes.embedding)
    modules = [
        WordEmbeddings(words, table, update_embeddings=True, max_seq_length=max_length),
        LSTM(sizes.embedding, sizes.hidden, num_layers=sizes.layers),
        Pooling(2 * sizes.hidden, "max"),
        Normalize(),
    ]
    return SentenceTransformer(modules=modules, device=str(device))
