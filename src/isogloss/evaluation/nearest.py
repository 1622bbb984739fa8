"""Top-1 retrieval that is right or wrong as in float32, at nearly bfloat16's speed: near ties are encoded again."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

_TOP_K = 8  # neighbours looked at for a near tie
_SAMPLE = 20  # pairs on which the rounding error is measured
_SAFETY = 3  # a lead is two cosines, and some sentences move further than any in the sample
_LEAST_DISTANCE = 0.1


class EmbeddingCache:
    """An encoder's vectors, each computed once. With `exact`, `float32` holds those of its float32 twin."""

    def __init__(self, encoder: "Encoder", *, exact: bool) -> None:
        self.encoder = encoder
        self.float32 = EmbeddingCache(encoder.exact, exact=False) if exact and encoder.exact is not encoder else None
        self._vectors: dict[str, np.ndarray] = {}

    def add(self, texts: Iterable[str], *, show_progress: bool | None = False) -> None:
        if missing := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(missing, self.encoder.encode(missing, show_progress=show_progress), strict=True))

    def get(self, texts: Sequence[str]) -> np.ndarray:
        self.add(texts)
        return np.array([self._vectors[text] for text in texts])


class Embedded:
    """The distinct `texts` of one side with their `vectors`. Pair i has the text `rows[i]`."""

    def __init__(self, sentences: Sequence[str], cache: EmbeddingCache) -> None:
        distinct: dict[str, int] = {}
        self.rows = np.array([distinct.setdefault(text, len(distinct)) for text in sentences])
        self.texts, self.cache = list(distinct), cache
        self.vectors = cache.get(self.texts)
        self._is_exact = np.full(len(distinct), cache.float32 is None)

    def make_exact(self, rows: np.ndarray) -> bool:
        """Encode `rows` again in float32, and say whether any needed it."""
        rows = np.unique(rows[~self._is_exact[rows]])
        if len(rows) and self.cache.float32:
            self.vectors[rows], self._is_exact[rows] = self.cache.float32.get([self.texts[row] for row in rows]), True
        return bool(len(rows))


def is_translation(queries: Embedded, keys: Embedded, query_rows: np.ndarray, key_rows: np.ndarray) -> np.ndarray:
    """Whether some pair lists each key beside its query. A sentence may have several translations."""
    size = len(keys.texts)
    return np.isin(query_rows * size + key_rows, queries.rows * size + keys.rows)


def accuracy(queries: Embedded, keys: Embedded, found: np.ndarray) -> float:
    """The percentage of pairs whose query has `found` one of its translations."""
    return 100 * float(is_translation(queries, keys, queries.rows, found).mean())


class _TopK(NamedTuple):
    """For some pairs, the keys nearest to their queries. Each array is [pairs, k], best first."""

    found: np.ndarray
    leads: np.ndarray  # over the best translation, in units of distance; a translation's own is minus infinity

    @property
    def gaps(self) -> np.ndarray:
        """Between the best translation and the best of the other keys."""
        return np.abs(self.leads.max(axis=1))


def nearest(source: Embedded, target: Embedded) -> tuple[np.ndarray, np.ndarray]:
    """The text that each pair's source finds among the targets, and that its target finds among the sources."""
    directions, pairs = [(source, target), (target, source)], np.arange(len(source.rows))
    forward, backward = (_search(*direction, pairs) for direction in directions)
    if source.cache.float32 or target.cache.float32:
        # The nearest ties would be encoded again in any case, so they are the sample.
        error = _rounding_error(source, target, np.argsort(np.minimum(forward.gaps, backward.gaps))[:_SAMPLE])
        _break_ties(source, target, forward, error)
        _break_ties(target, source, backward, error)
    return forward.found[:, 0], backward.found[:, 0]


def _break_ties(queries: Embedded, keys: Embedded, top: _TopK, error: float) -> None:
    """Where `error` could decide between a translation and another key, search again with those sentences exact."""
    while len(close := np.flatnonzero(top.gaps <= error)):
        rivals = top.found[close][top.leads[close] >= -error]
        changed = queries.make_exact(queries.rows[close])
        changed |= keys.make_exact(np.concatenate([keys.rows[_same_query(queries, close)], rivals]))
        top.found[close], top.leads[close] = _search(queries, keys, close)
        if not changed:
            return


def _same_query(queries: Embedded, pairs: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isin(queries.rows, queries.rows[pairs]))


def _search(queries: Embedded, keys: Embedded, pairs: np.ndarray) -> _TopK:
    from isogloss.search.exact import neighbours

    rows, listed = queries.rows[pairs], _same_query(queries, pairs)
    scores, found = neighbours(queries.vectors[rows], keys.vectors, k=_TOP_K, device=queries.cache.encoder.device)
    best = np.full(len(queries.texts), -np.inf, np.float32)
    cosines = np.einsum("ij,ij->i", queries.vectors[queries.rows[listed]], keys.vectors[keys.rows[listed]])
    np.maximum.at(best, queries.rows[listed], cosines)
    gold = best[rows, None]
    leads = (scores - gold) / _distance(np.minimum(scores, gold))
    return _TopK(found, np.where(is_translation(queries, keys, rows[:, None], found), -np.inf, leads))


def _distance(cosines: np.ndarray) -> np.ndarray:
    """Between unit vectors. Rounding turns each a little, which moves their cosine in proportion to this."""
    return np.sqrt(np.maximum(2 - 2 * cosines, _LEAST_DISTANCE**2))


def _rounding_error(source: Embedded, target: Embedded, pairs: np.ndarray) -> float:
    """A bound on how far low precision moves a lead, from the worst move of a cosine among those of `pairs`."""
    a, b = source.rows[pairs], target.rows[pairs]
    rounded = source.vectors[a] @ target.vectors[b].T
    source.make_exact(a)
    target.make_exact(b)
    exact = source.vectors[a] @ target.vectors[b].T
    return _SAFETY * float((np.abs(exact - rounded) / _distance(exact)).max())
