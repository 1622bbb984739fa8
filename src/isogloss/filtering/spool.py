"""Rows put aside on disk, so that they can be written out in another order without being held in memory."""

import marshal
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO

import numpy as np

from isogloss.arrays import row_blocks
from isogloss.corpora.writers.tsv import tsv_line

_BLOCK = 256


class Spool:
    """Rows are kept as TSV lines and come back by `tsv_blocks`, which is quickest, or as cells and by `rows`."""

    def __init__(self, file: IO[bytes], *, as_tsv: bool) -> None:
        """`file` is empty, and open for writing and reading."""
        self._file, self.as_tsv = file, as_tsv
        self._ends = array("q", [0])

    def extend(self, rows: Iterable[Sequence[str]]) -> None:
        records = [tsv_line(row).encode() for row in rows] if self.as_tsv else [marshal.dumps(tuple(r)) for r in rows]
        self._ends.frombytes((np.fromiter(map(len, records), np.int64).cumsum() + self._ends[-1]).tobytes())
        self._file.write(b"".join(records))
        self._file.flush()

    def tsv_blocks(self, numbers: np.ndarray) -> Iterator[str]:
        """The rows with those numbers, as text of many lines at a time."""
        return (b"".join(records).decode() for records in self._records(numbers))

    def rows(self, numbers: np.ndarray) -> Iterator[Sequence[str]]:
        return map(marshal.loads, chain.from_iterable(self._records(numbers)))

    def _records(self, numbers: np.ndarray) -> Iterator[Iterator[bytes]]:
        ends, descriptor = np.frombuffer(self._ends, np.int64), self._file.fileno()

        def read(size: int, start: int) -> bytes:
            """Unbuffered, as the rows are far apart. Windows has no `os.pread`."""
            os.lseek(descriptor, start, os.SEEK_SET)
            return os.read(descriptor, size)

        for block in row_blocks(len(numbers), _BLOCK):
            some = numbers[block]
            yield map(read, (ends[some + 1] - ends[some]).tolist(), ends[some].tolist())
