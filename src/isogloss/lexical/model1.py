"""Which tokens of one language each token of another translates to: IBM Model 1 (Brown et al. 1993)."""

import numpy as np
from scipy import sparse

from isogloss.encoders.tokens import Tokens, range_indices

_ROUNDS = 5


def bags(tokens: Tokens, size: int) -> sparse.csr_array:
    """How often each of `size` token ids is in each sentence."""
    ones = np.ones(len(tokens.ids), np.float32)
    counts = sparse.csr_array((ones, tokens.ids, tokens.offsets), shape=(len(tokens), size), copy=True)
    counts.sum_duplicates()
    return counts


def links(source: sparse.csr_array, target: sparse.csr_array) -> sparse.csr_array:
    """From aligned `bags`, the expected number of times that each source token (a row) gave rise to each target one.

    Every sentence also has an empty word, which takes the target tokens that nothing else explains.

    >>> source, target = sparse.csr_array([[1, 1], [1, 0]] * 9), sparse.csr_array([[1, 1], [0, 1]] * 9)
    >>> links(source, target).toarray().argmax(axis=1).tolist()
    [1, 0]
    """
    source = sparse.hstack([source, np.ones((source.shape[0], 1), np.float32)], format="csr")
    if not target.nnz:
        return sparse.csr_array((source.shape[1] - 1, target.shape[1]), dtype=np.float32)
    # A meeting is one target entry with one source entry of its sentence.
    sentence = np.repeat(np.arange(target.shape[0]), np.diff(target.indptr))
    sizes = np.diff(source.indptr)[sentence]
    entry, target_entry = range_indices(source.indptr[sentence], sizes), np.repeat(np.arange(target.nnz), sizes)
    meetings = source.indices[entry].astype(np.int64) * target.shape[1] + target.indices[target_entry]
    cells, cell = np.unique(meetings, return_inverse=True)
    rows, columns = np.divmod(cells, target.shape[1])
    chance, repeats = np.ones(len(cells)), source.data[entry]
    for _ in range(_ROUNDS):
        shares = chance[cell] * repeats
        shares *= (target.data / np.bincount(target_entry, shares))[target_entry]
        counts = np.bincount(cell, shares)
        chance = counts / (np.bincount(rows, counts) + 1)[rows]  # the 1 stops a rare token from explaining everything
    return sparse.csr_array((counts.astype(np.float32), (rows, columns)), shape=(source.shape[1], target.shape[1]))[:-1]
