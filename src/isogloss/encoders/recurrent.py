"""A max-pooled BiLSTM (Artetxe and Schwenk 2019) as a `Network`."""

import torch
import torch.nn.functional as F
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import LSTM, Pooling, WordEmbeddings
from torch import Tensor, nn

from isogloss.encoders.batch import TokenBatch
from isogloss.encoders.kernels import lstm
from isogloss.encoders.network import Network, tokenizer_of

type Weights = list[list[Tensor]]


class RecurrentNetwork(Network[Weights]):
    @staticmethod
    def runs(model: SentenceTransformer) -> bool:
        """Whether `model` is a max-pooled BiLSTM whose tokenizer puts one mark before each sentence, as ours do."""
        if [type(module) for module in model][:3] != [WordEmbeddings, LSTM, Pooling]:
            return False
        tokenizer = tokenizer_of(model)
        if not getattr(tokenizer, "is_fast", False):
            return False
        marks = tokenizer("a", return_special_tokens_mask=True)["special_tokens_mask"]
        return marks[:1] == [1] == [sum(marks)] and model[1].bidirectional and model[2].pooling_mode == "max"

    @property
    def table(self) -> nn.Embedding:
        return self.model[0].emb_layer

    def freeze(self, dtype: torch.dtype) -> Weights:
        with torch.no_grad():
            return self._weights(dtype)

    def _weights(self, dtype: torch.dtype) -> Weights:
        """Each layer's forward direction, then its backward one."""
        return [[weight.to(dtype) for weight in direction] for direction in self.model[1].encoder.all_weights]

    def _pooled(
        self, batch: TokenBatch, dtype: torch.dtype, words: Tensor | None, frozen: Weights | None
    ) -> tuple[Tensor, int]:
        # The quick kernels take no lengths. So each sentence is turned round within its own length for the backward
        # direction, and either direction meets the padding only after the sentence.
        words = self.table(batch.ids) if words is None else words
        states = words.view(len(batch), batch.width, -1).transpose(0, 1).to(dtype).contiguous()
        times = torch.arange(batch.width, device=words.device).unsqueeze(1)
        padding = times >= batch.lengths
        mirror = torch.where(padding, times, batch.lengths - 1 - times) * len(batch)
        mirror += torch.arange(len(batch), device=words.device)

        def turned(values: Tensor) -> Tensor:
            return F.embedding(mirror, values.flatten(0, 1))

        *lower, forward, backward = frozen or self._weights(dtype)
        for first, second in zip(lower[::2], lower[1::2], strict=True):
            states = torch.cat([lstm(states, first), turned(lstm(turned(states), second))], dim=2)
        states = torch.cat([lstm(states, forward), lstm(turned(states), backward)], dim=2)
        if batch.needs_mask:
            states = states.masked_fill(padding.unsqueeze(2), -torch.inf)
        return states.amax(dim=0).float(), 3
