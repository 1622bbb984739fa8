"""Sentences as 64-bit hashes. They must never change: they are stored with vectors, and choose the held-out pairs."""

from collections.abc import Iterable

import numpy as np
from xxhash import xxh3_64_intdigest

from isogloss.corpora.wording import wording


def sentence_hash(sentence: str) -> int:
    """
    >>> sentence_hash("Habari")
    18363160978499631927
    """
    return xxh3_64_intdigest(sentence.encode())


def sentence_hashes(sentences: Iterable[str]) -> np.ndarray:
    """`sentence_hash` of each, as uint64."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, sentences)), np.uint64)


def wording_hashes(sentences: Iterable[str]) -> np.ndarray:
    """Hashes that ignore case, spacing and punctuation.

    >>> len(set(wording_hashes(["It's my horse!", "its my HORSE"])))
    1
    """
    return sentence_hashes(map(wording, sentences))
