"""Keep the best pairs of a noisy parallel corpus."""

import logging
from typing import Annotated, Any, Literal

from pydantic import Field

from isogloss.corpora.options import ReadKeys
from isogloss.corpora.reading import open_pairs
from isogloss.corpora.sidecar import with_sidecars
from isogloss.corpora.writing import check_format, is_tsv
from isogloss.encoders.locate import check_model
from isogloss.encoders.settings import EncoderSettings
from isogloss.files import claim_outputs
from isogloss.filtering.filter import FilterResult, filter_pairs
from isogloss.filtering.presets import RuleKeys
from isogloss.filtering.selection import Selection
from isogloss.filtering.workers import usual_workers
from isogloss.mining.options import IndexKind, NeighbourCount, Recall
from isogloss.settings import JobSettings, Switch, Text, UserPath

logger = logging.getLogger(__name__)


class FilterSettings(JobSettings, ReadKeys, RuleKeys, Selection, EncoderSettings):
    config_name = "filter"

    pairs: UserPath
    out: UserPath
    scores: UserPath | None
    overwrite: Switch
    workers: Annotated[int, Field(ge=1, le=64)] | Literal["auto"]
    ckpt: Text | None
    k: NeighbourCount
    index: IndexKind
    recall: Recall


def filter_file(settings: FilterSettings | None = None, /, **keys: Any) -> FilterResult:
    """`isogloss-filter`, with the same keys.

    A worker process imports the calling script again, so keys given here start none unless they name `workers`. Such a
    script needs Python's usual `if __name__ == "__main__":` guard.
    """
    settings = FilterSettings.of(settings, keys if settings else {"workers": 1, **keys})
    rules = settings.rule_set()
    pairs = open_pairs(settings.pairs, settings.read_options())
    check_format(settings.out, languages=pairs.languages)
    if settings.scores and not is_tsv(settings.scores):
        logger.warning(f"{settings.scores} will hold TSV, whatever its name; scores= has no other format")

    inputs = [file for path in pairs.paths for file in with_sidecars(path)]
    outputs = {"out": with_sidecars(settings.out), "scores": settings.scores}
    with claim_outputs(outputs, inputs=inputs, overwrite=settings.overwrite):
        scorer = None
        if settings.ckpt:
            check_model(settings.ckpt)

            from isogloss.filtering.scoring import MarginScorer

            scorer = MarginScorer(settings.load(settings.ckpt), settings.k, settings.index, settings.recall)
        else:
            logger.info("No ckpt= was given, so the rules run alone: nothing checks that the two sides mean the same.")
        result = filter_pairs(
            pairs,
            settings.out,
            rules=rules,
            selection=settings,
            scorer=scorer,
            scores_out=settings.scores,
            workers=usual_workers() if settings.workers == "auto" else settings.workers,
        )
    if not len(result.kept):
        fix = "lower threshold= or raise words=" if len(result.passed) else "check languages=, or loosen the rules"
        logger.warning(f"no pair was kept, so {result.out} has none; {fix}")
    return result
