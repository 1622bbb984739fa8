"""Which pairs a run may train on: not test sentences, not repeats and not the held-out pairs."""

from collections.abc import Iterable, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from isogloss.corpora.wording import wording

# What became of a pair that was read. Test sentences never get this far.
TRAIN, DUPLICATE, HELD_OUT, NEAR_HELD_OUT = range(4)

# Hashes of a pair: each side's letters, the English as it stands, and both sides with the language.
HASHES = np.dtype([("english_key", "u8"), ("other_key", "u8"), ("english", "u8"), ("pair", "u8")])


def hashes(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter((xxh3_64_intdigest(text.encode()) for text in texts), np.uint64)


def sentence_keys(sentences: Iterable[str]) -> np.ndarray:
    return hashes(map(wording, sentences))


def hash_pairs(pairs: Sequence[tuple[str, str]], language: str) -> np.ndarray:
    rows = np.empty(len(pairs), HASHES)
    rows["english_key"] = sentence_keys(english for english, _ in pairs)
    rows["other_key"] = sentence_keys(other for _, other in pairs)
    rows["english"] = hashes(english for english, _ in pairs)
    rows["pair"] = hashes(f"{language}\t{english}\t{other}" for english, other in pairs)
    return rows


def has_any(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """For each pair, whether either side's key is among the sorted `keys`."""
    if not len(keys):
        return np.zeros(len(rows), bool)
    sides = rows["english_key"], rows["other_key"]
    english, other = (keys[np.searchsorted(keys, side) % len(keys)] == side for side in sides)
    return english | other


def decide_fates(rows: np.ndarray, languages: np.ndarray, *, held_out: int) -> np.ndarray:
    """Each pair's fate. A language holds out up to `held_out` pairs, and at most a tenth of its English sentences.

    Those with the lowest hashes are taken, so languages that share English sentences hold out the same ones, and
    the choice depends on neither the order of the files nor the seed.
    """
    fates = np.full(len(rows), DUPLICATE, np.uint8)
    fates[np.unique(rows["pair"], return_index=True)[1]] = TRAIN
    for language in np.unique(languages):
        members = np.flatnonzero((languages == language) & (fates == TRAIN))
        firsts = np.unique(rows["english_key"][members], return_index=True)[1]
        count = min(held_out, len(firsts) // 10)
        if count > 1:
            fates[members[firsts[:count]]] = HELD_OUT
    held = rows[fates == HELD_OUT]
    fates[has_any(rows, np.union1d(held["english_key"], held["other_key"])) & (fates == TRAIN)] = NEAR_HELD_OUT
    return fates
