"""What files that earlier releases stored need in order to open."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder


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
