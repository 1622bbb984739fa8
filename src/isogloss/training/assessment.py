"""Validation pairs among distractors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from isogloss.evaluation.retrieval import DIRECTIONS
from isogloss.training.data.store import PairStore
from isogloss.training.schedule import Scores

if TYPE_CHECKING:
    from torch import Tensor

    from isogloss.encoders.encoder import Encoder

_SOFTNESS = 0.5  # of the spread of unrelated cosines, within which a near miss counts as partly right


@dataclass(frozen=True)
class Trial:
    """A language's validation pairs, followed on each side by sentences that have no translation on the other."""

    sources: list[str]
    targets: list[str]
    pairs: int


def trial_of(store: PairStore, language: str, candidates: int, monolingual: Sequence[str] = ()) -> Trial:
    """The distractors are from the user's `monolingual` text as far as it goes, and from the training pairs."""
    held = store.held_out[language]
    wanted = max(0, candidates - len(held))
    spread = store.pairs(np.random.default_rng(0).permutation(store.spread(language, 4 * wanted + 2)))
    distinct = list(dict(zip(spread.source, spread.target, strict=True)).items())
    half = min(wanted, len(distinct) // 2)
    sources = [source for source, _ in distinct[:half]]
    others = [*monolingual[:: max(1, len(monolingual) // max(1, half))], *(target for _, target in distinct[half:])]
    own = set(held.target)
    targets = [text for text in dict.fromkeys(others) if text not in own][:half]
    return Trial(held.source + sources, held.target + targets, len(held))


def leads(sources: "Tensor", targets: "Tensor", trial: Trial) -> "Tensor":
    """[2, pairs]: in each direction, how far a pair's cosine is above its best rival's, in standard deviations."""
    import torch

    count, each = trial.pairs, []
    for queries, keys, texts in ((sources, targets, trial.targets), (targets, sources, trial.sources)):
        cosines = queries[:count] @ keys.T
        _, groups = np.unique(texts, return_inverse=True)
        is_own = torch.from_numpy(groups[:count, None] == groups)
        each.append((cosines.diagonal() - cosines.masked_fill(is_own, -2).amax(dim=1)) / cosines.std().clamp(min=1e-9))
    return torch.stack(each)


def soft_accuracy(its_leads: "Tensor") -> float:
    """Steadier than the accuracy itself, for choosing among models on few pairs."""
    return float((its_leads / _SOFTNESS).sigmoid().mean())


def scores_of(sources: "Tensor", targets: "Tensor", trial: Trial) -> Scores:
    both = (100 * (leads(sources, targets, trial) > 0).double().mean(dim=1)).tolist()
    return dict(zip(DIRECTIONS, both, strict=True)) | {"accuracy": sum(both) / 2}


def trial_scores(encoder: "Encoder", trial: Trial) -> Scores:
    import torch

    sources, targets = (
        torch.from_numpy(encoder.encode(side, show_progress=None)) for side in (trial.sources, trial.targets)
    )
    return scores_of(sources, targets, trial)
