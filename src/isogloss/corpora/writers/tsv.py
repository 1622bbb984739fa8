"""TSV, which has no quoting and names its columns only in the sidecar."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from isogloss.corpora.streams import create_text

_BREAKS = str.maketrans("\t\n\r", "   ")
_SCORE_NAME = re.compile(r"score|margin|similarity|cosine", re.IGNORECASE)
_DECIMAL = re.compile(r"-?\d+\.\d+")


def tsv_line(row: Sequence[object]) -> str:
    r"""Quotes are plain text. A tab or line end inside a cell becomes a space.

    >>> tsv_line([1.5, '"Hi"', "a\tb\nc"])
    '1.5\t"Hi"\ta b c\n'
    """
    line = "\t".join(map(str, row))
    if line.count("\t") >= len(row) or "\n" in line or "\r" in line:
        line = "\t".join(str(cell).replace("\r\n", " ").translate(_BREAKS) for cell in row)
    return line + "\n"


def tsv_rows(blocks: Iterable[str]) -> Iterator[list[str]]:
    return (line.split("\t") for block in blocks for line in block.split("\n")[:-1])


def write_tsv(path: Path, blocks: Iterable[str], header: Sequence[str] | None) -> int:
    count = 0
    with create_text(path) as file:
        for block in chain([tsv_line(header)] if header else [], blocks):
            file.write(block)
            count += block.count("\n")
    return count - bool(header)


def has_score(columns: Sequence[str | None], row: Sequence[str]) -> bool:
    """Whether a reader would take one of the columns for the score that ordered the rows.

    >>> has_score([None, "source", "target"], ["1.06", "a", "b"]), has_score(["id", "source", "target"], ["1.06"])
    (True, False)
    """
    unnamed = (cell for name, cell in zip(columns, row, strict=False) if not name)
    return any(map(_SCORE_NAME.search, filter(None, columns))) or any(map(_DECIMAL.fullmatch, unnamed))
