"""A file of vectors that one or several ranks make together, and that survives an interruption.

The ranks fill one table in a hidden folder beside the file, and share nothing else. Whichever finds it complete moves
it into place, so none waits for another, and they need not even run at the same time.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from isogloss.corpora.sentence_file import SentenceFile
from isogloss.corpora.sidecar import with_sidecars
from isogloss.distributed import ALONE, Rank
from isogloss.embeddings.encoding import fill_table
from isogloss.embeddings.table import VectorTable
from isogloss.embeddings.vector_file import VectorRecord, VectorType, read_record, sound_record
from isogloss.errors import UserError
from isogloss.files import claim_outputs, digest, whole_file, write_json
from isogloss.files.scratch import locked, real_path

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

logger = logging.getLogger(__name__)


class ShardedOutput:
    """The vectors of `text` by the model called `model`, to be written to `out`."""

    def __init__(self, out: Path, text: SentenceFile, *, model: str, overwrite: bool, rank: Rank = ALONE) -> None:
        self.out, self.text, self.model, self.overwrite, self.rank = out, text, model, overwrite, rank
        real = real_path(out)
        self._folder = real.with_name(f".parts-{real.name}")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Refuse an `out` that can't be written, or that another command is making. Each rank claims its own share."""
        with locked(self._folder) if self.rank.total > 1 else nullcontext(), self._claim_output():
            pass
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(Path(f"{self._folder}-{self.rank.number}"), timeout=0.5))
            except TimeoutError:
                raise UserError(f"another command is writing {self.out}; wait for it, or choose another out=") from None
            yield

    def write(self, encoder: "Encoder", dtype: VectorType = "float32") -> bool:
        """Embed this rank's share. Returns whether `out` is now finished, or waits for other ranks."""
        record = VectorRecord.of(encoder, self.text, dtype)
        path = self._folder / f"{digest(record.text_hash, record.fingerprint, record.arithmetic, dtype)}.npy"
        with locked(self._folder):
            # A rank that starts late may find that the others have finished without it.
            if self.rank.total > 1 and not path.exists() and self._holds(record):
                return True
            self._check_replaceable(record)
            if not path.exists() and any(self._folder.glob("*.npy")):
                logger.info(f"{self.out} was begun with another text, model or precision, so it starts again.")
            table = VectorTable(path, rows=record.rows, width=record.width, dtype=dtype)
        fill_table(table, encoder, self.text, name=self.text.path.name, rank=self.rank)
        table.close()
        with locked(self._folder):
            if path.exists():
                table = VectorTable(path, rows=record.rows, width=record.width, dtype=dtype)
                if not table.is_complete():
                    return False
                self._publish(table, record)
            elif not self._holds(record):
                raise UserError(f"{self._folder} was removed while it was being written; run the command again")
        return True

    def _claim_output(self) -> AbstractContextManager[None]:
        """Ranks can't tell a file that their own job has just finished from an older one of the same text and model
        name. So they accept such a file, until the model is loaded and `_check_replaceable` can tell."""
        found = read_record(self.out) if self.rank.total > 1 and not self.overwrite else None
        is_ours = found is not None and (found.text_hash, found.model) == (self.text.digest, self.model)
        outputs = {"out": with_sidecars(self.out)}
        return claim_outputs(outputs, inputs=with_sidecars(self.text.path), overwrite=self.overwrite or is_ours)

    def _check_replaceable(self, record: VectorRecord) -> None:
        """Unasked, only stale vectors are replaced: those of weights that the model's name no longer stands for."""
        found = None if self.overwrite else sound_record(self.out)
        if found is None or self._holds(record):
            return
        is_same_kind = found.dtype == record.dtype and found.arithmetic in (None, record.arithmetic)
        if found.fingerprints & record.fingerprints or not is_same_kind:
            raise UserError(f"{self.out} already exists; choose another out=, or add overwrite=true to replace it")
        logger.warning(f"{self.out} holds the vectors of earlier weights of {self.model}, so it will be replaced")

    def _holds(self, record: VectorRecord) -> bool:
        """Whether `out` has the vectors that `record` describes, under whatever name the model went by."""
        found = sound_record(self.out)
        return found is not None and replace(found, model=record.model) == record

    def _publish(self, table: VectorTable, record: VectorRecord) -> None:
        with self._claim_output(), ExitStack() as stack:
            # The vectors take their name first, so that a new record never vouches for old ones.
            *sidecars, vectors = [stack.enter_context(whole_file(each)) for each in reversed(with_sidecars(self.out))]
            for sidecar in sidecars:
                write_json(sidecar, record.as_json())
            table.move_to(vectors)
        shutil.rmtree(self._folder, ignore_errors=True)
