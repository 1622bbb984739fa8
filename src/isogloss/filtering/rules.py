"""The rules of Artetxe & Schwenk (2019), and gentler forms of them. conf/rules/ gives their limits."""

import logging
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from isogloss.arrays import first_occurrences
from isogloss.corpora.languages import language_name
from isogloss.errors import UserError
from isogloss.filtering.identify import DOUBTFUL, WRONG, Identifier, knows
from isogloss.filtering.measures import LENGTH_SMOOTHING
from isogloss.filtering.rule import PairBatch, PairLanguages, Rule, Verdicts

logger = logging.getLogger(__name__)

_SIDES = ("source", "target")
_DOUBTFUL_WEIGHT = 0.8
_SUSPECT_SHARE = 1 / 3  # of a side in other languages, past which `languages=` is more likely to be wrong


@dataclass(frozen=True)
class Duplicate(Rule):
    """Drops a pair with both sides of an earlier one."""

    enabled: bool = True

    def check(self, pairs: PairBatch) -> Verdicts:
        return Verdicts(np.zeros(len(pairs), bool))

    def check_corpus(self, hashes: np.ndarray) -> np.ndarray | None:
        if not self.enabled:
            return None
        is_repeat = np.ones(hashes.shape[1], bool)
        is_repeat[first_occurrences(hashes[0] * np.uint64(0x9E3779B97F4A7C15) + hashes[1])] = False
        return is_repeat


@dataclass(frozen=True)
class Length(Rule):
    """Drops a pair with too few or too many words on a side, and under any limits one that was too long to judge."""

    min_words: int | None
    max_words: int | None

    def __post_init__(self) -> None:
        if self.min_words and self.max_words and self.min_words > self.max_words:
            raise UserError(f"min_words={self.min_words} is above max_words={self.max_words}; change one of them")

    def check(self, pairs: PairBatch) -> Verdicts:
        words = pairs.measures.whole_words
        is_outside = (words < (self.min_words or 0)) | (words > (self.max_words or np.inf))
        return Verdicts(pairs.was_cut | is_outside.any(axis=0))


@dataclass(frozen=True)
class Overlap(Rule):
    """Drops a pair whose sides share this much of their words, or more."""

    max_overlap: float | None

    def check(self, pairs: PairBatch) -> Verdicts:
        return Verdicts(pairs.measures.overlap >= (self.max_overlap or np.inf) - 1e-6)


@dataclass(frozen=True)
class Imbalance(Rule):
    """Drops a pair with one side over this many times as long as the other, in letters or in words."""

    max_imbalance: float | None
    in_words: bool = False

    def check(self, pairs: PairBatch) -> Verdicts:
        lengths = pairs.measures.whole_words if self.in_words else pairs.measures.letters + LENGTH_SMOOTHING
        return Verdicts(lengths.max(axis=0) > (self.max_imbalance or np.inf) * np.maximum(lengths.min(axis=0), 1))


@dataclass(frozen=True)
class Language(Rule):
    """Drops a pair with a side in another language, and marks down one that is in doubt. See `Identifier`."""

    enabled: bool = True
    cautious: bool = True

    def start(self, languages: PairLanguages) -> None:
        for side, language in zip(_SIDES, languages, strict=True):
            if self.enabled and language is None:
                logger.warning(
                    f"the {side}'s language is not stated, so it is not checked; give both, as in languages=[fra,wol]"
                )
            elif self.enabled and language and not knows(language):
                logger.info(
                    f"The language identifier does not know {language_name(language)}, "
                    f"so no pair is dropped for its {side}'s language."
                )

    def check(self, pairs: PairBatch) -> Verdicts:
        is_wrong, is_doubtful = np.zeros((2, len(pairs)), bool)
        tally: Counter[Hashable] = Counter({"checked": int(pairs.passing.sum())})
        texts = (pairs.sources, pairs.targets), (pairs.targets, pairs.sources)
        for side, language, (own, other) in zip(_SIDES, pairs.languages, texts, strict=True):
            if self.enabled and language and knows(language):
                # The identifier costs more than the other rules together, so it sees only what they let through.
                is_open = pairs.passing & ~is_wrong
                identifier, chosen = Identifier(language, cautious=self.cautious), is_open.tolist()
                answers = np.zeros(len(pairs), np.uint8)
                answers[is_open] = list(map(identifier.check, compress(own, chosen), compress(other, chosen)))
                is_wrong |= answers == WRONG
                is_doubtful |= answers == DOUBTFUL
                tally.update({(side, found): count for found, count in identifier.found_instead.items()})
        return Verdicts(is_wrong, np.where(is_doubtful, _DOUBTFUL_WEIGHT, 1.0), tally)

    def finish(self, languages: PairLanguages, tally: Counter[Hashable]) -> None:
        for side, language in zip(_SIDES, languages, strict=True):
            found = Counter({key[1]: count for key, count in tally.items() if isinstance(key, tuple) and side in key})
            if found.total() > _SUSPECT_SHARE * tally["checked"]:
                logger.warning(
                    f"{found.total():,} sentences given as {language} were taken for another language, most often "
                    f"{found.most_common(1)[0][0].title()}; give languages= in the order of the columns, "
                    "or if the identifier is wrong, add check_language=false"
                )
