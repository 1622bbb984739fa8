"""What lies behind a retrieval score: the worst misses, and where some pairs fall on a plane."""

from typing import Any

import numpy as np

from isogloss.corpora.pairs import PairSet

MISS_COLUMNS = ("set", "sentence", "its English", "found instead", "cosine", "found's cosine")
_MISSES = 10  # for each set
_MAPPED = 30
_MAPPED_SETS = 8


class Findings:
    def __init__(self) -> None:
        self._misses: list[list[Any]] = []
        self._mapped: list[list[str]] = []
        self._vectors: list[np.ndarray] = []

    def add(self, name: str, pairs: PairSet, english: np.ndarray, other: np.ndarray, found: np.ndarray) -> None:
        """`english` and `other` have a unit row for each pair, and `found` the pair whose English each retrieved."""
        own, best = (other * english).sum(axis=1), (other * english[found]).sum(axis=1)
        wrong = [row for row in np.argsort(own - best) if pairs.source[found[row]] != pairs.source[row]]
        self._misses += [
            [name, pairs.target[row], pairs.source[row], pairs.source[found[row]], float(own[row]), float(best[row])]
            for row in wrong[:_MISSES]
        ]
        if len(self._vectors) < _MAPPED_SETS:
            rows = np.unique(np.linspace(0, len(own) - 1, _MAPPED).astype(int))
            self._mapped += [[name, pairs.source[row], pairs.target[row]] for row in rows]
            self._vectors.append(np.stack([english[rows], other[rows]], axis=1))

    def plain(self) -> dict[str, list[list[Any]]]:
        """Rows of `MISS_COLUMNS`, and of a set, a pair and each side's two principal components."""
        if not self._vectors:
            return {"misses": [], "map": []}
        vectors = np.concatenate(self._vectors).reshape(2 * len(self._mapped), -1)
        left, singular, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
        places = (left[:, :2] * singular[:2]).reshape(len(self._mapped), -1).tolist()
        return {"misses": self._misses, "map": [a + b for a, b in zip(self._mapped, places, strict=True)]}
