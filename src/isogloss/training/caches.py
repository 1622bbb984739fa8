"""The student's tokens and the teacher's vectors for a store's sentences, made once and memory-mapped."""

import os
import time
from pathlib import Path
from typing import cast

import numpy as np
from filelock import FileLock

from isogloss.encoders.encoder import Encoder
from isogloss.encoders.fingerprints import tokenizer_fingerprint
from isogloss.encoders.network import Network
from isogloss.encoders.tokens import Tokens
from isogloss.errors import UserError
from isogloss.files import cached_folder, digest, read_json, write_json
from isogloss.progress import progress
from isogloss.training.mapped import Mapped
from isogloss.training.store import PairStore

_CHUNK = 16_384


def open_tokens(store: PairStore, student: Network, max_length: int) -> tuple[Tokens, int]:
    """The tokens of every sentence, and how many sentences were cut to `max_length`."""

    def build(folder: Path) -> None:
        total = cut = 0
        with (
            (folder / "ids").open("wb") as ids,
            (folder / "offsets").open("wb") as offsets,
            progress("tokenising", total=store.sentence_count, unit="lines") as bar,
        ):
            offsets.write(np.int64(0).tobytes())
            for start in range(0, store.sentence_count, _CHUNK):
                numbers = np.arange(start, min(start + _CHUNK, store.sentence_count))
                tokens, was_cut = student.tokenize(store.sentences(numbers), max_length)
                ids.write(tokens.ids.tobytes())
                offsets.write((total + tokens.offsets[1:]).tobytes())
                total, cut = total + len(tokens.ids), cut + int(was_cut.sum())
                bar.update(len(numbers))
        write_json(folder / "cut.json", cut)

    folder = cached_folder("tokens", digest(store.key, tokenizer_fingerprint(student.tokenizer), max_length), build)
    ids, offsets = Mapped(folder / "ids", np.int32), Mapped(folder / "offsets", np.int64)
    return Tokens(cast(np.ndarray, ids), cast(np.ndarray, offsets)), read_json(folder / "cut.json")


class Targets:
    """The teacher's unit vector for each distinct English sentence, computed the first time that a run needs it.

    A short run on a large corpus so pays only for the pairs that it sees. The vectors of several teachers are joined
    end to end, so that a cosine is the mean of theirs.
    """

    def __init__(self, store: PairStore, *teachers: Encoder) -> None:
        self.store, self.teachers, self.width = store, teachers, sum(teacher.width for teacher in teachers)
        self.fingerprint = "+".join(teacher.fingerprint for teacher in teachers)
        self.seconds = 0.0
        self.folder = cached_folder("targets", digest(store.key, self.fingerprint, teachers[0].dtype), self._reserve)
        self._vectors = Mapped(self.folder / "vectors", np.float16, self.width)
        self._ready = Mapped(self.folder / "ready", np.bool_)

    def _reserve(self, folder: Path) -> None:
        (folder / "ready").write_bytes(bytes(self.store.distinct_english))
        with (folder / "vectors").open("wb") as file:
            file.truncate(self.store.distinct_english * self.width * 2)

    def distinct(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The float16 vectors of the distinct English sentences of `pairs`, and each pair's row among them."""
        ids, firsts, rows = np.unique(self.store.english_ids[pairs], return_index=True, return_inverse=True)
        if not self._ready[ids].all():
            started = time.perf_counter()
            with FileLock(self.folder / "lock"):
                missing = ~self._ready[ids]  # another process may have made them while we waited
                self._fill(ids[missing], self.store.sentences(2 * pairs[firsts[missing]]))
            self.seconds += time.perf_counter() - started
        return self._vectors[ids], rows

    def _fill(self, ids: np.ndarray, sentences: list[str]) -> None:
        parts = [teacher.encode(sentences) for teacher in self.teachers]
        for teacher, part in zip(self.teachers, parts, strict=True):
            if not np.isfinite(part).all():
                raise UserError(f"teacher.name={teacher.name} gives vectors that are not numbers; choose another")
        vectors = (np.hstack(parts) / len(parts) ** 0.5).astype(np.float16)
        # Plain writes, as a full disk would kill a process that wrote through the map. Flags follow their vectors.
        for name, rows in (("vectors", vectors), ("ready", np.ones((len(ids), 1), np.bool_))):
            with (self.folder / name).open("rb+") as file:
                for number, row in zip(ids.tolist(), rows, strict=True):
                    file.seek(number * row.nbytes)
                    file.write(row.data)
                file.flush()
                os.fsync(file.fileno())
