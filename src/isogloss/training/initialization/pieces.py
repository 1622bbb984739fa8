"""New tokens for a language whose words the student's tokenizer shreds."""

import io
import math
from collections.abc import Sequence

import regex
import sentencepiece

from isogloss.encoders.vocabulary import WORD_START, Vocabulary

_PIECES_PER_ROOT_WORD = 15  # a text of n words has enough evidence for this many times √n pieces
_SHORTEST = 3  # letters; a shorter piece would turn up in other languages' words too
_SHARE = 0.05  # of all text, that the language is taken to be when its pieces compete with the old ones
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")


def new_tokens(vocabulary: Vocabulary, sentences: Sequence[str], *, most: int) -> dict[str, float]:
    """Up to `most` pieces of a unigram model of `sentences`, and their capitalised forms, with log probabilities."""
    found: dict[str, float] = {}
    for piece, score in _unigram_pieces([vocabulary.normalised(text.lower()) for text in sentences], most):
        letters = piece.removeprefix(WORD_START)
        if not _LETTERS.fullmatch(letters):
            continue
        if len(letters) >= _SHORTEST:
            tokens = [vocabulary.spell(piece)]
        elif vocabulary.unknown in vocabulary.parts(letters):  # a script that the student has never seen
            tokens = [vocabulary.spell(start + letters) for start in ("", WORD_START)]
        else:
            continue
        # Much parallel text is in lower case, but a sentence's first word seldom is.
        if vocabulary.normalised(letters.capitalize()) != letters:
            tokens += [vocabulary.capitalised(token) for token in tokens]
        for token in tokens:
            if token not in vocabulary.numbers:
                found.setdefault(token, score + math.log(_SHARE))
    return found


def _unigram_pieces(texts: list[str], most: int) -> list[tuple[str, float]]:
    words = sum(len(_LETTERS.findall(text)) for text in texts)
    if not words:
        return []
    characters, model = len(set().union(*texts)) + 4, io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        vocab_size=max(characters, min(most, int(_PIECES_PER_ROOT_WORD * words**0.5))),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        num_threads=2,  # the same on every machine, as it decides the order of sums
        minloglevel=2,
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [(pieces.id_to_piece(number), pieces.get_score(number)) for number in range(len(pieces))]
