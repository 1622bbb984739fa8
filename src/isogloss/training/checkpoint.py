"""What a checkpoint says of its run. `encoders.checkpoint` has the file format, and the model in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from isogloss import migration
from isogloss.errors import UserError
from isogloss.training.schedule import RunState


@dataclass(frozen=True)
class Checkpoint:
    """All but the weights and the optimisers, which `read` gives when they are needed."""

    path: Path
    config: dict[str, Any]
    state: RunState
    pairs: str  # the store's key
    test_keys: np.ndarray | None  # hashes of the sentences that were kept out
    teacher: str | None  # its fingerprint
    new_tokens: dict[str, float]
    lexicon: list[str] | None  # the languages that were given one
    keep_known: bool
    tokenizer: bytes | None

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            saved = _read(path)
            keys, tokenizer = saved["test_keys"], saved["files"].get("tokenizer.json")
            return cls(
                path,
                state=RunState(**saved["state"]),
                test_keys=None if keys is None else keys.numpy().astype(np.uint64),
                tokenizer=None if tokenizer is None else tokenizer.numpy().tobytes(),
                **{key: saved[key] for key in ("config", "pairs", "teacher", "new_tokens", "lexicon", "keep_known")},
            )
        except (KeyError, TypeError) as error:
            raise UserError(f"{path} holds no run to go on with; use a checkpoint that train.py wrote") from error

    def read(self) -> dict[str, Any]:
        return _read(self.path)

    def has_scored(self, test_set: str) -> bool:
        return f"{test_set}/accuracy" in self.state.before


def _read(path: Path) -> dict[str, Any]:
    from isogloss.encoders.checkpoint import read_checkpoint

    return migration.checkpoint(read_checkpoint(path))
