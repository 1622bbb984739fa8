"""Translation: a decoder has to write each sentence, in a language that only it is told, from the student's vector."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from isogloss.encoders.batch import TokenBatch, lay_out, send
from isogloss.encoders.network import Network
from isogloss.encoders.tokens import Tokens
from isogloss.training.clock import Clock
from isogloss.training.data import Share, sentence_numbers
from isogloss.training.decoder import Decoder
from isogloss.training.module import Lesson
from isogloss.training.store import PairStore

_USUAL_LENGTH = 16  # tokens. Each counts alike whatever its sentence, and the loss stays near that of one token.


class Texts(NamedTuple):
    batch: TokenBatch
    languages: Tensor  # [sentences]; English is 0, and the store's languages follow


class Translation(Lesson):
    def __init__(self, student: Network, store: PairStore, tokens: Tokens, clock: Clock, dtype: torch.dtype) -> None:
        super().__init__(student, clock, dtype)
        self.store, self.tokens, self.into_english = store, tokens, self.settings.decoder.into_english
        sizes = {"tokens": len(student.table.weight), "languages": 1 + len(store.languages)}
        self.decoder = Decoder(self.settings.decoder, width=student.model.get_embedding_dimension(), **sizes)

    def goals(self, pairs: np.ndarray, number: int) -> Callable[[np.ndarray], Texts]:
        """Either side of a pair is written from either side, as that alone makes the two sides' vectors alike."""
        sides = np.random.default_rng([self.settings.seed, number, 1]).random(2 * len(pairs)) >= self.into_english
        languages = 1 + self.store.language_numbers(pairs)

        def at(places: np.ndarray) -> Texts:
            texts = self.tokens.take(sentence_numbers(pairs, places // 2 * 2 + sides[places]))
            batch = lay_out(texts, "padded", pad_id=self.student.pad_id).to(self.device)
            return Texts(batch, send(torch.from_numpy(languages[places // 2] * sides[places]), self.device))

        return at

    def losses(self, share: Share, words: Tensor) -> Tensor:
        vectors = self.student(share.batch, self.compute_dtype, words=F.dropout(words, self.decoder.dropout))
        return self.decoder(vectors, *share.goals, self.compute_dtype) / _USUAL_LENGTH

    def beside_student(self) -> dict[str, Any]:
        return super().beside_student() | {"decoder": self.decoder.state_dict()}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self.decoder.load_state_dict(saved["decoder"])
