"""A student's tokens for a store's sentences, made once and memory-mapped."""

from pathlib import Path
from typing import cast

import numpy as np

from isogloss.embeddings.mapped import MappedArray
from isogloss.encoders.fingerprints import tokenizer_fingerprint
from isogloss.encoders.network import Network, prompt_of
from isogloss.encoders.tokens import Tokens
from isogloss.files import cached_folder, digest, read_json, write_json
from isogloss.progress import progress
from isogloss.training.data.store import PairStore

_CHUNK = 16_384


def open_tokens(store: PairStore, student: Network, max_length: int) -> tuple[Tokens, int]:
    """The tokens of every sentence, and how many sentences were cut to `max_length`."""

    def build(folder: Path) -> None:
        total = cut = 0
        with (
            (folder / "ids").open("wb") as ids,
            (folder / "offsets").open("wb") as offsets,
            progress("tokenising", total=store.sentence_count, unit="lines") as bar,
        ):
            offsets.write(np.int64(0).tobytes())
            for start in range(0, store.sentence_count, _CHUNK):
                numbers = np.arange(start, min(start + _CHUNK, store.sentence_count))
                tokens, was_cut = student.tokenize(store.sentences(numbers), max_length)
                ids.write(tokens.ids.tobytes())
                offsets.write((total + tokens.offsets[1:]).tobytes())
                total, cut = total + len(tokens.ids), cut + int(was_cut.sum())
                bar.update(len(numbers))
        write_json(folder / "cut.json", cut)

    key = digest(store.key, tokenizer_fingerprint(student.tokenizer), prompt_of(student.model), max_length)
    folder = cached_folder("tokens", key, build)
    ids, offsets = MappedArray(folder / "ids", np.int32), MappedArray(folder / "offsets", np.int64)
    return Tokens(cast(np.ndarray, ids), cast(np.ndarray, offsets)), read_json(folder / "cut.json")
