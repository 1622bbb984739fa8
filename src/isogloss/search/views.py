"""Reading vectors a block at a time, so that memory-mapped ones are never loaded whole."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from isogloss.arrays import first_occurrences, row_blocks, row_hashes
from isogloss.errors import UserError


@dataclass(frozen=True)
class MatrixView:
    """A matrix with a row for each sentence, or just the `rows` of it. `name` is what errors call it."""

    matrix: np.ndarray
    name: str
    rows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.matrix if self.rows is None else self.rows)

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    def original(self, rows: np.ndarray) -> np.ndarray:
        """Where our `rows` lie in the whole matrix."""
        return rows if self.rows is None else self.rows[rows]

    def take(self, rows: np.ndarray) -> "MatrixView":
        """A view of `rows`, which must be distinct and in order."""
        return self if len(rows) == len(self) else MatrixView(self.matrix, self.name, self.original(rows))

    def distinct(self) -> "MatrixView":
        """The first of each set of identical rows."""
        hashes = np.empty(len(self), dtype=np.uint64)
        for rows in row_blocks(len(self), 8192):
            hashes[rows] = row_hashes(self.raw(rows))
        return self.take(first_occurrences(hashes))

    def raw(self, rows: slice | np.ndarray) -> np.ndarray:
        places = rows if self.rows is None else self.rows[rows]
        block: np.ndarray = self.matrix[places]
        return np.ascontiguousarray(block)

    def unit(self, rows: slice | np.ndarray, device: torch.device | str = "cpu") -> torch.Tensor:
        """A float32 copy of `rows`, each of length one."""
        raw = self.raw(rows)
        with warnings.catch_warnings(action="ignore"):  # torch warns of read-only maps, which we only read
            block = torch.from_numpy(raw if raw.dtype == np.float16 else raw.astype(np.float32, copy=False))
        block = block.to(device).float()
        lengths = torch.linalg.vector_norm(block, dim=1)
        usable = lengths.isfinite() & (lengths > 0)
        if not usable.all():
            every, first = np.arange(len(self)), int(usable.byte().argmin())
            ours: np.ndarray = every[rows]
            row = self.original(ours)[first]
            raise UserError(f"{self.name}: row {row + 1} is all zeros or holds NaN or infinity; embed the text again")
        return block / lengths[:, None]


type MatrixLike = ArrayLike | torch.Tensor | MatrixView


def as_view(value: MatrixLike, name: str) -> MatrixView:
    if isinstance(value, MatrixView):
        return value
    array: Any = value.detach().float().cpu() if isinstance(value, torch.Tensor) else value
    matrix = np.asarray(array)
    if matrix.ndim != 2 or matrix.shape[1] == 0 or matrix.dtype.kind not in "fiu":
        raise UserError(f"{name} is {matrix.dtype} of shape {matrix.shape}; give a row of numbers for each sentence")
    return MatrixView(matrix, name)


def check_widths(first: MatrixView, second: MatrixView) -> None:
    if first.width != second.width:
        raise UserError(
            f"{first.name} has rows of {first.width} numbers and {second.name} of {second.width}; "
            "embed both sides with the same model"
        )
