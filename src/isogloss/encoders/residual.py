"""Models with an n-gram residual, on the fast path and in their folders."""

import json
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from tqdm import tqdm

from isogloss.encoders import ngram_residual
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.fingerprints import weights_fingerprint
from isogloss.encoders.ngram_residual import NgramResidual, Residual, analyse
from isogloss.files import digest

MODULE = "ngram_residual.NgramResidual"  # as modules.json names the copy in a model's folder
_CHUNK = 16_384


def split_residual(model: SentenceTransformer) -> tuple[SentenceTransformer, Residual | None]:
    """The plain model inside `model`, and its residual if it has one."""
    first = model[0]
    return (first.encoder, first.residual) if isinstance(first, NgramResidual) else (model, None)


def joined(plain: SentenceTransformer, residual: Residual | None) -> SentenceTransformer:
    if residual is None:
        return plain
    return SentenceTransformer(modules=[NgramResidual(plain, residual)], device=str(plain.device))


def stored_residual(residual: Residual) -> dict[str, object]:
    """As a checkpoint holds it."""
    return {"config": residual.config(), "weights": residual.weights()}


def add_module(folder: Path) -> None:
    """Let sentence-transformers open `folder` without isogloss."""
    source = Path(ngram_residual.__file__)
    shutil.copyfile(source, folder / source.name)
    modules = [{"idx": 0, "name": "0", "path": "", "type": MODULE}]
    (folder / "modules.json").write_text(json.dumps(modules, indent=2), encoding="utf-8")


def with_residual(plain: Encoder, residual: Residual | None) -> Encoder:
    return plain if residual is None else ResidualEncoder(plain, residual)


class ResidualEncoder(Encoder):
    """`plain` does the transformer's work, in whichever arithmetic it has."""

    def __init__(self, plain: Encoder, residual: Residual) -> None:
        super().__init__(joined(plain.model, residual), name=plain.name, precision="float32")
        self.plain, self.residual = plain, residual
        self.dtype, self.network = plain.dtype, plain.network

    def fingerprint_with(self, call_state: str | None) -> str:
        return digest(
            self.plain.fingerprint_with(call_state), weights_fingerprint(self.residual), self.residual.config()
        )

    @cached_property
    def exact(self) -> Encoder:
        return self if self.plain.exact is self.plain else ResidualEncoder(self.plain.exact, self.residual)

    @property
    def arithmetic(self) -> str:
        return self.plain.arithmetic

    def respelled(self, sentences: list[str]) -> list[str]:
        """As the transformer is given them."""
        return analyse(self.residual.languages, sentences).texts

    def _blocks(self, texts: list[str], bar: tqdm) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
        for start in range(0, len(texts), _CHUNK):
            analysis, cut = analyse(self.residual.languages, texts[start : start + _CHUNK]), self.plain.sentences_cut
            additions = self.residual.additions(analysis)
            for rows, vectors in self.plain._blocks(analysis.texts, bar):
                yield start + rows, self.residual(vectors[:, : self.width], additions[rows])
            self.sentences_cut += self.plain.sentences_cut - cut
