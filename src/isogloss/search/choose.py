"""The choice between exact and approximate search."""

from functools import partial
from typing import NamedTuple, Unpack

from isogloss.hardware import pick_device
from isogloss.search.approximate import LEAST_KEYS, IvfIndex
from isogloss.search.exact import Neighbours, SearchOptions, neighbours_both_ways
from isogloss.search.views import MatrixView, check_widths

# Exact search costs the product of the two sizes, and an index about their sum. Past two equal sides of this size the
# index is faster, with room for vectors that suit it less than those of `benchmarks/mining.py scale`.
APPROXIMATE_FROM = 500_000
# An index that has to probe more than this share of its lists is no faster than exact search.
WORTHWHILE_SHARE = 0.1


class SearchResult(NamedTuple):
    forward: Neighbours
    backward: Neighbours
    recall: float | None  # of the worse direction, on a sample; None after exact search


def search(
    source: MatrixView, target: MatrixView, k: int, *, index: str, recall: float, **options: Unpack[SearchOptions]
) -> SearchResult:
    """Neighbours in both directions. `index` is auto, exact or approximate."""
    check_widths(source, target)
    large = 2 * len(source) * len(target) > APPROXIMATE_FROM * (len(source) + len(target))
    insist = index == "approximate"
    wanted = insist or (index == "auto" and large and pick_device(options.get("device", "auto")).type == "cpu")
    if wanted and min(len(source), len(target)) >= max(LEAST_KEYS, k):
        show = options.get("show_progress", False)
        one_way = partial(_approximate, k=k, recall=recall, insist=insist, show_progress=show)
        if (forward := one_way(source, target)) and (backward := one_way(target, source)):
            return SearchResult(forward[0], backward[0], min(forward[1], backward[1]))
    return SearchResult(*neighbours_both_ways(source, target, k, **options), None)


def _approximate(
    queries: MatrixView, keys: MatrixView, k: int, *, recall: float, insist: bool, show_progress: bool | None
) -> tuple[Neighbours, float] | None:
    """Neighbours and their recall, or None if exact search is the quicker way to that recall."""
    index = IvfIndex(keys, show_progress=show_progress)
    max_nprobe = index.nlist if insist else max(1, int(index.nlist * WORTHWHILE_SHARE))
    parameters, reached = index.tune(queries, k, recall=recall, max_nprobe=max_nprobe)
    if reached < recall and not insist:
        return None
    return index.search(queries, k, parameters, show_progress=show_progress), reached
