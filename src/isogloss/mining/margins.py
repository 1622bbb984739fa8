"""A cosine set against the cosines of its two sentences' neighbourhoods."""

from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from isogloss.search.exact import Neighbours

type Margin = Literal["ratio", "distance", "absolute"]

MARGINS: tuple[Margin, ...] = get_args(Margin.__value__)
# A neighbourhood at or below zero would make a ratio infinite or flip its sign. Real ones are far above this.
LEAST_NEIGHBOURHOOD = 0.05


def margin_scores(
    cosines: ArrayLike, source_means: ArrayLike, target_means: ArrayLike, margin: Margin = "ratio"
) -> np.ndarray:
    """The float32 margin of each cosine, given the neighbourhood means of its source and its target.

    >>> [round(float(margin_scores(0.9, 0.5, 0.7, margin)), 2) for margin in ("ratio", "distance", "absolute")]
    [1.5, 0.3, 0.9]
    """
    cosines = np.asarray(cosines, dtype=np.float32)
    if margin == "absolute":
        return cosines
    around = (np.asarray(source_means, dtype=np.float32) + np.asarray(target_means, dtype=np.float32)) / 2
    return cosines - around if margin == "distance" else cosines / np.maximum(around, LEAST_NEIGHBOURHOOD)


def neighbourhood_means(found: "Neighbours", k: int | None = None) -> np.ndarray:
    """Each query's mean cosine to its first `k` neighbours. Row -1, which approximate search can give, is none."""
    real = found.rows[:, :k] >= 0
    return np.where(real, found.scores[:, :k], 0).sum(axis=1) / np.maximum(real.sum(axis=1, dtype=np.float32), 1)
