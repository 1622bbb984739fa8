"""isogloss-filter: keep the best pairs of a noisy parallel corpus."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from isogloss.cli.runner import overridden_keys, run

if TYPE_CHECKING:
    from isogloss.filtering.filter import FilterResult

USAGE = """\
Keep the best pairs of a noisy parallel corpus: drop by rules, then rank by margin.

  isogloss-filter ckpt=runs/first pairs=crawl.tsv languages=[eng,swh] top=100000 out=clean.tsv

  pairs=      the corpus: TSV, CSV, TMX, two aligned files, mined pairs...
  languages=  the source's and the target's, where the file does not say
  columns=    the two text columns, as in [2,3], where they are not found; encoding= if not UTF-8
  ckpt=       a run folder, checkpoint, sentence-transformers folder or Hub id; without it the rules run alone
  out=        the kept rows, best first, with every input column: .tsv, .csv, .xlsx, .jsonl, .parquet or .tmx;
              overwrite=true replaces it
  scores=     also write `score TAB rule` for each pair read, in order

  top=        keep at most this many pairs
  words=      keep at most this many words, counted on the source side
  threshold=  keep pairs that score at least this

  rules=      default, paper (Artetxe and Schwenk's) or none. To change a rule, or turn it off with false:
              drop_duplicates= min_words= max_words= max_overlap= max_imbalance= check_language=
              To add one of your own: rules.NAME._target_=your_module.YourRule

Also k=4, index=auto|exact|approximate, recall=, device=, precision=, prompt=, workers=. See docs/filtering.md.
"""
_PERCENTILES = (5, 25, 50, 75, 95)


def main() -> None:
    run("filter", _filter, usage=USAGE, text_keys=("ckpt", "pairs", "out", "scores", "prompt"))


def _filter(config: dict[str, Any]) -> None:
    from isogloss.cli.console import say
    from isogloss.pipelines.filter import FilterSettings, filter_file

    say("\n".join(_summary(filter_file(FilterSettings.from_config(config, overridden_keys())))))


def _summary(result: "FilterResult") -> Iterator[str]:
    import numpy as np

    from isogloss.tables import table

    read, scores = len(result.scores), result.scores[result.passed]
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in result.skipped.items())
    yield f"Read {read:,} pairs from {result.pairs}" + (f", and skipped other entries: {skipped}." if skipped else ".")
    yield table(["rule", "dropped", "%"], [(rule, count, 100 * count / read) for rule, count in result.dropped.items()])
    if len(scores):
        values = zip(_PERCENTILES, np.percentile(scores, _PERCENTILES), strict=True)
        spread = ", ".join(f"{percent}% {value:.3f}" for percent, value in values)
        yield f"{len(scores):,} pairs passed the rules. Their scores by percentile: {spread}."
    yield f"Wrote {len(result.kept):,} pairs ({result.words:,} source words) to {result.out}."
