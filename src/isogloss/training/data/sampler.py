"""The order in which pairs are drawn: a function of the seed and the position alone, so that it resumes exactly."""

from collections.abc import Iterator, Sequence

import numpy as np

from isogloss.training.data.store import PairStore, Subcorpus
from isogloss.training.settings import TrainSettings

_GOLDEN = (5**0.5 - 1) / 2
_WINDOW = 8192  # pairs whose targets are made ready together


def shares(corpora: Sequence[Subcorpus], source_balance: float) -> np.ndarray:
    """Languages get equal shares. Within one, corpora go by their size at balance 0 and get equal shares at 1."""
    weights = np.array([corpus.size ** (1 - source_balance) if corpus.size else 0 for corpus in corpora], float)
    languages = np.array([corpus.language for corpus in corpora])
    for language in set(languages):
        weights[languages == language] /= weights[languages == language].sum()
    return weights / weights.sum()


class Sampler:
    """Each corpus is gone through in a fresh random order, whole, before any of its pairs comes again."""

    def __init__(self, corpora: Sequence[Subcorpus], *, seed: int, source_balance: float, window: int) -> None:
        self.corpora, self.seed, self.window = [corpus for corpus in corpora if corpus.size], seed, window
        self._bounds = np.cumsum(shares(self.corpora, source_balance))[:-1]
        self._orders: dict[int, tuple[int, np.ndarray]] = {}

    def windows(self, first: int) -> Iterator[np.ndarray]:
        """Positions in the store's `rows`, `window` at a time, from window `first` on."""
        drawn = np.zeros(len(self.corpora), np.int64)
        number = 0
        while True:
            # Multiples of the golden ratio fall evenly, so every stretch of draws is in balance, even one batch.
            points = (number * self.window + np.arange(self.window)) * _GOLDEN % 1
            owners = np.searchsorted(self._bounds, points, side="right")
            counts = np.bincount(owners, minlength=len(self.corpora))
            if number >= first:
                positions = np.empty(self.window, np.int64)
                for owner in np.flatnonzero(counts).tolist():
                    positions[owners == owner] = self._draw(owner, drawn[owner] + np.arange(counts[owner]))
                yield positions
            drawn += counts
            number += 1

    def _draw(self, owner: int, draws: np.ndarray) -> np.ndarray:
        corpus = self.corpora[owner]
        passes, places = np.divmod(draws, corpus.size)
        for number in np.unique(passes).tolist():
            if self._orders.get(owner, (None,))[0] != number:
                order = np.arange(corpus.size, dtype=np.uint32)
                np.random.default_rng([self.seed, owner, number]).shuffle(order)
                self._orders[owner] = number, order
            places[passes == number] = self._orders[owner][1][places[passes == number]]
        return corpus.start + places


def sampler_for(store: PairStore, settings: TrainSettings) -> Sampler:
    window = max(1, _WINDOW // settings.batch_size) * settings.batch_size
    return Sampler(store.corpora, seed=settings.seed, source_balance=settings.source_balance, window=window)
