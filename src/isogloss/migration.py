"""What files that earlier releases stored need in order to open."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from isogloss.corpora.hashing import wording_hashes
from isogloss.corpora.languages import ENGLISH
from isogloss.errors import UserError
from isogloss.files import cache_dir, cached_folder, digest, read_json, write_json
from isogloss.nested import flatten, merged

if TYPE_CHECKING:
    from isogloss.corpora.corpus import Corpus
    from isogloss.corpora.pairs import PairSet
    from isogloss.encoders.encoder import Encoder

logger = logging.getLogger(__name__)

_STORES = "pairs-0.2.0"
# Keys that a run of 0.2.0 lacks, with the values that leave it as it began.
_AS_IT_BEGAN = {
    "pivot": "eng",
    "use_splits": False,
    "head": True,
    "student.prompt": "",
    "patience": None,
    "cpu_minutes": None,
    "student.automatic": False,
    "held_out_by": "hash",
    "drop_misaligned": False,
    "residual": False,
    "gradient_steps": True,
}
# Its other Trainer keys had no effect on the weights, and some are now refused or would have one.
_TRAINER_KEYS = (
    *("max_steps", "max_epochs", "accelerator", "devices", "num_nodes", "precision", "deterministic"),
    *("gradient_clip_val", "gradient_clip_algorithm", "accumulate_grad_batches", "log_every_n_steps"),
)


def released_fingerprint(encoder: "Encoder") -> str:
    """As in 0.2.0's records of vectors, where it took in the padding and truncation of tokenizer.json."""
    return encoder.fingerprint_with(encoder.stored_call_state) if encoder.stored_call_state else encoder.fingerprint


def is_same_teacher(teacher: "Encoder", fingerprint: str) -> bool:
    """Whether a checkpoint's `fingerprint` is this teacher's.

    0.2.0 took it after use. Our own tokenising leaves no padding or truncation, which gives today's fingerprint, but
    that of sentence-transformers, which ran the teachers that had no fast path, leaves its own.
    """
    from isogloss.encoders.fingerprints import call_state_of

    if fingerprint in (teacher.fingerprint, released_fingerprint(teacher)):
        return True
    teacher.model.preprocess([""])
    return fingerprint == teacher.fingerprint_with(call_state_of(teacher.model))


def config(stored: dict[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A run's config.yaml, as this release would have written it."""
    if "pivot" in stored:
        return stored
    trainer = {key: value for key, value in stored.get("trainer", {}).items() if key in _TRAINER_KEYS}
    return merged(defaults, _AS_IT_BEGAN | flatten(stored | {"trainer": trainer}))


def checkpoint(saved: dict[str, Any]) -> dict[str, Any]:
    if "test_keys" in saved:
        return saved
    state = {key: value for key, value in saved["state"].items() if key != "findings"}
    objective = {f"decoder.{name}": weight for name, weight in saved.get("decoder", {}).items()}
    return saved | {"state": state, "objective": objective, "callbacks": {}, "test_keys": None, "lexicon": None}


def store(key: str) -> Path | None:
    """The pairs that 0.2.0 cleaned for a run, as a store of today's with the same key, if the cache still has them.

    Downloads are now mixed otherwise and some files read otherwise, so nothing else is sure to give the same pairs.
    """
    released = cache_dir() / "pairs" / key
    if (cache_dir() / _STORES / key).is_dir() or (released / "english_ids").is_file():
        return cached_folder(_STORES, key, partial(_convert_store, released))
    return None


def _convert_store(released: Path, folder: Path) -> None:
    if not _is_whole_store(released):
        raise UserError(f"the run's cleaned pairs are damaged; delete {released} and {cache_dir() / _STORES}")
    for name, new_name in {"text": "text", "offsets": "offsets", "rows": "rows", "english_ids": "source_ids"}.items():
        shutil.copyfile(released / name, folder / new_name)
    manifest = read_json(released / "manifest.json")
    corpora = [{"name": part.pop("source"), **part} for part in manifest["parts"]]
    counts = {"held_out": manifest["held_out"], "distinct_sources": manifest["distinct_english"]}
    write_json(folder / "manifest.json", {"pivot": ENGLISH, "corpora": corpora, "withheld": {}, **counts})


def _is_whole_store(released: Path) -> bool:
    try:
        text, rows, ids = ((released / name).stat().st_size for name in ("text", "rows", "english_ids"))
        offsets = np.memmap(released / "offsets", np.int64, "r")
        pairs = sum(part["size"] for part in read_json(released / "manifest.json")["parts"])
    except (FileNotFoundError, ValueError, UserError):
        return False
    return (text, rows, ids) == (offsets[-1], 8 * pairs, 4 * (len(offsets) - 1))


def kept_out(
    store_key: str,
    corpora: Sequence["Corpus"],
    held_out: int,
    *,
    sets: Mapping[str, Mapping[str, "PairSet"]],
    sts17: list[str],
) -> np.ndarray | None:
    """Hashes of the test sentences that a run of 0.2.0 kept out, or None if `corpora` are not its pairs.

    Only the key of its store tells which of the test sets it could get.
    """
    own, tatoeba = (
        [text for pairs in sets.get(name, {}).values() for text in pairs.source + pairs.target]
        for name in ("pairs", "tatoeba")
    )
    contents = [(corpus.language, corpus.name, corpus.fingerprint) for corpus in corpora]
    for sentences in (own + tatoeba + sts17, own + tatoeba, own + sts17, own):
        keys = np.unique(wording_hashes(sentences))
        if digest(1, contents, keys.tolist(), held_out) == store_key:
            logger.warning(
                f"the run's cleaned pairs are not in {cache_dir()}, so its files are read again; where this release "
                "reads them otherwise, as it does a quoted TSV, the pairs will differ"
            )
            return keys
    return None
