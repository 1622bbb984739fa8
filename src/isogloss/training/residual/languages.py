"""A language's n-grams, and which of them tell its sentences from others'."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from confusable_homoglyphs import categories

from isogloss.encoders.network import Network
from isogloss.encoders.ngram_residual import Language, Spelling, count_ngrams, ngrams_of, tokens_of
from isogloss.training.residual.spelling import main_script

_MOST_NGRAMS = 65_536  # of a language
_FEWEST_NGRAMS = 16_384  # that are kept even if they occur only once
_IDF_POWER = 0.7
_COMMON_TOKENS = 20_000  # of the student's, in a language's script, that stand for every other language in it
_NOVELTY = 2  # how many more unknown n-grams text from elsewhere has than the language's own pairs suggest
_SMOOTHING = 0.3


def learn_languages(
    sentences: Mapping[str, Sequence[str]], spellings: Mapping[str, Spelling], student: Network, width: int
) -> list[Language]:
    """For each language's `sentences`, in its spelling, a `Language` that as yet adds nothing to a vector."""
    words = {code: Counter(token for text in texts for token in tokens_of(text)) for code, texts in sentences.items()}
    vocabulary, languages = _common_words(student), []
    for code, own in words.items():
        script = main_script(Counter("".join(own)))
        in_script = [word for word in vocabulary if categories.alias(word[0]) == script][:_COMMON_TOKENS]
        # A multilingual vocabulary is sorted by frequency, so Zipf's law gives each word's share.
        others: list[Mapping[str, float]] = [{word: 1 / rank for rank, word in enumerate(in_script, 100)}]
        others += [theirs for other, theirs in words.items() if other != code]
        languages.append(_language(code, spellings[code], sentences[code], own, others, width))
    return languages


def _common_words(student: Network) -> list[str]:
    numbers = student.tokenizer.get_vocab()
    starts = (token.removeprefix("▁") for token in sorted(numbers, key=numbers.__getitem__))
    return [word for word in starts if len(word) > 1 and word.isalpha()]


def _language(
    code: str,
    spelling: Spelling,
    sentences: Sequence[str],
    words: Counter[str],
    others: Sequence[Mapping[str, float]],
    width: int,
) -> Language:
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for ngram in ngrams_of(word):
            counts[ngram] += count
    ranked = counts.most_common(_MOST_NGRAMS)
    ngrams = [ngram for rank, (ngram, count) in enumerate(ranked) if count > 1 or rank < _FEWEST_NGRAMS]
    columns = {ngram: column for column, ngram in enumerate(ngrams)}
    in_sentences = np.bincount(count_ngrams(sentences, columns).indices, minlength=len(ngrams) + 1)
    in_sentences[-1] = 0
    idf = (1 + np.log((1 + len(sentences)) / (1 + in_sentences))) ** _IDF_POWER

    # Naive Bayes, against whichever other language likes an n-gram best. Good-Turing gives the unknown ones' share.
    ours = _shares(words, columns)
    ours[-1] = min(0.5, _NOVELTY * (sum(count == 1 for count in counts.values()) + 1) / max(1, counts.total()))
    theirs = np.max([_shares(each, columns) for each in others], axis=0)
    theirs[-1] = _shares(others[0], columns)[-1] if others[0] else 1
    log_odds = np.log((ours + _SMOOTHING * theirs) / (theirs + _SMOOTHING * ours))
    log_odds[:-1] *= [ngram.strip().isalpha() or not ngram.isascii() for ngram in ngrams]  # not numbers or signs
    weights = {"idf": torch.from_numpy(idf), "log_odds": torch.from_numpy(log_odds)}
    return Language(code, spelling, ngrams, table=torch.zeros(1, width).half().expand(len(idf), -1), **weights)


def _shares(words: Mapping[str, float], columns: Mapping[str, int]) -> np.ndarray:
    """Of each n-gram and then of all others, in a text that has `words` in these proportions."""
    counts = np.fromiter(words.values(), np.float64, len(words)) @ count_ngrams(list(words), columns)
    return counts / max(counts.sum(), 1e-9) + 1e-12
