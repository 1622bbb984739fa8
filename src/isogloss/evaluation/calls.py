"""Each sentence's nearest neighbour on the other side, right or wrong as in float32, at nearly bfloat16's speed."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

_RIVALS = 8  # neighbours looked at for a close call
_PROBES = 20  # pairs on which the rounding error is measured
_SAFETY = 3  # a lead is two cosines, and some sentences move further than any in the sample
_LEAST_DISTANCE = 0.1


class Memo:
    """An encoder's vectors, each computed once, and those of its float32 twin."""

    def __init__(self, encoder: "Encoder", *, exact: bool) -> None:
        self.encoder = encoder
        self.exact = Memo(encoder.exact, exact=False) if exact and encoder.exact is not encoder else None
        self._vectors: dict[str, np.ndarray] = {}

    def learn(self, texts: Iterable[str], *, show_progress: bool = False) -> None:
        if missing := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(missing, self.encoder.encode(missing, show_progress=show_progress), strict=True))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        self.learn(texts)
        return np.array([self._vectors[text] for text in texts])


class Side:
    """The distinct sentences of one side with their vectors. Merging them is what makes equal text count as right."""

    def __init__(self, sentences: Sequence[str], memo: Memo) -> None:
        distinct: dict[str, int] = {}
        self.rows = np.array([distinct.setdefault(text, len(distinct)) for text in sentences])
        self.texts, self.memo = list(distinct), memo
        self.vectors = memo(self.texts)
        self.is_exact = np.full(len(distinct), memo.exact is None)

    def make_exact(self, rows: np.ndarray) -> bool:
        """Encode `rows` again in float32, and say whether any needed it."""
        rows = np.unique(rows[~self.is_exact[rows]])
        if len(rows) and self.memo.exact:
            self.vectors[rows], self.is_exact[rows] = self.memo.exact([self.texts[row] for row in rows]), True
        return bool(len(rows))


class _Calls(NamedTuple):
    """For some pairs, the keys nearest to their queries. Each array is [pairs, keys], best first."""

    found: np.ndarray
    leads: np.ndarray  # over the right key, in units of distance; that key's own is minus infinity

    @property
    def gaps(self) -> np.ndarray:
        """Between the right key and the best of the others."""
        return np.abs(self.leads.max(axis=1))


def retrieve(first: Side, second: Side) -> tuple[np.ndarray, np.ndarray]:
    """The distinct sentence that each pair finds on the second side, and on the first."""
    ways, pairs = [(first, second), (second, first)], np.arange(len(first.rows))
    calls = [_call(*way, pairs) for way in ways]
    if first.memo.exact or second.memo.exact:
        # The closest calls would be encoded again in any case, so they are the sample.
        rounding = _rounding(first, second, np.argsort(np.minimum(calls[0].gaps, calls[1].gaps))[:_PROBES])
        for way, its_calls in zip(ways, calls, strict=True):
            _settle(*way, its_calls, rounding)
    return calls[0].found[:, 0], calls[1].found[:, 0]


def _settle(queries: Side, keys: Side, calls: _Calls, rounding: float) -> None:
    """Where `rounding` could decide between the right answer and another, call again with those sentences exact."""
    while len(close := np.flatnonzero(calls.gaps <= rounding)):
        rivals = calls.found[close][calls.leads[close] >= -rounding]
        changed = queries.make_exact(queries.rows[close])
        changed |= keys.make_exact(np.concatenate([keys.rows[close], rivals]))
        calls.found[close], calls.leads[close] = _call(queries, keys, close)
        if not changed:
            return


def _call(queries: Side, keys: Side, pairs: np.ndarray) -> _Calls:
    from isogloss.search.exact import neighbours

    vectors, right = queries.vectors[queries.rows[pairs]], keys.rows[pairs]
    scores, found = neighbours(vectors, keys.vectors, k=_RIVALS)
    gold = np.einsum("ij,ij->i", vectors, keys.vectors[right])[:, None]
    leads = (scores - gold) / _distance(np.minimum(scores, gold))
    return _Calls(found, np.where(found == right[:, None], -np.inf, leads))


def _distance(cosines: np.ndarray) -> np.ndarray:
    """Between unit vectors. Rounding turns each a little, which moves their cosine in proportion to this."""
    return np.sqrt(np.maximum(2 - 2 * cosines, _LEAST_DISTANCE**2))


def _rounding(first: Side, second: Side, pairs: np.ndarray) -> float:
    """A bound on how far low precision moves a lead, from the worst move of a cosine among those of `pairs`."""
    a, b = first.rows[pairs], second.rows[pairs]
    rough = first.vectors[a] @ second.vectors[b].T
    first.make_exact(a)
    second.make_exact(b)
    exact = first.vectors[a] @ second.vectors[b].T
    return _SAFETY * float((np.abs(exact - rough) / _distance(exact)).max())
