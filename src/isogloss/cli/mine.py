"""isogloss-mine: find the translations in two monolingual files."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from isogloss.cli.runner import overridden_keys, run

if TYPE_CHECKING:
    from isogloss.pipelines.mine import MineResult

USAGE = """\
Find the sentences in two files that translate each other, and write them with their scores, best first.

  isogloss-mine ckpt=runs/first source=news.sw target=news.en out=pairs.tsv

  source=, target=  a sentence on each line, or BUCC's `id TAB sentence`; encoding= if not UTF-8
  ckpt=             a run folder, .ckpt file, sentence-transformers folder or Hub id
  source_vectors=, target_vectors=
                    ready vectors, in place of ckpt=: .npy, or LASER's raw rows with dim= and dtype=
  out=              .tsv (`score TAB source TAB target`), .csv, .xlsx, .jsonl, .parquet or .tmx;
                    overwrite=true replaces it

  margin=           ratio (default), distance or absolute
  retrieval=        max (default), forward, backward or intersection
  k=                the size of a neighbourhood (default 4)
  threshold=        auto (default) estimates one from the scores; or a number; or null to keep all
  gold=             known pairs, to tune the threshold on and print precision and recall
  index=            auto (default), exact or approximate
  languages=        as in [swh,eng], where the names of the files do not say

Also recall=, ids=, write_ids=, keep_copies=, device=, precision=, prompt=. See docs/mining.md.
"""
_TEXT_KEYS = ("ckpt", "source", "target", "source_vectors", "target_vectors", "gold", "out", "prompt")
_QUANTILES = (0.01, 0.25, 0.5, 0.75, 0.9, 0.99, 1)


def main() -> None:
    run("mine", _mine, usage=USAGE, text_keys=_TEXT_KEYS)


def _mine(config: dict[str, Any]) -> None:
    from isogloss.cli.console import say
    from isogloss.pipelines.mine import MineSettings, mine_files

    say("\n".join(_summary(mine_files(MineSettings.from_config(config, overridden_keys())))))


def _summary(result: "MineResult") -> Iterator[str]:
    import numpy as np

    from isogloss.tables import table

    pairs, ranked = result.pairs, result.candidates
    for name, side in (("source", result.source), ("target", result.target)):
        ids = ", each after an id" if side.has_ids else ""
        yield f"{name}: {side.distinct:,} distinct sentences in {side.lines:,} lines{ids}"
    if pairs.recall is None:
        yield "search: exact"
    else:
        yield f"search: approximate, with a recall of {pairs.recall:.1%} on a sample"
    if len(ranked):
        quantiles = zip(_QUANTILES, np.quantile(ranked.score, _QUANTILES), strict=True)
        yield f"quantiles of {len(ranked):,} scores: " + ", ".join(f"{q:.0%} {score:.3f}" for q, score in quantiles)
    if result.trade_off:
        rows = [[f"{threshold:.4f}", *rest] for threshold, *rest in result.trade_off]
        yield f"\n{table(['threshold', 'pairs', 'precision', 'recall', 'F1', ''], rows)}\n"
    if pairs.threshold is not None:
        yield f"threshold: {pairs.threshold:.4f} ({result.threshold_from})"
    yield f"Wrote {len(pairs):,} pairs to {result.out}"
