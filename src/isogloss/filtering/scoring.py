"""The ratio margin of each pair that passed the rules, among the sentences of all that did."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched, compress, zip_longest
from pathlib import Path

import numpy as np

from isogloss.arrays import row_blocks
from isogloss.corpora.hashing import sentence_hashes
from isogloss.corpora.reading import PairFile
from isogloss.embeddings.encoding import fill_table
from isogloss.embeddings.table import VectorTable
from isogloss.encoders.encoder import Encoder
from isogloss.errors import UserError
from isogloss.filtering.checking import PASSED
from isogloss.filtering.screening import Screened, composed
from isogloss.mining.margins import margin_scores, neighbourhood_means
from isogloss.search.choose import search
from isogloss.search.views import MatrixView

logger = logging.getLogger(__name__)

_BLOCK = 4096


@dataclass(frozen=True)
class MarginScorer:
    encoder: Encoder
    k: int = 4
    index: str = "auto"
    recall: float = 0.95

    def description(self) -> dict[str, object]:
        return {"margin": "ratio", "k": self.k, "index": self.index, "recall": self.recall}

    def margins(self, pairs: PairFile, screened: Screened, scratch: Path) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's margin and cosine. A sentence that is in several pairs is embedded once, and is one neighbour."""
        (source, source_rows), (target, target_rows) = (self._embed(pairs, screened, side, scratch) for side in (0, 1))
        cosines = np.empty(len(source_rows), np.float32)
        for block in row_blocks(len(cosines), _BLOCK):
            sides = source.matrix[source_rows[block]], target.matrix[target_rows[block]]
            cosines[block] = np.einsum("ij,ij->i", *sides, dtype=np.float32)
        found = search(
            source, target, self.k, index=self.index, recall=self.recall, device=self.encoder.device, show_progress=None
        )
        if found.recall is not None:
            logger.info(f"Approximate search found {found.recall:.1%} of the true neighbours in a sample.")
        source_means, target_means = neighbourhood_means(found.forward), neighbourhood_means(found.backward)
        return margin_scores(cosines, source_means[source_rows], target_means[target_rows], "ratio"), cosines

    def _embed(self, pairs: PairFile, screened: Screened, side: int, scratch: Path) -> tuple[MatrixView, np.ndarray]:
        """The vectors of a side's distinct sentences, and each pair's row among them."""
        _, firsts, groups = np.unique(screened.hashes[side], return_index=True, return_inverse=True)
        in_order, name = np.sort(firsts), ("sources", "targets")[side]
        table = VectorTable(scratch / f"{name}.npy", rows=len(firsts), width=self.encoder.width, dtype="float16")
        fill_table(table, self.encoder, _read_again(pairs, screened, side, in_order), name=name)
        return MatrixView(table.matrix(), f"the {name}' vectors"), np.searchsorted(in_order, firsts)[groups]


def _read_again(pairs: PairFile, screened: Screened, side: int, wanted: np.ndarray) -> Iterator[str]:
    """One side of the `wanted` pairs, which are numbered among those that passed."""
    is_wanted = np.zeros(len(screened.dropped_by), bool)
    is_wanted[np.flatnonzero(screened.dropped_by == PASSED)[wanted]] = True
    sentences = compress((pair.target if side else pair.source for pair in pairs), is_wanted)
    for block, lines in zip_longest(row_blocks(len(wanted), _BLOCK), batched(sentences, _BLOCK)):
        texts = composed(lines or ())
        if not np.array_equal(sentence_hashes(texts), screened.hashes[side, wanted[block]]):
            raise UserError(f"{pairs} changed while it was being filtered; run the command again")
        yield from texts
