"""Against catastrophic forgetting of the languages that a student knew, when the run has no text in them."""

from collections.abc import Collection

import numpy as np
import torch

from isogloss.encoders.encoder import Encoder
from isogloss.encoders.network import Network
from isogloss.encoders.probes import probes
from isogloss.encoders.tokens import Tokens
from isogloss.training.data.store import PairStore

_NEAR = 0.4  # of the distance between unrelated sentences, within which translations lie in a language that is known
_PAIRS = 65_536  # that a language's tokens are counted in
_KNOWN_SHARE = 0.1  # of the rate, for the tokens of a language that the student already knows
# A token is some ten times as common in the language that it comes from as in a multilingual student's text at large.
CONCENTRATION = 10


def is_multilingual(student: Encoder) -> bool:
    """Whether the student already gives translations like vectors in some common language, and so has much to lose."""
    english, *others = map(student.encode, probes())
    apart = 1 - (english @ english.T)[~np.eye(len(english), dtype=bool)].mean()
    return any(1 - (english * other).sum(axis=1).mean() < _NEAR * apart for other in others)


def ownership(rates: np.ndarray, *, concentration: float, new: int) -> np.ndarray:
    """How far each token belongs to the run's languages, from 0 to 1, given its share of the one that uses it most.

    Vocabularies are sorted by frequency, so Zipf's law tells how common a token is elsewhere. The last `new` tokens
    are the run's own.

    >>> ownership(np.array([0.1, 0, 0.1, 0.1]), concentration=1, new=1).round(2).tolist()
    [0.12, 0.0, 0.29, 1.0]
    """
    shares = rates / (rates + concentration / (np.arange(1, len(rates) + 1) * np.log(len(rates))))
    shares[len(rates) - new :] = 1
    return shares


def row_shares(
    store: PairStore, tokens: Tokens, student: Network, *, unknown: Collection[str], new: int
) -> torch.Tensor:
    """The share of the embeddings' rate that each row gets: none, unless its token mostly belongs to the run."""
    shares = np.zeros(len(student.table.weight), np.float32)
    for language in store.languages:
        ids = tokens.take(2 * store.spread(language, _PAIRS) + 1).ids
        rates = np.bincount(ids, minlength=len(shares)) / max(1, len(ids))
        own = ownership(rates, concentration=CONCENTRATION, new=new) > 0.5
        shares[own] = np.maximum(shares[own], 1 if language in unknown else _KNOWN_SHARE)
    shares[student.tokenizer.all_special_ids] = 0
    return torch.from_numpy(shares)
