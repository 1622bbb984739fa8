"""A sentence-transformers model as a function from token ids to vectors, for training and encoding alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from isogloss.encoders.batch import TokenBatch, lay_out
from isogloss.encoders.tokens import Tokens, tokenize


def tokenizer_of(model: SentenceTransformer) -> PreTrainedTokenizerBase:
    """The model's own tokenizer, without the wrapper that `WordEmbeddings` puts around it."""
    tokenizer = getattr(model[0], "tokenizer", None)
    return getattr(tokenizer, "tokenizer", tokenizer)


def prompt_of(model: SentenceTransformer) -> str | None:
    """The text that goes before every sentence."""
    return model.prompts.get(model.default_prompt_name)


class Network[Frozen](nn.Module, ABC):
    """Runs `model` up to but not including a final `Normalize`. `Frozen` is what `freeze` gives."""

    packs = False  # whether sentences share rows; if not, each is padded to the longest of its batch

    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        self.model = model

    @property
    @abstractmethod
    def table(self) -> nn.Embedding:
        """The word embeddings."""

    @abstractmethod
    def _pooled(
        self, batch: TokenBatch, dtype: torch.dtype, words: Tensor | None, frozen: Frozen | None
    ) -> tuple[Tensor, int]:
        """Float32 pooled vectors, and how many of the model's modules have gone into them."""

    @cached_property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        return tokenizer_of(self.model)

    @cached_property
    def pad_id(self) -> int:
        """The token id in empty slots."""
        return self.tokenizer.pad_token_id or 0

    def tokenize(self, sentences: Sequence[str], max_length: int | None = None) -> tuple[Tokens, np.ndarray]:
        """Token ids, the prompt's among them, and which sentences were cut to `max_length` or the model's own limit."""
        limit = self.model.max_seq_length
        if prompt := prompt_of(self.model):
            sentences = [prompt + sentence for sentence in sentences]
        return tokenize(self.tokenizer, sentences, min(max_length or limit, limit))

    def collate(self, tokens: Tokens, dtype: torch.dtype, *, width_step: int = 1, training: bool = False) -> TokenBatch:
        return lay_out(tokens, "padded", pad_id=self.pad_id)

    def freeze(self, dtype: torch.dtype) -> Frozen | None:
        """The weights as they are now, made ready once for many calls without gradients."""
        return None

    def forward(
        self, batch: TokenBatch, dtype: torch.dtype, *, words: Tensor | None = None, frozen: Frozen | None = None
    ) -> Tensor:
        """Float32 vectors [sentences, width], before any `truncate_dim`.

        `words` [slots, d] stands in for the table's rows for `batch.ids`.
        """
        vectors, done = self._pooled(batch, dtype, words, frozen)
        features, rest = {"sentence_embedding": vectors}, list(self.model)[done:]
        for module in rest[:-1] if rest and type(rest[-1]) is Normalize else rest:
            features = module(features)
        return features["sentence_embedding"]
