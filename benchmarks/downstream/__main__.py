"""Does filtering give a better translation model? Train the same small one on equal budgets chosen in five ways.

    ISOGLOSS_DATA=<folder> python benchmarks/downstream       a synthetic crawl, made from real German pairs
    python benchmarks/downstream --pairs crawl.tsv --test test.tsv --languages eng swh --words 200000 500000

The model translates from the second language into the first, in whose words the budget is counted.
"""

import argparse
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from noise import spoil
from sacrebleu.metrics import BLEU, CHRF
from selections import METHODS, rankings
from translator import Translator, learn_pieces

from isogloss.corpora.reading import ReadOptions, open_pairs
from isogloss.corpora.wording import wording
from isogloss.corpora.writing import write_rows
from isogloss.errors import UserError
from isogloss.files import data_dir
from isogloss.tables import table

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEST_PAIRS = 1000


def read(path: Path | str, languages: list[str]) -> list[tuple[str, str]]:
    return [(first, second) for first, second, _ in open_pairs(path, ReadOptions(languages))]


def synthetic(size: int, seed: int) -> tuple[list[tuple[str, ...]], list[tuple[str, str]]]:
    """A crawl, and clean test pairs."""
    data = data_dir() or sys.exit("error: set ISOGLOSS_DATA, or give --pairs, --test and --languages")
    german, french = (
        read(data / "parallel" / code / f"tatoeba.eng-{code}.tsv.gz", ["eng", code]) for code in ("deu", "fra")
    )
    chosen = random.Random(seed).sample(list(dict(german).items()), TEST_PAIRS + size)
    return spoil(chosen[TEST_PAIRS:], french, seed), chosen[:TEST_PAIRS]


def compare(rows: list[tuple[str, ...]], test: list[tuple[str, str]], options: argparse.Namespace) -> str:
    tested = {wording(side) for pair in test for side in pair}
    rows = [row for row in rows if tested.isdisjoint(map(wording, row[:2]))]
    if not rows:
        raise UserError("every pair holds a test sentence; give a --test that is not the crawl")
    with TemporaryDirectory() as folder:
        about = {"columns": ["source", "target"], "languages": options.languages, "model": None, "settings": {}}
        write_rows(crawl := Path(folder, "crawl.tsv"), (row[:2] for row in rows), **about)
        ranked = rankings(crawl, options.ckpt, options.seed)
    words = np.array([len(row[0].split()) for row in rows])
    print(f"{len(rows):,} pairs of {words.sum():,} words, of which {len(ranked['rules']):,} pairs pass the rules.")
    sample = random.Random(options.seed).sample(rows, min(len(rows), 200_000))
    pieces = learn_pieces([side for row in sample for side in row[:2]], options.vocabulary)
    references, sources = zip(*test, strict=True)
    results = []
    for budget in options.words:
        for method in options.methods:
            chosen = ranked[method][words[ranked[method]].cumsum() <= budget]
            if not len(chosen):
                raise UserError(f"{method} selects no pair within {budget} words; raise --words")
            targets, translations, *kinds = zip(*(rows[row] for row in chosen), strict=True)
            model = Translator(pieces, width=options.width, layers=options.layers, seed=options.seed)
            model.train(translations, targets, options.steps)
            output = model.translate(sources)
            scores = (metric().corpus_score(output, [references], n_bootstrap=1000) for metric in (BLEU, CHRF))
            clean = f"{kinds[0].count('clean') / len(chosen):.0%}" if kinds else ""
            results.append([method, int(words[chosen].sum()), len(chosen), clean])
            results[-1] += [score.format(1, score_only=True) for score in scores]
            print(*results[-1], sep="  ", file=sys.stderr)
    return table(["selection", "words", "pairs", "clean", "BLEU (95% interval)", "chrF (95% interval)"], results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", help="your crawl, in any format that isogloss-filter reads")
    parser.add_argument("--test", help="clean pairs to score on; the crawl loses any pair that shares a sentence")
    parser.add_argument("--languages", nargs=2, metavar=("INTO", "FROM"))
    parser.add_argument("--ckpt", default=MINILM, help="an encoder that knows both languages")
    parser.add_argument("--words", type=int, nargs="+", default=[130_000], help="the budgets")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--size", type=int, default=70_000, help="pairs in the synthetic crawl")
    for name, default in {"steps": 1000, "width": 192, "layers": 2, "vocabulary": 4000, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"of the translation model ({default})")
    options = parser.parse_args()
    if len({bool(options.pairs), bool(options.test), bool(options.languages)}) > 1:
        parser.error("--pairs, --test and --languages go together")
    try:
        if options.pairs:
            rows, test = (read(path, options.languages) for path in (options.pairs, options.test))
        else:
            options.languages, (rows, test) = ["eng", "deu"], synthetic(options.size, options.seed)
        print(compare(rows, test, options))
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
