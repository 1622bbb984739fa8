"""What a mining run tells its user."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from isogloss.mining.gold import Gold
from isogloss.mining.options import MiningOptions
from isogloss.mining.retrieval import MinedPairs
from isogloss.mining.sides import MiningSide
from isogloss.mining.threshold import LEAST_PAIRS
from isogloss.tables import table

logger = logging.getLogger(__name__)

if TYPE_CHECKING:
    from isogloss.mining.mine import Candidates

_QUANTILES = (0.01, 0.25, 0.5, 0.75, 0.9, 0.99, 1)


def describe(
    source: MiningSide, target: MiningSide, candidates: "Candidates", ranked: MinedPairs, settings: MiningOptions
) -> None:
    for name, side, searched in (("source", source, candidates.source), ("target", target, candidates.target)):
        ids = ", each after an id" if side.text and side.text.ids else ""
        logger.info(f"{name}: {len(searched):,} distinct sentences in {len(searched.matrix):,} lines{ids}")
    if ranked.recall is None:
        logger.info("search: exact")
    else:
        logger.info(
            f"search: approximate, with a recall of {ranked.recall:.1%} on a sample (tuned to {settings.recall:.0%})"
        )
        if ranked.recall < settings.recall:
            logger.warning("the search fell short of its recall; for all the pairs, use index=exact")
    if len(ranked):
        quantiles = zip(_QUANTILES, np.quantile(ranked.score, _QUANTILES), strict=True)
        logger.info(
            f"quantiles of {len(ranked):,} scores: " + ", ".join(f"{q:.0%} {score:.3f}" for q, score in quantiles)
        )


def choose_threshold(
    candidates: "Candidates", ranked: MinedPairs, settings: MiningOptions, gold: Gold | None
) -> tuple[float | None, str]:
    """The threshold, and where it came from. It is announced, with the trade-off around it if there is gold."""
    threshold, origin = candidates.threshold(settings), "estimated" if settings.threshold == "auto" else "given"
    if gold:
        named = {"tuned on gold": gold.best_threshold(ranked), origin: threshold}
        logger.info(f"\n{_trade_off(ranked, gold, named)}\n")
        if settings.threshold == "auto":
            threshold, origin = named["tuned on gold"], "tuned on gold"
    if threshold is not None:
        logger.info(f"threshold: {threshold:.4f} ({origin})")
    elif settings.threshold == "auto" and len(ranked):
        logger.warning(
            f"under {LEAST_PAIRS} pairs are too few to estimate a threshold from, so all are kept; or give threshold="
        )
    return threshold, origin


def conclude(pairs: MinedPairs, ranked: MinedPairs, out: Path) -> None:
    if not len(ranked):
        logger.warning(
            "no pairs were found; if the two files hold the same lines and that is meant, add keep_copies=true"
        )
    elif not len(pairs):
        logger.warning(
            f"no pair passed the threshold; the best scored {ranked.score[0]:.4f}, and threshold=null keeps all"
        )
    logger.info(f"Wrote {len(pairs):,} pairs to {out}")


def _trade_off(ranked: MinedPairs, gold: Gold, named: dict[str, float | None]) -> str:
    sizes = {int(share * len(gold.pairs)) for share in (0.25, 0.5, 0.75, 1, 1.5, 2)}
    cuts = [(float(ranked.score[size]), "") for size in sizes if 0 < size < len(ranked)]
    cuts += [(threshold, note) for note, threshold in named.items() if threshold is not None]
    rows = []
    for threshold, note in sorted(cuts, reverse=True):
        kept = ranked.above(threshold)
        rows.append([f"{threshold:.4f}", len(kept), *gold.measure(kept).values(), note])
    return table(["threshold", "pairs", "precision", "recall", "F1", ""], rows)
