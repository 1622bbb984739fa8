"""How well a pair's sides agree in what encoders overlook. The factors were chosen on ParaCrawl's judged German."""

import numpy as np

from isogloss.filtering.measures import LENGTH_SMOOTHING, Measures


def content_agreement(measures: Measures) -> np.ndarray:
    """Above 0 and up to 1.

    Digits that one side lacks may be spelled out there, so they cost less than digits that differ.
    Shared words lift a cosine whether or not the rest is translated.
    """
    sides_with_stray_digits = (measures.unmatched_digits > 0).sum(axis=0)
    return np.array([1.0, 0.75, 0.5])[sides_with_stray_digits] * (1 - 0.25 * measures.overlap)


def log_length_ratios(measures: Measures) -> np.ndarray:
    """Of the target's length to the source's."""
    return np.diff(np.log(measures.letters + LENGTH_SMOOTHING), axis=0)[0]


def length_agreement(log_ratios: np.ndarray) -> np.ndarray:
    """1 for the corpus's usual ratio of lengths, whatever its languages, and less the further a pair is from that.

    >>> length_agreement(np.log([1.5, 1.5, 6.0])).round(2).tolist()
    [1.0, 1.0, 0.5]
    """
    usual = np.median(log_ratios) if len(log_ratios) else 0.0
    return np.exp(-0.5 * np.abs(log_ratios - usual))
