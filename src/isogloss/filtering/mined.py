"""The filter that a downloaded mined corpus passes before training sees it."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import TYPE_CHECKING

from isogloss.corpora.corpus import Corpus
from isogloss.corpora.languages import language_name
from isogloss.corpora.writers.tsv import tsv_rows
from isogloss.encoders.locate import check_model
from isogloss.errors import UnreachableError, UserError
from isogloss.files import cache_dir, scratch_folder
from isogloss.filtering.filter import filter_pairs
from isogloss.filtering.presets import preset_rules
from isogloss.filtering.selection import Selection

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

logger = logging.getLogger(__name__)

MODEL = "sentence-transformers/LaBSE"
THRESHOLD = 0.9
MIN_ACCURACY = 0.6
"""A model that retrieves less of a language's human translations than this can't judge its mined pairs."""
_SAMPLE, _MIN_SAMPLE = 200, 50


def filter_mined(corpus: Corpus, human: Sequence[Corpus] = (), *, model: str = MODEL) -> Iterator[tuple[str, str]]:
    """The pairs that pass the default rules and score at least `THRESHOLD`, best first."""
    language = language_name(corpus.language)
    logger.info(f"Filtering {corpus.name} for {language} with {model}, as a program mined it")
    encoder = _load(model)
    if _accuracy(encoder, human) < MIN_ACCURACY:
        raise UserError(f"it is mined, and {model} does not read {language} well enough to filter it")

    from isogloss.filtering.scoring import MarginScorer

    with scratch_folder(cache_dir() / corpus.name) as folder:
        out, selection = folder / "kept.tsv", Selection(threshold=THRESHOLD)
        outcome = filter_pairs(
            corpus.pairs, out, rules=preset_rules(), selection=selection, scorer=MarginScorer(encoder)
        )
        kept, read = len(outcome.kept), len(outcome.scores)
        logger.info(f"{kept:,} of its first {read:,} pairs pass.")
        if not kept:
            raise UserError(f"it is mined, and none of its first {read:,} pairs pass the filter")
        with out.open(encoding="utf-8", newline="\n") as lines:
            return iter([(source, target) for source, target in tsv_rows(lines)])


def _load(model: str) -> "Encoder":
    """A failure here must not be remembered as the corpus's fault."""
    try:
        check_model(model)

        from isogloss.encoders.loading import load

        return load(model)
    except UserError as error:
        raise UnreachableError(
            f"{model}, which filters mined corpora, could not be loaded; what has arrived is kept, "
            "so try again online, or name human translations with data.corpora= or data.dataset="
        ) from error


def _accuracy(encoder: "Encoder", human: Sequence[Corpus]) -> float:
    """The share of some human translations that are nearest to their own source. With too few to tell, 1."""
    in_turn = filter(None, chain.from_iterable(zip_longest(*human)))
    pairs = dict(islice(in_turn, _SAMPLE))
    if len(pairs) < _MIN_SAMPLE:
        return 1.0
    cosines = encoder.encode(list(pairs.values())) @ encoder.encode(list(pairs)).T
    return float((cosines.argmax(axis=1) == range(len(pairs))).mean())
