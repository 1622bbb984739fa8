"""A model's vocabulary. Unigram and WordPiece tokenizers can gain tokens, as each of their tokens stands alone."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from tokenizers import models
from torch import Tensor, nn

from isogloss.encoders.network import Network
from isogloss.encoders.tokens import offsets_of
from isogloss.encoders.transformer import TransformerNetwork
from isogloss.hardware import page_out

WORD_START = "▁"  # as SentencePiece marks it
_ROWS_AT_ONCE, _HUGE_BYTES = 65_536, 1 << 30


class Vocabulary:
    """A network's tokenizer. `stored` is its JSON as it was when this was made."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.backend: Any = getattr(network.tokenizer, "backend_tokenizer", None)
        self.stored: Any = json.loads(self.backend.to_str()) if self.backend else {"model": {"type": "Python"}}
        self.kind: str = self.stored["model"]["type"]
        self.can_grow = self.kind in ("Unigram", "WordPiece")
        self.joiner: str = self.stored["model"].get("continuing_subword_prefix") or ""

    @cached_property
    def numbers(self) -> dict[str, int]:
        return self.network.tokenizer.get_vocab()

    def spell(self, piece: str) -> str:
        """A SentencePiece piece as this tokenizer would write it."""
        if self.kind == "Unigram":
            return piece
        return piece[1:] if piece.startswith(WORD_START) else self.joiner + piece

    def capitalised(self, token: str) -> str:
        """The token that begins the same word with a capital, or else `token` itself."""
        if self.kind == "Unigram":
            return WORD_START + token[1:].capitalize() if token.startswith(WORD_START) else token
        return token.capitalize() if self.kind == "WordPiece" and not token.startswith(self.joiner) else token

    def normalised(self, text: str) -> str:
        return self.backend.normalizer.normalize_str(text) if self.backend.normalizer else text

    def parts(self, token: str) -> list[int]:
        """The ids that spell a token which the vocabulary lacks."""
        if self.joiner and token.startswith(self.joiner):  # WordPiece only splits whole words
            return [self.numbers.get(self.joiner + c, self.unknown) for c in token.removeprefix(self.joiner)]
        return [part.id for part in self.backend.model.tokenize(token)]

    @property
    def unknown(self) -> int:
        return self.network.tokenizer.unk_token_id or 0

    def extend(self, scores: Mapping[str, float]) -> None:
        """Add tokens, given with their log probabilities. Each gets the mean embedding of its parts."""
        if not scores:
            return
        model, table = self.stored["model"], self.network.table.weight.detach()
        parts = [self.parts(token) for token in scores]
        starts = torch.from_numpy(offsets_of(np.array([len(part) for part in parts]))[:-1]).to(table.device)
        ids = torch.tensor([number for part in parts for number in part], device=table.device)
        # Added tokens may lie past the end of the model's own, where the new ones would take their ids.
        past = sorted((t["id"], t["content"]) for t in self.stored["added_tokens"] if t["id"] >= len(model["vocab"]))
        entries = [*((token, 0.0) for _, token in past), *scores.items()]
        if self.kind == "Unigram":
            vocabulary = [*map(tuple, model["vocab"]), *entries]
            self.backend.model = models.Unigram(vocabulary, model["unk_id"], model["byte_fallback"])
        else:
            numbers = model["vocab"] | {token: len(model["vocab"]) + i for i, (token, _) in enumerate(entries)}
            self.backend.model = models.WordPiece(numbers, **{k: model[k] for k in model.keys() - {"type", "vocab"}})
        self.numbers = self.network.tokenizer.get_vocab()
        old = table[: len(model["vocab"]) + len(past)]
        set_table(self.network, copied(old, nn.functional.embedding_bag(ids, table, starts)))


def copied(table: Tensor, more: Tensor | None = None) -> Tensor:
    """`table` and then `more` rows. A huge table leaves memory as it is copied, to make room for its copy."""
    rows = table.new_empty(len(table) + (0 if more is None else len(more)), table.shape[1])
    for new, old in zip(rows[: len(table)].split(_ROWS_AT_ONCE), table.split(_ROWS_AT_ONCE), strict=True):
        new.copy_(old)
        if table.nbytes > _HUGE_BYTES:
            page_out(old)
    if more is not None:
        rows[len(table) :] = more
    return rows


def set_table(network: Network, rows: Tensor) -> None:
    """Replace the word embeddings, under each name that they have. The old tensor is left as it was."""
    old, new = network.table.weight, nn.Parameter(rows)
    module: Any
    for module in network.modules():
        if getattr(module, "weight", None) is old:
            module.weight, module.num_embeddings = new, len(rows)
    if isinstance(network, TransformerNetwork):
        network.transformer.config.vocab_size = len(rows)
