"""A look at the data before training."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.sources import STARTER
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.network import Network
from isogloss.tables import table
from isogloss.training.store import PairStore

logger = logging.getLogger(__name__)

_TOKEN_SAMPLE = 500
_VECTOR_SAMPLE = 40
# Han, kana, Thai, Lao, Tibetan, Myanmar and Khmer are written without spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")


def show_data(store: PairStore, student: Network) -> None:
    rows = []
    for part in store.parts:
        dropped = ", ".join(f"{reason}: {count:,}" for reason, count in part.dropped.items())
        cost = token_cost(student, store.sample(part, _TOKEN_SAMPLE).target) if part.size else ("", "")
        rows.append([part.language, part.source, part.size, part.held_out, *cost, dropped])
    tests = sum(part.dropped.get("test sentence", 0) for part in store.parts)
    rows.append(["all", "", store.size, sum(part.held_out for part in store.parts), "", "", ""])
    logger.info(table(["language", "source", "pairs", "held out", "tokens a word", "unknown %", "dropped"], rows))
    logger.info(f"Removed {tests:,} pairs that hold a test sentence.")


def token_cost(student: Network, sentences: Sequence[str]) -> tuple[float, float]:
    """Tokens a word, and the percentage of tokens that are unknown."""
    tokens, _ = student.tokenize(sentences)
    count = max(1, len(tokens.ids) - len(sentences) * student.tokenizer.num_special_tokens_to_add())
    words = max(1, sum(len(_WORD.findall(sentence)) for sentence in sentences))
    return count / words, 100 * int((tokens.ids == student.tokenizer.unk_token_id).sum()) / count


def check_english(store: PairStore, teacher: Encoder) -> None:
    """An English teacher spreads English out, and crowds other text together, close to where it puts gibberish."""
    english = [text for text, _ in find_corpora(STARTER).towards(ENGLISH)[0]]
    known = [text.strip(".?!").split() for text in english[:: len(english) // _VECTOR_SAMPLE]]
    for part in store.parts:
        if part.size < 10:
            continue
        sample = store.sample(part, _VECTOR_SAMPLE)
        # Lone words are more alike than sentences, so known English is cut to the same lengths.
        lengths = [len(text.split()) for text in sample.source]
        usual = _likeness(teacher, [" ".join(words[-n:]) for words, n in zip(known, lengths, strict=False)])
        first = _likeness(teacher, sample.source)
        if first - usual < 0.15 * (1 - usual):
            continue
        gibberish = [" ".join(word[::-1] for word in text.split()) for text in sample.source]
        if _likeness(teacher, sample.source, gibberish) < 0.45 * _likeness(teacher, gibberish):
            continue  # English on a narrow subject
        name = f"{part.source} ({part.language})"
        if _likeness(teacher, sample.target) - usual < 0.6 * (first - usual):
            logger.warning(
                f"the columns of {name} look swapped; if English is second, give languages=[{part.language},eng]"
            )
        else:
            logger.warning(f"the English side of {name} does not look like English to the teacher; check its columns")


def _likeness(teacher: Encoder, first: Sequence[str], second: Sequence[str] | None = None) -> float:
    """The mean cosine between the openings of sentences from different rows."""
    a = teacher.encode([text[:80] for text in first])
    cosines = a @ (a if second is None else teacher.encode([text[:80] for text in second])).T
    return float(cosines[~np.eye(len(a), dtype=bool)].mean())
