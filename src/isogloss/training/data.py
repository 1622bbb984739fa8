"""The data module: cached tokens, cut into steps, with what each sentence should give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor

from isogloss.encoders.batch import TokenBatch, send
from isogloss.encoders.network import Network
from isogloss.encoders.tokens import Tokens
from isogloss.training.sampler import Sampler
from isogloss.training.settings import Settings
from isogloss.training.store import PairStore

_WINDOW = 8192  # pairs whose goals are made ready together
_WIDTH_STEP = 32

# From a window's pairs and its number, to a function that gives the goals of the sentences at some places in it.
# Place 2i is the English side of the window's pair i, and 2i + 1 its other side.
type Goals = Callable[[np.ndarray, int], Callable[[np.ndarray], Any]]


@dataclass
class Share:
    """The sentences of one step that one process takes in one forward pass."""

    batch: TokenBatch
    goals: Any
    vocabulary: Tensor  # the distinct token ids of the whole step, the same in every share
    words: Tensor  # [slots], each slot's place in `vocabulary`
    weight: float  # of each sentence's loss, so that the mean over shares is the mean over the step's sentences


def sampler_for(store: PairStore, settings: Settings) -> Sampler:
    window = max(1, _WINDOW // settings.batch_size) * settings.batch_size
    return Sampler(store.parts, seed=settings.seed, source_balance=settings.source_balance, window=window)


def sentence_numbers(pairs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The store's numbers for the sentences at `places` in a window of `pairs`."""
    return 2 * pairs[places // 2] + places % 2


class PairData(pl.LightningDataModule):
    def __init__(
        self,
        store: PairStore,
        tokens: Tokens,
        goals: Goals,
        student: Network,
        *,
        settings: Settings,
        dtype: torch.dtype,
        first_step: int = 0,
    ) -> None:
        super().__init__()
        self.store, self.tokens, self.goals, self.student = store, tokens, goals, student
        self.settings, self.dtype, self.first_step = settings, dtype, first_step
        self.sampler = sampler_for(store, settings)

    def train_dataloader(self) -> Iterator[Share]:
        """An endless stream. The run's clock counts epochs and calls the end."""
        first_window, skip = divmod(self.first_step, self.sampler.window // self.settings.batch_size)
        english = round(self.settings.batch_size * self.settings.english_share)
        for number, positions in enumerate(self.sampler.windows(first_window), first_window):
            pairs = self.store.rows[positions]
            goals = self.goals(pairs, number)
            for step in self._steps(pairs, number)[skip:]:
                yield from self._shares(pairs, np.concatenate([2 * step + 1, 2 * step[:english]]), goals)
            skip = 0

    def _steps(self, pairs: np.ndarray, number: int) -> np.ndarray:
        """A row of places in `pairs` for each step."""
        if not self.settings.like_lengths:
            return np.arange(len(pairs)).reshape(-1, self.settings.batch_size)
        longer = np.maximum(*(self.tokens.take(2 * pairs + side).lengths for side in (0, 1)))
        rng = np.random.default_rng([self.settings.seed, number])
        steps = np.argsort(longer, kind="stable").reshape(-1, self.settings.batch_size)
        return rng.permutation(rng.permuted(steps, axis=1))

    def _shares(self, pairs: np.ndarray, places: np.ndarray, goals: Callable[[np.ndarray], Any]) -> Iterator[Share]:
        trainer: Any = self.trainer
        passes, device = trainer.accumulate_grad_batches, trainer.strategy.root_device
        count, tokens = trainer.world_size * passes, self.tokens.take(sentence_numbers(pairs, places))
        vocabulary = np.union1d(tokens.ids, [self.student.pad_id]).astype(np.int64)
        for share in range(trainer.global_rank * passes, (trainer.global_rank + 1) * passes):
            chosen = np.arange(share, len(tokens), count)
            batch = self.student.collate(tokens.take(chosen), self.dtype, width_step=_WIDTH_STEP, training=True)
            yield Share(
                batch=batch.to(device),
                goals=goals(places[chosen]),
                vocabulary=send(torch.from_numpy(vocabulary), device),
                words=send(torch.from_numpy(np.searchsorted(vocabulary, batch.ids.numpy())), device),
                weight=count / len(tokens),
            )

    def transfer_batch_to_device(self, batch: Share, device: torch.device, dataloader_idx: int) -> Share:
        return batch  # it was made there
