"""Embedding a file in parts, so that the work streams, survives an interruption and divides among processes."""

import logging
import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from isogloss.corpora.sentence_file import SentenceFile
from isogloss.distributed import ALONE, Rank
from isogloss.embeddings.vector_file import VectorRecord, read_record
from isogloss.files import digest, whole_file
from isogloss.progress import progress

logger = logging.getLogger(__name__)

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

PART = 4096  # lines; the most work that an interruption loses


def embed_file(
    encoder: "Encoder", text: SentenceFile, out: Path, *, dtype: str = "float32", rank: Rank = ALONE
) -> bool:
    """Write a row to `out` for each line of `text`. Returns False if other ranks have yet to do their parts.

    Ranks share nothing but the folder of `out`. Whichever finishes last joins the parts.
    """
    record = VectorRecord(len(text), encoder.width, dtype, text.digest, encoder.name, encoder.fingerprint)
    work = out.with_name(f".parts-{out.name}")
    plan = digest(record.text_hash, record.fingerprint, dtype, PART)
    parts = [work / f"{plan}-{number}" for number in range(-(-len(text) // PART))]
    ours = parts[rank.number :: rank.total]
    # With several ranks, one that starts late may find that the others have finished without it.
    if not ours or (rank.total > 1 and not work.exists() and holds(out, record)):
        return holds(out, record)
    _embed_parts(encoder, text, parts, {part for part in ours if not part.exists()}, dtype=dtype)

    lock = out.with_name(f".lock-{out.name}")
    with FileLock(lock):
        if all(part.exists() for part in parts):
            _join(parts, out, record)
            shutil.rmtree(work, ignore_errors=True)
        finished = not work.exists()
    if finished:
        lock.unlink(missing_ok=True)
    return finished


def holds(path: Path, record: VectorRecord) -> bool:
    """Whether `path` has the vectors that `record` describes, under whatever name the model went by."""
    found = read_record(path) if path.is_file() else None
    return found is not None and replace(found, model=record.model) == record


def _embed_parts(encoder: "Encoder", text: SentenceFile, parts: list[Path], wanted: set[Path], *, dtype: str) -> None:
    if done := sum(part.exists() for part in parts):
        logger.info(f"{text.path}: {done:,} of {len(parts):,} parts are already embedded")
    total = sum(min(PART, len(text) - number * PART) for number, part in enumerate(parts) if part in wanted)
    lines = iter(text)
    with progress(f"embedding {text.path.name}", total=total, unit="lines") as bar:
        for part in parts:
            sentences = list(islice(lines, PART))
            if part in wanted:
                vectors = encoder.encode(sentences).astype(dtype)
                with whole_file(part) as scratch:
                    scratch.write_bytes(vectors.tobytes())
                bar.update(len(sentences))


def _join(parts: list[Path], out: Path, record: VectorRecord) -> None:
    shape = record.rows, record.width
    with whole_file(out) as scratch:
        with scratch.open("wb") as file:
            header = {"descr": np.dtype(record.dtype).str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(part.read_bytes() for part in parts)
        record.write(out)
