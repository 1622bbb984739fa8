"""A file with a sentence on each line, or BUCC's `id TAB sentence`. Only hashes of it stay in memory."""

import logging
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np
import xxhash

from isogloss.arrays import first_occurrences
from isogloss.corpora.encodings import Encodings
from isogloss.corpora.hashing import sentence_hash
from isogloss.corpora.naming import side_of
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import COMPRESSIONS
from isogloss.corpora.text import read_lines
from isogloss.corpora.wording import wording
from isogloss.errors import UserError

logger = logging.getLogger(__name__)

_STARTS_WITH_ID = re.compile(r"[^\s\d]*\d\S*\t")
_ID_THEN_COMMA = re.compile(r'"?[^\s\d,;]*\d[^\s,;]*[,;][^\s\d]')
BLANK = sentence_hash("")


@dataclass(frozen=True, eq=False)
class SentenceFile:
    path: Path
    encoding: Encodings
    ids: dict[str, int] | None  # each id's row
    hashes: np.ndarray  # of each row's sentence
    wordings: np.ndarray  # the same, but for case, spacing and punctuation

    def __len__(self) -> int:
        return len(self.hashes)

    def __iter__(self) -> Iterator[str]:
        """A sentence for each line, blank ones included."""
        lines = read_lines(self.path, encoding=self.encoding)
        for line, expected in zip_longest(lines, map(int, self.hashes)):
            sentence = _sentence(line or "", has_id=self.ids is not None)
            if line is None or sentence_hash(sentence) != expected:
                raise UserError(f"{self.path} changed while it was being read; run the command again")
            yield sentence

    @property
    def digest(self) -> str:
        """A name for the sentences and their order, whatever the file's compression, encoding and line ends."""
        return xxhash.xxh3_128_hexdigest(self.hashes.astype("<u8").tobytes())

    def distinct(self) -> np.ndarray:
        """The row at which each sentence first appears. Blank lines are left out."""
        rows = first_occurrences(self.hashes)
        return rows[self.hashes[rows] != BLANK]

    def pick(self, rows: np.ndarray) -> list[str]:
        wanted = set(rows.tolist())
        found = {row: sentence for row, sentence in enumerate(self) if row in wanted}
        return [found[row] for row in rows.tolist()]


def read_sentences(path: Path, *, ids: bool | Literal["auto"] = "auto", encoding: Encodings = None) -> SentenceFile:
    """Check a whole file. With `ids="auto"`, it has ids if most of its first lines start with one."""
    has_ids = _mostly(read_lines(path, encoding=encoding), _STARTS_WITH_ID.match) if ids == "auto" else bool(ids)
    if ids == "auto" and not has_ids and _mostly(read_lines(path, encoding=encoding), _ID_THEN_COMMA.match):
        raise UserError(
            f"{path}: its lines seem to start with an id and a comma or semicolon; "
            "save it with tabs, or if that is part of the text, add ids=false"
        )
    rows: dict[str, int] = {}
    hashes, wordings = array("Q"), array("Q")
    for row, line in enumerate(read_lines(path, encoding=encoding)):
        if has_ids and line.strip():
            name, tab, _ = line.partition("\t")
            if not tab:
                raise UserError(
                    f"{path}, line {row + 1}: no tab after an id; add one, or if there are no ids, ids=false"
                )
            if (first := rows.setdefault(name.strip(), row)) != row:
                raise UserError(
                    f"{path}, line {row + 1}: the id {name} is also on line {first + 1}; "
                    "make the ids distinct, or if they are part of the text, add ids=false"
                )
        sentence = _sentence(line, has_id=has_ids)
        hashes.append(sentence_hash(sentence))
        wordings.append(sentence_hash(wording(sentence)))
    sentences = SentenceFile(path, encoding, rows if has_ids else None, np.array(hashes), np.array(wordings))
    if (sentences.hashes == BLANK).all():
        raise UserError(f"{path} has only blank lines; give a file with a sentence on each line")
    if _mostly(sentences, lambda sentence: "\t" in sentence):
        logger.warning(
            f"{path} looks like a table, but its columns are read as one sentence; if that is wrong, cut one out"
        )
    return sentences


def language_of(path: Path) -> str | None:
    """
    >>> [language_of(Path(name)) for name in ("news.sw", "wiki.ka.txt.gz", "corpus.txt")]
    ['swa', 'kat', None]
    """
    name = PurePosixPath(path.stem if path.suffix.lower() in COMPRESSIONS else path.name)
    _, side = side_of(name, ReadOptions()) or (None, None)
    return None if side in ("source", "target") else side


def _mostly(lines: Iterable[str], test: Callable[[str], object]) -> bool:
    """Whether most of the first lines with text in them pass a test."""
    sample = [bool(test(line)) for line in islice(filter(str.strip, lines), 100)]
    return sum(sample) > len(sample) / 2


def _sentence(line: str, *, has_id: bool) -> str:
    return (line.partition("\t")[2] if has_id else line).strip()
