"""The teacher's vectors for a store's sentences, made once and kept in the cache."""

import time

import numpy as np
import torch

from isogloss import migration
from isogloss.embeddings.table import cached_table
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.loading import load_model
from isogloss.encoders.residual import split_residual, with_residual
from isogloss.errors import UserError
from isogloss.files import digest
from isogloss.training.data.store import PairStore
from isogloss.training.settings import TrainSettings


class Teacher:
    """A unit vector for each distinct source sentence, computed the first time that a run needs it.

    A short run on a large corpus so pays only for the pairs that it sees. The vectors of several encoders are joined
    end to end, so that a cosine is the mean of theirs.
    """

    def __init__(self, store: PairStore, *encoders: Encoder) -> None:
        self.store, self.encoders = store, encoders
        self.widths = [encoder.width for encoder in encoders]
        self.width = sum(self.widths)
        self.fingerprint = "+".join(encoder.fingerprint for encoder in encoders)
        self.seconds = 0.0  # spent on encoding
        key = digest(store.key, self.fingerprint, encoders[0].dtype)
        self._table = cached_table("targets", key, rows=store.distinct_sources, width=self.width, dtype="float16")

    def matches(self, fingerprint: str) -> bool:
        """Whether a checkpoint's `fingerprint` is this teacher's."""
        parts = fingerprint.split("+")
        return len(parts) == len(self.encoders) and all(map(migration.is_same_teacher, self.encoders, parts))

    def vectors(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The float16 vectors of the distinct sources of `pairs`, and each pair's row among them."""
        ids, firsts, rows = np.unique(self.store.source_ids[pairs], return_index=True, return_inverse=True)
        return self._table.fetch(ids, lambda missing: self._encode(pairs[firsts[missing]])), rows

    def _encode(self, pairs: np.ndarray) -> np.ndarray:
        started, sentences = time.perf_counter(), self.store.sentences(2 * pairs)
        parts = [encoder.encode(sentences) for encoder in self.encoders]
        for encoder, part in zip(self.encoders, parts, strict=True):
            if not np.isfinite(part).all():
                raise UserError(f"teacher.name={encoder.name} gives vectors that are not numbers; choose another")
        self.seconds += time.perf_counter() - started
        return np.hstack(parts) / len(parts) ** 0.5


def load_encoder(name: str, settings: TrainSettings, device: torch.device) -> Encoder:
    """One of the models in `teacher.name`."""
    trust, prompt = settings.trust_remote_code, settings.teacher.prompt
    model = load_model(name, key="teacher.name", device=device, trust_remote_code=trust, prompt=prompt)
    plain, residual = split_residual(model)
    return with_residual(Encoder(plain, name=name, precision=settings.encoding_precision), residual)


def load_teacher(
    settings: TrainSettings, store: PairStore, device: torch.device, student: Encoder | None = None
) -> Teacher | None:
    """None for a student that learns by translating. A `student` that is its own teacher is not loaded twice."""
    is_same = settings.teacher.names == [settings.student.name] and settings.teacher.prompt == settings.student.prompt
    if student and is_same and settings.residual:
        return Teacher(store, student)
    encoders = [load_encoder(name, settings, device) for name in settings.teacher.names]
    return Teacher(store, *encoders) if encoders else None
