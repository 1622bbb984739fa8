"""Sentences as token ids, held end to end with no padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# No tokenizer makes tokens this long on average, so text past it would be cut in any case.
_CHARACTERS_PER_TOKEN = 64


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of several ranges starts, and where the last ends.

    >>> offsets_of(np.array([2, 3])).tolist()
    [0, 2, 5]
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths.cumsum()
    return offsets


def range_indices(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices that several ranges cover.

    >>> range_indices(np.array([10, 4]), np.array([2, 3])).tolist()
    [10, 11, 4, 5, 6]
    """
    offsets = offsets_of(lengths)
    shifts: np.ndarray = starts - offsets[:-1]
    return np.arange(int(offsets[-1])) + shifts.repeat(lengths)


@dataclass(frozen=True)
class Tokens:
    """Sentence i is `ids[offsets[i]:offsets[i + 1]]`. Either array may be memory-mapped."""

    ids: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, rows: np.ndarray) -> "Tokens":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        return Tokens(np.asarray(self.ids[range_indices(starts, lengths)]), offsets_of(lengths))


def tokenize(
    tokenizer: "PreTrainedTokenizerBase", sentences: Sequence[str], max_length: int
) -> tuple[Tokens, np.ndarray]:
    """The ids that a Hugging Face `tokenizer` gives, and for each sentence whether it was cut to `max_length`."""
    # One token past the limit shows which sentences overflow. Those few are done again.
    texts = [sentence[: max_length * _CHARACTERS_PER_TOKEN] for sentence in sentences]
    rows = _ids(tokenizer, texts, max_length + 1)
    cut = np.fromiter(map(len, rows), np.int64, len(rows)) > max_length
    long = np.flatnonzero(cut)
    for row, ids in zip(long, _ids(tokenizer, [texts[row] for row in long], max_length), strict=True):
        rows[row] = ids
    offsets = offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))
    return Tokens(np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1]), offsets), cut


def _ids(tokenizer: "PreTrainedTokenizerBase", texts: list[str], max_length: int) -> list[list[int]]:
    if not texts:
        return []
    if not tokenizer.is_fast:
        return tokenizer(texts, truncation=True, max_length=max_length)["input_ids"]
    # The Rust tokenizer, called directly, skips character offsets and transformers' per-sentence dictionaries.
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    backend.enable_truncation(max_length, direction=tokenizer.truncation_side)
    try:
        return [encoding.ids for encoding in backend.encode_batch_fast(texts)]
    finally:
        backend.no_truncation()
