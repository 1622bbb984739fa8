"""A sentence-transformers model as a function from token ids to vectors, for training and encoding alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import xxhash
from sentence_transformers.sentence_transformer.modules import Normalize
from torch import Tensor, nn

from isogloss.encoders.batch import Batch, lay_out
from isogloss.encoders.tokens import Tokens, tokenize
from isogloss.files import digest


def model_fingerprint(model: Any) -> str:
    """A name for everything that decides a model's vectors: weights, vocabulary, modules and length limit."""
    weights = xxhash.xxh3_128()
    for name, tensor in sorted(model.state_dict().items()):
        if ".pooler." not in name:  # unused, and random where the stored model has none
            weights.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    prompt = model.prompts.get(model.default_prompt_name)
    modules = [repr(module) for module in list(model)[1:]]
    return digest(
        weights.hexdigest(), tokenizer_fingerprint(tokenizer_of(model)), modules, model.max_seq_length, prompt
    )


def tokenizer_of(model: Any) -> Any:
    """The model's own tokenizer, without the wrapper that `WordEmbeddings` puts around it."""
    tokenizer = getattr(model[0], "tokenizer", None)
    return getattr(tokenizer, "tokenizer", tokenizer)


def tokenizer_fingerprint(tokenizer: Any) -> str:
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(backend, "to_str"):
        return digest(backend.to_str())
    return digest(type(tokenizer).__name__, getattr(tokenizer, "get_vocab", dict)())


class Network(nn.Module, ABC):
    """Runs `model` up to but not including a final `Normalize`."""

    packs = False  # whether sentences share rows; if not, each is padded to the longest of its batch

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    @property
    @abstractmethod
    def table(self) -> nn.Embedding:
        """The word embeddings."""

    @abstractmethod
    def _pooled(self, batch: Batch, dtype: torch.dtype, words: Tensor | None, frozen: Any) -> tuple[Tensor, int]:
        """Float32 pooled vectors, and how many of the model's modules have gone into them."""

    @cached_property
    def tokenizer(self) -> Any:
        return tokenizer_of(self.model)

    @cached_property
    def filler(self) -> int:
        """The token id in empty slots."""
        return self.tokenizer.pad_token_id or 0

    def tokenize(self, sentences: Sequence[str], max_length: int | None = None) -> tuple[Tokens, np.ndarray]:
        """Token ids, and which sentences were cut to `max_length` or the model's own limit."""
        limit = self.model.max_seq_length
        return tokenize(self.tokenizer, sentences, min(max_length or limit, limit))

    def collate(self, tokens: Tokens, dtype: torch.dtype, *, width_step: int = 1, training: bool = False) -> Batch:
        return lay_out(tokens, "padded", filler=self.filler)

    def freeze(self, dtype: torch.dtype) -> Any:
        """The weights as they are now, made ready once for many calls without gradients."""
        return None

    def forward(self, batch: Batch, dtype: torch.dtype, *, words: Tensor | None = None, frozen: Any = None) -> Tensor:
        """Float32 vectors [sentences, width]. `words` [slots, d] stands in for the table's rows for `batch.ids`."""
        vectors, done = self._pooled(batch, dtype, words, frozen)
        features, rest = {"sentence_embedding": vectors}, list(self.model)[done:]
        for module in rest[:-1] if rest and type(rest[-1]) is Normalize else rest:
            features = module(features)
        return features["sentence_embedding"]
