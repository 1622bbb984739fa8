"""The one way that vectors are put on disk: a .npy file of fixed size, whose rows are written in any order."""

import io
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import DTypeLike

from isogloss.arrays import row_blocks, row_hashes
from isogloss.embeddings.mapped import MappedArray
from isogloss.files import cache_dir

_ROWS_CHECKED_AT_ONCE = 4096


class VectorTable:
    """Rows that any number of processes fill in and read.

    A row counts only if it matches its checksum, in a file beside it. So a row that a killed process or a full disk
    left half written, or that was damaged or cut off later, is simply missing, and is made again.

    >>> table = VectorTable(getfixture("tmp_path") / "squares.npy", rows=10, width=1, dtype="float16")
    >>> wanted = np.array([2, 3])
    >>> table.fetch(wanted, lambda missing: wanted[missing, None] ** 2).tolist()
    [[4.0], [9.0]]
    >>> table.has(np.array([1, 2])).tolist()
    [False, True]
    """

    def __init__(self, path: Path, *, rows: int, width: int, dtype: DTypeLike) -> None:
        self.path, self.rows, self.width, self.dtype = path, rows, width, np.dtype(dtype)
        self._checksums_path = path.with_name(f"{path.name}.checksums")
        header = _npy_header(rows, width, self.dtype)
        self._offset = len(header)
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock():
            _reserve(path, header, rows * width * self.dtype.itemsize)
            _reserve(self._checksums_path, b"", rows * 8)
            self._vectors = MappedArray(path, self.dtype, width, offset=self._offset)
            self._checksums = MappedArray(self._checksums_path, np.uint64)

    def has(self, rows: np.ndarray) -> np.ndarray:
        """Which of `rows` have been written, and are still sound."""
        return self._read(rows)[1]

    def is_complete(self) -> bool:
        blocks = row_blocks(self.rows, _ROWS_CHECKED_AT_ONCE)
        return bool(self._checksums[:].all()) and all(self.has(np.r_[block]).all() for block in blocks)

    def write(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        with self._lock():  # on a network file system, this keeps two machines from writing one page at a time
            self._write(rows, vectors)

    def fetch(self, rows: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The vectors of `rows`. `compute` is given a mask of those that are missing, and returns their vectors."""
        vectors, present = self._read(rows)
        if not present.all():
            with self._lock():
                vectors, present = self._read(rows)  # another process may have made them while we waited
                if (missing := ~present).any():
                    vectors[missing] = compute(missing)
                    self._write(rows[missing], vectors[missing])
        return vectors

    def matrix(self) -> np.ndarray:
        """All the rows, memory-mapped and unchecked: for a table that has been filled."""
        return np.load(self.path, mmap_mode="r")

    def close(self) -> None:
        """Unmap the files. Windows cannot move or delete them until then."""
        del self._vectors, self._checksums

    def move_to(self, path: Path) -> None:
        """Make a complete table a plain .npy file, on the same disk."""
        self.close()
        with self.path.open("rb+") as file:
            os.fsync(file.fileno())  # the slow step comes while an interruption would still find the table
        self.path.replace(path)

    def _lock(self) -> FileLock:
        return FileLock(f"{self.path}.lock")

    def _read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        checksums = self._checksums[rows]
        vectors = np.empty((len(rows), self.width), self.dtype)
        present = checksums != 0
        vectors[present] = written = self._vectors[rows[present]]
        present[present] = row_hashes(written) == checksums[present]
        return vectors, present

    def _write(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        vectors = np.ascontiguousarray(vectors, self.dtype).reshape(len(rows), self.width)
        _write_rows(self.path, self._offset, rows, vectors)
        _write_rows(self._checksums_path, 0, rows, row_hashes(vectors))


def cached_table(kind: str, key: str, *, rows: int, width: int, dtype: DTypeLike) -> VectorTable:
    """The table `key` in the cache. The key must cover the text, the model and its arithmetic."""
    return VectorTable(cache_dir() / kind / f"{key}.npy", rows=rows, width=width, dtype=dtype)


def _npy_header(rows: int, width: int, dtype: np.dtype) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": (rows, width)})
    return header.getvalue()


def _reserve(path: Path, header: bytes, size: int) -> None:
    """Give a file its header, and `size` bytes after that. What it lacks becomes zeros, which take no room yet."""
    path.touch()
    with path.open("rb+") as file:
        if file.read(len(header)) != header:
            file.seek(0)
            file.write(header)
        if file.seek(0, os.SEEK_END) != len(header) + size:
            file.truncate(len(header) + size)


def _write_rows(path: Path, offset: int, rows: np.ndarray, values: np.ndarray) -> None:
    """Plain writes, one for each run of rows. A full disk would kill a process that wrote through a map."""
    starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
    try:
        with path.open("rb+") as file:
            for first, run in zip(rows[starts].tolist(), np.split(values, starts)[1:], strict=True):
                file.seek(offset + first * values[0].nbytes)
                file.write(run.data)
    except OSError as error:
        error.filename = str(path)
        raise
