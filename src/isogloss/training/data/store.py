"""A run's pairs, cleaned once and kept in the cache. Pair i is sentences 2i (the source, in the pivot) and 2i + 1."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import batched
from pathlib import Path
from typing import BinaryIO

import numpy as np

from isogloss.corpora.corpus import Corpus
from isogloss.corpora.pairs import PairSet
from isogloss.embeddings.mapped import MappedArray
from isogloss.errors import UserError
from isogloss.files import cached_folder, digest, read_json, write_json
from isogloss.progress import progress
from isogloss.training.data import cleaning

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
        return texts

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


def store_key(corpora: Sequence[Corpus], test_keys: np.ndarray, held_out: int) -> str:
    """A name for everything that decides which pairs a run sees. Checkpoints hold it."""
    contents = [(c.pivot, c.language, c.name, c.fingerprint, c.split, c.mined) for c in corpora]
    return digest(_VERSION, contents, test_keys.tolist(), held_out)


def open_store(corpora: Sequence[Corpus], *, test_keys: np.ndarray, held_out: int) -> PairStore:
    """The train and dev `corpora`, less any pair that has a sentence with one of the sorted `test_keys`."""
    key = store_key(corpora, test_keys, held_out)
    return PairStore(cached_folder("pairs", key, partial(_build, corpora, test_keys, held_out)))


def _build(corpora: Sequence[Corpus], test_keys: np.ndarray, held_out: int, folder: Path) -> None:
    with (
        (folder / "text").open("wb") as text,
        (folder / "offsets").open("wb") as offsets,
        (folder / "hashes").open("wb") as hashes,
    ):
        offsets.write(np.int64(0).tobytes())
        counts = [_copy(corpus, test_keys, text, offsets, hashes) for corpus in corpora]
    rows = np.fromfile(folder / "hashes", cleaning.HASHES)
    (folder / "hashes").unlink()
    sizes = [kept for kept, _ in counts]
    codes = [corpus.language for corpus in corpora]
    fates = cleaning.decide_fates(
        rows,
        np.repeat(np.array([codes.index(code) for code in codes], np.int16), sizes),
        dev=np.repeat([corpus.split == "dev" for corpus in corpora], sizes),
        mined=np.repeat([corpus.mined for corpus in corpora], sizes),
        held_out=held_out,
    )

    parts: list[Subcorpus] = []
    held: dict[str, list[int]] = {}
    first = 0
    for corpus, (kept, tests) in zip(corpora, counts, strict=True):
        own = fates[first : first + kept]
        train, repeats, out, near, spare = np.bincount(own, minlength=len(cleaning.FATES)).tolist()
        dropped = Counter({"test sentence": tests, "duplicate": repeats, "shares a held-out sentence": near})
        dropped["dev pair not needed"] = spare
        start = sum(part.size for part in parts)
        parts.append(Subcorpus(corpus.language, corpus.name, start, train, out, dict(corpus.skipped + dropped)))
        if out:
            held.setdefault(corpus.language, []).extend((first + np.flatnonzero(own == cleaning.HELD_OUT)).tolist())
        first += kept
    _check_left(corpora, parts)

    (folder / "rows").write_bytes(np.flatnonzero(fates == cleaning.TRAIN).astype(np.int64).data)
    distinct, source_ids = np.unique(rows["source"], return_inverse=True)
    (folder / "source_ids").write_bytes(source_ids.astype(np.int64, copy=False).data)
    manifest = {"pivot": corpora[0].pivot, "corpora": list(map(asdict, parts)), "held_out": held}
    write_json(folder / "manifest.json", manifest | {"distinct_sources": len(distinct)})


def _copy(corpus: Corpus, tests: np.ndarray, text: BinaryIO, offsets: BinaryIO, hashes: BinaryIO) -> tuple[int, int]:
    """Append a corpus to the store's files, and count the pairs kept and those that held a test sentence."""
    kept = removed = 0
    with progress(f"reading {corpus.name} ({corpus.language})", total=None, unit="pairs") as bar:
        for pairs in batched(corpus, _CHUNK):
            rows = cleaning.hash_pairs(pairs, corpus.language)
            clean = np.flatnonzero(~cleaning.has_any(rows, tests))
            encoded = [side.encode() for row in clean.tolist() for side in pairs[row]]
            offsets.write((text.tell() + np.cumsum([len(side) for side in encoded], dtype=np.int64)).tobytes())
            text.write(b"".join(encoded))
            hashes.write(rows[clean].tobytes())
            kept, removed = kept + len(clean), removed + len(pairs) - len(clean)
            bar.update(len(pairs))
    return kept, removed


def _check_left(corpora: Sequence[Corpus], parts: list[Subcorpus]) -> None:
    for corpus, part in zip(corpora, parts, strict=True):
        if not any(other.size for other in parts if other.language == part.language):
            reasons = ", ".join(f"{reason}: {count}" for reason, count in part.dropped.items())
            raise UserError(f"{corpus.path} leaves no {part.language} pair to train on ({reasons}); give other pairs")
