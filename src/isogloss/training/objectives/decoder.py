"""The LSTM that writes a sentence from its vector (Artetxe and Schwenk 2019). It is only used in training."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from isogloss.encoders.batch import TokenBatch
from isogloss.encoders.kernels import Linear, lstm
from isogloss.training.settings import DecoderSettings


class Decoder(nn.Module):
    def __init__(self, settings: DecoderSettings, *, width: int, tokens: int, languages: int) -> None:
        """`width` is that of a sentence's vector."""
        super().__init__()
        self.dropout = settings.dropout
        self.words = nn.Embedding(tokens, settings.embedding)
        self.languages = nn.Embedding(languages, settings.language_embedding)
        self.start = nn.Linear(width, 2 * settings.hidden)
        self.lstm = nn.LSTM(settings.embedding + width + settings.language_embedding, settings.hidden)
        self.choice = nn.Linear(settings.hidden, tokens)
        nn.init.normal_(self.words.weight, std=0.3)

    def forward(self, vectors: Tensor, texts: TokenBatch, languages: Tensor, dtype: torch.dtype) -> Tensor:
        """The negative log likelihood of each of the padded `texts`, given its vector and its language's number."""
        ids = texts.ids.view(len(texts), texts.width).T
        constant = torch.cat([vectors, self.languages(languages)], dim=1).to(dtype).expand(texts.width, -1, -1)
        inputs = torch.cat([self._dropped(self.words(ids)).to(dtype), constant], dim=2)
        hidden, cell = self.start(vectors).to(dtype).chunk(2, dim=1)
        states = lstm(inputs, [weight.to(dtype) for weight in self.lstm.parameters()], (hidden, cell))

        # The mark that opens a text also ends it.
        times = torch.arange(1, texts.width + 1, device=ids.device).unsqueeze(1)
        following = torch.where(times == texts.lengths, ids[0], ids.roll(-1, dims=0))
        choice = Linear(self.choice.weight, self.choice.bias, dtype=dtype, frozen=False)
        scores = choice(self._dropped(states.flatten(0, 1)))
        each = F.cross_entropy(scores, following.flatten(), reduction="none").view_as(ids).float()
        return (each * (times <= texts.lengths)).sum(dim=0)

    def _dropped(self, values: Tensor) -> Tensor:
        return F.dropout(values, self.dropout, self.training)
