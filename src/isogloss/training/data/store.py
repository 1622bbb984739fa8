"""A run's pairs, cleaned once and kept in the cache. Pair i is sentences 2i (the source, in the pivot) and 2i + 1."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import batched
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from isogloss.corpora.corpus import Corpus
from isogloss.corpora.pairs import PairSet
from isogloss.embeddings.mapped import MappedArray
from isogloss.errors import UserError
from isogloss.files import cached_folder, digest, read_json, write_json
from isogloss.progress import progress
from isogloss.training.data import cleaning
from isogloss.training.data.cleaning import Cleaning
from isogloss.training.data.misalignment import misaligned_runs

_VERSION = 2
_CHUNK = 8192


@dataclass
class Subcorpus:
    """What is left of one corpus after cleaning. Its training pairs are the store's `rows[start:start + size]`."""

    language: str
    name: str
    start: int
    size: int
    held_out: int
    dropped: dict[str, int]
    misaligned: list[tuple[int, int]] = field(default_factory=list)  # the first and last pair of each run, from 1


class PairStore:
    def __init__(self, folder: Path) -> None:
        self.folder, self.key = folder, folder.name
        manifest = read_json(folder / "manifest.json")
        self.pivot: str = manifest["pivot"]
        self.corpora = [Subcorpus(**corpus) for corpus in manifest["corpora"]]
        self.distinct_sources: int = manifest["distinct_sources"]
        self.size = sum(part.size for part in self.corpora)
        self.rows = MappedArray(folder / "rows", np.int64)
        self.source_ids = MappedArray(folder / "source_ids", np.int64)  # equal for pairs with the same source
        self._offsets = MappedArray(folder / "offsets", np.int64)
        self._withheld: dict[str, list[int]] = manifest["withheld"]
        self._spellings: Mapping[str, Callable[[str], str]] = {}
        self.held_out = {code: self.pairs(np.array(rows), code) for code, rows in manifest["held_out"].items()}

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(part.language for part in self.corpora))

    @property
    def sentence_count(self) -> int:
        return len(self._offsets) - 1

    def sentences(self, numbers: np.ndarray) -> list[str]:
        texts = []
        with (self.folder / "text").open("rb") as file:
            for start, end in zip(self._offsets[numbers].tolist(), self._offsets[numbers + 1].tolist(), strict=True):
                file.seek(start)
                texts.append(file.read(end - start).decode())
        if self._spellings:
            spellings = [self._spellings[code] for code in self.languages]
            owners = zip(texts, (numbers % 2).tolist(), self.language_numbers(numbers // 2).tolist(), strict=True)
            texts = [spellings[language](text) if is_target else text for text, is_target, language in owners]
        return texts

    def respelled(self, spellings: Mapping[str, Callable[[str], str]]) -> Self:
        """The same pairs, with each language's sentences in its one spelling."""
        other = copy(self)
        other.key, other._spellings = digest(self.key, spellings), spellings
        return other

    def withheld(self, language: str) -> np.ndarray:
        """The numbers of the pairs that were taken from the training files for validation's sake."""
        return np.array(self._withheld.get(language, []), np.int64)

    def pairs(self, rows: np.ndarray, language: str | None = None) -> PairSet:
        return PairSet(self.sentences(2 * rows), self.sentences(2 * rows + 1), (self.pivot, language))

    def sample(self, part: Subcorpus, count: int) -> PairSet:
        """Up to `count` training pairs, spread evenly over `part`."""
        return self.pairs(self._spread(part, count), part.language)

    def spread(self, language: str, count: int) -> np.ndarray:
        """The numbers of about `count` training pairs at most, spread evenly over a language."""
        parts = [part for part in self.corpora if part.language == language and part.size]
        share = count / sum(part.size for part in parts)
        return np.concatenate([self._spread(part, int(np.ceil(part.size * share))) for part in parts])

    def _spread(self, part: Subcorpus, count: int) -> np.ndarray:
        return self.rows[part.start + np.linspace(0, part.size - 1, min(count, part.size)).astype(int)]

    def language_numbers(self, pairs: np.ndarray) -> np.ndarray:
        """The place in `languages` of each of the training `pairs`."""
        parts = [part for part in self.corpora if part.size]
        firsts = self.rows[np.array([part.start for part in parts])]
        numbers = np.array([self.languages.index(part.language) for part in parts])
        return numbers[np.searchsorted(firsts, pairs, side="right") - 1]


def sentence_numbers(pairs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The store's numbers for the sentences at `places`, where 2i and 2i + 1 are the sides of `pairs[i]`."""
    return 2 * pairs[places // 2] + places % 2


def store_key(corpora: Sequence[Corpus], test_keys: np.ndarray, how: Cleaning) -> str:
    """A name for everything that decides which pairs a run sees. Checkpoints hold it."""
    contents = [(c.pivot, c.language, c.name, c.fingerprint, c.split, c.mined) for c in corpora]
    return digest(_VERSION, contents, test_keys.tolist(), asdict(how))


def open_store(corpora: Sequence[Corpus], *, test_keys: np.ndarray, how: Cleaning) -> PairStore:
    """The train and dev `corpora`, less any pair that has a sentence with one of the sorted `test_keys`."""
    key = store_key(corpora, test_keys, how)
    return PairStore(cached_folder("pairs", key, partial(_build, corpora, test_keys, how)))


def _build(corpora: Sequence[Corpus], test_keys: np.ndarray, how: Cleaning, folder: Path) -> None:
    with (
        (folder / "text").open("wb") as text,
        (folder / "offsets").open("wb") as offsets,
        (folder / "hashes").open("wb") as hashes,
    ):
        offsets.write(np.int64(0).tobytes())
        counts = [_copy(corpus, test_keys, how, text, offsets, hashes) for corpus in corpora]
    rows = np.fromfile(folder / "hashes", cleaning.HASHES)
    (folder / "hashes").unlink()
    sizes = [kept for kept, *_ in counts]
    codes = [corpus.language for corpus in corpora]
    fates = cleaning.decide_fates(
        rows,
        np.repeat(np.array([codes.index(code) for code in codes], np.int16), sizes),
        np.repeat(np.arange(len(corpora), dtype=np.int32), sizes),
        how,
        dev=np.repeat([corpus.split == "dev" for corpus in corpora], sizes),
        mined=np.repeat([corpus.mined for corpus in corpora], sizes),
    )

    parts: list[Subcorpus] = []
    held: dict[str, list[int]] = {}
    withheld: dict[str, list[int]] = {}
    first = 0
    for corpus, (kept, tests, runs) in zip(corpora, counts, strict=True):
        own = fates[first : first + kept]
        train, repeats, out, near, spare, beside = np.bincount(own, minlength=len(cleaning.FATES)).tolist()
        dropped = Counter({"test sentence": tests, "duplicate": repeats, "shares a held-out sentence": near})
        dropped |= Counter({"dev pair not needed": spare, "next to the held-out pairs": beside})
        dropped["misaligned"] = sum(last - begin + 1 for begin, last in runs)
        start = sum(part.size for part in parts)
        parts.append(Subcorpus(corpus.language, corpus.name, start, train, out, dict(corpus.skipped + dropped), runs))
        if corpus.split != "dev":
            unused = np.isin(own, (cleaning.HELD_OUT, cleaning.BESIDE_HELD_OUT))
            withheld.setdefault(corpus.language, []).extend((first + np.flatnonzero(unused)).tolist())
        if out:
            held.setdefault(corpus.language, []).extend((first + np.flatnonzero(own == cleaning.HELD_OUT)).tolist())
        first += kept
    _check_left(corpora, parts)

    (folder / "rows").write_bytes(np.flatnonzero(fates == cleaning.TRAIN).astype(np.int64).data)
    distinct, source_ids = np.unique(rows["source"], return_inverse=True)
    (folder / "source_ids").write_bytes(source_ids.astype(np.int64, copy=False).data)
    manifest = {"pivot": corpora[0].pivot, "corpora": list(map(asdict, parts)), "held_out": held}
    write_json(folder / "manifest.json", manifest | {"withheld": withheld, "distinct_sources": len(distinct)})


def _copy(
    corpus: Corpus, tests: np.ndarray, how: Cleaning, text: BinaryIO, offsets: BinaryIO, hashes: BinaryIO
) -> tuple[int, int, list[tuple[int, int]]]:
    """Append a corpus to the store's files. Count the pairs kept and those with a test sentence, and give the
    misaligned runs."""
    kept = removed = 0
    runs: list[tuple[int, int]] = []
    with progress(f"reading {corpus.name} ({corpus.language})", total=None, unit="pairs") as bar:
        for number, pairs in enumerate(batched(corpus, _CHUNK)):
            is_aligned = np.ones(len(pairs), bool)
            for start, end in misaligned_runs(pairs) if how.drop_misaligned else ():
                is_aligned[start:end] = False
                runs.append((number * _CHUNK + start + 1, number * _CHUNK + end))
            rows = cleaning.hash_pairs(pairs, corpus.language)
            clean = np.flatnonzero(is_aligned & ~cleaning.has_any(rows, tests))
            encoded = [side.encode() for row in clean.tolist() for side in pairs[row]]
            offsets.write((text.tell() + np.cumsum([len(side) for side in encoded], dtype=np.int64)).tobytes())
            text.write(b"".join(encoded))
            hashes.write(rows[clean].tobytes())
            kept, removed = kept + len(clean), removed + int(is_aligned.sum()) - len(clean)
            bar.update(len(pairs))
    return kept, removed, runs


def _check_left(corpora: Sequence[Corpus], parts: list[Subcorpus]) -> None:
    for corpus, part in zip(corpora, parts, strict=True):
        if not any(other.size for other in parts if other.language == part.language):
            reasons = ", ".join(f"{reason}: {count}" for reason, count in part.dropped.items())
            raise UserError(f"{corpus.path} leaves no {part.language} pair to train on ({reasons}); give other pairs")
