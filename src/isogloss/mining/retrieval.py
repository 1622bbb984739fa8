"""From each sentence's neighbours to a ranked list of pairs."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np

from isogloss.mining.margins import Margin, margin_scores, neighbourhood_means

if TYPE_CHECKING:
    from isogloss.search.exact import Neighbours

type Retrieval = Literal["max", "forward", "backward", "intersection"]

RETRIEVALS: tuple[Retrieval, ...] = get_args(Retrieval.__value__)


@dataclass(frozen=True, eq=False)
class MinedPairs:
    """Row numbers and margins, best first.

    `threshold` is the score that they were cut at, and `recall` that of the search, if it was approximate.
    """

    source: np.ndarray
    target: np.ndarray
    score: np.ndarray
    threshold: float | None = None
    recall: float | None = None

    def __len__(self) -> int:
        return len(self.score)

    def take(self, which: np.ndarray) -> Self:
        return replace(self, source=self.source[which], target=self.target[which], score=self.score[which])

    def above(self, threshold: float | None) -> Self:
        if threshold is None:
            return self
        return replace(self.take(self.score > np.float64(threshold)), threshold=threshold)


def retrieve(
    forward: "Neighbours", backward: "Neighbours", *, margin: Margin, retrieval: Retrieval, k: int
) -> MinedPairs:
    """Rank pairs by the first `k` neighbours of each source (`forward`) and each target (`backward`)."""
    source_means, target_means = neighbourhood_means(forward, k), neighbourhood_means(backward, k)
    ahead = MinedPairs(*_best_of_each(forward, source_means, target_means, margin=margin, k=k))
    target, source, score = _best_of_each(backward, target_means, source_means, margin=margin, k=k)
    back = MinedPairs(source, target, score)
    if retrieval in ("forward", "backward"):
        return _ranked(ahead if retrieval == "forward" else back)

    choice_of_target = np.full(len(target_means), -1)
    choice_of_target[back.target] = back.source
    mutual = choice_of_target[ahead.target] == ahead.source
    if retrieval == "intersection":
        return _ranked(ahead.take(mutual))
    pooled = MinedPairs(np.append(ahead.source, source), np.append(ahead.target, target), np.append(ahead.score, score))
    return _each_once(_ranked(pooled))


def masked(found: "Neighbours", unwanted: np.ndarray) -> "Neighbours":
    """`found` without the neighbours in the mask `unwanted`. The rest move up, and row -1 fills the end."""
    rows = np.where(unwanted, -1, found.rows)
    order = np.argsort(rows < 0, axis=1, kind="stable")
    return type(found)(np.take_along_axis(found.scores, order, axis=1), np.take_along_axis(rows, order, axis=1))


def _best_of_each(
    found: "Neighbours", query_means: np.ndarray, key_means: np.ndarray, *, margin: Margin, k: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = found.rows[:, :k]
    queries = np.flatnonzero((rows >= 0).any(axis=1))
    scores = np.where(
        rows >= 0, margin_scores(found.scores[:, :k], query_means[:, None], key_means[rows], margin), -np.inf
    )
    best = scores[queries].argmax(axis=1) if len(queries) else queries
    return queries, rows[queries, best], scores[queries, best]


def _ranked(pairs: MinedPairs) -> MinedPairs:
    return pairs.take(np.argsort(-pairs.score, kind="stable"))


def _each_once(pairs: MinedPairs) -> MinedPairs:
    """Going down the list, keep a pair unless one of its sentences is already used."""
    used_sources, used_targets = (bytearray(rows.max(initial=0) + 1) for rows in (pairs.source, pairs.target))
    kept = bytearray(len(pairs))
    for place, (source, target) in enumerate(zip(pairs.source.tolist(), pairs.target.tolist(), strict=True)):
        if not (used_sources[source] or used_targets[target]):
            kept[place] = used_sources[source] = used_targets[target] = 1
    return pairs.take(np.frombuffer(kept, dtype=bool))
