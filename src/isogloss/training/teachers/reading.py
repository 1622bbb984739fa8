"""Measuring whether a teacher reads some text, by how it treats the same text with every word written backwards."""

import logging
from collections.abc import Sequence
from functools import cache

import numpy as np

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.languages import ENGLISH, language_name
from isogloss.corpora.pairs import PairSet
from isogloss.corpora.sources import STARTER
from isogloss.encoders.encoder import Encoder
from isogloss.training.data.store import PairStore
from isogloss.training.initialization.forgetting import is_multilingual
from isogloss.training.teachers.published import is_listed

logger = logging.getLogger(__name__)

_SAMPLE = 40
_STRANGER = 0.15  # a gap in `strangeness` that sets a language which a model reads apart from one that it doesn't


class Reading:
    def __init__(self, teacher: Encoder) -> None:
        self.teacher = teacher

    def strangeness(self, sentences: Sequence[str]) -> float:
        """Tokens in the text, as a share of those in its reversed words: near 1 for a language that is unknown."""

        def tokens(texts: Sequence[str]) -> int:
            rows = self.teacher.model.tokenizer([text.lower()[:200] for text in texts], add_special_tokens=False)
            return max(1, sum(map(len, rows["input_ids"])))

        is_measurable = sentences and callable(self.teacher.model.tokenizer)
        return tokens(sentences) / tokens(_reversed_words(sentences)) if is_measurable else 1.0

    def is_stranger(self, first: Sequence[str], second: Sequence[str]) -> bool:
        return self.strangeness(first) > self.strangeness(second) + _STRANGER

    def reads(self, sentences: Sequence[str]) -> bool:
        """False only for a model of English alone, and text that is much stranger to it than English."""
        return not self.is_stranger(sentences, _english()) or is_multilingual(self.teacher)


def check_columns(store: PairStore, teacher: Encoder) -> None:
    """Warn of a corpus whose source side does not seem to be in the pivot."""
    pivot = language_name(store.pivot)
    for corpus in store.corpora:
        if corpus.size < 10:
            continue
        sample, name = store.sample(corpus, _SAMPLE), f"{corpus.name} ({corpus.language})"
        side = (_english_side if store.pivot == ENGLISH else _familiar_side)(teacher, sample)
        if side == "target":
            fix = f"if {pivot} is second, give languages=[{corpus.language},{store.pivot}]"
            logger.warning(f"the columns of {name} look swapped; {fix}")
        elif side is None:
            logger.warning(f"the {pivot} side of {name} does not look like {pivot} to the teacher; check its columns")


def _familiar_side(teacher: Encoder, sample: PairSet) -> str:
    if is_listed(teacher.name, sample.languages[1] or ""):
        return "source"  # it reads both, so can't tell
    return "target" if Reading(teacher).is_stranger(sample.source, sample.target) else "source"


def _english_side(teacher: Encoder, sample: PairSet) -> str | None:
    """An English teacher spreads English out, and crowds other text together, close to where it puts gibberish."""
    # Lone words are more alike than sentences, so known English is cut to the same lengths.
    known = zip(_english(), sample.source, strict=False)
    usual = _likeness(teacher, [" ".join(text.strip(".?!").split()[-len(own.split()) :]) for text, own in known])
    first = _likeness(teacher, sample.source)
    if first - usual < 0.15 * (1 - usual):
        return "source"
    gibberish = _reversed_words(sample.source)
    if _likeness(teacher, sample.source, gibberish) < 0.45 * _likeness(teacher, gibberish):
        return "source"  # English on a narrow subject
    return "target" if _likeness(teacher, sample.target) - usual < 0.6 * (first - usual) else None


@cache
def _english() -> list[str]:
    sentences = [text for text, _ in find_corpora(STARTER).towards(ENGLISH)[0]]
    return sentences[:: len(sentences) // _SAMPLE]


def _reversed_words(sentences: Sequence[str]) -> list[str]:
    return [" ".join(word[::-1] for word in text.split()) for text in sentences]


def _likeness(teacher: Encoder, first: Sequence[str], second: Sequence[str] | None = None) -> float:
    """The mean cosine between the openings of sentences from different rows."""
    a = teacher.encode([text[:80] for text in first])
    cosines = a @ (a if second is None else teacher.encode([text[:80] for text in second])).T
    return float(cosines[~np.eye(len(a), dtype=bool)].mean())
