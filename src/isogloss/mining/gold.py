"""Mined pairs set against pairs that are known to be right. A pair is judged by its text."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from isogloss.corpora.hashing import sentence_hash
from isogloss.corpora.sentence_file import SentenceFile
from isogloss.corpora.text import read_lines
from isogloss.errors import UserError
from isogloss.mining.retrieval import MinedPairs
from isogloss.mining.threshold import best_cut


class OperatingPoint(NamedTuple):
    """What one threshold gives. The measures are from 0 to 100."""

    threshold: float
    pairs: int
    precision: float
    recall: float
    f1: float
    name: str


@dataclass(frozen=True)
class Gold:
    source: SentenceFile
    target: SentenceFile
    pairs: set[tuple[int, int]]  # hashes of the two sentences

    def right(self, pairs: MinedPairs) -> np.ndarray:
        hashes = zip(self.source.hashes[pairs.source].tolist(), self.target.hashes[pairs.target].tolist(), strict=True)
        return np.fromiter((pair in self.pairs for pair in hashes), dtype=bool)

    def measure(self, pairs: MinedPairs) -> dict[str, float]:
        """Precision, recall and F1, from 0 to 100."""
        right = 100 * int(self.right(pairs).sum())
        return {
            "precision": right / max(len(pairs), 1),
            "recall": right / len(self.pairs),
            "f1": 2 * right / (len(pairs) + len(self.pairs)),
        }

    def best_threshold(self, pairs: MinedPairs) -> float:
        return best_cut(pairs.score, self.right(pairs), total=len(self.pairs))

    def trade_off(self, ranked: MinedPairs, named: Mapping[str, float | None]) -> list[OperatingPoint]:
        """The `named` thresholds, among those that keep from a quarter to twice as many pairs as are right."""
        sizes = {int(share * len(self.pairs)) for share in (0.25, 0.5, 0.75, 1, 1.5, 2)}
        cuts = [(float(ranked.score[size]), "") for size in sizes if 0 < size < len(ranked)]
        cuts += [(threshold, name) for name, threshold in named.items() if threshold is not None]
        kept = ((threshold, ranked.above(threshold), name) for threshold, name in sorted(cuts, reverse=True))
        return [OperatingPoint(cut, len(pairs), name=name, **self.measure(pairs)) for cut, pairs, name in kept]


def read_gold(path: Path, source: SentenceFile, target: SentenceFile) -> Gold:
    """Read `source TAB target` lines: ids for a side that has them, and sentences for one that does not."""
    known = [set() if side.ids else set(side.hashes.tolist()) for side in (source, target)]
    pairs = set()
    for number, line in enumerate(read_lines(path, encoding=source.encoding), start=1):
        if not line.strip():
            continue
        cells = [cell.strip() for cell in line.strip().split("\t")]
        if len(cells) != 2:
            raise UserError(f"{path}, line {number}: not two columns; give a source, a tab and a target on each line")
        place = f"{path}, line {number}"
        pairs.add((_find(cells[0], source, known[0], place), _find(cells[1], target, known[1], place)))
    if not pairs:
        raise UserError(f"{path} has only blank lines; give a source, a tab and a target on each line")
    return Gold(source, target, pairs)


def _find(cell: str, side: SentenceFile, known: set[int], place: str) -> int:
    if side.ids and cell in side.ids:
        return int(side.hashes[side.ids[cell]])
    if (found := sentence_hash(cell)) in known:
        return found
    what = f"the id {cell[:60]}" if side.ids else f'the sentence "{cell[:60]}"'
    raise UserError(f"{place}: {what} is not in {side.path}; check that the files belong together, source first")
