"""Mining: vectors in, ranked pairs out."""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from isogloss.mining import threshold as automatic
from isogloss.mining.options import MiningOptions
from isogloss.mining.retrieval import MinedPairs, masked, retrieve
from isogloss.search.choose import SearchResult, search
from isogloss.search.exact import Neighbours, SearchOptions
from isogloss.search.views import MatrixLike, MatrixView, as_view

SPARE_FOR_COPIES = 2  # neighbours fetched beyond k, to stand in for those that turn out to be copies


def mine(
    source_vectors: MatrixLike,
    target_vectors: MatrixLike,
    margin: str = "ratio",
    retrieval: str = "max",
    k: int = 4,
    threshold: float | str | None = None,
    *,
    index: str = "auto",
    recall: float = 0.95,
    **search_options: Unpack[SearchOptions],
) -> MinedPairs:
    """Pairs of rows that look like translations, best first. A repeated row goes by its first number.

    `threshold` is a score, "auto" to estimate one, or None to keep all.

    >>> pairs = mine([[1, 0], [0, 1]], [[0.6, 0.8], [1, 0]], k=2)
    >>> pairs.source.tolist(), pairs.target.tolist(), pairs.score.astype(float).round(2).tolist()
    ([0, 1], [1, 0], [1.54, 1.45])
    """
    given = {"margin": margin, "retrieval": retrieval, "k": k, "threshold": threshold, "index": index, "recall": recall}
    options = MiningOptions.checked({key: _plain(value) for key, value in given.items()})
    source = as_view(source_vectors, "source_vectors").distinct()
    target = as_view(target_vectors, "target_vectors").distinct()
    candidates = find_candidates(source, target, options, **search_options)
    return candidates.ranked(options).above(candidates.threshold(options))


@dataclass(frozen=True)
class Candidates:
    """The outcome of one search, from which any margin and retrieval can be had."""

    source: MatrixView
    target: MatrixView
    found: SearchResult

    def ranked(self, options: MiningOptions) -> MinedPairs:
        """Every retrieved pair, by its rows in the whole matrices."""
        pairs = self._retrieve(options)
        source, target = self.source.original(pairs.source), self.target.original(pairs.target)
        return replace(pairs, source=source, target=target, recall=self.found.recall)

    def threshold(self, options: MiningOptions) -> float | None:
        if options.threshold == "auto":
            return automatic.estimate(self._retrieve(options), self.found.forward, self.found.backward)
        return None if options.threshold is None else float(options.threshold)

    def _retrieve(self, options: MiningOptions) -> MinedPairs:
        forward, backward, _ = self.found
        return retrieve(forward, backward, margin=options.margin, retrieval=options.retrieval, k=options.k)


def find_candidates(
    source: MatrixView,
    target: MatrixView,
    options: MiningOptions,
    *,
    wordings: tuple[np.ndarray, np.ndarray] | None = None,
    **search_options: Unpack[SearchOptions],
) -> Candidates:
    """Search two sides that have no repeated rows.

    `wordings` give each of their rows a number that its copies share. Copies are not each other's neighbours.
    """
    depth = max(options.k, automatic.DEPTH if options.threshold == "auto" else 0)
    if wordings is not None and not np.isin(*wordings).any():
        wordings = None
    spare = SPARE_FOR_COPIES if wordings else 0
    found = search(source, target, depth + spare, index=options.index, recall=options.recall, **search_options)
    if wordings:
        forward = _without_copies(found.forward, *wordings)
        found = SearchResult(forward, _without_copies(found.backward, *reversed(wordings)), found.recall)
    return Candidates(source, target, found)


def _without_copies(found: Neighbours, queries: np.ndarray, keys: np.ndarray) -> Neighbours:
    return masked(found, queries[:, None] == keys[found.rows])


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value
