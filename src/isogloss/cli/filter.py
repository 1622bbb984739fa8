"""isogloss-filter: keep the best pairs of a noisy parallel corpus."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isogloss.cli.runner import run
from isogloss.corpora.reading import ReadOptions, open_pairs
from isogloss.corpora.sidecar import sidecar_path
from isogloss.encoders.locate import check_model
from isogloss.errors import UserError, check_number
from isogloss.files import check_output
from isogloss.filtering.pipeline import filter_pairs
from isogloss.filtering.report import report, report_unchecked_languages
from isogloss.filtering.rules import SETTINGS, choose_rules
from isogloss.filtering.selection import Selection
from isogloss.filtering.workers import usual_workers
from isogloss.mining.options import MiningOptions

logger = logging.getLogger(__name__)

if TYPE_CHECKING:
    from isogloss.filtering.scoring import Scorer

USAGE = """\
Keep the best pairs of a noisy parallel corpus: drop by rules, then rank by margin.

  isogloss-filter ckpt=runs/first pairs=crawl.tsv languages=[eng,swh] top=100000 out=clean.tsv

  pairs=      the corpus: TSV, CSV, TMX, two aligned files, mined pairs...
  languages=  the source's and the target's, where the file does not say
  columns=    the two text columns, as in [2,3], where they are not found; encoding= if not UTF-8
  ckpt=       a run folder, checkpoint, sentence-transformers folder or Hub id; without it the rules run alone
  out=        the kept rows, best first, with every input column; overwrite=true replaces it
  scores=     also write `score TAB rule` for each pair read, in order

  top=        keep at most this many pairs
  words=      keep at most this many words, counted on the source side
  threshold=  keep pairs that score at least this

  rules=      default, paper (Artetxe and Schwenk's) or none. To change a rule, or turn it off with false:
              drop_duplicates= min_words= max_words= max_overlap= max_imbalance= check_language=

Also k=4, index=auto|exact|approximate, recall=, device=, precision=, workers=. See docs/filtering.md.
"""


def main() -> None:
    run("filter", filter_file, usage=USAGE, text_keys=("ckpt", "pairs", "out", "scores"))


def filter_file(config: dict[str, Any]) -> None:
    rules = choose_rules(config["rules"], **{key: config[key] for key in SETTINGS})
    selection = Selection(top=config["top"], words=config["words"], threshold=config["threshold"])
    workers = usual_workers() if config["workers"] == "auto" else config["workers"]
    check_number("workers", workers, low=1, high=64, whole=True)
    search = MiningOptions.checked({key: config[key] for key in ("k", "index", "recall")})
    pairs = open_pairs(config["pairs"], ReadOptions(config["languages"], config["columns"], config["encoding"]))
    out = Path(config["out"]).expanduser()
    scores_out = Path(config["scores"]).expanduser() if config["scores"] else None
    _check_outputs(out, scores_out, pairs.paths, overwrite=config["overwrite"])

    scorer = _load_scorer(config, search) if config["ckpt"] else None
    if not scorer:
        logger.info("No ckpt= was given, so the rules run alone: nothing checks that the two sides mean the same.")
    if rules.check_language:
        report_unchecked_languages(pairs.languages)
    outcome = filter_pairs(
        pairs, out, rules=rules, selection=selection, scorer=scorer, scores_out=scores_out, workers=workers
    )
    report(outcome, pairs, out)


def _check_outputs(out: Path, scores_out: Path | None, inputs: Sequence[Path], *, overwrite: bool) -> None:
    taken = {file.resolve(): "an input" for path in inputs for file in (path, sidecar_path(path))}
    for key, path in (("out", out), ("out", sidecar_path(out)), ("scores", scores_out)):
        if path:
            if path.resolve() in taken:
                raise UserError(f"{path} is {taken[path.resolve()]}; choose another {key}=")
            check_output(path, overwrite=overwrite, key=key)
            taken[path.resolve()] = f"written for {key}= too"


def _load_scorer(config: dict[str, Any], search: MiningOptions) -> "Scorer":
    check_model(config["ckpt"])

    from isogloss.encoders.loading import load
    from isogloss.filtering.scoring import Scorer

    options = {key: config[key] for key in ("device", "precision", "trust_remote_code")}
    return Scorer(load(config["ckpt"], **options), k=search.k, index=search.index, recall=search.recall)
