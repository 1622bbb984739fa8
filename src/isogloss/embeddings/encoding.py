"""Text into a table of vectors, a part at a time, so that the work streams and an interruption loses little."""

import logging
from collections.abc import Iterable
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np

from isogloss.arrays import row_blocks
from isogloss.corpora.sentence_file import SentenceFile
from isogloss.distributed import ALONE, Rank
from isogloss.embeddings.table import VectorTable, cached_table
from isogloss.embeddings.vector_file import VectorFile, VectorRecord
from isogloss.files import digest
from isogloss.progress import progress

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

logger = logging.getLogger(__name__)

PART = 4096  # lines; the most work that an interruption loses


def fill_table(
    table: VectorTable, encoder: "Encoder", sentences: Iterable[str], *, name: str, rank: Rank = ALONE
) -> None:
    """Embed the parts that `table` lacks. Ranks take turns at them. `sentences` has one for each row."""
    parts = row_blocks(table.rows, PART)
    ours = parts[rank.number :: rank.total]
    missing = {part.start: part.stop - part.start for part in ours if not table.has(np.r_[part]).all()}
    if not missing:
        return
    if done := len(ours) - len(missing):
        logger.info(f"{name}: {done:,} of {len(ours):,} parts are already embedded")
    with progress(f"embedding {name}", total=sum(missing.values()), unit="lines") as bar:
        for part, lines in zip(parts, batched(sentences, PART), strict=True):
            if part.start in missing:
                table.write(np.r_[part], encoder.encode(lines))
                bar.update(len(lines))


def cached_vectors(encoder: "Encoder", text: SentenceFile) -> VectorFile:
    """The vectors of `text`, which are kept in the cache so that mining it again with other settings is quick."""
    key = digest(text.digest, encoder.fingerprint, encoder.arithmetic)
    table = cached_table("vectors", key, rows=len(text), width=encoder.width, dtype="float32")
    fill_table(table, encoder, text, name=text.path.name)
    return VectorFile(table.path, table.matrix(), VectorRecord.of(encoder, text, "float32"))
