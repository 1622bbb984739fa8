"""The ratio margin of each pair that passed the rules, among the sentences of all that did."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress, islice
from typing import IO, Any

import numpy as np

from isogloss.arrays import row_blocks
from isogloss.corpora.reading import PairFile
from isogloss.encoders.encoder import Encoder
from isogloss.errors import UserError
from isogloss.filtering.rules import PASSED
from isogloss.filtering.screening import Screened, composed, text_hashes
from isogloss.filtering.spool import write_all
from isogloss.mining.margins import margin_scores, neighbourhood_means
from isogloss.progress import progress
from isogloss.search.choose import search
from isogloss.search.views import MatrixView

logger = logging.getLogger(__name__)

_CHUNK = 4096


@dataclass(frozen=True)
class Scorer:
    encoder: Encoder
    k: int = 4
    index: str = "auto"
    recall: float = 0.95

    @property
    def settings(self) -> dict[str, Any]:
        return {"margin": "ratio", "k": self.k, "index": self.index, "recall": self.recall}

    def margins(
        self, pairs: PairFile, screened: Screened, scratch: Callable[[], IO[bytes]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's margin and cosine. A sentence that is in several pairs is embedded once, and is one neighbour."""
        (source, source_rows), (target, target_rows) = (
            self._embed(pairs, screened, side, scratch()) for side in (0, 1)
        )
        cosines = np.empty(len(source_rows), np.float32)
        for span in row_blocks(len(cosines), _CHUNK):
            cosines[span] = np.einsum(
                "ij,ij->i", source[source_rows[span]], target[target_rows[span]], dtype=np.float32
            )
        found = search(
            MatrixView(source, "the sources' vectors"),
            MatrixView(target, "the targets' vectors"),
            self.k,
            index=self.index,
            recall=self.recall,
            device=self.encoder.device,
            show_progress=True,
        )
        if found.recall is not None:
            logger.info(f"Approximate search found {found.recall:.1%} of the true neighbours in a sample.")
        source_means, target_means = neighbourhood_means(found.forward), neighbourhood_means(found.backward)
        return margin_scores(cosines, source_means[source_rows], target_means[target_rows], "ratio"), cosines

    def _embed(self, pairs: PairFile, screened: Screened, side: int, file: IO[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """A side's distinct sentences as vectors mapped from `file`, and each pair's row among them."""
        _, firsts, groups = np.unique(screened.hashes[side], return_index=True, return_inverse=True)
        in_order = np.sort(firsts)
        is_wanted = np.zeros(len(screened.verdicts), bool)
        is_wanted[np.flatnonzero(screened.verdicts == PASSED)[in_order]] = True
        sentences: Iterator[Any] = compress((pair[side] for pair in pairs), is_wanted)
        with progress(f"embedding {('sources', 'targets')[side]}", total=len(firsts), unit="lines") as bar:
            for span in row_blocks(len(firsts), _CHUNK):
                chunk = composed(islice(sentences, _CHUNK))
                if not np.array_equal(text_hashes(chunk), screened.hashes[side, in_order[span]]):
                    raise UserError(f"{pairs} changed while it was being filtered; run the command again")
                write_all(file, self.encoder.encode(chunk).astype(np.float16).tobytes())
                bar.update(len(chunk))
        vectors = np.memmap(file, np.float16, "r", shape=(len(firsts), self.encoder.width))
        return vectors, np.searchsorted(in_order, firsts)[groups]
