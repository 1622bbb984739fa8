"""Which pairs a run may train on: not test sentences, not repeats and not the validation pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isogloss.corpora.hashing import sentence_hashes, wording_hashes

# What became of a pair that was read. Test sentences never get this far.
TRAIN, DUPLICATE, HELD_OUT, NEAR_HELD_OUT, SPARE, BESIDE_HELD_OUT = FATES = range(6)
_ARTICLE = 25  # pairs on either side of the held-out ones, that may be from the same articles
_DEV_PAIRS = 2000  # of a language that are scored, as every validation encodes them all

# Hashes of a pair: each side's letters, the source as it stands, and both sides with the language.
HASHES = np.dtype([("source_key", "u8"), ("target_key", "u8"), ("source", "u8"), ("pair", "u8")])


@dataclass(frozen=True)
class Cleaning:
    held_out: int
    by_article: bool
    drop_misaligned: bool


def hash_pairs(pairs: Sequence[tuple[str, str]], language: str) -> np.ndarray:
    rows = np.empty(len(pairs), HASHES)
    rows["source_key"] = wording_hashes(source for source, _ in pairs)
    rows["target_key"] = wording_hashes(target for _, target in pairs)
    rows["source"] = sentence_hashes(source for source, _ in pairs)
    rows["pair"] = sentence_hashes(f"{language}\t{source}\t{target}" for source, target in pairs)
    return rows


def has_any(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """For each pair, whether either side's key is among the sorted `keys`."""
    if not len(keys):
        return np.zeros(len(rows), bool)
    sides = rows["source_key"], rows["target_key"]
    source, target = (keys[np.searchsorted(keys, side) % len(keys)] == side for side in sides)
    return source | target


def decide_fates(
    rows: np.ndarray, languages: np.ndarray, corpora: np.ndarray, how: Cleaning, *, dev: np.ndarray, mined: np.ndarray
) -> np.ndarray:
    """Each pair's fate. `dev` and `mined` say which pairs come from such files.

    A language is validated on its dev pairs. Without any, it holds out up to `held_out` pairs that were not mined, and
    at most a tenth of their sources. By article, they are a stretch from the middle of each corpus. Otherwise those
    with the lowest hashes are taken, which depends on neither the order of the files nor the seed.
    """
    fates = np.full(len(rows), DUPLICATE, np.uint8)
    fates[np.unique(rows["pair"], return_index=True)[1]] = TRAIN
    fates[dev] = SPARE
    for language in np.unique(languages):
        candidates = (languages == language) & ~mined
        has_dev = (candidates & dev).sum() > 1
        members = np.flatnonzero(candidates & (dev if has_dev else fates == TRAIN))
        firsts = np.unique(rows["source_key"][members], return_index=True)[1]
        count = min(max(how.held_out, _DEV_PAIRS), len(firsts)) if has_dev else min(how.held_out, len(firsts) // 10)
        if count > 1 and how.by_article and not has_dev:
            _hold_out_stretches(fates, members[np.sort(firsts)], corpora, count)
        elif count > 1:
            fates[members[firsts[:count]]] = HELD_OUT
    held = rows[dev | (fates == HELD_OUT)]
    fates[has_any(rows, np.union1d(held["source_key"], held["target_key"])) & (fates == TRAIN)] = NEAR_HELD_OUT
    return fates


def _hold_out_stretches(fates: np.ndarray, members: np.ndarray, corpora: np.ndarray, count: int) -> None:
    """Each corpus gives its share of `count`. The pairs next to a stretch are not trained on either."""
    numbers, sizes = np.unique(corpora[members], return_counts=True)
    shares = np.diff(np.round(count * sizes.cumsum() / sizes.sum()).astype(int), prepend=0)
    for number, share in zip(numbers.tolist(), shares.tolist(), strict=True):
        own, margin = members[corpora[members] == number], min(_ARTICLE, share // 6)
        start = (len(own) - share) // 2
        fates[own[start - margin : start + share + margin]] = BESIDE_HELD_OUT
        fates[own[start : start + share]] = HELD_OUT
