"""What a filtering run tells its user."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from isogloss.corpora.reading import PairFile
from isogloss.filtering.identify import knows
from isogloss.filtering.pipeline import Outcome
from isogloss.tables import table

logger = logging.getLogger(__name__)

_PERCENTILES = (5, 25, 50, 75, 95)
_SUSPECT_SHARE = 1 / 3


def report_unchecked_languages(languages: Sequence[str | None]) -> None:
    for side, language in zip(("source", "target"), languages, strict=True):
        if language is None:
            logger.warning(
                f"the {side}'s language is not stated, so it is not checked; give both, as in languages=[eng,swh]"
            )
        elif not knows(language):
            logger.info(
                f"The language identifier does not know {language}, so no pair is dropped for its {side}'s language."
            )


def report(outcome: Outcome, pairs: PairFile, out: Path) -> None:
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in outcome.skipped.items())
    logger.info(
        f"Read {outcome.read:,} pairs from {pairs}" + (f", and skipped other entries: {skipped}." if skipped else ".")
    )
    rows = [(rule, count, 100 * count / outcome.read) for rule, count in outcome.dropped.items()]
    logger.info(table(["rule", "dropped", "%"], rows))
    _warn_of_wrong_languages(outcome, pairs.languages)
    if len(outcome.scores):
        values = zip(_PERCENTILES, np.percentile(outcome.scores, _PERCENTILES), strict=True)
        spread = ", ".join(f"{percent}% {value:.3f}" for percent, value in values)
        logger.info(f"{len(outcome.scores):,} pairs passed the rules. Their scores by percentile: {spread}.")
    logger.info(f"Wrote {outcome.kept:,} pairs ({outcome.words:,} source words) to {out}.")
    if not outcome.kept:
        fix = "lower threshold= or raise words=" if len(outcome.scores) else "check languages=, or loosen the rules"
        logger.warning(f"no pair was kept, so {out} has none; {fix}")


def _warn_of_wrong_languages(outcome: Outcome, languages: Sequence[str | None]) -> None:
    checked = len(outcome.scores) + outcome.dropped["language"]
    for language, found in zip(languages, outcome.found_instead, strict=True):
        if found.total() > _SUSPECT_SHARE * (checked + outcome.dropped["duplicate"]):
            logger.warning(
                f"{found.total():,} sentences given as {language} were taken for another language, most often "
                f"{found.most_common(1)[0][0].title()}; give languages= in the order of the columns, "
                "or if the identifier is wrong, add check_language=false"
            )
