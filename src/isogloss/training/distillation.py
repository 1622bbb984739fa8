"""Distillation: the student's vectors for a sentence and its translation are pulled to the teacher's."""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from isogloss import losses
from isogloss.encoders.batch import send
from isogloss.encoders.network import Network
from isogloss.training.caches import Targets
from isogloss.training.clock import Clock
from isogloss.training.data import Share, sampler_for
from isogloss.training.head import ridge, with_head
from isogloss.training.module import Lesson


class Vectors(NamedTuple):
    targets: Tensor  # [sentences, d], unit length
    negatives: Tensor  # [m, d], unit length


class Distillation(Lesson):
    def __init__(self, headless: Network, targets: Targets, clock: Clock, dtype: torch.dtype) -> None:
        super().__init__(type(headless)(with_head(headless.model, targets.width)), clock, dtype)
        self.targets = targets
        self._headless = [headless.model]  # in a list, so that its modules are not registered twice

    def keep_known(self, row_shares: Tensor) -> None:
        if self.settings.optimizer.anchor and self.settings.head_pairs:
            self.student.model[-2].requires_grad_(False)  # it stays as it is fitted
        super().keep_known(row_shares)

    def goals(self, pairs: np.ndarray, number: int) -> Callable[[np.ndarray], Vectors]:
        distinct, rows = self.targets.distinct(pairs)
        vectors = send(torch.from_numpy(distinct), self.device).float()
        # Distinct sentences come in the order of their hashes, so the first few are a random sample.
        negatives = vectors[: self.settings.loss.negatives]
        return lambda places: Vectors(vectors[send(torch.from_numpy(rows[places // 2]), self.device)], negatives)

    def losses(self, share: Share, words: Tensor) -> Tensor:
        vectors, loss = self.student(share.batch, self.compute_dtype, words=words), self.settings.loss
        each = loss.mse * losses.squared_error(vectors, share.goals.targets)
        if loss.similarity:
            width = self.targets.teachers[-1].width
            parts = [side[:, -width:] for side in (vectors, *share.goals)]
            each = each + loss.similarity * losses.similarity_gap(*parts)
        if loss.contrastive:
            each = each + loss.contrastive * losses.contrast(
                vectors, *share.goals, temperature=loss.temperature, same_above=loss.same_above
            )
        return each

    def on_train_start(self) -> None:
        if self.clock.state.step == 0 and self.settings.head_pairs:
            fitted: Any = self._fitted_head() if self.trainer.is_global_zero else None
            weight, bias = self.trainer.strategy.broadcast(fitted)
            self.student.model[-2].linear.load_state_dict({"weight": weight, "bias": bias})
        self.train()  # encoding has switched it off

    def _fitted_head(self) -> tuple[Tensor, Tensor]:
        """From both sides of the distinct pairs among the first that the run draws."""
        store, count = self.targets.store, self.settings.head_pairs
        sampler = sampler_for(store, self.settings)
        positions = np.concatenate(list(islice(sampler.windows(0), -(-count // sampler.window))))[:count]
        pairs = store.rows[np.unique(positions)]
        distinct, rows = self.targets.distinct(pairs)
        sentences = store.sentences(np.concatenate([2 * pairs, 2 * pairs + 1]))
        features = self._encoder(self._headless[0]).embed(sentences, unit=False, show_progress=True)
        targets = torch.from_numpy(distinct[np.concatenate([rows, rows])]).float()
        return ridge(torch.from_numpy(features), targets * targets.shape[1] ** 0.5)
