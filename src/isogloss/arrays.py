"""Rows of arrays."""

import numpy as np
from xxhash import xxh3_64_intdigest


def row_blocks(count: int, size: int) -> list[slice]:
    """Cut `count` rows into blocks of at most `size`.

    >>> [(block.start, block.stop) for block in row_blocks(5, 2)]
    [(0, 2), (2, 4), (4, 5)]
    """
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def row_hashes(matrix: np.ndarray) -> np.ndarray:
    """A 64-bit hash of the bytes of each row."""
    return np.fromiter(map(xxh3_64_intdigest, np.ascontiguousarray(matrix)), np.uint64, len(matrix))


def first_occurrences(values: np.ndarray) -> np.ndarray:
    """The row at which each value first appears, in order.

    >>> first_occurrences(np.array([7, 3, 7, 1])).tolist()
    [0, 1, 3]
    """
    return np.sort(np.unique(values, return_index=True)[1])
