"""Top-k selection: from tiles of quantised cosines, the few keys that could be among a query's best.

`topk` over a tile costs several times as much as the product that made it. Taking maxima is nearly free, so a tile is
pooled into groups of keys, and only groups whose maximum reaches the query's bound are looked into. That is a lower
bound on its k-th best cosine: the k-th largest of the running maxima of a few disjoint lanes of keys.
"""

from typing import Literal

import numpy as np
import torch

GROUP = 16
LANES = 32
MULTIPLE = GROUP * LANES  # of which each side of a tile is one
MAX_K = LANES // 2  # the bound is loose once most lanes are needed to set it


def extremes(dtype: torch.dtype) -> tuple[float, float]:
    """Values below and above every quantised cosine, with room to subtract an error bound."""
    return (-4, 4) if dtype.is_floating_point else (-(2**30), 2**30)


class TopKCandidates:
    """Candidates for one direction of a search. Cosines here are all in the units of the tiles."""

    def __init__(self, known: torch.Tensor, *, k: int, error_bound: float, dtype: torch.dtype) -> None:
        """`known` holds, for each query, a cosine that its k-th best is known to reach."""
        self.lowest, self.highest = extremes(dtype)
        self.k = k
        self.error_bound = error_bound if dtype.is_floating_point else int(error_bound) + 1
        self.queries = len(known)
        padding = (0, -len(known) % MULTIPLE)
        bound = (known - self.error_bound).clamp(min=self.lowest)
        self.bound = torch.nn.functional.pad(bound, padding, value=self.highest).to(dtype)
        self.lanes = self.bound.new_full((len(self.bound), LANES), self.lowest)
        self.counts = torch.zeros_like(self.bound, dtype=torch.int64)
        self.limit = 128 + 24 * k
        self.found: list[tuple[torch.Tensor, torch.Tensor, torch.Tensor]] = []

    def add(self, tile: torch.Tensor, *, first_query: int, first_key: int) -> None:
        """Take in a tile of queries by keys, which may be a transposed view."""
        queries = slice(first_query, first_query + len(tile))
        groups = tile.unflatten(1, (GROUP, -1))
        pooled = _maxima(groups)
        lanes, bound, counts = self.lanes[queries], self.bound[queries], self.counts[queries]
        torch.maximum(lanes, _maxima(pooled.unflatten(1, (-1, LANES))), out=lanes)
        torch.maximum(bound, _kth_largest(lanes, self.k) - self.error_bound, out=bound)

        query, group = _reaching(pooled, bound)
        cosines = groups[query, :, group]
        hit, member = _reaching(cosines, bound[query])
        query = query[hit]
        self.found.append(
            (query + first_query, member * pooled.shape[1] + group[hit] + first_key, cosines[hit, member])
        )
        counts.index_add_(0, query, torch.ones_like(query))
        bound.masked_fill_(counts > self.limit, self.highest)

    def candidates(self, *, keys: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Queries, keys and quantised cosines, in order of query and then key. Unresolved queries have none."""
        query, key, cosine = (torch.cat(column) for column in zip(*self.found, strict=True))
        kept = ((cosine >= self.bound[query]) & (key < keys)).nonzero()[:, 0]
        kept = kept[(query[kept] * keys + key[kept]).argsort()]
        return query[kept], key[kept], cosine[kept]

    def unresolved(self) -> torch.Tensor:
        """The queries with so many keys in a near tie that quantised cosines cannot tell them apart."""
        return (self.counts[: self.queries] > self.limit).nonzero()[:, 0]


def _kth_largest(rows: torch.Tensor, k: int) -> torch.Tensor:
    # NumPy sorts short rows in vector registers, in a fraction of the time of torch's `topk`.
    return torch.from_numpy(np.sort(rows.numpy())[:, -k]) if rows.is_cpu else rows.topk(k).values[:, -1]


def _maxima(groups: torch.Tensor) -> torch.Tensor:
    """`amax(1)`, keeping the layout of a transposed view; torch is many times slower when it has to change it."""
    return groups.amax(1) if groups.stride(2) == 1 else groups.permute(1, 2, 0).amax(0).T


def _reaching(cosines: torch.Tensor, bound: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The row and column of each of the few cosines that reach their row's bound."""
    if not cosines.is_cpu:
        rows, columns = (cosines >= bound[:, None]).nonzero(as_tuple=True)
        return rows, columns
    # NumPy compares, and skips runs of zeros, several times as fast as torch does, if it reads in memory order.
    order: Literal["C", "F"] = "C" if cosines.is_contiguous() else "F"
    hits = np.flatnonzero((cosines.numpy() >= bound.numpy()[:, None]).ravel(order))
    rows, columns = (
        torch.from_numpy(np.ascontiguousarray(axis)) for axis in np.unravel_index(hits, cosines.shape, order)
    )
    return rows, columns
