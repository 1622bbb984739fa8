"""Translation: a decoder has to write each sentence, in a language that only it is told, from the student's vector."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from isogloss.encoders.batch import TokenBatch, lay_out, send
from isogloss.encoders.network import Network
from isogloss.encoders.tokens import Tokens
from isogloss.training.data.store import PairStore, sentence_numbers
from isogloss.training.objectives.base import Objective
from isogloss.training.objectives.decoder import Decoder
from isogloss.training.settings import TrainSettings

_USUAL_LENGTH = 16  # tokens. Each counts alike whatever its sentence, and the loss stays near that of one token.


class Texts(NamedTuple):
    batch: TokenBatch
    languages: Tensor  # [sentences]; the pivot is 0, and the store's languages follow


class Translation(Objective[Texts]):
    def __init__(
        self, student: Network, store: PairStore, tokens: Tokens, settings: TrainSettings, dtype: torch.dtype
    ) -> None:
        super().__init__(student.table.weight.device, dtype)
        self.store, self.tokens, self.settings, self.pad_id = store, tokens, settings, student.pad_id
        sizes = {"tokens": len(student.table.weight), "languages": 1 + len(store.languages)}
        self.decoder = Decoder(settings.decoder, width=student.model.get_embedding_dimension(), **sizes)

    def targets(self, pairs: np.ndarray, number: int) -> Callable[[np.ndarray], Texts]:
        """Either side of a pair is written from either side, as that alone makes the two sides' vectors alike."""
        draws = np.random.default_rng([self.settings.seed, number, 1]).random(2 * len(pairs))
        sides = draws >= self.settings.decoder.into_english
        languages = 1 + self.store.language_numbers(pairs)

        def at(places: np.ndarray) -> Texts:
            texts = self.tokens.take(sentence_numbers(pairs, places // 2 * 2 + sides[places]))
            batch = lay_out(texts, "padded", pad_id=self.pad_id).to(self.device)
            return Texts(batch, send(torch.from_numpy(languages[places // 2] * sides[places]), self.device))

        return at

    def forward(self, student: Network, sentences: TokenBatch, words: Tensor, targets: Texts) -> Tensor:
        vectors = student(sentences, self.dtype, words=F.dropout(words, self.decoder.dropout))
        return self.decoder(vectors, *targets, self.dtype) / _USUAL_LENGTH
