"""Runs of pairs whose two sides have slipped out of line, found without a model."""

from collections.abc import Sequence

import numpy as np

_FEWEST = 100  # pairs that tell what a translation looks like
_SHIFTS = (-3, -2, 2, 3)  # rows apart, for sentences that are of one text but don't translate each other
_SWITCH = 7.0  # nats that beginning or ending a run costs
_BINS = 8
_SHORTEST = 24  # characters; the lengths of words and labels say little
_SCATTER = 1.4  # how much more the ratio of the lengths varies in such a run than elsewhere, at least
_TELLING = 0.6  # the least correlation of the two sides' lengths from which anything can be told


def _log_odds(aligned: np.ndarray, shifted: np.ndarray) -> np.ndarray:
    """For each aligned value, how much more common its like are among those than among the shifted."""
    edges = np.unique(np.quantile(np.concatenate([aligned, shifted]), np.linspace(0, 1, _BINS + 1)[1:-1]))
    bins = np.searchsorted(edges, aligned)
    ours, theirs = (np.bincount(each, minlength=len(edges) + 1) + 2 for each in (bins, np.searchsorted(edges, shifted)))
    return np.log(ours / ours.sum() * theirs.sum() / theirs)[bins]


def misaligned_runs(pairs: Sequence[tuple[str, str]]) -> list[tuple[int, int]]:
    """The start and end of each run of `pairs` that look more like neighbouring sentences than like translations.

    The evidence is the sentences' lengths, as for Gale and Church (1993). How much they say is learned from the pairs,
    so a list of single words, where they say little, loses nothing.
    """
    if len(pairs) < _FEWEST:
        return []
    source, target = (np.log([len(pair[side]) + 4 for pair in pairs]) for side in (0, 1))
    if (agreement := _correlation(source, target)) < _TELLING:
        return []
    ratios = source - target
    own, *shifted = (np.abs(source - np.roll(target, shift) - np.median(ratios)) for shift in (0, *_SHIFTS))
    found = _viterbi(_log_odds(own, np.concatenate(shifted)))
    # A stretch of sentences of one length, or of free translations, looks the same at first.
    return [
        (start, end)
        for start, end in np.flatnonzero(np.diff(found, prepend=False, append=False)).reshape(-1, 2).tolist()
        if not found.all()
        and np.median(source[start:end]) > np.log(_SHORTEST)
        and np.std(ratios[start:end]) > _SCATTER * np.std(ratios[~found])
        and _correlation(source[start:end], target[start:end]) < agreement / 3
    ]


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


def _viterbi(evidence: np.ndarray) -> np.ndarray:
    """The likeliest path through two states, given each pair's log odds of being aligned.

    >>> _viterbi(np.array([1.0] * 20 + [-1.0] * 30 + [1.0] * 20 + [-5.0] + [1.0] * 9)).nonzero()[0][[0, -1]].tolist()
    [20, 49]
    """
    leads, lead = [], _SWITCH  # of the best path that ends aligned, over the best that ends misaligned
    for value in evidence.tolist():
        lead = min(max(lead, -_SWITCH), _SWITCH) + value
        leads.append(lead)
    path, is_out = [], leads[-1] < -_SWITCH / 2
    for lead in reversed(leads):
        is_out = lead < _SWITCH if is_out else lead < -_SWITCH
        path.append(is_out)
    return np.array(path[::-1])
