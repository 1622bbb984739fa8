"""All the rules, on one batch of pairs."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from isogloss.errors import UserError
from isogloss.filtering.agreement import content_agreement, log_length_ratios
from isogloss.filtering.measures import measure
from isogloss.filtering.rule import MAX_CHARACTERS, PairBatch, PairLanguages, Rule, Verdicts

PASSED = 0


@dataclass(frozen=True)
class CheckedBatch:
    """The arrays have one value for each pair."""

    dropped_by: np.ndarray
    """The number of the first rule that dropped it, counted from 1, or `PASSED`."""
    words: np.ndarray
    """On the source side."""
    agreement: np.ndarray
    """With lengths left out: what is usual for those is known only at the end."""
    log_ratios: np.ndarray
    tallies: dict[str, Counter[Hashable]]


def check_batch(
    rules: Mapping[str, Rule], languages: PairLanguages, sources: Sequence[str], targets: Sequence[str]
) -> CheckedBatch:
    sources, long_sources = _cut(sources)
    targets, long_targets = _cut(targets)
    measures = measure(sources, targets)
    dropped_by = np.zeros(len(sources), np.min_scalar_type(len(rules)))
    agreement, tallies = content_agreement(measures), {}
    for number, (name, rule) in enumerate(rules.items(), start=1):
        batch = PairBatch(sources, targets, languages, measures, long_sources | long_targets, dropped_by == PASSED)
        verdicts = _validated(name, rule.check(batch), len(batch))
        dropped_by[batch.passing & verdicts.dropped] = number
        agreement *= verdicts.weights
        tallies[name] = verdicts.tally
    return CheckedBatch(
        dropped_by=dropped_by,
        words=measures.words[0].round().astype(np.uint16),
        agreement=agreement.astype(np.float32),
        log_ratios=log_length_ratios(measures).astype(np.float32),
        tallies=tallies,
    )


def _cut(sentences: Sequence[str]) -> tuple[Sequence[str], np.ndarray]:
    too_long = np.fromiter(map(len, sentences), np.intp, len(sentences)) > MAX_CHARACTERS
    return [sentence[:MAX_CHARACTERS] for sentence in sentences] if too_long.any() else sentences, too_long


def _validated(name: str, verdicts: Verdicts, count: int) -> Verdicts:
    """NumPy would broadcast a user's lone boolean over the batch, without a word."""
    dropped = np.asarray(verdicts.dropped if isinstance(verdicts, Verdicts) else None)
    if dropped.shape != (count,) or dropped.dtype != bool:
        raise UserError(
            f"rules.{name} gave no boolean for each of {count:,} pairs; return Verdicts(dropped=that array)"
        )
    weights = np.asarray(verdicts.weights)
    if weights.shape not in ((), (count,)) or not ((weights >= 0) & (weights <= 1)).all():
        raise UserError(f"rules.{name} gave weights that are not valid; give each pair a number from 0 to 1")
    return verdicts
