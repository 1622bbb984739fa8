"""A threshold from the scores alone.

The score of a sentence that has no translation is the best of many chance scores, so it follows a Gumbel law. Scores
of translations form a bell above that. The two are fitted as a mixture, which gives each pair a chance of being right,
and the threshold is the one with the best expected F1.

The scores cannot tell by themselves whether a single hump is all right or all wrong. Decoys settle that: they are the
pairs that mining finds once the best ones are masked, and the Gumbel law is held near theirs.
"""

from typing import TYPE_CHECKING

import numpy as np

from isogloss.mining.retrieval import MinedPairs, masked, retrieve

if TYPE_CHECKING:
    from isogloss.search.exact import Neighbours

# Chances come from this one way of mining, whose scores suit the model, and serve any other.
_K = 4
DEPTH = _K + 1  # neighbours needed, as one is masked
LEAST_PAIRS = 10
_BINS = 200
# In units of the Gumbel law's scale. A bell any nearer to its mode than this would only mend the fit of the law itself.
_LEAST_SEPARATION = 4.0
_LEAST_EVIDENCE = 3.0  # the gain in log-likelihood that the bell's three parameters must bring (Akaike's criterion)
# Sentences with paraphrases are marked down, so more right pairs score low than a bell allows. This scales their odds.
_BENEFIT_OF_DOUBT = 2.0


def estimate(pairs: MinedPairs, forward: "Neighbours", backward: "Neighbours") -> float | None:
    """The threshold for `pairs`, which were retrieved from these neighbours. None if they are too few to tell."""
    scored = retrieve(forward, backward, margin="distance", retrieval="max", k=_K)
    decoys = _decoys(forward, backward)
    if not len(pairs) or len(scored) < LEAST_PAIRS or not len(decoys):
        return None
    chances = _chances(scored.score.astype(float), decoys.score.astype(float))
    partner, chance = np.full(len(forward.rows), -1), np.zeros(len(forward.rows))
    partner[scored.source], chance[scored.source] = scored.target, chances
    right = np.where(partner[pairs.source] == pairs.target, chance[pairs.source], 0)
    return best_cut(pairs.score, right, total=chances.sum())


def best_cut(scores: np.ndarray, right: np.ndarray, *, total: float) -> float:
    """Midway after the prefix of falling `scores` with the best F1, given how `right` each is, of `total` to be found.

    >>> best_cut(np.array([4.0, 3.0, 2.0, 1.0]), np.array([True, True, False, False]), total=2)
    2.5
    """
    if not right.any():
        return float(scores[0]) if len(scores) else 0.0
    scores = np.append(scores.astype(float), float(scores[-1]) - 2e-3)
    f1 = np.cumsum(right) / (np.arange(1, len(scores)) + total)
    last = np.where(scores[:-1] > scores[1:], f1, -1).argmax()  # no threshold can part equal scores
    return float(scores[last] + scores[last + 1]) / 2


def _decoys(forward: "Neighbours", backward: "Neighbours") -> MinedPairs:
    best = retrieve(forward, backward, margin="distance", retrieval="intersection", k=_K)

    def without(found: "Neighbours", queries: np.ndarray, keys: np.ndarray) -> "Neighbours":
        partner = np.full(len(found.rows), -1)
        partner[queries] = keys
        return masked(found, found.rows == partner[:, None])

    rest = without(forward, best.source, best.target), without(backward, best.target, best.source)
    return retrieve(*rest, margin="distance", retrieval="max", k=_K)


def _chances(scores: np.ndarray, decoys: np.ndarray) -> np.ndarray:
    """The chance that the pair with each of the falling `scores` is right."""
    from scipy.optimize import minimize

    # Put the decoys' own Gumbel law at 0 with a scale of 1, going by the quantiles at which that law is 0.37 and 2.25.
    median, high = np.quantile(decoys, [0.5, 0.9])
    scale = max((high - median) / 1.88, (scores[0] - median) / 100, 1e-6)
    scores = (scores - median) / scale + 0.37
    # The low end is shaped by retrieval's leftovers, so it is counted as one bin and its shape is not fitted.
    edges = np.linspace(0.37, max(scores[0], 1) + 1, _BINS)
    bins = np.searchsorted(edges, scores)
    counts = np.bincount(bins, minlength=_BINS + 1)
    # The two laws are only near the truth, so past some thousands of pairs more of them must not outvote the decoys.
    weight = min(1.0, 5000 / len(scores))

    def misfit(parameters: np.ndarray) -> float:
        wrong, right = _masses(edges, parameters)
        mode, log_scale = parameters[:2]
        # Decoys are second bests, so wrong pairs spread about a third wider.
        prior = (mode / 0.25) ** 2 / 2 + ((log_scale - 0.3) / 0.15) ** 2 / 2
        return float(prior - weight * counts @ np.log(wrong + right))

    law = [(-2, 2), (-1, 1.5)]
    bell = [(-16, 16), (np.log(_LEAST_SEPARATION), np.log(200)), (0.1, 0.5)]
    starts = [
        [0, 0.3, odds, np.log(max(np.quantile(scores, share) / 1.35, _LEAST_SEPARATION + 1)), 0.3]
        for odds, share in ((-7, 1), (-3, 0.98), (0, 0.75), (3, 0.5))
    ]
    mixed = min((minimize(misfit, start, bounds=law + bell) for start in starts), key=lambda fit: fit.fun)
    alone = minimize(lambda parameters: misfit(np.append(parameters, [-50, 2, 0.3])), [0, 0.3], bounds=law)
    if alone.fun - mixed.fun < _LEAST_EVIDENCE * weight:
        return np.zeros(len(scores))
    wrong, right = _masses(edges, mixed.x)
    # Far out the Gumbel tail overtakes the bell again, but a higher score is never a worse sign.
    return np.maximum.accumulate(right / (wrong / _BENEFIT_OF_DOUBT + right))[bins]


def _masses(edges: np.ndarray, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of all pairs that are wrong, and right, in each bin between `edges` and beyond their ends."""
    from scipy.special import expit, ndtr

    mode, log_scale, odds, log_separation, spread = parameters
    z, separation = (edges - mode) / np.exp(log_scale), np.exp(log_separation)
    wrong_above, right_above = -np.expm1(-np.exp(-z)), ndtr((separation - z) / (spread * separation))
    wrong, right = (-np.diff(above, prepend=1, append=0) for above in (wrong_above, right_above))
    return expit(-odds) * wrong + 1e-30, expit(odds) * right
