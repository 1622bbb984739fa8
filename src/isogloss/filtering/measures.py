"""What the rules need to know about pairs, in any script, worked out for a batch of text at a time."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from unicodedata import category, decimal

import numpy as np
import regex

SPACE, OTHER, DIGIT, LETTER, UNSPACED = range(1, 6)
LETTERS_PER_WORD = 4.0
"""In a script without spaces, this many letters' worth of text counts as a word."""
LENGTH_SMOOTHING = 10
"""Letters added to both sides before their lengths are compared: "Yes" may well become ten letters."""

# How many Latin letters a character is worth, and whether its script goes without spaces. The first match counts.
# Line_Break=SA is Unicode's class for Thai, Lao, Khmer, Burmese and their relatives.
_SCRIPTS = [
    (regex.compile(r"[\p{Han}\p{Yi}]"), 2.8, UNSPACED),
    (regex.compile(r"[\p{Hiragana}\p{Katakana}ー]"), 1.3, UNSPACED),
    (regex.compile(r"[\p{Line_Break=SA}\p{Javanese}\p{Balinese}]"), 1.0, UNSPACED),
    (regex.compile(r"\p{Tibetan}"), 0.8, UNSPACED),
    (regex.compile(r"[가-힣]"), 2.2, LETTER),
    (regex.compile(r"[\p{Ethiopic}\p{Canadian_Aboriginal}\p{Cherokee}\p{Vai}]"), 1.6, LETTER),
]
_TIBETAN_SYLLABLE_MARK, _ETHIOPIC_WORD_SPACE = "་", "፡"
_BASE = 0x9E3779B1


@dataclass(frozen=True)
class Measures:
    """Arrays of shape (2, pairs) hold the source's values, then the target's."""

    words: np.ndarray
    """(2, pairs): what spaces set apart, or an estimate where the script has none."""
    letters: np.ndarray
    """(2, pairs): letters and digits, in Latin letters' worth."""
    overlap: np.ndarray
    """(pairs,): the share of both sides' words that occur on the other side too, case and digits aside."""
    unmatched_digits: np.ndarray
    """(2, pairs): how many of the digits 1 to 9 the other side lacks. Order, zeros and separators vary by locale."""

    @property
    def whole_words(self) -> np.ndarray:
        """`words`, rounded. Punctuation alone is no word, though spaces may set it apart."""
        return np.where(self.letters > 0, self.words.round(), 0)


def describe(character: str) -> tuple[int, float, int]:
    """A character's kind, its worth in Latin letters, and its value: a digit's own, or a hash that ignores case."""
    if character.isspace() or character == _ETHIOPIC_WORD_SPACE:
        return SPACE, 0.0, 0
    if character.isdecimal():
        return DIGIT, 1.0, decimal(character)
    if category(character)[0] not in "LMN" and character != _TIBETAN_SYLLABLE_MARK:
        return OTHER, 0.0, 0
    worth, kind = next(((worth, kind) for script, worth, kind in _SCRIPTS if script.match(character)), (1.0, LETTER))
    return kind, worth, zlib.crc32(character.casefold().encode())


class _Alphabet:
    """`describe` as tables by code point, filled in as characters turn up."""

    def __init__(self) -> None:
        self.kind = np.zeros(0x110000, np.uint8)
        self.worth = np.zeros(0x110000, np.float32)
        self.value = np.zeros(0x110000, np.uint32)

    def kinds(self, codes: np.ndarray) -> np.ndarray:
        kinds = self.kind.take(codes)
        if kinds.all():
            return kinds
        for code in np.unique(codes[kinds == 0]).tolist():
            kind, self.worth[code], self.value[code] = describe(chr(code))
            self.kind[code] = kind
        return self.kind.take(codes)


_alphabet = cache(_Alphabet)


def measure(sources: Sequence[str], targets: Sequence[str]) -> Measures:
    """
    >>> found = measure(["Room 12, Hotel Bahari"], ["Chumba 13, hoteli BAHARI"])
    >>> found.words.tolist(), found.overlap.round(2).tolist(), found.unmatched_digits.tolist()
    ([[4.0], [4.0]], [0.33], [[1], [1]])
    """
    pairs, sentences = len(sources), [*sources, *targets]
    text = " ".join(["", *sentences])
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.intp)
    alphabet = _alphabet()
    kinds = alphabet.kinds(codes)

    # A run is a stretch of characters of one kind. Each sentence follows a space, so only runs of spaces span two.
    starts = np.flatnonzero(kinds[1:] != kinds[:-1]) + 1
    starts = starts[kinds[starts] != SPACE]
    run_kinds = kinds[starts]
    limits = np.cumsum(np.fromiter(map(len, sentences), np.intp, 2 * pairs) + 1)
    owners = np.repeat(np.arange(2 * pairs), np.diff(np.searchsorted(starts, limits), prepend=0))

    def by_sentence(values: np.ndarray) -> np.ndarray:
        return np.bincount(owners, values, 2 * pairs).reshape(2, pairs)

    # Spaces have no worth and no value, so a sum from one run's start to the next one's is that run's own.
    letters = np.add.reduceat(alphabet.worth.take(codes), starts)
    run_words = np.where(run_kinds == UNSPACED, np.maximum(letters / LETTERS_PER_WORD, 1), 1)
    values = alphabet.value.take(codes)
    words = np.flatnonzero(run_kinds >= LETTER)
    digits = np.flatnonzero(kinds == DIGIT)
    return Measures(
        words=by_sentence(run_words - (kinds[starts - 1] != SPACE)),
        letters=by_sentence(letters),
        overlap=_overlap(_hashes(values, starts)[words], owners[words], run_words[words], pairs),
        unmatched_digits=_unmatched_digits(values[digits], np.searchsorted(limits, digits), pairs),
    )


@lru_cache(maxsize=4)
def _powers(bits: int) -> tuple[np.ndarray, np.ndarray]:
    """The first 2**bits powers of the hash's base and of its inverse, modulo 2**32."""
    up, down = (np.full(1 << bits, base, np.uint32) for base in (_BASE, pow(_BASE, -1, 1 << 32)))
    return up.cumprod(dtype=np.uint32), down.cumprod(dtype=np.uint32)


def _hashes(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A polynomial hash of each run, the same wherever the run stands."""
    up, down = _powers(len(values).bit_length())
    return np.add.reduceat(values * up[: len(values)], starts, dtype=np.uint32) * down[starts]


def _overlap(hashes: np.ndarray, owners: np.ndarray, weights: np.ndarray, pairs: int) -> np.ndarray:
    # One sort brings equal words of a pair together, the source's first. A key is (pair, hash, side).
    is_target = owners >= pairs
    pair = owners - pairs * is_target
    keys = pair << 33 | hashes.astype(np.int64) << 1 | is_target
    order = np.argsort(keys)
    keys = keys[order]
    turns = np.flatnonzero(keys[1:] ^ keys[:-1] == 1)
    first, last = np.searchsorted(keys, keys[turns]), np.searchsorted(keys, keys[turns + 1], side="right")
    shared = np.bincount(keys[turns] >> 33, (last - first) * weights[order[turns]], pairs)
    return shared / np.maximum(np.bincount(pair, weights, pairs), 1)


def _unmatched_digits(digits: np.ndarray, owners: np.ndarray, pairs: int) -> np.ndarray:
    counts = np.bincount(owners * 10 + digits, minlength=20 * pairs).reshape(2, pairs, 10)[:, :, 1:]
    return (counts - counts.min(axis=0)).sum(axis=2)
