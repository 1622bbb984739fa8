"""Short names for values and files. Runs and vectors store them, so they must never change."""

import hashlib
import json
from pathlib import Path

import xxhash


def digest(*parts: object) -> str:
    """A short name for the plain values in `parts`."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True, default=str).encode())


def file_digest(path: Path) -> str:
    """A short name for the bytes of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
