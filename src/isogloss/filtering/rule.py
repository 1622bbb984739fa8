"""What a filter rule is. Ours are in rules.py, and examples/filter_rule.py has one from outside the package."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from isogloss.filtering.measures import Measures

MAX_CHARACTERS = 10_000
"""Rules see no more of a sentence than this, which bounds the memory of a batch."""

type PairLanguages = tuple[str | None, str | None]
"""The source's and the target's, where they are known."""


@dataclass(frozen=True)
class PairBatch:
    """About a thousand pairs, in Unicode's composed form (NFC). The arrays have one value for each."""

    sources: Sequence[str]
    targets: Sequence[str]
    languages: PairLanguages
    measures: Measures
    was_cut: np.ndarray
    """Whether a side had over `MAX_CHARACTERS`."""
    passing: np.ndarray
    """Whether no rule has dropped the pair yet. A costly rule can skip the others."""

    def __len__(self) -> int:
        return len(self.sources)


@dataclass(frozen=True)
class Verdicts:
    dropped: np.ndarray
    """A boolean for each pair."""
    weights: np.ndarray | float = 1.0
    """From 0 to 1, to mark down the agreement of pairs that stay."""
    tally: Counter[Hashable] = field(default_factory=Counter)
    """Anything that the rule counts. `Rule.finish` is given the sum over all batches."""


class Rule(ABC):
    """Drops pairs before any model sees them. Only `check` has to be written."""

    @abstractmethod
    def check(self, pairs: PairBatch) -> Verdicts:
        """Judge a batch. This may run on a pickled copy in a worker process, so it can't remember earlier batches."""

    def check_corpus(self, hashes: np.ndarray) -> np.ndarray | None:
        """Which pairs to drop in view of all the others, given the (2, pairs) hashes of their sources and targets."""
        return None

    def start(self, languages: PairLanguages) -> None:  # noqa: B027
        """Called once before the first batch, to log what the user should know."""

    def finish(self, languages: PairLanguages, tally: Counter[Hashable]) -> None:  # noqa: B027
        """Called once after the last."""
