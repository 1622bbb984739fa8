"""A run's pairs, cleaned once and kept in the cache. Pair i is sentences 2i (English) and 2i + 1."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from isogloss.corpora.pairs import PairSet
from isogloss.errors import UserError
from isogloss.files import cached_folder, digest, read_json, write_json
from isogloss.progress import progress
from isogloss.training import cleaning
from isogloss.training.mapped import Mapped

if TYPE_CHECKING:
    from isogloss.corpora.corpus import Corpus

_VERSION = 1
_CHUNK = 8192


@dataclass
class Part:
    """One source in one language. Its training pairs are the store's `rows[start:start + size]`."""

    language: str
    source: str
    start: int
    size: int
    held_out: int
    dropped: dict[str, int]


class PairStore:
    def __init__(self, folder: Path) -> None:
        self.folder, self.key = folder, folder.name
        manifest = read_json(folder / "manifest.json")
        self.parts = [Part(**part) for part in manifest["parts"]]
        self.distinct_english: int = manifest["distinct_english"]
        self.size = sum(part.size for part in self.parts)
        self.rows = Mapped(folder / "rows", np.int64)
        self.english_ids = Mapped(folder / "english_ids", np.int64)  # equal for pairs with the same English
        self._offsets = Mapped(folder / "offsets", np.int64)
        self.held_out = {language: self.pairs(np.array(rows)) for language, rows in manifest["held_out"].items()}

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(part.language for part in self.parts))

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

    def pairs(self, rows: np.ndarray) -> PairSet:
        return PairSet(self.sentences(2 * rows), self.sentences(2 * rows + 1))

    def sample(self, part: Part, count: int) -> PairSet:
        """Up to `count` training pairs, spread evenly over `part`."""
        return self.pairs(self._spread(part, count))

    def spread(self, language: str, count: int) -> np.ndarray:
        """The numbers of about `count` training pairs at most, spread evenly over a language."""
        parts = [part for part in self.parts if part.language == language and part.size]
        share = count / sum(part.size for part in parts)
        return np.concatenate([self._spread(part, int(np.ceil(part.size * share))) for part in parts])

    def _spread(self, part: Part, count: int) -> np.ndarray:
        return self.rows[part.start + np.linspace(0, part.size - 1, min(count, part.size)).astype(int)]

    def language_numbers(self, pairs: np.ndarray) -> np.ndarray:
        """The place in `languages` of each of the training `pairs`."""
        parts = [part for part in self.parts if part.size]
        firsts = self.rows[np.array([part.start for part in parts])]
        numbers = np.array([self.languages.index(part.language) for part in parts])
        return numbers[np.searchsorted(firsts, pairs, side="right") - 1]


def open_store(corpora: Sequence["Corpus"], *, test_sentences: Iterable[str], held_out: int) -> PairStore:
    test_keys = np.unique(cleaning.sentence_keys(test_sentences))
    contents = [(corpus.language, corpus.name, corpus.fingerprint) for corpus in corpora]
    key = digest(_VERSION, contents, test_keys.tolist(), held_out)
    return PairStore(cached_folder("pairs", key, partial(_build, corpora, test_keys, held_out)))


def _build(corpora: Sequence["Corpus"], test_keys: np.ndarray, held_out: int, folder: Path) -> None:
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
        rows, np.repeat(np.array([codes.index(c) for c in codes], np.int16), sizes), held_out=held_out
    )

    parts: list[Part] = []
    held: dict[str, list[int]] = {}
    first = 0
    for corpus, (kept, tests) in zip(corpora, counts, strict=True):
        own = fates[first : first + kept]
        train, repeats, out, near = np.bincount(own, minlength=4).tolist()
        dropped = Counter({"test sentence": tests, "duplicate": repeats, "shares a held-out sentence": near})
        start = sum(part.size for part in parts)
        parts.append(Part(corpus.language, corpus.name, start, train, out, dict(corpus.skipped + dropped)))
        if out:
            held.setdefault(corpus.language, []).extend((first + np.flatnonzero(own == cleaning.HELD_OUT)).tolist())
        first += kept
    _check_left(corpora, parts)

    (folder / "rows").write_bytes(np.flatnonzero(fates == cleaning.TRAIN).astype(np.int64).data)
    distinct, english_ids = np.unique(rows["english"], return_inverse=True)
    (folder / "english_ids").write_bytes(english_ids.astype(np.int64, copy=False).data)
    manifest = {"parts": [asdict(part) for part in parts], "held_out": held, "distinct_english": len(distinct)}
    write_json(folder / "manifest.json", manifest)


def _copy(corpus: "Corpus", tests: np.ndarray, text: BinaryIO, offsets: BinaryIO, hashes: BinaryIO) -> tuple[int, int]:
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


def _check_left(corpora: Sequence["Corpus"], parts: list[Part]) -> None:
    for corpus, part in zip(corpora, parts, strict=True):
        if not any(other.size for other in parts if other.language == part.language):
            reasons = ", ".join(f"{reason}: {count}" for reason, count in part.dropped.items())
            raise UserError(f"{corpus.path} leaves no {part.language} pair to train on ({reasons}); give other pairs")
