"""Each side of a mining job, as text and vectors, and the checks that they belong together."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from isogloss.corpora.sentence_file import SentenceFile
from isogloss.embeddings.encoding import cached_vectors
from isogloss.embeddings.vector_file import VectorFile
from isogloss.migration import released_fingerprint
from isogloss.mining.options import MiningOptions

if TYPE_CHECKING:
    import torch

    from isogloss.encoders.encoder import Encoder
    from isogloss.mining.mine import Candidates
    from isogloss.search.views import MatrixView


@dataclass(frozen=True)
class MiningSide:
    """One language's text, its vectors, or both."""

    text: SentenceFile | None
    vectors: VectorFile | None = None

    def __post_init__(self) -> None:
        if self.text and self.vectors:
            self.vectors.check_text(self.text)

    @property
    def path(self) -> Path:
        """The text's, or failing that the vectors'."""
        file = self.text or self.vectors
        assert file
        return file.path

    @property
    def has_ids(self) -> bool:
        return bool(self.text and self.text.ids)

    @property
    def model(self) -> str | None:
        """What made the vectors, if that is on record."""
        return self.vectors.record.model if self.vectors and self.vectors.record else None

    def embedded(self, encoder: "Encoder") -> "MiningSide":
        if self.vectors or not self.text:
            return self
        return replace(self, vectors=cached_vectors(encoder, self.text))

    def distinct(self) -> "MatrixView":
        """The vectors, without those of repeated and blank lines."""
        from isogloss.search.views import MatrixView

        assert self.vectors
        vectors = MatrixView(self.vectors.matrix, str(self.vectors.path))
        return vectors.take(self.text.distinct()) if self.text else vectors.distinct()

    def labels(self, rows: np.ndarray, *, ids: bool) -> list[str]:
        """What to write for `rows`: sentences, or else ids, or failing those line numbers."""
        if self.text and not ids:
            return self.text.pick(rows)
        names = {row: name for name, row in self.text.ids.items()} if self.text and self.text.ids else {}
        return [names.get(row, str(row + 1)) for row in rows.tolist()]


def check_same_model(source: MiningSide, target: MiningSide, encoder: "Encoder | None" = None) -> None:
    stored = [side.vectors for side in (source, target) if side.vectors]
    if len(stored) == 2:
        other = stored[1]
        fingerprints = other.record.fingerprints if other.record else set()
        stored[0].check_model(width=other.matrix.shape[1], fingerprints=fingerprints, name=str(other.path))
    if encoder:
        for vectors in stored:
            fingerprints = {encoder.fingerprint, released_fingerprint(encoder)}
            vectors.check_model(width=encoder.width, fingerprints=fingerprints, name=f"ckpt={encoder.name}")


def search_sides(
    source: MiningSide,
    target: MiningSide,
    options: MiningOptions,
    *,
    keep_copies: bool,
    device: "str | int | torch.device" = "auto",
) -> "Candidates":
    """Search two sides that have vectors."""
    from isogloss.mining.mine import find_candidates

    views, wordings = (source.distinct(), target.distinct()), None
    if source.text and target.text and not keep_copies:
        wordings = source.text.wordings[source.text.distinct()], target.text.wordings[target.text.distinct()]
    return find_candidates(*views, options, wordings=wordings, device=device, show_progress=None)
