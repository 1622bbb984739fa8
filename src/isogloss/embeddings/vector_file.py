"""Files of vectors: .npy or LASER's raw rows, and the record beside ours of the text and model they came from."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from isogloss.corpora.sentence_file import SentenceFile
from isogloss.corpora.sidecar import sidecar_path
from isogloss.errors import UserError, first_line
from isogloss.files import read_json
from isogloss.migration import released_fingerprint

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

FORMAT = 1
_LATER_FIELDS = ("arithmetic", "released_fingerprint")

type VectorType = Literal["float32", "float16"]


@dataclass(frozen=True)
class VectorRecord:
    """What a file of vectors was made from. It is kept as JSON beside the file."""

    rows: int
    width: int
    dtype: str
    text_hash: str
    model: str
    fingerprint: str
    arithmetic: str | None = None
    released_fingerprint: str | None = None

    @classmethod
    def of(cls, encoder: "Encoder", text: SentenceFile, dtype: VectorType) -> Self:
        released = released_fingerprint(encoder)
        model = (
            encoder.name,
            encoder.fingerprint,
            encoder.arithmetic,
            None if released == encoder.fingerprint else released,
        )
        return cls(len(text), encoder.width, dtype, text.digest, *model)

    @property
    def fingerprints(self) -> set[str]:
        return {self.fingerprint, self.released_fingerprint or self.fingerprint}

    def as_json(self) -> dict[str, object]:
        return {"format": FORMAT, **asdict(self)}


@dataclass(frozen=True, eq=False)
class VectorFile:
    path: Path
    matrix: np.ndarray  # memory-mapped
    record: VectorRecord | None

    def check_text(self, text: SentenceFile) -> None:
        if len(self.matrix) != len(text):
            raw = "" if self.path.suffix == ".npy" else ", or check dim= and dtype="
            raise UserError(
                f"{self.path} has {len(self.matrix):,} rows but {text.path} has {len(text):,} lines; "
                f"embed the text again{raw}"
            )
        if self.record and self.record.text_hash != text.digest:
            raise UserError(f"{self.path} was made from other text than {text.path} now holds; embed the text again")

    def check_model(self, *, width: int, fingerprints: set[str], name: str) -> None:
        """Refuse to be compared with the vectors of `name`, if those are of another model."""
        fix = "embed both sides with the same model"
        if self.matrix.shape[1] != width:
            raise UserError(f"{self.path} has rows of {self.matrix.shape[1]} numbers and {name} of {width}; {fix}")
        if self.record and fingerprints and not fingerprints & self.record.fingerprints:
            raise UserError(f"{self.path} was made with {self.record.model}, whose weights differ from {name}'s; {fix}")


def read_record(vectors: Path) -> VectorRecord | None:
    file = sidecar_path(vectors)
    content = read_json(file) if file.is_file() else None
    if not (isinstance(content, dict) and "text_hash" in content):
        return None
    if content.pop("format", None) != FORMAT or {*content, *_LATER_FIELDS} != {*VectorRecord.__dataclass_fields__}:
        raise UserError(f"{file} is not a record that this version can read; embed the text again")
    return VectorRecord(**content)


def sound_record(vectors: Path) -> VectorRecord | None:
    """The record of a file of vectors, if it has one and is whole."""
    try:
        return open_vectors(vectors).record
    except UserError:
        return None


def open_vectors(path: Path, *, dim: int | None = None, dtype: VectorType = "float32") -> VectorFile:
    """Map a .npy file, or rows of `dim` numbers of `dtype` with no header."""
    if not path.is_file():
        raise UserError(f"{path} is not a file; give the vectors that isogloss-embed or LASER wrote")
    with path.open("rb") as file:
        is_npy = file.read(6) == np.lib.format.MAGIC_PREFIX or path.suffix == ".npy"
    matrix = _map_npy(path) if is_npy else _map_raw(path, dim, dtype)
    record = read_record(path)
    if record and (record.rows, record.width) != matrix.shape:
        raise UserError(f"{path} is not the shape that {sidecar_path(path).name} records; embed the text again")
    return VectorFile(path, matrix, record)


def _map_npy(path: Path) -> np.ndarray:
    try:
        matrix = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise UserError(f"{path} is not a whole .npy file ({first_line(error)}); embed the text again") from error
    if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in "fiu":
        raise UserError(f"{path} holds {matrix.dtype} of shape {matrix.shape}; give a row of numbers for each line")
    return matrix


def _map_raw(path: Path, dim: int | None, dtype: VectorType) -> np.ndarray:
    if dim is None:
        raise UserError(f"{path} is not a .npy file; if it holds raw rows, give their width, as in dim=1024 for LASER")
    size = path.stat().st_size
    if not size or size % (dim * np.dtype(dtype).itemsize):
        raise UserError(f"{path} has {size:,} bytes, which is not rows of {dim} {dtype}; check dim= and dtype=")
    return np.memmap(path, dtype=dtype, mode="r").reshape(-1, dim)
