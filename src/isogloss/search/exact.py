"""Exact nearest neighbours, a block at a time, with both directions from one product.

Quantised cosines pick a few candidates for each query, which are rescored in float32. Queries that they cannot
resolve, as among tightly clustered vectors, are searched in float32 throughout.
"""

import warnings
from typing import NamedTuple, TypedDict, Unpack

import numpy as np
import torch

from isogloss.arrays import row_blocks
from isogloss.errors import UserError
from isogloss.hardware import keep_freed_memory, pick_device
from isogloss.progress import progress
from isogloss.search import quantized
from isogloss.search.topk import MAX_K, MULTIPLE, TopKCandidates
from isogloss.search.views import MatrixLike, MatrixView, as_view, check_widths

NOTHING = -2.0  # below every cosine


class Neighbours(NamedTuple):
    """For each query, its float32 cosines and the rows of those keys, best first. Both are (queries, k)."""

    scores: np.ndarray
    rows: np.ndarray


class SearchOptions(TypedDict, total=False):
    device: str | int | torch.device
    block: int | None
    """The most rows of a side that are in memory at a time."""
    show_progress: bool | None
    """None shows it where isogloss logs."""


def neighbours(queries: MatrixLike, keys: MatrixLike, k: int = 4, **options: Unpack[SearchOptions]) -> Neighbours:
    """The `k` keys with the highest cosine to each query, or all of them if there are fewer.

    Vectors need not have unit length, and may be memory-mapped.

    >>> scores, rows = neighbours([[1, 0]], [[0, 1], [3, 4], [2, 0]], k=2)
    >>> rows.tolist(), scores.astype(float).round(2).tolist()
    ([[2, 1]], [[1.0, 0.6]])
    """
    return _search(as_view(queries, "queries"), as_view(keys, "keys"), k, directions=1, **options)[0]


def neighbours_both_ways(
    source: MatrixLike, target: MatrixLike, k: int = 4, **options: Unpack[SearchOptions]
) -> tuple[Neighbours, Neighbours]:
    """Each source's neighbours among the targets, and each target's among the sources."""
    forward, backward = _search(as_view(source, "source"), as_view(target, "target"), k, directions=2, **options)
    return forward, backward


class _TopK(NamedTuple):
    """The best found so far for a run of queries."""

    scores: torch.Tensor
    rows: torch.Tensor

    def part(self, queries: slice) -> "_TopK":
        return _TopK(self.scores[queries], self.rows[queries])

    def merge(self, queries: slice | torch.Tensor, scores: torch.Tensor, rows: torch.Tensor) -> None:
        scores, places = torch.cat([self.scores[queries], scores], dim=1).topk(self.scores.shape[1])
        self.rows[queries] = torch.cat([self.rows[queries], rows], dim=1).gather(1, places)
        self.scores[queries] = scores


class _Block(NamedTuple):
    """Unit vectors of one side from row `start` on, and their neighbours if those are wanted."""

    vectors: torch.Tensor
    start: int
    best: _TopK | None


def _search(
    source: MatrixView,
    target: MatrixView,
    k: int,
    *,
    directions: int,
    device: str | int | torch.device = "auto",
    block: int | None = None,
    show_progress: bool | None = False,
) -> list[Neighbours]:
    _check_count("k", k)
    check_widths(source, target)
    device = pick_device(device)
    if block is None:
        block = 32_768 if device.type == "cpu" else 131_072
    _check_count("block", block)
    keep_freed_memory()

    shapes = [(len(source), min(k, len(target))), (len(target), min(k, len(source)))][:directions]
    best = [
        _TopK(torch.full(shape, NOTHING, dtype=torch.float32, device=device), torch.full(shape, -1, device=device))
        for shape in shapes
    ]
    bar = progress("searching", total=len(source) * len(target), unit="pairs", show=show_progress)
    with bar, torch.autocast(device.type, enabled=False):
        for rows in row_blocks(len(source), block):
            left = _Block(source.unit(rows, device), rows.start, best[0].part(rows))
            for columns in row_blocks(len(target), block):
                backward = best[1].part(columns) if directions == 2 else None
                right = _Block(target.unit(columns, device), columns.start, backward)
                _search_blocks(left, right, k)
                bar.update(len(left.vectors) * len(right.vectors))
    return [Neighbours(found.scores.cpu().numpy(), found.rows.cpu().numpy()) for found in best]


def _check_count(key: str, value: object) -> None:
    if isinstance(value, bool) or not (isinstance(value, int | np.integer) and value >= 1):
        raise UserError(f"{key}={value} is not valid; it must be a whole number of at least 1")


