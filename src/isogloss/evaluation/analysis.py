"""What lies behind a retrieval score: the worst misses, and a projection of some pairs. Both hold test sentences."""

from typing import NamedTuple

import numpy as np

from isogloss.evaluation.nearest import Embedded, is_translation

MISS_COLUMNS = ("set", "sentence", "its translation", "found instead", "cosine", "found's cosine")
_MISSES = 10  # for each set
_PROJECTED_PAIRS = 30
_PROJECTED_SETS = 8


class Miss(NamedTuple):
    """A target that retrieved the wrong source."""

    test_set: str
    sentence: str
    translation: str
    found: str
    cosine: float
    found_cosine: float


class ProjectedPair(NamedTuple):
    test_set: str
    source: str
    target: str
    points: list[float]  # x and y of the source, then of the target


class ErrorAnalysis:
    """Filled by `score_sets`."""

    def __init__(self) -> None:
        self.misses: list[Miss] = []
        self._sample: list[tuple[str, str, str]] = []
        self._vectors: list[np.ndarray] = []

    def add(self, name: str, source: Embedded, target: Embedded, found: np.ndarray) -> None:
        """`found` is the source that each pair's target retrieved."""
        sources, targets = source.vectors[source.rows], target.vectors[target.rows]
        own, best = (targets * sources).sum(axis=1), (targets * source.vectors[found]).sum(axis=1)
        wrong = np.flatnonzero(~is_translation(target, source, target.rows, found))
        for row in wrong[np.argsort((own - best)[wrong])[:_MISSES]]:
            texts = target.texts[target.rows[row]], source.texts[source.rows[row]], source.texts[found[row]]
            self.misses.append(Miss(name, *texts, float(own[row]), float(best[row])))
        if len(self._vectors) < _PROJECTED_SETS:
            rows = np.unique(np.linspace(0, len(own) - 1, _PROJECTED_PAIRS).astype(int))
            self._sample += [(name, source.texts[source.rows[row]], target.texts[target.rows[row]]) for row in rows]
            self._vectors.append(np.stack([sources[rows], targets[rows]], axis=1))

    def projection(self) -> list[ProjectedPair]:
        """A sample of the pairs, on its first two principal components."""
        if not self._vectors:
            return []
        vectors = np.concatenate(self._vectors).reshape(2 * len(self._sample), -1)
        left, singular, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
        points = (left[:, :2] * singular[:2]).reshape(len(self._sample), -1).tolist()
        return [ProjectedPair(*pair, its_points) for pair, its_points in zip(self._sample, points, strict=True)]
