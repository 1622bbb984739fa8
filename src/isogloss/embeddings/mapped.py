"""Arrays that stay on disk."""

import mmap
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from isogloss.arrays import row_blocks

_RESIDENT_BYTES = 32 << 20  # a file up to this size may stay mapped
_ROWS_AT_ONCE = 512


class MappedArray:
    """A read-only file of raw rows from byte `offset` on, memory-mapped. Indexing copies.

    Pages that a process has touched count towards its memory, so those of a large file are let go after each read.
    """

    def __init__(self, path: Path, dtype: DTypeLike, width: int | None = None, *, offset: int = 0) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        flat = np.frombuffer(self._map, dtype, offset=offset)
        self._array = flat.reshape(-1, width) if width else flat
        self._release = len(self._map) > _RESIDENT_BYTES and hasattr(mmap, "MADV_DONTNEED")

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        if self._release and isinstance(rows, np.ndarray) and len(rows) > _ROWS_AT_ONCE:
            return np.concatenate([self[rows[block]] for block in row_blocks(len(rows), _ROWS_AT_ONCE)])
        values = np.array(self._array[rows])
        if self._release:
            self._map.madvise(mmap.MADV_DONTNEED)
        return values