def _search_blocks(left: _Block, right: _Block, k: int) -> None:
    directions = [(queries, keys, queries.best) for queries, keys in ((left, right), (right, left)) if queries.best]
    if k > MAX_K or min(len(left.vectors), len(right.vectors)) < MULTIPLE // 4:
        for queries, keys, best in directions:
            _search_in_float32(queries, keys, best, torch.arange(len(queries.vectors), device=queries.vectors.device))
        return

    dtype = quantized.fastest_type(left.vectors.device)
    source, target = (quantized.quantize(side.vectors, dtype, multiple=MULTIPLE) for side in (left, right))
    scale, error_bound = source.scale * target.scale, quantized.error_bound(source, target)
    selectors = [
        TopKCandidates(
            best.scores[:, -1] / scale, k=k, error_bound=error_bound / scale, dtype=quantized.product_type(dtype)
        )
        for _, _, best in directions
    ]
    _scan(source.values, target.values, selectors, counts=(len(left.vectors), len(right.vectors)))

    for (queries, keys, best), selector in zip(directions, selectors, strict=True):
        query, key, estimates = selector.candidates(keys=len(keys.vectors))
        counts = torch.bincount(query, minlength=len(queries.vectors))
        starts = torch.nn.functional.pad(counts.cumsum(0), (1, 0))
        cosines = _cosines(queries.vectors, keys.vectors, query=query, key=key, starts=starts)
        if ((cosines - estimates * scale).abs() > 0.8 * error_bound).any():
            # Rounding errors that add up instead of cancelling, as in vectors of a few distinct values, void the bound.
            _search_in_float32(queries, keys, best, torch.arange(len(counts), device=counts.device))
            continue
        places = query, torch.arange(len(query), device=query.device) - starts[query]
        shape = len(counts), int(counts.max())
        scores = cosines.new_full(shape, NOTHING).index_put_(places, cosines)
        best.merge(slice(None), scores, key.new_full(shape, -1).index_put_(places, key + keys.start))
        _search_in_float32(queries, keys, best, selector.unresolved())


def _scan(
    source: torch.Tensor, target: torch.Tensor, selectors: list[TopKCandidates], *, counts: tuple[int, int]
) -> None:
    """Show every tile of quantised cosines to the selectors. Rows past `counts` are padding."""
    side = _tile_side(source.device)
    size = min(side, len(source)) * min(side, len(target))
    buffer = source.new_empty(size, dtype=quantized.product_type(source.dtype))
    for columns in row_blocks(len(target), side):
        keys = target[columns].T.contiguous()
        for rows in row_blocks(len(source), side):
            tile = quantized.multiply(source[rows], keys, buffer=buffer)
            tile[counts[0] - rows.start :] = tile[:, counts[1] - columns.start :] = selectors[0].lowest
            selectors[0].add(tile, first_query=rows.start, first_key=columns.start)
            for backward in selectors[1:]:
                backward.add(tile.T, first_query=columns.start, first_key=rows.start)


def _tile_side(device: torch.device) -> int:
    """A tile fits a processor's cache. On a GPU it is large enough to hide the cost of launching kernels."""
    if device.type != "cuda":
        return 2048
    return 16_384 if torch.cuda.get_device_properties(device).total_memory > 30e9 else 4096


def _cosines(
    queries: torch.Tensor, keys: torch.Tensor, *, query: torch.Tensor, key: torch.Tensor, starts: torch.Tensor
) -> torch.Tensor:
    """The float32 cosine of each (query, key). They come sorted, and `starts` is where each query's run begins."""
    cosines = queries.new_zeros(len(query))
    if queries.is_cpu and len(query):
        with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
            wanted = torch.sparse_csr_tensor(starts, key, cosines, (len(queries), len(keys)), check_invariants=False)
            return torch.sparse.sampled_addmm(wanted, queries, keys.T).values()
    for run in row_blocks(len(query), 65_536):
        cosines[run] = (queries[query[run]] * keys[key[run]]).sum(dim=1)
    return cosines


def _search_in_float32(queries: _Block, keys: _Block, best: _TopK, which: torch.Tensor) -> None:
    """Search for the queries numbered in `which` by a float32 product and `topk`."""
    k = min(best.scores.shape[1], len(keys.vectors))
    for run in row_blocks(len(which), max(1, _tile_side(which.device) ** 2 // len(keys.vectors))):
        scores, rows = (queries.vectors[which[run]] @ keys.vectors.T).topk(k)
        best.merge(which[run], scores, rows + keys.start)
