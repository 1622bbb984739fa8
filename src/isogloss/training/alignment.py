"""Which English tokens each token of another language translates to: IBM Model 1 (Brown et al. 1993)."""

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


def links(other: sparse.csr_array, english: sparse.csr_array) -> sparse.csr_array:
    """From aligned `bags`, the expected number of times that each token (a row) gave rise to each English one.

    Every sentence also has an empty word, which takes the English tokens that nothing else explains.

    >>> other, english = sparse.csr_array([[1, 1], [1, 0]] * 9), sparse.csr_array([[1, 1], [0, 1]] * 9)
    >>> links(other, english).toarray().argmax(axis=1).tolist()
    [1, 0]
    """
    other = sparse.hstack([other, np.ones((other.shape[0], 1), np.float32)], format="csr")
    if not english.nnz:
        return sparse.csr_array((other.shape[1] - 1, english.shape[1]), dtype=np.float32)
    # A meeting is one English entry with one entry of the other side of its sentence.
    sentence = np.repeat(np.arange(english.shape[0]), np.diff(english.indptr))
    sizes = np.diff(other.indptr)[sentence]
    entry, english_entry = range_indices(other.indptr[sentence], sizes), np.repeat(np.arange(english.nnz), sizes)
    meetings = other.indices[entry].astype(np.int64) * english.shape[1] + english.indices[english_entry]
    cells, cell = np.unique(meetings, return_inverse=True)
    rows, columns = np.divmod(cells, english.shape[1])
    chance, repeats = np.ones(len(cells)), other.data[entry]
    for _ in range(_ROUNDS):
        shares = chance[cell] * repeats
        shares *= (english.data / np.bincount(english_entry, shares))[english_entry]
        counts = np.bincount(cell, shares)
        chance = counts / (np.bincount(rows, counts) + 1)[rows]  # the 1 stops a rare token from explaining everything
    return sparse.csr_array((counts.astype(np.float32), (rows, columns)), shape=(other.shape[1], english.shape[1]))[:-1]
