"""Rows put aside on disk, so that they can be written out in another order without being held in memory."""

import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import IO

import numpy as np

from isogloss.corpora.writers.tsv import tsv_line

_STEP = 256


def write_all(file: IO[bytes], data: bytes) -> None:
    """An unbuffered file may take only part of a write, and tells of a full disk only on the next."""
    unwritten = memoryview(data)
    while unwritten:
        unwritten = unwritten[file.write(unwritten) :]


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        """`file` is empty and unbuffered, as rows are read from it directly."""
        self._file = file
        self._ends = array("q", [0])

    def extend(self, rows: Iterable[Sequence[object]]) -> None:
        lines = [tsv_line(row).encode() for row in rows]
        self._ends.frombytes((np.fromiter(map(len, lines), np.int64).cumsum() + self._ends[-1]).tobytes())
        write_all(self._file, b"".join(lines))

    def blocks(self, numbers: np.ndarray) -> Iterator[str]:
        """The rows with those numbers, as text of many lines at a time."""
        ends, read = np.frombuffer(self._ends, np.int64), partial(os.pread, self._file.fileno())
        for first in range(0, len(numbers), _STEP):
            some = numbers[first : first + _STEP]
            yield b"".join(map(read, (ends[some + 1] - ends[some]).tolist(), ends[some].tolist())).decode()
