"""The data module: cached tokens, cut into steps, with each sentence's target."""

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
from isogloss.training.data.sampler import sampler_for
from isogloss.training.data.store import PairStore, sentence_numbers
from isogloss.training.objectives.base import Objective
from isogloss.training.schedule import Schedule

_WIDTH_STEP = 32


@dataclass
class MicroBatch:
    """The sentences of one forward pass."""

    sentences: TokenBatch
    targets: Any  # of the objective's own type
    words: Tensor  # [slots], each slot's place in the step's vocabulary


@dataclass
class Step:
    """One process's part of a step."""

    micro_batches: list[MicroBatch]
    vocabulary: Tensor  # the distinct token ids of the whole step, the same in every process
    weight: float  # of each sentence's loss, so that the mean over processes is the mean over the step's sentences


class PairDataModule(pl.LightningDataModule):
    def __init__(
        self, store: PairStore, tokens: Tokens, student: Network, objective: Objective, schedule: Schedule
    ) -> None:
        super().__init__()
        self.store, self.tokens, self.student, self.objective = store, tokens, student, objective
        self.settings, self.first_step = schedule.settings, schedule.state.step
        self.sampler = sampler_for(store, self.settings)

    def train_dataloader(self) -> Iterator[Step]:
        """An endless stream. The run's schedule counts epochs and calls the end."""
        first_window, skip = divmod(self.first_step, self.sampler.window // self.settings.batch_size)
        sources = round(self.settings.batch_size * self.settings.english_share)
        for number, positions in enumerate(self.sampler.windows(first_window), first_window):
            pairs = self.store.rows[positions]
            targets = self.objective.targets(pairs, number)
            for batch in self._batches(pairs, number)[skip:]:
                yield self._step(pairs, np.concatenate([2 * batch + 1, 2 * batch[:sources]]), targets)
            skip = 0

    def val_dataloader(self) -> range:
        """One turn of Lightning's loop, as retrieval is scored on whole sets."""
        return range(1)

    def _batches(self, pairs: np.ndarray, number: int) -> np.ndarray:
        """A row of places in `pairs` for each step."""
        if not self.settings.like_lengths:
            return np.arange(len(pairs)).reshape(-1, self.settings.batch_size)
        longer = np.maximum(*(self.tokens.take(2 * pairs + side).lengths for side in (0, 1)))
        rng = np.random.default_rng([self.settings.seed, number])
        batches = np.argsort(longer, kind="stable").reshape(-1, self.settings.batch_size)
        return rng.permutation(rng.permuted(batches, axis=1))

    def _step(self, pairs: np.ndarray, places: np.ndarray, targets: Callable[[np.ndarray], Any]) -> Step:
        assert self.trainer
        rank, ranks, device = self.trainer.global_rank, self.trainer.world_size, self.trainer.strategy.root_device
        passes, tokens = (
            self.settings.trainer.accumulate_grad_batches,
            self.tokens.take(sentence_numbers(pairs, places)),
        )
        vocabulary = np.union1d(tokens.ids, [self.student.pad_id]).astype(np.int64)
        micro_batches = []
        for part in range(rank * passes, (rank + 1) * passes):
            chosen = np.arange(part, len(tokens), ranks * passes)
            batch = self.student.collate(
                tokens.take(chosen), self.objective.dtype, width_step=_WIDTH_STEP, training=True
            )
            words = send(torch.from_numpy(np.searchsorted(vocabulary, batch.ids.numpy())), device)
            micro_batches.append(MicroBatch(batch.to(device), targets(places[chosen]), words))
        return Step(micro_batches, send(torch.from_numpy(vocabulary), device), weight=ranks / len(tokens))

    def transfer_batch_to_device(self, batch: Step, device: torch.device, dataloader_idx: int) -> Step:
        return batch  # it was made there
